"""Transforms as objects: making them inside the function, and what the user's code may read from them."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import albumentations as A

from np2tf.ruleapi import Model, call, capture, decided, lists, python, rule, static
from np2tf_rules.albumentations import (  # noqa: F401 - importing the families fills RECIPES
    LIBRARY,
    blurs,
    colours,
    crops,
    distortions,
    dropouts,
    noises,
    resizes,
    tones,
    turns,
    warps,
    weather,
)
from np2tf_rules.albumentations.custom import real_transform
from np2tf_rules.albumentations.running import COMPOSITIONS
from np2tf_rules.albumentations.steps import RECIPES

_LAMBDA_TARGETS = ("image", "mask", "keypoints", "bboxes")


@dataclass(frozen=True, eq=False)
class Transform(Model):
    """Shows a transform's settings. It hides `params`, a record of the last call that compiled code leaves stale."""

    _real: Any

    @property
    def stands_for(self) -> type:  # type: ignore[override]
        return type(self._real)

    def __native__(self) -> Any:
        return self._real

    def __dir__(self) -> list[str]:
        return [name for name in vars(self._real) if name != "params"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return capture(lambda: getattr(self._real, name))

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return call(type(self._real).__call__, self._real, *args, **kwargs)


class Composition(Transform):
    def __iter__(self) -> Any:
        return self.transforms

    def __len__(self) -> int:
        return len(lists.items(self.transforms))

    def __getitem__(self, index: Any) -> Any:
        return python.get_item(self.transforms, index)


LIBRARY.model(A.BasicTransform)(Transform)
LIBRARY.model(A.BaseCompose)(Composition)


def _constant(value: object) -> Any:
    """An argument of a constructor."""
    value = decided(value)
    if isinstance(value, lists.List):
        return list(map(_constant, lists.items(value)))
    return tuple(map(_constant, value)) if isinstance(value, tuple) else real_transform(value)


def _made(kind: type, *args: object, **kwargs: object) -> Any:
    """The real constructor runs, so arguments are checked, converted and ignored just as the library does."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = kind(*map(_constant, args), **{name: _constant(value) for name, value in kwargs.items()})
    if getattr(made, "seed", None) is not None:
        raise NotImplementedError("a Compose that is made with a `seed` on each call, and so always draws alike")
    return made


def _constructor(kind: type, limits: str = "") -> None:
    @rule(kind, raw=True, limits=limits)
    def construct(*args: object, **kwargs: object) -> object:
        return _made(kind, *args, **kwargs)


for _kind, _recipe in RECIPES.items():
    _constructor(_kind, _recipe.limits)
for _kind in (*COMPOSITIONS, A.NoOp, A.BboxParams, A.KeypointParams):
    _constructor(_kind)


@rule(A.Lambda, raw=True)
def make_lambda(
    image: object = None,
    mask: object = None,
    keypoints: object = None,
    bboxes: object = None,
    name: object = None,
    p: object = 1.0,
) -> object:
    made = _made(A.Lambda, name=static(name), p=p)
    functions = zip(_LAMBDA_TARGETS, map(decided, (image, mask, keypoints, bboxes)))
    made.custom_apply_fns.update({role: python.adopt(function) for role, function in functions if function is not None})
    return made
