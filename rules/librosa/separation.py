"""Splitting a sound into its harmonic and its percussive part."""

from __future__ import annotations

from typing import Any

import librosa
import librosa.decompose
import librosa.effects
import numpy
from librosa import ParameterError
from scipy import ndimage

from np2tf.ruleapi import Array, Static, asarray, call, is_scalar, np, require, rule
from np2tf_rules.librosa.spectra import Framing, complex_like, swapped


def _share(own: object, other: object, power: float, of_silence: float) -> Any:
    if not 0 < power < numpy.inf:
        raise NotImplementedError("a `power` that is not finite and positive")
    peak = np.maximum(own, other)
    is_silent = peak < numpy.finfo(peak.dtype).tiny
    own, other = ((np.where(is_silent, 1, part) / np.where(is_silent, 1, peak)) ** power for part in (own, other))
    return np.where(is_silent, of_silence, own / (own + other))


@rule(librosa.decompose.hpss, limits="a finite `power`")
def separated(
    S: Array, *, kernel_size: Static = 31, power: float = 2.0, mask: bool = False, margin: Static = 1.0
) -> Any:
    sizes = abs(S) if S.dtype.kind == "c" else S
    (steps, bins), margins = ((each, each) if is_scalar(each) else each for each in (kernel_size, margin))
    if min(margins) < 1:
        raise ParameterError("Margins must be >= 1.0")
    require(sizes >= 0, "the spectrogram must be non-negative", ParameterError)
    leading = [1] * (S.ndim - 2)
    steady, sudden = (call(ndimage.median_filter, sizes, [*leading, *window]) for window in ((1, steps), (bins, 1)))
    of_silence = 0.5 if max(margins) == 1 else 0.0
    pairs = (steady, sudden * margins[0]), (sudden, steady * margins[1])
    return tuple(_share(*pair, power, of_silence) * (1 if mask else S) for pair in pairs)


@rule(librosa.effects.hpss, limits="no `mask`; the window is Hann's")
def both_parts(
    y: Array, *, kernel_size: Static = 31, power: float = 2.0, margin: Static = 1.0, **kwargs: Static
) -> Any:
    if "mask" in kwargs or kwargs.get("window", "hann") != "hann":
        raise NotImplementedError("`mask`, or a `window`, which librosa ignores here")
    framing = Framing(**kwargs)
    spectra = swapped(asarray(framing.spectra(y), complex_like(y)))
    parts = separated(spectra, kernel_size=kernel_size, power=power, margin=margin)
    return tuple(asarray(framing.signal(swapped(part), y.shape[-1]), y.dtype) for part in parts)


@rule(librosa.effects.harmonic, limits="as `hpss`")
def harmonic(y: Array, **kwargs: Static) -> object:
    return both_parts(y, **kwargs)[0]


@rule(librosa.effects.percussive, limits="as `hpss`")
def percussive(y: Array, **kwargs: Static) -> object:
    return both_parts(y, **kwargs)[1]
