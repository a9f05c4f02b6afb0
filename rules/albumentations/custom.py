"""Transforms that run the user's code: Lambda, and subclasses of the library's base classes."""

from __future__ import annotations

import functools
from typing import Any

import albumentations as A
import numpy
from albumentations.augmentations.pixel.functional import noop

from np2tf.ruleapi import asarray, capture, decided, python, rule, static
from np2tf_rules.albumentations.annotations import FORMS
from np2tf_rules.albumentations.rows import Rows
from np2tf_rules.albumentations.steps import Effect, Step, Targets, unchanged

_BASES = (A.BasicTransform, A.ImageOnlyTransform, A.DualTransform, A.NoOp, A.Lambda)
_METHODS = {"image": "apply", "mask": "apply_to_mask", "bboxes": "apply_to_bboxes", "keypoints": "apply_to_keypoints"}
# What a subclass of a base class may define in the library's place, and what any subclass may.
_INTERPRETED = {*_METHODS.values(), "get_params", "get_params_dependent_on_data", "targets_as_params"}
_HARMLESS = {"get_transform_init_args_names", "get_transform_init_args", "is_serializable", "get_class_fullname"}
_HARMLESS |= {"InitSchema", "_targets", "_abc_impl", "to_dict_private", "get_dict_with_id"}
_PASSED = ("interpolation", "fill", "fill_mask")  # attributes that every method also gets as parameters


def real_transform(value: object) -> Any:
    """A real object. One of the user's that was made in the function is not, so a blank one holds its place."""
    value = decided(value)
    if not isinstance(value, python.Instance):
        return static(value)
    if not issubclass(value.of_class, A.BasicTransform):
        raise NotImplementedError(f"a {value.of_class.__name__} that is made inside the function")
    blank: Any = object.__new__(value.of_class)
    A.BasicTransform.__init__(blank, p=static(python.get_attribute(value, "p")))
    blank.made_as = value
    return blank


def held_as(real: object) -> Any:
    """As the user's methods get it for `self`."""
    return vars(real).get("made_as", real)


@rule(A.BasicTransform.__init__, raw=True, limits="for a subclass that is made inside the function")
def initialise(self: object, *args: object, **kwargs: object) -> None:
    blank = A.NoOp(*static(args), **static(kwargs))
    for name in ("p", "py_random", "random_generator"):
        python.set_attribute(self, name, getattr(blank, name))


def library_class(real: object) -> type:
    return next(kind for kind in type(real).__mro__ if kind.__module__.startswith("albumentations."))


def _overridden(real: object) -> set[str]:
    """The library's members that the user's classes define again."""
    base = library_class(real)
    own = type(real).__mro__[: type(real).__mro__.index(base)]
    return {name for kind in own for name in vars(kind) if hasattr(base, name)}


def overrides(real: object, name: str) -> bool:
    return name in _overridden(real)


def is_custom(real: object) -> bool:
    return library_class(real) in _BASES


def require_plain(real: object) -> None:
    """Nothing that the library would call has been replaced, but for what is interpreted."""
    replaced = _overridden(real) | {name for name in vars(real) if callable(getattr(type(real), name, None))}
    allowed = _HARMLESS | (_overridden(real) & _INTERPRETED if is_custom(real) else set())
    if names := sorted(name for name in replaced - allowed if not name.startswith("__")):
        raise NotImplementedError(f"a {library_class(real).__name__} with a `{names[0]}` of its own")


def _as_seen(value: object) -> Any:
    value = decided(value)
    return value.table() if isinstance(value, Rows) else value


def _data(targets: Targets) -> dict[str, Any]:
    return {name: _as_seen(target.get()) for name, target in targets.items()}


def call_whole(real: object, targets: Targets, is_forced: bool) -> None:
    """For a member of a composition that has a `__call__` of its own."""
    if any(isinstance(decided(target.get()), Rows) for target in targets.values()):
        raise NotImplementedError(f"boxes or keypoints through {type(real).__name__}, which has its own `__call__`")
    given = {"force_apply": True} if is_forced else {}
    result = decided(python.invoke(python.special_method(held_as(real), "__call__"), (), given | _data(targets)))
    if not isinstance(result, python.Dict) or result.entries().keys() != targets.keys():
        raise NotImplementedError(f"{type(real).__name__} must give back a dict of the targets that it was given")
    for name, value in result.entries().items():
        targets[name].set(value)


def _parameters(real: object, step: Step, targets: Targets) -> dict[str, Any]:
    held, shape = held_as(real), step.image.shape

    def result_of(method: str, **kwargs: object) -> dict[str, Any]:
        found = decided(python.invoke(python.get_attribute(held, method), (), kwargs))
        return dict(found.entries())

    found = {**(result_of("get_params") if overrides(real, "get_params") else {}), "shape": shape}
    found |= {name: python.get_attribute(held, name) for name in _PASSED if python.invoke(hasattr, (held, name), {})}
    if overrides(real, "get_params_dependent_on_data"):
        params = python.Dict(found)
        added = result_of("get_params_dependent_on_data", params=params, data=python.Dict(_data(targets)))
        return params.entries() | added
    return found


def _method(real: object, role: str) -> Any:
    """The user's function for a target. It is `noop` if the target stays as it is, and None if it cannot be given."""
    if overrides(real, _METHODS[role]):
        return python.get_attribute(held_as(real), _METHODS[role])
    if isinstance(real, A.Lambda):
        return capture(lambda: real.custom_apply_fns[role])
    return noop if isinstance(real, A.NoOp) else _method(real, "image") if role == "mask" else None


def effect(real: object, step: Step, targets: Targets) -> Effect:
    parameters = _parameters(real, step, targets)

    def change(role: str) -> Any:
        method = _method(real, role)
        return method and (unchanged if method is noop else functools.partial(changed, role, method))

    def changed(role: str, method: object, value: object) -> Any:
        result = python.invoke(method, (_as_seen(value),), parameters)
        if role in FORMS:
            return python.settle(lambda: FORMS[role].of_table(asarray(result)))
        return python.settle(lambda: _as_returned(decided(result)))

    return Effect(*map(change, _METHODS))


def _as_returned(result: object) -> Any:
    if python.type_of(result) is not numpy.ndarray:
        raise NotImplementedError(
            f"a transform that gives a {python.type_of(result).__name__} in the place of an array"
        )
    return result
