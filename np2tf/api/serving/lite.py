"""A deterministic function as a LiteRT model of built-in ops, which takes one sample."""

from __future__ import annotations

import contextlib
import io
import re
import types
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import emit, trees
from np2tf.api.serving.culprits import first_failure
from np2tf.api.serving.lite_ops import LiteOps
from np2tf.api.serving.replacing import replacing
from np2tf.compiler import Compiled
from np2tf.errors import Code, ConversionError, NeedsType, Note
from np2tf.frontend.entry import with_deep_stack
from np2tf.ir import ops
from np2tf.ir.program import Input, Output, Program
from np2tf.signature import Untyped

_TRIAL_SIZE = 64  # of an axis whose size is unknown
_SIZES_IN_SINGLE = Note(
    "LiteRT has no float64, so what follows from unknown sizes is worked out in float32, and a resized pixel may be "
    "a level out; state the sizes with --input",
    warning=True,
)


class _Unsupported(Exception):
    pass


def lite_model(compiled: Compiled) -> tuple[bytes, list[Note]]:
    """The model's file, and what it leaves out."""
    body = compiled.sample.body
    if draw := next((node for node in body.walk() if node.primitive is ops.DRAW), None):
        advice = "convert the function that prepares a sample for inference"
        raise ConversionError(Code.IMPURE, "this draws, and a LiteRT model is deterministic", advice, draw.origin.span)
    for leaf in trees.leaves(compiled.sample.result):
        if isinstance(leaf, Untyped):
            raise NeedsType(leaf.name)
    try:
        model = _converted(compiled)
    except _Unsupported as error:
        message, advice = f"LiteRT's built-in ops cannot do this: {error}", "do this step before the model"
        raise ConversionError(Code.NO_RULE, message, advice, first_failure(compiled, _fails)) from None
    notes = [] if all(param.is_static for param in body.params) else [_SIZES_IN_SINGLE]
    checks = dict.fromkeys(node.attrs["message"] for node in body.walk() if node.primitive is ops.CHECK)
    notes += [Note(f"LiteRT drops this check, so bad input goes unseen: {text}", warning=True) for text in checks]
    return model, notes


def _fails(compiled: Compiled) -> bool:
    try:
        _converted(compiled)
    except _Unsupported:
        return True
    return False


def _input_names(program: Program) -> dict[int, str]:
    """For each parameter of the body, a name that a signature can have."""
    names: dict[int, str] = {}
    for name, tree in program.arguments.items():
        inputs = [leaf for leaf in trees.leaves(tree) if isinstance(leaf, Input)]
        names |= {leaf.index: name if leaf is tree else f"{name}_{number}" for number, leaf in enumerate(inputs)}
    return {index: name.lower() for index, name in names.items()}


def _converted(compiled: Compiled) -> bytes:
    program = compiled.sample
    generated = getattr(emit.load(with_deep_stack(lambda: emit.render([program], formatted=False))), program.name)
    names, params = _input_names(program), program.body.params
    specs = {
        name: tf.TensorSpec(
            [size if isinstance(size, int) else None for size in params[k].shape], params[k].dtype, name
        )
        for k, name in names.items()
    }

    def run(**tensors: tf.Tensor) -> dict[str, tf.Tensor]:
        call = program.signature.bind_partial()
        for name, tree in program.arguments.items():
            call.arguments[name] = trees.map_leaves(
                lambda x: tensors[names[x.index]] if isinstance(x, Input) else x, tree
            )
        with replacing(LiteOps()):
            results = [leaf for leaf in trees.leaves(generated(*call.args, **call.kwargs)) if leaf is not None]
        return {f"output_{number}": x for number, x in enumerate(results)}

    traced = tf.function(run, autograph=False).get_concrete_function(**specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    trial = {name: np.ones([n or _TRIAL_SIZE for n in x.shape], x.dtype.as_numpy_dtype) for name, x in specs.items()}
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            model: bytes = converter.convert()
        _runner(model)(**trial)  # the converter takes some dtypes and sizes that the kernels do not
    except Exception as error:  # the converter's own kind of error is private
        missing = re.findall(r"'tf\.(\w+)' op is neither|ERROR_NEEDS_FLEX_OPS.*?tf\.(\w+)", str(error))
        ops_named = ", ".join(sorted({name for pair in missing for name in pair if name}))
        raise _Unsupported(
            f"there is none for {ops_named}" if ops_named else str(error).splitlines()[0][:200]
        ) from None
    return model


def _runner(model: bytes) -> Callable[..., dict[str, Any]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the interpreter is moving to a package of its own
        return tf.lite.Interpreter(model_content=model).get_signature_runner()  # type: ignore[no-any-return]


def interpreted(path: Path, compiled: Compiled) -> types.ModuleType:
    """A module whose one function is called as the generated one would be, and runs the model in the interpreter."""
    try:
        program, runner, module = compiled.sample, _runner(path.read_bytes()), types.ModuleType(path.stem)
    except (OSError, ValueError) as error:
        raise ConversionError(Code.BAD_INPUT, f"{path} cannot be read as a LiteRT model: {error}") from None
    names = _input_names(program)
    outputs = [leaf for leaf in trees.leaves(program.result) if isinstance(leaf, Output)]
    if set(runner.get_input_details()) != set(names.values()):  # type: ignore[attr-defined]
        raise ConversionError(Code.BAD_INPUT, f"{path} does not take the inputs of `{program.name}`")
    details = runner.get_output_details()  # type: ignore[attr-defined]

    def run(*arrays: Any) -> Sequence[Any]:
        results = runner(**{name: np.asarray(array) for name, array in zip(names.values(), arrays)})
        return [np.array(results[f"output_{number}"]) for number in range(len(results))]

    def function(*args: Any, **kwargs: Any) -> Any:
        given = program.signature.bind(*args, **kwargs).arguments
        pairs = (
            pair
            for name, tree in program.arguments.items()
            for pair in zip(trees.leaves(tree), trees.leaves(given[name]))
        )
        tensors = [tf.cast(tensor, leaf.spec.dtype) for leaf, tensor in pairs if isinstance(leaf, Input)]
        dtypes = [details[f"output_{number}"]["dtype"] for number in range(len(details))]
        results = dict(zip(outputs, tf.nest.flatten(tf.numpy_function(run, tensors, dtypes))))
        return trees.map_leaves(results.get, program.result)

    setattr(module, program.name, tf.autograph.experimental.do_not_convert(function))
    return module
