"""Runs the real library for `check`, which then sees its draws and its calls of OpenCV and NumPy."""

from __future__ import annotations

import contextlib
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import albumentations as A
import cv2
import numpy

Watch: TypeAlias = Callable[[Any], Any]
_GENERATORS = ("py_random", "random_generator")
_PACKAGES = ("albumentations.augmentations.", "albumentations.core.bbox_utils", "albucore.functions")


class _Watched:
    """A module or a generator whose functions are called through `watch`."""

    def __init__(self, real: object, watch: Watch) -> None:
        self._real, self._watch = real, watch

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._real, name)
        if member is cv2.randn:
            return self._randn
        if isinstance(member, types.ModuleType):
            return _Watched(member, self._watch)
        if member is numpy.random.default_rng:
            return lambda seed=None: _Watched(self._watch(member)(seed), self._watch)
        return self._watch(member) if callable(member) and not isinstance(member, type) else member

    def _randn(self, dst: Any, mean: Any, stddev: Any) -> None:
        """OpenCV's generator cannot be given draws, so NumPy's stands in."""
        dst[...] = self._watch(numpy.random.default_rng().standard_normal)(dst.shape) * stddev + mean


def _members(transform: Any) -> Iterator[Any]:
    yield transform
    for member in transform.transforms if isinstance(transform, A.BaseCompose) else ():
        yield from _members(member)


@contextlib.contextmanager
def _replaced(places: list[tuple[dict[str, Any], str]], watch: Watch) -> Iterator[None]:
    """Places that an outer call has already replaced are left to it."""
    found = [(place, name, place[name]) for place, name in places if not isinstance(place[name], _Watched)]
    for place, name, real in found:
        place[name] = _Watched(real, watch)
    try:
        yield
    finally:
        for place, name, real in found:
            place[name] = real


def _with_columns(result: dict[str, Any], given: dict[str, Any], transform: Any) -> dict[str, Any]:
    """When no box or keypoint is left, the library forgets their dtype and extra columns. Compiled code keeps them."""
    for processor in transform.processors.values() if getattr(transform, "main_compose", False) else ():
        for name in (*processor.data_fields, *(processor.params.label_fields or ())):
            if isinstance(given.get(name), numpy.ndarray) and not len(result[name]):
                dtype = result[name].dtype if name in processor.data_fields else given[name].dtype
                is_box = name in processor.data_fields and processor.default_data_name == "bboxes"
                result[name] = numpy.zeros((0, *given[name].shape[1:]), float if is_box else dtype)
    return result


def watched(method: Callable[..., Any]) -> Callable[..., Any]:
    """What `check` calls in the place of this `__call__`."""

    def call(watch: Watch, transform: Any, /, *args: Any, **data: Any) -> Any:
        members = list(_members(transform))
        for member in members:  # watching the user's functions makes them report, however they are then reached
            for function in (type(member), *getattr(member, "custom_apply_fns", {}).values()):
                watch(function)
        modules = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(_PACKAGES)]
        places = [(module, name) for module in modules for name in ("cv2", "np") if name in module]
        with _replaced([*places, *((vars(member), name) for member in members for name in _GENERATORS)], watch):
            return _with_columns(method(transform, *args, **data), data, transform)

    return call
