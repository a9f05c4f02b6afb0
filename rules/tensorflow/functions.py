"""The wrappers around Python code, which are seen through."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import STRING, Array, Bound, Kind, Static, asarray, decided, lists, python, rule, to_ir
from np2tf_rules.builtins.objects import dropped
from np2tf_rules.tensorflow.opaque import RECORDS, passed_through, public_name
from np2tf_rules.tensorflow.tensors import array, as_tensor, numpy_dtype, tensor, to_numpy


def _internal(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step that the user's code holds as a function, and may call later."""
    return rule(function, raw=True)(function)


def _outputs(result: Any, declared: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """What the function returned, as `Tout` says."""
    is_one = not isinstance(declared, (list, tuple))
    dtypes = [
        numpy_dtype(each.dtype if isinstance(each, tf.TensorSpec) else each)
        for each in ([declared] if is_one else declared)
    ]

    def members() -> Any:
        value = decided(result)
        return (
            () if value is None else tuple(lists.items(value)) if isinstance(value, (tuple, lists.List)) else (value,)
        )

    found = decided(python.settle(members))
    if len(found) != len(dtypes):
        raise ValueError(f"the function returns {len(found)} values, and Tout names {len(dtypes)}")
    tensors = [python.settle(functools.partial(convert, *pair)) for pair in zip(found, dtypes)]
    return tensors[0] if is_one else tensors


@rule(tf.py_function, raw=True)
def py_function(func: object = None, inp: object = None, Tout: Static = None, name: object = None) -> object:
    if inp is None:
        return _decorated(tf.py_function, func, Tout)
    return _outputs(python.invoke(func, tuple(map(tensor, lists.items(inp))), {}), Tout, tensor)


def _exactly(value: Any, dtype: Any) -> Array:
    value = decided(value)
    result = tensor(value) if python.holds_text(value) else as_tensor(asarray(value))
    if result.dtype != dtype:
        have, want = ("string" if each == STRING else each for each in (result.dtype, dtype))
        raise TypeError(f"the function returns {have} where Tout says {want}, and tf.numpy_function does not cast")
    return result


@rule(tf.numpy_function, tf.compat.v1.py_func, raw=True)
def numpy_function(
    func: object = None, inp: object = None, Tout: Static = None, stateful: object = True, name: object = None
) -> object:
    if inp is None:
        return _decorated(tf.numpy_function, func, Tout)
    arguments = tuple(to_numpy(tensor(value)) for value in lists.items(inp))
    return _outputs(python.invoke(func, arguments, {}), Tout, _exactly)


def _decorated(wrapper: object, function: object, declared: object) -> Any:
    return Bound(_decorate, (wrapper, declared)) if function is None else _decorate(wrapper, declared, function)


@_internal
def _decorate(wrapper: object, declared: object, function: object) -> Any:
    return Bound(_call_wrapped, (wrapper, declared, function))


@_internal
def _call_wrapped(wrapper: object, declared: object, function: object, *args: object) -> Any:
    return python.invoke(wrapper, (function, args, declared), {})


@rule("tensorflow")
def any_call(function: Any, /, *args: Any, **kwargs: Any) -> object:
    if function in RECORDS:
        return function(*python.static(args), **python.static(kwargs))
    if inspect.isfunction(function) and not public_name(function) and hasattr(function, "__wrapped__"):
        held, given = inspect.getclosurevars(function).nonlocals, python.adopt(args)
        if {"script_op", "Tout"} <= held.keys():  # py_function or numpy_function as a decorator
            wrapper = tf.numpy_function if held["script_op"].__name__ == "numpy_function" else tf.py_function
            return _call_wrapped(wrapper, held["Tout"], function.__wrapped__, *given)
        if function.__code__ is tf.autograph.experimental.do_not_convert(lambda: None).__code__:
            return python.invoke(function.__wrapped__, given, python.adopt(kwargs).entries())
    return passed_through(function, args, kwargs)


def _with_tensors(value: Any, is_result: bool) -> Any:
    """At the edge of a tf.function. Python's numbers stay as they are on the way in."""
    value = decided(value)
    if isinstance(value, tuple):
        return python.same_tuple(value, (_with_tensors(member, is_result) for member in value))
    if isinstance(value, lists.List):
        return python.to_list(python.mapped(lambda item: python.settle(lambda: _with_tensors(item, is_result)), value))
    if isinstance(value, python.Dict):
        return python.Dict({key: _with_tensors(member, is_result) for key, member in value.entries().items()})
    is_python = isinstance(value, (int, float, str)) or (isinstance(value, Array) and value.kind is Kind.PYTHON)
    is_numpy = not is_python and (isinstance(value, Array) or hasattr(type(value), "__array_interface__"))
    return tensor(value) if is_numpy or (is_python and is_result) else value


@_internal
def _call_traced(function: Any, signature: Any, /, *args: Any, **kwargs: Any) -> Any:
    specs = [*(signature or ()), *[None] * len(args)]
    given = tuple(
        tensor(a, s.dtype) if isinstance(s, tf.TensorSpec) else _with_tensors(a, False) for a, s in zip(args, specs)
    )
    result = python.invoke(function, given, {key: _with_tensors(value, False) for key, value in kwargs.items()})
    return python.settle(lambda: _with_tensors(result, True))


@rule(type(tf.function(lambda: None)).__call__, raw=True)
def call_function(self: Any, /, *args: Any, **kwargs: Any) -> object:
    return _call_traced(self.python_function, self.input_signature, *args, **kwargs)


@rule(tf.function, raw=True)
def function(func: object = None, input_signature: Static = None, **how_to_trace: object) -> Any:
    if func is None:
        return Bound(tf.function, (), (("input_signature", input_signature),))
    return Bound(_call_traced, (func, input_signature))


@rule(tf.cond, raw=True)
def cond(pred: object, true_fn: object = None, false_fn: object = None, name: object = None) -> object:
    condition = to_ir(array(pred, tf.bool))
    return python.either(condition, lambda: python.invoke(true_fn, (), {}), lambda: python.invoke(false_fn, (), {}))


@rule(tf.TensorSpec)
def tensor_spec(shape: Static, dtype: Static = tf.float32, name: Static = None) -> object:
    return tf.TensorSpec(shape and list(shape), dtype, name)


@rule(tf.device, tf.name_scope)
def placement(name: Static) -> object:
    return python.Transparent()


rule(tf.print, limits="dropped, with a note", raw=True)(dropped)
