"""skimage.util.random_noise."""

from __future__ import annotations

import sys
from typing import Any

import numpy
import skimage.util

from np2tf.ruleapi import Array, asarray, call, cond, np, rule
from np2tf_rules.numpy.random.values import python_scalar
from np2tf_rules.numpy.random.watching import Watch, watching

_GAUSSIAN, _AMOUNT = {"mean": 0.0, "var": 0.01}, {"amount": 0.05}
_DEFAULTS: dict[str, dict[str, float]] = {"gaussian": _GAUSSIAN, "speckle": _GAUSSIAN, "poisson": {}}
_DEFAULTS |= {"salt": _AMOUNT, "pepper": _AMOUNT, "s&p": {**_AMOUNT, "salt_vs_pepper": 0.5}}
_DEFAULTS["localvar"] = {"local_vars": 0.01}


def _watched(watch: Watch, *args: object, **kwargs: object) -> Any:
    with watching([(sys.modules[skimage.util.random_noise.__module__], "np")], watch):
        return skimage.util.random_noise(*args, **kwargs)


def _chance(generator: Any, p: Any, shape: tuple[Any, ...]) -> Any:
    """Nothing is drawn for what is certain."""
    return cond((p == 0) | (p == 1), lambda: np.full(shape, p == 1), lambda: call(generator.random, shape) <= p)


def _photons(generator: Any, x: Any, is_signed: Any) -> Any:
    """The number of levels, rounded up to a power of 2, is taken as the count for white."""
    levels = 2 ** np.ceil(np.log2(np.unique(x).size))
    span = np.where(is_signed, x.max() + 1.0, 1.0)
    shift = asarray(is_signed, x.dtype)
    return call(generator.poisson, (x + shift) / span * levels) / levels * span - shift


@rule(skimage.util.random_noise, always=True, watched=_watched)
def random_noise(image: Array, mode: str = "gaussian", rng: Any = None, clip: bool = True, **kwargs: Any) -> object:
    mode = mode.lower()
    if mode not in _DEFAULTS or kwargs.keys() - _DEFAULTS[mode].keys():
        raise ValueError(f"random_noise has no mode {mode!r} with the keywords {list(kwargs)}")
    if mode in ("salt", "pepper") and not clip:
        raise NotImplementedError(f"the mode {mode!r} without `clip`, on which releases differ")
    given, x = _DEFAULTS[mode] | kwargs, call(skimage.util.img_as_float, image)
    is_signed = image.dtype.kind in "if" and image.min() < 0
    lowest, generator = python_scalar(np.where(is_signed, -1.0, 0.0)), call(numpy.random.default_rng, rng)
    if mode == "poisson":
        noisy = _photons(generator, x, is_signed)
    elif mode == "localvar":
        variances = given["local_vars"] if kwargs else np.full(x.shape, given["local_vars"], x.dtype)
        noisy = x + call(generator.normal, 0, asarray(variances) ** 0.5)
    elif "amount" in given:
        is_changed = _chance(generator, given["amount"], x.shape)
        is_salt = _chance(generator, given.get("salt_vs_pepper", float(mode == "salt")), x.shape)
        noisy = np.where(is_changed, np.where(is_salt, x.dtype.type(1), lowest), x)
    else:
        noise = call(generator.normal, given["mean"], given["var"] ** 0.5, x.shape)
        noisy = x + (noise if mode == "gaussian" else x * noise)
    return np.clip(noisy, lowest, 1.0) if clip else noisy
