"""Reading and setting attributes, on the evaluator's objects and on real ones."""

from __future__ import annotations

import collections
import enum
import functools
import inspect
import multiprocessing.pool
import types
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend import calls
from np2tf.frontend.frames import Closure
from np2tf.removed import refuse_if_removed
from np2tf.signature import Kind, Untyped
from np2tf.staging.array import Array, Bound
from np2tf.staging.decisions import decided
from np2tf.staging.heap import CAPTURED, Ref
from np2tf.staging.libraries import is_users as is_users
from np2tf.staging.lists import List, Range
from np2tf.staging.native import adopt, capture, is_stand_in
from np2tf.staging.objects import UNBOUND, Dict, Instance, Model, Staged
from np2tf.staging.registry import find_rule, library_of, load
from np2tf.staging.stage import Raised

_TENSORS = ("numpy", "set_shape", "get_shape")  # arrays have these too, since an argument may have been a tensor
_POOL_METHODS = ("map", "imap", "starmap")


@dataclass(frozen=True, eq=False)
class Super(Staged):
    after: type
    receiver: Any


def type_of(value: object) -> type:
    """The type that the original would see."""
    value = decided(value)
    if isinstance(value, Untyped):
        raise NeedsType(value.name)
    if isinstance(value, Array):
        return value.python_type
    if isinstance(value, Instance):
        return value.of_class
    if isinstance(value, (Model, Staged, Ref)) and hasattr(value, "stands_for"):
        return value.stands_for
    stand_ins = {List: list, Dict: dict, Range: range, Closure: types.FunctionType, Bound: types.MethodType}
    return stand_ins.get(type(value), type(value))


def class_member(kind: type, name: str, after: type | None = None) -> Any:
    bases = kind.__mro__[kind.__mro__.index(after) + 1 :] if after else kind.__mro__
    return next((vars(base)[name] for base in bases if name in vars(base)), UNBOUND)


def has_any(value: object, *names: str) -> bool:
    """Whether the type that the original would see has one of these members."""
    return any(class_member(type_of(value), name) is not UNBOUND for name in names)


def special_method(value: object, name: str) -> Any:
    """A special method of the user's class or of a model, bound; or None."""
    if isinstance(value, Model):
        is_own = any(name in vars(base) for base in type(value).__mro__ if base not in (object, tuple))
        return getattr(value, name) if is_own else None
    member = class_member(type_of(value), name)
    if not isinstance(member, types.FunctionType):
        return None
    is_compiled = is_users(member) or (is_users(type_of(value)) and find_rule(member))
    return Bound(member, (value,)) if is_compiled else None


def formats_itself(value: object) -> bool:
    """Whether making text of it runs the user's code."""
    is_object = is_users(type(value)) and not isinstance(value, enum.Enum)
    return is_object and any(special_method(value, name) for name in ("__str__", "__repr__", "__format__"))


def written_attribute(value: object, name: str) -> Any:
    """`value.name` in the source. Unlike `getattr` and `hasattr`, it is not how code probes for an old NumPy."""
    value = decided(value)
    refuse_if_removed(np.ndarray if isinstance(value, Array) and value.dims else value, name)
    return get_attribute(value, name)


def get_attribute(value: object, name: str) -> Any:
    value = decided(value)
    if isinstance(value, Untyped):
        if name in _POOL_METHODS:
            return Bound(getattr(multiprocessing.pool.Pool, name), (value,))
        raise NeedsType(value.name)
    if name == "__class__":
        return type_of(value)
    if isinstance(value, (List, Dict)):
        return Bound(_plain_attribute(type_of(value), name), (value,))
    if isinstance(value, Super):
        kind = value.receiver if isinstance(value.receiver, type) else type_of(value.receiver)
        return _bound_member(class_member(kind, name, value.after), value.receiver, kind, name)
    if isinstance(value, Closure) and name in ("__name__", "__doc__"):
        return value.definition.name if name == "__name__" else value.definition.doc
    if isinstance(value, Array) and (value.kind is Kind.TENSOR or (value.kind is not Kind.PYTHON and name in _TENSORS)):
        return _of_tensor(value, name)
    if isinstance(value, (Array, Model, Range, slice)):
        if isinstance(value, Model) and name not in dir(value):
            raise NotImplementedError(f"`{name}` of {value.stands_for.__name__} has no rule")
        return adopt(_of_array(value, name) if isinstance(value, Array) else _plain_attribute(value, name))
    if isinstance(value, Instance) or (is_users(type(value)) and not isinstance(value, (type, types.ModuleType))):
        return _of_instance(value, name)
    if isinstance(value, Bound) and name in ("__name__", "__doc__"):
        return get_attribute(value.function, name)
    if is_stand_in(value):
        raise NotImplementedError(f"`{name}` of this object is not supported")
    if isinstance(value, (tuple, np.generic)):
        return adopt(_plain_attribute(value, name))
    return capture(functools.partial(_plain_attribute, value, name))


def _of_array(value: Array, name: str) -> Any:
    """Never one of the stand-in's own attributes."""
    if name == "dtype" and value.dtype.hasobject and value.ir.node is not None:  # an argument holds objects
        raise NotImplementedError("the dtype of an array of strings, which NumPy makes as wide as its longest")
    if name in ("dtype", "ndim", "shape", "size"):
        return getattr(value, name)
    if name.startswith("__") and has_any(value, name):
        return Bound(getattr(value.python_type, name), (value,))
    return value.__getattr__(name)


def _of_tensor(value: Array, name: str) -> Any:
    if name.startswith(("assign", "scatter_")):
        raise ConversionError(*CAPTURED)
    if name in ("read_value", "value"):  # a captured variable is held as its value
        return Bound(tf.identity, (value,))
    if not hasattr(tf.__internal__.EagerTensor, name):
        raise Raised(AttributeError(f"a tf.Tensor has no attribute {name!r}"))
    member = getattr(tf.__internal__.EagerTensor, name)
    load([library_of(value.python_type)])
    if find_rule(member) is None:
        raise NotImplementedError(f"`{name}` of a tf.Tensor has no rule")
    return Bound(member, (value,)) if callable(member) else calls.invoke(member, (value,), {})


def _plain_attribute(value: object, name: str) -> Any:
    try:
        return getattr(value, name)
    except AttributeError as error:
        if is_stand_in(value):
            raise NotImplementedError(f"`{name}` of this {type_of(value).__name__} has no rule") from None
        raise Raised(error) from None


def _of_instance(value: object, name: str) -> Any:
    kind = type_of(value)
    member = class_member(kind, name)
    if not isinstance(member, property):
        if isinstance(value, Instance):
            if (own := value.get(name)) is not UNBOUND:
                return own
        elif isinstance(member, type(_NAMED_FIELD)):
            return getattr(value, name)
        elif name in getattr(value, "__dict__", ()) or (member is not UNBOUND and not _runs_users_code(member)):
            return capture(functools.partial(_plain_attribute, value, name))
    if member is UNBOUND and (fallback := special_method(value, "__getattr__")):
        if isinstance(value, dict) and name in value:
            return capture(functools.partial(value.__getitem__, name))
        return calls.invoke(fallback, (name,), {})
    if member is UNBOUND and not isinstance(value, Instance):
        return capture(functools.partial(_plain_attribute, value, name))
    return _bound_member(member, value, kind, name)


_NAMED_FIELD = collections.namedtuple("Fields", "first").first  # type: ignore[attr-defined]


def _runs_users_code(member: object) -> bool:
    getter = class_member(type(member), "__get__")
    return isinstance(member, (types.FunctionType, functools.cached_property)) or isinstance(getter, types.FunctionType)


def _bound_member(member: object, receiver: object, kind: type, name: str) -> Any:
    if member is UNBOUND or inspect.ismemberdescriptor(member):
        raise Raised(AttributeError(f"{kind.__name__!r} object has no attribute {name!r}"))
    member = calls.unwrapped(member)
    if isinstance(member, property):
        if not is_users(member.fget) and not isinstance(receiver, Instance):
            return capture(functools.partial(_plain_attribute, receiver, name))
        return calls.invoke(member.fget, (receiver,), {})
    if isinstance(member, functools.cached_property):
        result = calls.invoke_cached(member.func, (receiver,), {})
        if isinstance(receiver, Instance):
            receiver.set(name, result)
        return result
    if isinstance(member, (staticmethod, classmethod)):
        return member.__func__ if isinstance(member, staticmethod) else Bound(member.__func__, (kind,))
    if callable(member) and hasattr(type(member), "__get__"):
        return Bound(member, (receiver,))
    if hasattr(type(member), "__get__"):
        raise ConversionError(Code.SYNTAX, f"`{name}` is a custom descriptor, which is not supported", "use a property")
    return capture(functools.partial(getattr, kind, name))


def set_attribute(target: object, name: str, value: object) -> None:
    target = decided(target)
    member = class_member(type(target) if isinstance(target, Model) else type_of(target), name)
    if isinstance(target, Model) and isinstance(member, property) and member.fset is not None:
        member.fset(target, value)
    elif isinstance(member, property) and member.fset is not None and is_users(member.fset):
        calls.invoke(member.fset, (target, value), {})
    elif isinstance(target, Instance) and not special_method(target, "__setattr__"):
        target.set(name, value)
    elif isinstance(target, (Array, Staged, Model, Instance)):
        raise ConversionError(Code.SYNTAX, f"setting `.{name}` here is not supported", "compute a new value instead")
    else:
        raise ConversionError(*CAPTURED)
