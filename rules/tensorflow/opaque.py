"""Any TensorFlow call with no rule of its own is written out as it stands, and typed by tracing it."""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
import tensorflow as tf

from np2tf.ruleapi import (
    Array,
    Code,
    ConversionError,
    Kind,
    Model,
    Value,
    checkpoint,
    lists,
    literal,
    ops,
    python,
    rule,
    static,
    to_ir,
)
from np2tf_rules.tensorflow.tensors import TensorShape, as_tensor, is_tensor, numpy_dtype, tensor, tf_dtype

# Tracing runs the function, so only those that do nothing but add ops to a graph may be traced.
_NAMESPACES = ("", "math", "io", "image", "linalg", "signal", "strings", "nn", "random", "audio", "bitwise", "dtypes")
_ACTS_AT_ONCE = re.compile(r"load_|io\.write_graph|random\.[gs]et_|executing_eagerly|inside_function")
_HARMLESS_STATE = {"Assert", "ReadFile", "If", "While", "Case", "StatefulPartitionedCall", "CheckNumerics"}
RECORDS = (tf.io.FixedLenFeature, tf.io.FixedLenSequenceFeature)
_WAY_OUT = "apply it outside the function, or give it a rule with @np2tf.rule"


@functools.cache
def _names() -> dict[int, str]:
    """The first namespace that has a function names it."""
    found = [f"{space}.{name}".lstrip(".") for space in _NAMESPACES for name in dir(getattr(tf, space, tf))]
    found += [f"debugging.{name}" for name in dir(tf.debugging) if name.startswith(("assert_", "Assert", "check_"))]
    found += [f"raw_ops.{name}" for name in dir(tf.raw_ops)]
    return {id(operator.attrgetter(name)(tf)): name for name in reversed(found) if not re.search(r"(^|\.)_", name)}


def public_name(function: Any) -> str | None:
    """Without the `tf.`."""
    return _names().get(id(function))


@dataclass(frozen=True, repr=False)
class _UpToRank(ops.Kernel):
    """TensorFlow's image functions take one leading axis at most."""

    most: int = 4

    def batch(self, batcher: Any, node: Any) -> Sequence[Value]:
        return batcher.row_loop(node) if node.operands[0].ndim >= self.most else super().batch(batcher, node)


def _run_time(value: object) -> Iterator[Array]:
    if isinstance(value, (tuple, list, dict)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _run_time(member)
    elif isinstance(value, Array):
        yield value


def _replaced(value: object, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(member, leaf) for key, member in value.items()}
    if isinstance(value, (tuple, list)):
        members = [_replaced(member, leaf) for member in value]
        return members if isinstance(value, (list, TensorShape)) else python.same_tuple(value, members)
    return leaf(value)


def _spelled(value: Any, positions: Iterator[int]) -> str:
    """A piece of a format string."""
    if isinstance(value, Array):
        return f"{{{next(positions)}}}"
    if isinstance(value, dict):
        pairs = (f"{_spelled(key, positions)}: {_spelled(member, positions)}" for key, member in value.items())
        return f"{{{{{', '.join(pairs)}}}}}"
    if isinstance(value, (tuple, list)):
        members = ", ".join(_spelled(member, positions) for member in value)
        if isinstance(value, RECORDS):
            return f"tf.{public_name(type(value))}({members})"
        return f"[{members}]" if isinstance(value, list) else f"({members}{',' * (len(value) == 1)})"
    if isinstance(value, (tf.DType, numpy.dtype, type)):
        return f"tf.{tf.as_dtype(value).name}"
    if (text := literal(value)) is None:
        kind = "function" if issubclass(python.type_of(value), Callable) else python.type_of(value).__name__  # type: ignore[arg-type]
        raise ConversionError(Code.ARGUMENT, f"this TensorFlow call cannot be given a {kind}", _WAY_OUT)
    return text.replace("{", "{{").replace("}", "}}")


def _typings(given: Sequence[Array]) -> Iterator[list[Value]]:
    """What is not yet a tensor gets its dtype from the function. Only tracing can tell which that is."""
    yield [tensor(value).ir for value in given]
    typed = [value for value in given if is_tensor(value)] or [v for v in given if v.kind is not Kind.PYTHON]
    candidates = [*(value.dtype for value in typed[:2]), *map(numpy.dtype, ("float32", "int32", "int64", "float64"))]
    for dtype, first in itertools.product(dict.fromkeys(candidates), (1, 0)):
        changes = [
            not is_tensor(value)
            and (position >= first or value.kind is Kind.PYTHON)
            and "O" not in (value.dtype.kind, dtype.kind)
            and (value.dtype.kind in "iu" or value.dtype.kind == dtype.kind)
            and (position > 0 or value.kind is Kind.PYTHON or any(map(is_tensor, given)))
            for position, value in enumerate(given)
        ]
        if any(changes):
            yield [to_ir(value, dtype) if change else tensor(value).ir for value, change in zip(given, changes)]


def _trace(function: Any, arguments: Any, inputs: Sequence[Value]) -> tuple[Any, set[str]]:
    """The result, and the stateful ops on the way."""

    def stand_in(value: Value) -> Any:
        if value.const is not None:
            return tf.constant(value.const, tf_dtype(value.dtype))
        sizes = [size if isinstance(size, int) else None for size in value.shape]
        return tf.compat.v1.placeholder(tf_dtype(value.dtype), sizes)

    with tf.__internal__.FuncGraph("np2tf").as_default() as graph:
        tensors = map(stand_in, inputs)
        args, kwargs = _replaced(arguments, lambda leaf: next(tensors) if isinstance(leaf, Array) else leaf)
        result = function(*args, **kwargs)
    definition = graph.as_graph_def()
    nodes = itertools.chain(definition.node, *(inner.node_def for inner in definition.library.function))
    return result, {name for name in {node.op for node in nodes} if graph.op_def_for_type(name).is_stateful}


def _typed(function: Any, name: str, arguments: Any) -> tuple[Any, list[Value], Any, set[str]]:
    """The arguments, their IR values, and what `_trace` gives."""
    given, errors = list(_run_time(arguments)), []
    for inputs in _typings(given):
        try:
            return arguments, inputs, *_trace(function, arguments, inputs)
        except Exception as error:  # whatever TensorFlow raises for these types
            errors.append(error)
    if any(value.kind is Kind.PYTHON for value in given):  # perhaps it needs one of them to be a constant
        try:
            fixed = _replaced(arguments, lambda v: static(v) if isinstance(v, Array) and v.kind is Kind.PYTHON else v)
            return _typed(function, name, fixed)
        except ConversionError:
            pass
    reason = str(errors[0]).strip().splitlines()[0]
    raise ConversionError(Code.ARGUMENT, f"tf.{name} cannot take these arguments in a graph: {reason}", _WAY_OUT)


def _plain(value: Any) -> Any:
    if isinstance(value, tf.TensorShape):
        return value.as_list()
    is_data = isinstance(value, (lists.List, range)) or (isinstance(value, Model) and hasattr(value, "__array__"))
    return tensor(value) if is_data else value


def passed_through(function: Any, args: Sequence[Any], kwargs: dict[str, Any], core: int | None = None) -> Any:
    """With `core`, the function treats all but that many last axes of its first argument as a batch."""
    name = public_name(function)
    if name is None or _ACTS_AT_ONCE.match(name) or isinstance(function, type):
        label = f"tf.{name}" if name else getattr(function, "__qualname__", type(function).__name__)
        raise ConversionError(Code.NO_RULE, f"there is no rule for TensorFlow's `{label}`", _WAY_OUT)
    arguments = _replaced((list(args), {key: value for key, value in kwargs.items() if key != "name"}), _plain)
    _spelled(arguments, itertools.count())  # refuses callables before anything can call them
    arguments, inputs, result, stateful = _typed(function, name, arguments)
    if stateful - _HARMLESS_STATE:
        message = (
            f"tf.{name} is random or keeps state ({', '.join(sorted(stateful - _HARMLESS_STATE))}), and has no rule"
        )
        raise ConversionError(Code.IMPURE, message, "draw with np.random or tf.random.uniform, or use a stateless form")
    positions = itertools.count()
    parts = [_spelled(value, positions) for value in arguments[0]]
    parts += [f"{key}={_spelled(value, positions)}" for key, value in arguments[1].items()]
    spelling = f"tf.{name}({', '.join(parts)})"
    if result is None or isinstance(result, tf.Operation):
        ops.Kernel(spelling, can_fail=True, effect=True)(inputs, [])
        return None
    outputs = tf.nest.flatten(result)
    if not all(isinstance(output, tf.Tensor) for output in outputs):
        raise ConversionError(Code.RESULT, f"tf.{name} gives something other than dense tensors here", _WAY_OUT)
    if any(output.shape.rank is None for output in outputs):
        help = "use a form of it that fixes the rank, such as decode_image(..., expand_animations=False)"
        raise ConversionError(Code.RESULT, f"the rank of what tf.{name} gives is not known", help)
    if tf.nest.is_nested(result):
        spelling = f"tf.nest.flatten({spelling}){'[0]' * (len(outputs) == 1)}"
    shapes = [output.shape.as_list() for output in outputs]
    can_batch = core is not None and len(inputs) == len(outputs) == 1 and inputs[0].ndim >= core
    if can_batch and args and isinstance(args[0], Array):
        kept = inputs[0].ndim - (core or 0)
        shapes[0][:kept] = inputs[0].shape[:kept]
        kernel = (_UpToRank if core == 3 else ops.Kernel)(spelling, core=core, cost=20 if core else 5)
    else:
        kernel = ops.Kernel(spelling, can_fail=True)
    values = kernel(inputs, [(numpy_dtype(output.dtype), shape) for output, shape in zip(outputs, shapes)])
    return tf.nest.pack_sequence_as(result, list(map(as_tensor, values)))


def tensor_rule(*functions: Any, uses: str | Sequence[str] = ()) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A rule in NumPy for the usual calls of a function. One that it does not take, or implement, is passed through.

    The result becomes a tensor. With several functions, the lowering is given the one that was called.
    """

    def declare(lowering: Callable[..., Any]) -> Callable[..., Any]:
        for function in functions:
            own = functools.partial(lowering, function) if len(functions) > 1 else lowering
            examples = [uses] if isinstance(uses, str) else uses
            name = f"tf.{public_name(function)}"
            rule(function, uses=[use.replace("{}", name) for use in examples], always=True)(_or_passed(function, own))
        return lowering

    return declare


def _or_passed(function: object, lowering: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*args: object, name: object = None, **kwargs: object) -> Any:
        try:
            inspect.signature(lowering).bind(*args, **kwargs)
        except TypeError:
            return passed_through(function, args, kwargs)
        rewind = checkpoint()
        try:
            result = lowering(*args, **kwargs)
        except NotImplementedError:
            rewind()
            return passed_through(function, args, kwargs)
        return list(map(as_tensor, result)) if isinstance(result, list) else as_tensor(result)

    return apply
