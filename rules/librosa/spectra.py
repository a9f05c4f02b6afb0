"""Short-time Fourier transforms, and decibels. Inside, frames come before frequencies; librosa has them last."""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import dataclass
from typing import Any

import librosa
import librosa.filters
import numpy
import scipy.signal
from librosa import ParameterError

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, is_scalar, np, require, rule
from np2tf.ruleapi.toolkit import (
    align_to_axis,
    broadcast_sizes,
    fit_along,
    index_range,
    larger_size,
    pad_along,
    reshape_to,
    slice_along,
    smaller_size,
)
from np2tf_rules.librosa.arrays import audio, padded_along
from np2tf_rules.numpy import fourier

SIGNAL = "np.tile(d2, 12)"  # for `uses`


def swapped(x: object) -> Any:
    return np.swapaxes(x, -1, -2)


def frames_of(signal: Array, length: int, hop: int, pad_mode: str | None) -> Array:
    """As [..., frame, sample], centred unless `pad_mode` is None. They are put together from whole hops."""
    if pad_mode is not None:
        signal = padded_along(signal, length // 2, length // 2, mode=pad_mode)
    require(signal.shape[-1] >= length, "the signal is shorter than one frame", ParameterError)
    count, hops = larger_size((signal.shape[-1] - length) // hop + 1, 1), -(-length // hop)
    blocks = reshape_to(fit_along(signal, (count + hops - 1) * hop), *signal.shape[:-1], count + hops - 1, hop)
    return fit_along(np.concatenate([slice_along(blocks, k, count, -2) for k in range(hops)], axis=-1), length)


def _overlap_added(frames: Any, hop: int) -> Array:
    *outer, count, length = frames.shape
    hops = -(-length // hop)
    frames = fit_along(frames, hops * hop)
    blocks = (pad_along(slice_along(frames, k * hop, hop), k, hops - 1 - k, -2) for k in range(hops))
    return asarray(reshape_to(functools.reduce(operator.add, blocks), *outer, (count + hops - 1) * hop))


@dataclass(frozen=True)
class Framing:
    """The arguments that `stft`, `istft` and the features share."""

    n_fft: int = 2048
    hop_length: int | None = None
    win_length: int | None = None
    window: Any = "hann"
    center: bool = True
    pad_mode: str = "constant"

    @property
    def hop(self) -> int:
        hop = (self.win_length or self.n_fft) // 4 if self.hop_length is None else operator.index(self.hop_length)
        if hop < 1:
            raise ParameterError("hop_length must be a positive integer")
        return hop

    @property
    def taper(self) -> Any:
        window = call(librosa.filters.get_window, self.window, self.win_length or self.n_fft)
        return librosa.util.pad_center(numpy.asarray(window), size=self.n_fft)

    def _tapered(self, y: object, dtype: object) -> Any:
        if self.center and self.pad_mode not in ("constant", "reflect", "edge", "symmetric"):
            raise NotImplementedError(f"pad_mode={self.pad_mode!r}")
        frames = frames_of(audio(y), self.n_fft, self.hop, self.pad_mode if self.center else None)
        return asarray(frames, dtype) * asarray(self.taper, dtype)

    def spectra(self, y: object) -> Array:
        """librosa itself transforms in float64, whatever the signal's dtype."""
        return asarray(fourier.rfft(self._tapered(y, FLOAT), self.n_fft))

    def powers(self, y: object, dtype: Any) -> Array:
        frames = self._tapered(y, dtype)
        spectrum = fourier.rfft(frames, self.n_fft)
        return asarray(spectrum.real**2 + spectrum.imag**2, dtype)

    def signal(self, spectra: Array, length: Any = None) -> Array:
        rim, count = self.n_fft // 2 * self.center, spectra.shape[-2]
        if length is None:
            length = self.n_fft + self.hop * (count - 1) - 2 * rim
        else:
            spectra = slice_along(spectra, 0, smaller_size(count, -(-(length + 2 * rim) // self.hop)), -2)
        frames = fourier.irfft(spectra, self.n_fft)
        taper = asarray(self.taper, frames.dtype)
        sums, weights = (
            slice_along(fit_along(_overlap_added(own, self.hop), rim + length), rim, length)
            for own in (frames * taper, broadcast_sizes(taper**2, *frames.shape[-2:]))
        )
        return asarray(sums / np.where(weights > numpy.finfo(frames.dtype).tiny, weights, 1))


def complex_like(signal: Any) -> Any:
    return numpy.promote_types(signal.dtype, numpy.complex64)


@rule(
    librosa.stft,
    uses=[
        f"librosa.stft({SIGNAL}, n_fft=8)",
        f"librosa.stft({SIGNAL}, n_fft=9, win_length=6, hop_length=4, center=False)",
    ],
    limits="pads by constant, reflect, edge or symmetric",
)
def stft(
    y: Array,
    *,
    n_fft: int = 2048,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Static = "hann",
    center: bool = True,
    dtype: Static = None,
    pad_mode: str = "constant",
) -> object:
    spectra = Framing(n_fft, hop_length, win_length, window, center, pad_mode).spectra(y)
    return swapped(asarray(spectra, dtype or complex_like(y)))


@rule(librosa.istft, uses=f"librosa.istft(librosa.stft({SIGNAL}, n_fft=8) * 1j, length=j0 + 20)")
def istft(
    stft_matrix: Array,
    *,
    hop_length: int | None = None,
    win_length: int | None = None,
    n_fft: int | None = None,
    window: Static = "hann",
    center: bool = True,
    dtype: Static = None,
    length: object = None,
) -> object:
    framing = Framing(n_fft or 2 * (int(stft_matrix.shape[-2]) - 1), hop_length, win_length, window, center)
    if isinstance(length, Array):
        require(length != 0, "a run-time `length` of 0, which librosa takes for None", NotImplementedError)
    signal = framing.signal(swapped(stft_matrix), None if isinstance(length, int) and not length else length)
    return asarray(signal, dtype or signal.dtype)


@rule(librosa.magphase, uses="librosa.magphase(c2, power=2)")
def magphase(D: Array, *, power: object = 1) -> object:
    size = abs(D)
    return size**power, asarray(np.where(size == 0, 1, D / np.where(size == 0, 1, size)), complex_like(D))


def _reference(ref: object, sizes: Array) -> Any:
    return np.abs(ref) if isinstance(ref, Array) or is_scalar(ref) else call(ref, sizes)


@rule(librosa.power_to_db, uses=["librosa.power_to_db(p2, ref=np.max, top_db=3)", "librosa.power_to_db(c1, ref=2)"])
def power_to_db(S: Array, *, ref: object = 1.0, amin: Any = 1e-10, top_db: Any = 80.0) -> Any:
    require(amin > 0, "amin must be strictly positive", ParameterError)
    power = abs(S) if S.dtype.kind == "c" else S
    level = 10.0 * np.log10(np.maximum(amin, power))
    level = asarray(level - 10.0 * np.log10(np.maximum(amin, _reference(ref, power))), level.dtype)[()]
    if top_db is None:
        return level
    require(top_db >= 0, "top_db must be non-negative", ParameterError)
    return np.maximum(level, np.max(level) - top_db)


@rule(librosa.amplitude_to_db, uses="librosa.amplitude_to_db(d2, ref=np.median, top_db=None)")
def amplitude_to_db(S: Array, *, ref: Any = 1.0, amin: Any = 1e-5, top_db: Any = 80.0) -> Any:
    size = abs(S)
    return power_to_db(asarray(np.square(size)), ref=_reference(ref, size) ** 2, amin=amin**2, top_db=top_db)


@rule(librosa.db_to_power, uses="librosa.db_to_power(d1, ref=2.0)")
def db_to_power(S_db: Any, *, ref: Any = 1.0) -> Any:
    return ref * np.power(10.0, S_db * 0.1)


@rule(librosa.db_to_amplitude, uses="librosa.db_to_amplitude(d1)")
def db_to_amplitude(S_db: Any, *, ref: Any = 1.0) -> object:
    return db_to_power(S_db, ref=ref**2) ** 0.5


@rule(librosa.pcen, uses="librosa.pcen(p2, sr=800, hop_length=40, gain=t0)", limits="no `max_size`, `ref` or `zi`")
def pcen(
    S: Array,
    *,
    sr: float = 22050,
    hop_length: int = 512,
    gain: Any = 0.98,
    bias: float = 2,
    power: float = 0.5,
    time_constant: float = 0.4,
    eps: float = 1e-6,
    b: float | None = None,
    axis: int = -1,
) -> object:
    librosa.pcen(numpy.ones(1), bias=bias, power=power, time_constant=time_constant, eps=eps, b=b)  # for its errors
    require(gain >= 0, "gain must be non-negative", ParameterError)
    frames = time_constant * sr / hop_length
    b = (math.sqrt(1 + 4 * frames**2) - 1) / (2 * frames**2) if b is None else b
    energy = asarray(abs(S) if S.dtype.kind == "c" else S, FLOAT)
    start = align_to_axis((1 - b) ** (index_range(energy.shape[axis]) + 1), axis, energy.ndim)  # from a steady 1
    smooth = call(scipy.signal.lfilter, [b], [1, b - 1], energy, axis) + start
    levelled = energy * (eps + smooth) ** -gain
    if power == 0:
        return np.log1p(levelled)
    return levelled**power if bias == 0 else bias**power * np.expm1(power * np.log1p(levelled / bias))
