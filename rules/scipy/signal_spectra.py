"""Windows and spectra in scipy.signal."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy
from scipy import signal

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, np, ops, python_int, require, rule, to_ir, to_size
from np2tf.ruleapi.toolkit import (
    apply_along,
    axis_index,
    broadcast_sizes,
    index_range,
    inexact_dtype,
    larger_size,
    move_axis,
    slice_along,
    smaller_size,
    take_along,
)
from np2tf_rules.numpy import fourier
from np2tf_rules.scipy.signal_convolution import detrended
from np2tf_rules.scipy.windows import extended

_COSINE_TERMS = {"hann": (0.5, 0.5), "hamming": (0.54, 0.46), "blackman": (0.42, 0.5, 0.08), "boxcar": (1.0,)}
_COSINE_TERMS |= {"blackmanharris": (0.35875, 0.48829, 0.14128, 0.01168)}
_SEGMENTS = "the segment's length is a constant, and a run-time input must be at least that long"


def _window(name: str, size: object, symmetric: bool, *parameters: Any) -> Any:
    size = python_int(to_size(size))
    require(size >= 0, "window length must be a non-negative integer")
    span = size - 1 if symmetric else size
    position = index_range(larger_size(size, 0)) / larger_size(span, 1)  # from 0 to 1
    if name in _COSINE_TERMS:
        shape = sum((-1) ** k * term * np.cos(2 * math.pi * k * position) for k, term in enumerate(_COSINE_TERMS[name]))
    elif name == "bartlett":
        shape = 1 - np.abs(2 * position - 1)
    elif name == "gaussian":
        shape = np.exp(-(((position - 0.5) * span) ** 2) / (2 * parameters[0] ** 2))
    elif name == "tukey":
        share, edge = np.minimum(parameters[0], 1), np.minimum(position, 1 - position)
        shape = np.where(edge < share / 2, 0.5 - 0.5 * np.cos(2 * math.pi * edge / share), 1)
    else:
        raise NotImplementedError(f"the window {name!r} with a size or shape that is only known at run time")
    return np.where(size > 1, shape, 1.0)


@rule(
    signal.get_window,
    uses=["scipy.signal.get_window('hann', j0 + 1)", "scipy.signal.get_window(('tukey', t0), j0 + 3, False)"],
    limits=f"with run-time arguments: {', '.join(_COSINE_TERMS)}, bartlett, gaussian and tukey",
)
def get_window(window: object, Nx: Any, fftbins: bool = True) -> object:
    name, *parameters = window if isinstance(window, tuple) else (window,)
    require(Nx > 0, "the window's length must be a positive integer")
    return _window(name, Nx, not fftbins, *parameters)


def _plain_window_rule(name: str) -> None:
    @rule(getattr(signal.windows, name), uses=f"scipy.signal.windows.{name}(j0)")
    def window(M: object, sym: bool = True) -> Any:
        return _window(name, M, sym)


for _name in (*_COSINE_TERMS, "bartlett"):
    _plain_window_rule(_name)


@rule(signal.windows.gaussian, uses="scipy.signal.windows.gaussian(j0 + 2, t0 + 1, sym=False)")
def gaussian(M: object, std: object, sym: bool = True) -> object:
    return _window("gaussian", M, sym, std)


@rule(signal.windows.tukey, uses="scipy.signal.windows.tukey(j0 * 3, t0)")
def tukey(M: object, alpha: object = 0.5, sym: bool = True) -> object:
    return _window("tukey", M, sym, alpha)


@rule(signal.hilbert, uses=["scipy.signal.hilbert(d2)", "scipy.signal.hilbert(u2, 6, axis=0)"])
def hilbert(x: Array, N: Any = None, axis: int = -1) -> Array:
    if x.dtype.kind == "c":
        raise ValueError("x must be real")
    size = x.shape[axis_index(axis, x.ndim)] if N is None else N
    require(size > 0, "N must be positive")
    size = larger_size(size, 1)
    return apply_along(lambda lanes: fourier.ifft(_both_signs(fourier.rfft(lanes, size), size), size), x, axis)


def _both_signs(half: Any, size: Any) -> Any:
    """A one-sided spectrum with each frequency's negative twin added to it."""
    bins = index_range(size // 2 + 1)
    return half * asarray(np.where((bins == 0) | (2 * bins == size), 1, 2), half.dtype)


@dataclass(frozen=True)
class _Segments:
    taper: Array
    hop: Any
    points: Any  # of each transform
    rate: Any
    detrend: Any
    one_sided: bool

    @staticmethod
    def of(x: Array, size: Any, window: Any, length: Any, overlap: Any, points: Any, *others: Any) -> _Segments:
        """`overlap` is a number of samples, or a function that gives one from the segment's length."""
        if isinstance(window, (str, tuple)):
            length = 256 if length is None else length
            length = min(length, size) if isinstance(size, int) and isinstance(length, int) else length
            window = call(signal.get_window, window, length)
        taper = asarray(window)
        require(taper.size == (taper.size if length is None else length), "nperseg differs from the window's length")
        require(size >= taper.size, "the input is shorter than one segment")
        hop = taper.size - (overlap(taper.size) if callable(overlap) else overlap)
        points = taper.size if points is None else points
        require((hop > 0) & (points >= taper.size), "noverlap must be less than nperseg, and nfft at least that")
        rate, detrend, one_sided = others
        return _Segments(taper, larger_size(hop, 1), points, rate, detrend, one_sided and x.dtype.kind != "c")

    def frequencies(self) -> Any:
        return (np.fft.rfftfreq if self.one_sided else np.fft.fftfreq)(self.points, 1 / self.rate)

    def times(self, count: Any) -> Any:
        return (index_range(count) * self.hop + self.taper.size / 2) / self.rate

    def scale(self, scaling: str) -> Any:
        """Of power."""
        if scaling not in ("density", "psd", "spectrum"):
            raise ValueError(f"unknown scaling: {scaling!r}")
        return 1 / (np.sum(self.taper) ** 2 if scaling == "spectrum" else self.rate * np.sum(self.taper**2))

    def spectra(self, x: Array, scaling: str) -> Any:
        """Of the last axis, as [..., segment, frequency]."""
        x, length = asarray(x, inexact_dtype(numpy.result_type(x.dtype, numpy.float32))), self.taper.size
        count = larger_size((x.shape[-1] - length) // self.hop + 1, 0)
        frames = take_along(x, index_range(count)[:, None] * self.hop + index_range(length))
        frames = detrended(frames, self.detrend) if self.detrend else frames
        frames = frames * asarray(self.taper * np.sqrt(self.scale(scaling)), x.dtype)
        return (fourier.rfft if self.one_sided else fourier.fft)(frames, self.points)

    def powers(self, x: Array, scaling: str) -> Any:
        spectra = self.spectra(x, scaling)
        powers = np.real(spectra) ** 2 + np.imag(spectra) ** 2
        return _both_signs(powers, self.points) if self.one_sided else powers


def _half(length: Any) -> Any:
    return length // 2


@rule(
    signal.stft,
    uses=[
        "scipy.signal.stft(np.tile(np.pad(d2, (0, 1)), 9), 100, nperseg=8)",
        "scipy.signal.stft(np.pad(d2, 3), 1, np.ones(5), 5, 3, 8, 'linear', False, 'even', False, 0, 'psd')",
    ],
    limits=_SEGMENTS,
)
def stft(
    x: Array,
    fs: object = 1.0,
    window: object = "hann",
    nperseg: object = 256,
    noverlap: object = None,
    nfft: object = None,
    detrend: Static = False,
    return_onesided: bool = True,
    boundary: Static = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> object:
    lanes, axis = move_axis(x, axis, -1), axis_index(axis, x.ndim)
    overlap = _half if noverlap is None else noverlap
    plan = _Segments.of(x, lanes.shape[-1], window, nperseg, overlap, nfft, fs, detrend, return_onesided)
    if boundary not in (None, "zeros", "even", "constant"):
        raise NotImplementedError(f"boundary {boundary!r}")
    edge = 0 if boundary is None else plan.taper.size // 2
    lanes = extended(lanes, -1, edge, edge, {"even": "mirror", "constant": "nearest"}.get(boundary, "constant"))
    if padded:
        lanes = extended(lanes, -1, 0, (plan.taper.size - lanes.shape[-1]) % plan.hop % plan.taper.size, "constant")
    spectra = plan.spectra(lanes, scaling)
    times = plan.times(spectra.shape[-2]) - (0 if boundary is None else plan.taper.size / 2 / fs)
    return plan.frequencies(), times, move_axis(spectra, -1, axis)


@rule(
    signal.istft,
    uses="scipy.signal.istft(np.tile(c3, (1, 5, 2))[:, :5], 10)",
    limits="one-sided spectra, on the last two axes",
)
def istft(
    Zxx: Array,
    fs: Any = 1.0,
    window: Any = "hann",
    nperseg: Any = None,
    noverlap: Any = None,
    nfft: Any = None,
    *,
    boundary: bool = True,
    scaling: str = "spectrum",
) -> object:
    even = 2 * (Zxx.shape[-2] - 1)
    length = even if nperseg is None else nperseg
    points = even + (length == even + 1) if nfft is None else nfft
    plan = _Segments.of(Zxx, length, window, length, _half if noverlap is None else noverlap, points, fs, None, True)
    frames = slice_along(fourier.irfft(move_axis(Zxx, -2, -1), points), 0, length)
    frames = frames * asarray(plan.taper / np.sqrt(plan.scale(scaling)), frames.dtype)
    weights = _overlap_added(broadcast_sizes(asarray(plan.taper**2, frames.dtype), *frames.shape[-2:]), plan.hop)
    x = _overlap_added(frames, plan.hop) / np.where(weights > 1e-10, weights, 1)
    x = slice_along(x, length // 2, larger_size(x.shape[-1] - length // 2 * 2, 0)) if boundary else x
    return index_range(x.shape[0]) / fs, x


def _overlap_added(frames: Array, hop: object) -> Array:
    *outer, count, length = frames.shape
    size, places = length + (count - 1) * hop, index_range(count)[:, None] * hop + index_range(length)
    empty = to_ir(broadcast_sizes(frames.dtype.type(0), size, *outer))
    return move_axis(ops.scatter(empty, [to_ir(places)], to_ir(np.moveaxis(frames, (-2, -1), (0, 1))), "add"), 0, -1)


@rule(
    signal.spectrogram,
    uses=[
        "scipy.signal.spectrogram(np.tile(np.pad(d2, (0, 1)), 9), 50, nperseg=8)",
        "scipy.signal.spectrogram(np.pad(u1, 3), window='hann', nperseg=5, noverlap=2, mode='magnitude')",
    ],
    limits=f"no mode 'phase'; {_SEGMENTS}",
)
def spectrogram(
    x: Array,
    fs: object = 1.0,
    window: object = ("tukey", 0.25),
    nperseg: object = None,
    noverlap: object = None,
    nfft: object = None,
    detrend: Static = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> object:
    if mode not in ("psd", "complex", "magnitude", "angle"):
        raise NotImplementedError(f"mode {mode!r}")
    lanes, overlap = move_axis(x, axis, -1), (lambda length: length // 8) if noverlap is None else noverlap
    plan = _Segments.of(x, lanes.shape[-1], window, nperseg, overlap, nfft, fs, detrend, return_onesided)
    result = plan.powers(lanes, scaling) if mode == "psd" else plan.spectra(lanes, scaling)
    result = {"magnitude": np.abs, "angle": np.angle}.get(mode, asarray)(result)
    return plan.frequencies(), plan.times(result.shape[-2]), move_axis(result, -1, axis_index(axis, x.ndim))


@rule(
    signal.welch,
    uses=[
        "scipy.signal.welch(np.tile(np.pad(d2, (0, 1)), 9), 100, nperseg=8)",
        "scipy.signal.welch(np.pad(d2, 4), nperseg=5, nfft=7, scaling='spectrum', axis=0, average='median')",
    ],
    limits=_SEGMENTS,
)
def welch(
    x: Array,
    fs: object = 1.0,
    window: object = "hann",
    nperseg: object = None,
    noverlap: object = None,
    nfft: object = None,
    detrend: Static = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> Any:
    if average not in ("mean", "median"):
        raise ValueError('average must be "median" or "mean"')
    lanes, overlap = move_axis(x, axis, -1), _half if noverlap is None else noverlap
    plan = _Segments.of(x, lanes.shape[-1], window, nperseg, overlap, nfft, fs, detrend, return_onesided)
    powers = plan.powers(lanes, scaling)
    if average == "mean":
        return plan.frequencies(), move_axis(np.mean(powers, -2), -1, axis)
    even = 2.0 * (index_range(larger_size(powers.shape[-2] - 1, 0) // 2) + 1)
    bias = asarray(1 + np.sum(1 / (even + 1) - 1 / even), powers.dtype)
    return plan.frequencies(), move_axis(np.median(powers, -2) / bias, -1, axis)


@rule(
    signal.periodogram,
    uses=[
        "scipy.signal.periodogram(np.pad(d2, (0, 1)), 10)",
        "scipy.signal.periodogram(np.pad(d1, (0, 1)), 1, 'hann', 4, False)",
    ],
    limits="an empty array is an error",
)
def periodogram(
    x: Array,
    fs: object = 1.0,
    window: object = "boxcar",
    nfft: Any = None,
    detrend: Static = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> object:
    require(x.size > 0, "the periodogram of an empty array is not supported")  # SciPy's has another dtype and rank
    size = x.shape[axis_index(axis, x.ndim)]
    length = size if nfft is None else smaller_size(size, nfft)
    window = "boxcar" if window is None else window
    return welch(slice_along(x, 0, length, axis), fs, window, length, 0, nfft, detrend, return_onesided, scaling, axis)


@rule(signal.square, uses="scipy.signal.square(t1 * 20, t0)")
def square(t: Array, duty: Any = 0.5) -> object:
    wave = np.where(t % (2 * math.pi) < duty * 2 * math.pi, 1.0, -1.0)
    return np.where((duty < 0) | (duty > 1), numpy.nan, wave)


@rule(signal.sawtooth, uses="scipy.signal.sawtooth(t1 * 20, t0)")
def sawtooth(t: Array, width: Any = 1.0) -> object:
    phase = asarray(t % (2 * math.pi), FLOAT) / math.pi
    wave = np.where(phase < 2 * width, np.divide(phase, width) - 1, np.divide(width + 1 - phase, 1 - width))
    return np.where((width < 0) | (width > 1), numpy.nan, wave)


@rule(signal.chirp, uses="scipy.signal.chirp(t1, x0, 2, 5, phi=30)", limits="only the linear sweep")
def chirp(t: Array, f0: Any, t1: Any, f1: Any, method: str = "linear", phi: Any = 0) -> object:
    if method not in ("linear", "lin", "li"):
        raise NotImplementedError(f"method {method!r}")
    return np.cos(2 * math.pi * (f0 * t + 0.5 * ((f1 - f0) / t1) * t * t) + np.deg2rad(phi))
