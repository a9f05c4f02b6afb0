"""librosa.effects: stretching, shifting, trimming and emphasis."""

from __future__ import annotations

import math
from typing import Any

import librosa
import librosa.effects
import numpy
import scipy.signal
from librosa import ParameterError

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, call, np, require, rule, scan
from np2tf.ruleapi.toolkit import index_range, larger_size, move_axis, pad_along, slice_along, take_along
from np2tf_rules.librosa import resampling
from np2tf_rules.librosa.features import rms
from np2tf_rules.librosa.spectra import Framing, amplitude_to_db, complex_like, swapped

DRIFT = 1e-3  # librosa sums phases in the signal's dtype, so a last bit can move the later frames of one bin
SHIFT_BOUND = 2e-2  # the resampler's, at the ratios of two octaves or less; a loud start can pass it
_TURN = 2 * math.pi


def _vocoded(spectra: Array, rate: Any, hop: int, n_fft: int) -> Array:
    """[..., frame, frequency], read every `rate` frames. Each bin's phase advances as it did where it was read."""
    require(rate > 0, "rate must be a positive number", ParameterError)
    count = larger_size(call(math.ceil, spectra.shape[-2] / asarray(rate, FLOAT)[()]), 1)
    times = index_range(count) * asarray(rate, FLOAT)
    lines = pad_along(move_axis(spectra, -2, 0), 0, 2, 0)
    sizes, angles, before = abs(lines), np.angle(lines), asarray(times, INT)
    expected = hop * _TURN * numpy.fft.rfftfreq(n_fft)
    excess = (angles[1:] - angles[:-1]) - expected
    advances = expected + (excess - _TURN * np.round(excess / _TURN))

    def advance(frame: Any, phase: Any) -> tuple[list[Any], Any]:
        return [asarray(phase + take_along(advances, take_along(before, frame), 0), phase.dtype)], phase

    phases = scan(count, [angles[0]], advance)[1]
    share = np.expand_dims(asarray(times - before, sizes.dtype), tuple(range(1, sizes.ndim)))
    size = (1 - share) * take_along(sizes, before, 0) + share * take_along(sizes, before + 1, 0)
    return move_axis(size * np.cos(phases) + 1j * (size * np.sin(phases)), 0, -2)


@rule(librosa.phase_vocoder, uses="librosa.phase_vocoder(np.resize(c2, (5, 6)), rate=t0 + 0.5)", tolerance=DRIFT)
def phase_vocoder(D: Array, *, rate: object, hop_length: int | None = None, n_fft: int | None = None) -> object:
    n_fft = n_fft or 2 * (int(D.shape[-2]) - 1)
    return swapped(_vocoded(swapped(D), rate, hop_length or n_fft // 4, n_fft))


@rule(librosa.effects.time_stretch, tolerance=DRIFT)
def time_stretch(y: Array, *, rate: object, **kwargs: Static) -> Array:
    framing = Framing(**kwargs)
    spectra = asarray(framing.spectra(y), complex_like(y))
    stretched = _vocoded(spectra, rate, framing.hop_length or framing.n_fft // 4, framing.n_fft)
    return asarray(framing.signal(stretched, larger_size(call(round, y.shape[-1] / rate), 0)), y.dtype)


@rule(librosa.effects.pitch_shift, limits=resampling.LIMITS, tolerance=SHIFT_BOUND)
def pitch_shift(
    y: Array,
    *,
    sr: object,
    n_steps: object,
    bins_per_octave: int = 12,
    res_type: str = "soxr_hq",
    scale: bool = False,
    **kwargs: Static,
) -> Array:
    rate = 2.0 ** (-call(float, n_steps) / bins_per_octave)
    shifted = resampling.resampled(time_stretch(y, rate=rate, **kwargs), sr / rate, sr, res_type, y.shape[-1])
    return shifted / rate**0.5 if scale else shifted


def _is_loud(y: Array, top_db: Any, ref: Any, frame_length: int, hop_length: int, aggregate: Any) -> Any:
    """For each frame."""
    level = amplitude_to_db(rms(y=y, frame_length=frame_length, hop_length=hop_length)[..., 0, :], ref=ref, top_db=None)
    for _ in range(y.ndim - 1):
        level = call(aggregate, level, 0)
    return level > -top_db


@rule(
    librosa.effects.trim, uses="librosa.effects.trim(np.pad(d1, 9), top_db=9, frame_length=4, hop_length=2)", view=True
)
def trim(
    y: Array,
    *,
    top_db: object = 60,
    ref: object = numpy.max,
    frame_length: int = 2048,
    hop_length: int = 512,
    aggregate: object = numpy.max,
) -> object:
    is_loud = _is_loud(y, top_db, ref, frame_length, hop_length, aggregate)
    start = np.argmax(is_loud) * hop_length
    end = np.minimum((is_loud.size - np.argmax(is_loud[::-1])) * hop_length, y.shape[-1]) * np.any(is_loud)
    return y[..., start:end], np.stack([start, end])


@rule(librosa.effects.split, uses="librosa.effects.split(np.repeat(d1, 5), top_db=4, frame_length=4, hop_length=2)")
def split(
    y: Array,
    *,
    top_db: object = 60,
    ref: object = numpy.max,
    frame_length: int = 2048,
    hop_length: int = 512,
    aggregate: object = numpy.max,
) -> Any:
    changes = np.diff(pad_along(_is_loud(y, top_db, ref, frame_length, hop_length, aggregate), 1, 1))
    return np.minimum(np.flatnonzero(changes) * hop_length, y.shape[-1]).reshape(-1, 2)


@rule(librosa.effects.preemphasis, uses="librosa.effects.preemphasis(d2, coef=t0, return_zf=True)")
def preemphasis(y: Array, *, coef: object = 0.97, zi: Array | None = None, return_zf: bool = False) -> object:
    if y.dtype.kind != "f":
        raise NotImplementedError("pre-emphasis of integers")
    state, echo = 2 * y[..., :1] - y[..., 1:2] if zi is None else asarray(zi, y.dtype), y * -asarray(coef, y.dtype)
    result = y + np.concatenate([np.broadcast_to(state, (*y.shape[:-1], 1)), echo], axis=-1)[..., :-1]
    result = slice_along(result, 0, y.shape[-1])
    return (result, echo[..., -1:]) if return_zf else result


@rule(librosa.effects.deemphasis, uses="librosa.effects.deemphasis(d2, coef=0.9)", limits="no `zi`")
def deemphasis(y: Array, *, coef: Any = 0.97) -> Array:
    start = ((2 - coef) * y[..., :1] - y[..., 1:2]) / (3 - coef) * coef ** np.arange(y.shape[-1])
    return asarray(call(scipy.signal.lfilter, [1.0], asarray([1.0, -coef], y.dtype), y) - start, y.dtype)
