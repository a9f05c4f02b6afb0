"""librosa.resample, and librosa.load.

soxr is several filters in a row, chosen by the rates. Together they are one low-pass filter, so its response is
measured from the installed soxr and applied by a Fourier transform. That also oversamples the signal, and a spline
then reads it at the new times. Only the first samples, where each of soxr's filters starts from rest, do not follow
the response; at constant rates they are measured too.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import librosa
import numpy
import scipy.signal
import soundfile
import soxr
from librosa import ParameterError

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, call, cond, np, ops, python_int, require, rule, static
from np2tf.ruleapi.toolkit import (
    apply_along,
    constant_of,
    fit_along,
    index_range,
    inexact_dtype,
    larger_size,
    run_kernel,
    take_along,
)
from np2tf_rules.io.kinds import sample_files
from np2tf_rules.io.sound import Wav, sample_rates
from np2tf_rules.librosa.arrays import audio
from np2tf_rules.numpy import fourier

BOUND = 4e-2  # of the peak, for the first samples at run-time rates; a loud start can pass it
LIMITS = "soxr_hq, soxr_vhq, fft and polyphase; at constant rates, soxr is matched to 1e-3 of the peak"
_QUALITIES = ("soxr_hq", "soxr_vhq")
# These count samples at the lower of the two rates.
_RINGING = 160  # after which the filter's response has died away
_HEAD = 32  # that soxr's start disturbs
_OVERSAMPLING = 4
_POINTS = 1024  # at which the response is measured, up to the lower Nyquist frequency
_TYPICAL_STEP = 1.1
_UNFOLDED = ops.Kernel("tf.identity({0})", core=0, fusable=True, cost=0)  # keeps tables out of the generated file


@functools.lru_cache(64)
def _response(step: float, quality: str) -> Any:
    """`step` is the number of old samples for each new one."""
    middle = math.ceil(_RINGING * max(step, 1))
    pulse = soxr.resample(numpy.eye(1, 2 * middle, middle)[0], step, 1, quality)
    times = (numpy.arange(pulse.size) * step - middle) / max(step, 1)
    return numpy.cos(numpy.pi * numpy.linspace(0, 1, _POINTS + 1)[:, None] * times) @ pulse * step


@functools.lru_cache(64)
def _head(step: float, quality: str) -> Any:
    """The matrix from the first old samples to the first new ones."""
    count, made = math.ceil(_RINGING * max(step, 1)), math.ceil(_HEAD / min(step, 1))
    return soxr.resample(numpy.eye(2 * count, count), step, 1, quality)[:made].T


def _quick_length(least: object) -> Any:
    """A length with small factors only, and at most a quarter more than this."""
    unit = 1 << asarray(np.log2(least), INT)[()] - 2
    return larger_size((least + unit - 1) // unit * unit, 2)


def _quintic(distance: Any) -> Any:
    return sum(factor * np.maximum(knot - distance, 0) ** 5 for knot, factor in ((3, 1), (2, -6), (1, 15))) / 120


def _gains(frequency: object, response: Any) -> Any:
    """At shares of the lower Nyquist frequency, by the cubic through the four nearest points."""
    point = np.minimum(frequency, 1) * _POINTS
    below, table = asarray(point, INT), numpy.concatenate([response[1:2], response, [0, 0]])
    (a, b, c, d), t = (take_along(table, below + k) for k in range(4)), point - below
    return b + t * (c - b) + t * (t - 1) / 6 * ((2 - t) * (a - 2 * b + c) + (1 + t) * (b - 2 * c + d))


def _by_soxr(y: Array, step: Any, count: Any, quality: str) -> Array:
    fixed, dtype, stretch = constant_of(asarray(step)), inexact_dtype(y.dtype), np.maximum(step, 1.0)
    length = _quick_length(y.shape[-1] + asarray(_RINGING * stretch, INT)[()])
    # Between rates in a simple ratio, the new times are among the oversampled ones, and need no spline.
    simple = [] if fixed is None else [k for k in range(1, 2 * _OVERSAMPLING) if fixed * k % 1 == 0]
    factor = min(simple, default=_OVERSAMPLING if fixed is None else math.ceil(_OVERSAMPLING / max(fixed, 1)))
    cycles = index_range(length // 2 + 1) / run_kernel(_UNFOLDED, [length], INT, [])
    gains = _gains(2 * stretch * cycles, _response(_TYPICAL_STEP if fixed is None else float(fixed), quality))
    gains = gains if simple else gains / np.sinc(cycles / factor) ** 6
    spectrum = fourier.rfft(asarray(y, dtype), length) * asarray(gains * factor, dtype)
    knots = fourier.irfft(spectrum, factor * length)
    times = index_range(count) * run_kernel(_UNFOLDED, [step * factor], FLOAT, [])
    first, fraction = asarray(times, INT), asarray(times - np.floor(times), dtype)
    taps = (take_along(np.roll(knots, 2, axis=-1), first + k) * _quintic(abs(fraction + (2 - k))) for k in range(6))
    result = take_along(knots, first) if simple else sum(taps)
    if fixed is not None:
        matrix = _head(float(fixed), quality).astype(dtype)
        result = np.where(
            index_range(count) < matrix.shape[1], fit_along(fit_along(y, len(matrix)) @ matrix, count), result
        )
    return asarray(np.where(index_range(count) < np.floor(y.shape[-1] / step + 0.5), result, 0))


def resampled(y: Array, old: Any, new: Any, res_type: str, count: Any = None) -> Array:
    """Along the last axis, to as many samples as librosa gives, or to `count`."""
    require((old > 0) & (new > 0), "the rates must be positive")
    own = larger_size(call(math.ceil, y.shape[-1] * (new / old)), 0)
    count = own if count is None else count

    def changed() -> Array:
        if res_type in _QUALITIES:
            return asarray(_by_soxr(y, old / new, count, res_type), y.dtype)
        if res_type in ("fft", "scipy"):
            return fit_along(asarray(call(scipy.signal.resample, y, own, axis=-1), y.dtype), count)
        if res_type != "polyphase":
            raise NotImplementedError(f"res_type={res_type!r} cannot be matched; use 'soxr_hq', which is the default")
        if static(old) % 1 or static(new) % 1:
            raise ParameterError("polyphase resampling is only supported for integer-valued sampling rates")
        return fit_along(asarray(call(scipy.signal.resample_poly, y, int(new), int(old), -1), y.dtype), count)

    return asarray(cond(old == new, lambda: fit_along(y, count), changed))


@rule(
    librosa.resample,
    uses=[
        "librosa.resample(np.tile(d2, 40), orig_sr=441, target_sr=160)",
        "librosa.resample(np.tile(d1, 9), orig_sr=2, target_sr=3, res_type='polyphase', scale=True)",
    ],
    limits=LIMITS,
    tolerance=BOUND,
)
def resample(
    y: Array, *, orig_sr: Any, target_sr: Any, res_type: str = "soxr_hq", scale: bool = False, axis: int = -1
) -> object:
    result = apply_along(lambda lanes: resampled(lanes, orig_sr, target_sr, res_type), audio(y), axis)
    return asarray(result / np.sqrt(target_sr / orig_sr), y.dtype) if scale else result


def _for_each_rate(rate: Any, rates: Sequence[int], function: Any) -> Any:
    """`function(rate)`, with a branch for each of these rates, in which it is a constant."""
    if not rates:
        return function(rate)
    return cond(rate == rates[0], lambda: function(rates[0]), lambda: _for_each_rate(rate, rates[1:], function))


def _one_of(rate: object, rates: Sequence[int]) -> Any:
    """The rate, as a value that later code can be compiled for each case of."""
    listed = "|".join(map(str, rates))
    require(np.any(rate == asarray(rates)), f"this file's rate is not {listed}; state all the rates with `returns`")
    return python_int(take_along(numpy.array(rates), np.argmax(rate == asarray(rates))).ir) if rates[1:] else rates[0]


def _is_mono(wav: Wav) -> Any:
    """A constant if all the samples agree, since it decides the result's rank."""
    is_mono = python_int(wav.channels) == 1
    seen = {soundfile.info(file).channels == 1 for file in sample_files(librosa.load, wav.source)}
    if len(seen) != 1:
        return is_mono
    require(is_mono == min(seen), "mono among stereo files, or the reverse, needs `mono=True`", NotImplementedError)
    return min(seen)


@rule(
    librosa.load,
    limits=f"WAV; with `sr=None` the rates come from samples or `returns`; {LIMITS}",
    tolerance=1e-3,
    always=True,
)
def load(
    path: object,
    *,
    sr: object = 22050,
    mono: bool = True,
    offset: object = 0.0,
    duration: object = None,
    dtype: Static = numpy.float32,
    res_type: str = "soxr_hq",
) -> object:
    wav = Wav.open(librosa.load, path)
    rate, rates = python_int(wav.rate), sample_rates(librosa.load, wav)
    rate = _one_of(rate, rates) if sr is None and rates else rate
    start = 0 if constant_of(asarray(offset)) == 0 else call(int, offset * rate)
    channels = wav.frames(numpy.dtype(dtype), start, -1 if duration is None else call(int, duration * rate))
    y = audio(np.mean(channels, axis=1) if mono else np.ravel(channels) if _is_mono(wav) else channels.T)
    if sr is None:
        return y, rate
    return _for_each_rate(rate, rates, lambda old: resampled(y, old, sr, res_type)), sr
