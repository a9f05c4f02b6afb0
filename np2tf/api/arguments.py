"""From the tensors that a caller gives to the types that the compiler takes, and back to the types of the user."""

from __future__ import annotations

import functools
import sys
from dataclasses import fields, replace
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.errors import Code, ConversionError
from np2tf.signature import STRING, Options, Spec


def is_tensor(value: Any) -> bool:
    """Never imports TensorFlow: until something else has, no tensor can exist."""
    test = getattr(sys.modules.get("tensorflow"), "is_tensor", None)
    return test is not None and bool(test(value))


def spec_of(tensor: Any, name: str, batched: bool = False) -> Spec:
    """One sample's type, from a tensor or a `tf.TensorSpec`."""
    import tensorflow as tf

    if not isinstance(tensor, (tf.Tensor, tf.Variable, tf.TensorSpec)):
        kind = type(tensor).__name__.removesuffix("Spec")
        advice = "make it dense first, with .to_tensor() or tf.sparse.to_dense, or convert before batching"
        raise ConversionError(Code.BAD_INPUT, f"{name} is a {kind}, which NumPy has no counterpart for", advice)
    if tensor.shape.rank is None:
        advice = "state it first, as in tf.ensure_shape(x, [None, None, 3]); the sizes may stay unknown"
        raise ConversionError(Code.BAD_INPUT, f"the rank of {name} is unknown", advice)
    if batched and not tensor.shape.rank:
        advice = "call .batch(n) on the dataset first, or map the function itself instead of `.batched`"
        raise ConversionError(Code.BAD_INPUT, f"{name} is a scalar, so it has no batch axis", advice)
    if not tensor.dtype.is_numpy_compatible or np.dtype(tensor.dtype.as_numpy_dtype).isbuiltin != 1:
        message = f"{name} has the dtype {tensor.dtype.name}, which NumPy lacks"
        raise ConversionError(Code.DTYPE, message, "cast it first, as in tf.cast(x, tf.float32)")
    return Spec(np.dtype(tensor.dtype.as_numpy_dtype), tuple(tensor.shape.as_list()[batched:]))


def typed(tree: Any, name: str, batched: bool = False) -> Any:
    """An argument with a Spec for each tensor or type spec. A constant keeps its identity."""
    import tensorflow as tf

    def is_given(leaf: Any) -> bool:
        return is_tensor(leaf) or isinstance(leaf, tf.TypeSpec)

    if is_given(tree):
        return spec_of(tree, name, batched)
    if not any(map(is_given, trees.leaves(tree))):
        return tree
    members = trees.children(tree) or {}
    return trees.rebuilt(tree, {key: typed(part, f"{name}[{key!r}]", batched) for key, part in members.items()})


def typed_call(args: tuple[Any, ...], kwargs: dict[str, Any], batched: bool = False) -> tuple[Any, dict[str, Any]]:
    positional = tuple(typed(tree, f"argument {number}", batched) for number, tree in enumerate(args, 1))
    return positional, {name: typed(tree, f"`{name}`", batched) for name, tree in kwargs.items()}


def restored(model: Any, result: Any) -> Any:
    """Generated code has namedtuples of its own, where `model` has the user's namedtuples and dataclasses."""
    import tensorflow as tf

    members = trees.children(model)
    if members is None:
        return result
    parts = [result[key] for key in members] if isinstance(model, dict) else result
    tree = trees.rebuilt(model, {key: restored(member, part) for (key, member), part in zip(members.items(), parts)})
    if isinstance(tree, (tuple, list, dict)) or hasattr(tree, "__tf_flatten__") or tf.executing_eagerly():
        return tree
    kind: type = type(tree)
    return _nested(kind).__tf_unflatten__(None, (trees.children(tree) or {}).values())


@functools.lru_cache(maxsize=256)
def _nested(kind: type) -> Any:
    """A subclass of a dataclass, with the two methods that let a dataset or a tf.function carry it."""
    names = [field.name for field in fields(kind)]

    def flatten(self: Any) -> tuple[None, tuple[Any, ...]]:
        return None, tuple(getattr(self, name) for name in names)

    def unflatten(cls: type, _: None, parts: Any) -> Any:
        made: Any = object.__new__(cls)
        for name, part in zip(names, parts):
            object.__setattr__(made, name, part)
        return made

    members = {"__tf_flatten__": flatten, "__tf_unflatten__": classmethod(unflatten), "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members)


def described(tree: Any) -> Any:
    """An argument of `source`, in which an example array or a type's name also stands for a tensor."""
    from np2tf.project.inputs import DTYPES, parse_type

    def spec(leaf: Any) -> Any:
        if isinstance(leaf, (np.ndarray, np.generic)):
            return Spec(STRING if leaf.dtype.kind in "SU" else leaf.dtype, leaf.shape)
        is_type = isinstance(leaf, str) and ("[" in leaf or leaf.partition(":")[0] in (*DTYPES, "int", "string"))
        return parse_type(leaf).spec if is_type else typed(leaf, "an argument")

    return trees.map_leaves(spec, tree)


def unwrapped(function: Any, **given: Any) -> tuple[Any, Options]:
    """The plain function, and its options: those that are given, else those of `np2tf.auto` around it."""
    if not callable(function) and not isinstance(function, classmethod):
        raise TypeError(f"np2tf converts a function or a callable object, not {type(function).__name__}")
    for name, value in given.items():
        if name != "returns" and not isinstance(value, (bool, type(None))):
            raise TypeError(f"`{name}` must be True or False, not {value!r}")
    options = Options()
    if isinstance(getattr(function, "options", None), Options):
        function, options = function.original, function.options
    return function, replace(options, **{name: value for name, value in given.items() if value is not None})
