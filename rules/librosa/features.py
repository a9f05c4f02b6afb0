"""librosa.feature: mel spectrograms, MFCCs and the other measures of each frame."""

from __future__ import annotations

import dataclasses
from typing import Any

import librosa
import librosa.filters
import librosa.onset
import numpy
import scipy.fft
import scipy.signal
from librosa import ParameterError

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, np, require, rule, static
from np2tf.ruleapi.toolkit import inexact_dtype, pad_along, slice_along
from np2tf_rules.librosa.arrays import audio, normalize, padded_along
from np2tf_rules.librosa.spectra import SIGNAL, Framing, frames_of, power_to_db, swapped

_FRAMING = [field.name for field in dataclasses.fields(Framing)]
_BANDS_TOGETHER = 32
SHORT = f"y={SIGNAL}, sr=800, n_fft=16, hop_length=5"  # for `uses`


def spectrogram(y: Any, S: Any, options: dict[str, Any], power: object = 1, exact: bool = True) -> tuple[Array, int]:
    """Magnitudes to a power, as [..., frame, frequency], and the transform's length.

    It takes the arguments of `Framing` out of the options. Unless `exact`, float32 is transformed in float32.
    """
    given = {name: options.pop(name) for name in _FRAMING if name in options}
    framing = dataclasses.replace(Framing(hop_length=512), **given)
    if S is not None:
        bins = int(S.shape[-2])
        return swapped(S), framing.n_fft if framing.n_fft and framing.n_fft // 2 + 1 == bins else 2 * (bins - 1)
    if y is None:
        raise ParameterError("Input signal must be provided to compute a spectrogram")
    squares = asarray(framing.powers(y, FLOAT if exact else inexact_dtype(y.dtype)), inexact_dtype(y.dtype))
    return squares if power == 2 else np.sqrt(squares) ** power, framing.n_fft


def _magnitudes(y: object, S: Any, sr: float, options: dict[str, Any]) -> tuple[Array, Any]:
    """For a feature that has no more options. Also gives the frequency of each bin."""
    sizes, n_fft = spectrogram(y, S, options)
    if options:
        raise NotImplementedError(f"the argument `{next(iter(options))}`")
    if S is not None:
        require(S.dtype.kind != "c" and S >= 0, "this feature needs real, non-negative input", ParameterError)
    return sizes, librosa.fft_frequencies(sr=sr, n_fft=n_fft)


def _filtered(powers: Array, filters: Any) -> Any:
    """Neighbouring mel filters are zero outside one short run of frequencies."""
    used = numpy.flatnonzero(filters.any(axis=0)).tolist() or [0]
    return powers[..., used[0] : used[-1] + 1] @ filters[:, used[0] : used[-1] + 1].T


@rule(librosa.feature.melspectrogram, uses=f"librosa.feature.melspectrogram({SHORT}, n_mels=3, fmin=20, power=1)")
def melspectrogram(
    *, y: Array | None = None, sr: float = 22050, S: Array | None = None, power: float = 2.0, **kwargs: Static
) -> Any:
    powers, n_fft = spectrogram(y, S, kwargs, power, exact=False)
    filters = librosa.filters.mel(sr=sr, n_fft=n_fft, **kwargs)
    groups = (filters[first : first + _BANDS_TOGETHER] for first in range(0, len(filters), _BANDS_TOGETHER))
    return swapped(np.concatenate([_filtered(powers, group) for group in groups], axis=-1))


@rule(librosa.feature.mfcc, uses=f"librosa.feature.mfcc({SHORT}, n_mels=4, n_mfcc=3, lifter=2)")
def mfcc(
    *,
    y: Array | None = None,
    sr: object = 22050,
    S: Array | None = None,
    n_mfcc: int = 20,
    dct_type: int = 2,
    norm: Static = "ortho",
    lifter: float = 0,
    **kwargs: Static,
) -> object:
    if lifter < 0:
        raise ParameterError("MFCC lifter must be a non-negative number")
    if S is None:
        kwargs["norm"] = kwargs.pop("mel_norm", "slaney")
        S = power_to_db(melspectrogram(y=y, sr=static(sr), **kwargs))
    cosines = scipy.fft.dct(numpy.eye(int(S.shape[-2])), dct_type, axis=0, norm=norm)[:n_mfcc]
    if lifter:
        cosines = cosines * (1 + lifter / 2 * numpy.sin(numpy.pi * numpy.arange(1, 1 + n_mfcc) / lifter))[:, None]
    return swapped(swapped(S) @ cosines.T.astype(inexact_dtype(S.dtype)))


@rule(librosa.feature.delta, uses=f"librosa.feature.delta({SIGNAL}, width=5, order=2)")
def delta(
    data: Array, *, width: int = 9, order: int = 1, axis: int = -1, mode: str = "interp", **kwargs: Static
) -> object:
    if width < 3 or width % 2 != 1 or order <= 0:
        raise ParameterError("width must be an odd integer >= 3, and order a positive integer")
    options = {"polyorder": order, **kwargs, "deriv": order}
    return call(scipy.signal.savgol_filter, data, width, axis=axis, mode=mode, **options)


def _per_frame(values: Any) -> Any:
    return values[..., None, :]


@rule(
    librosa.feature.rms,
    uses=[
        f"librosa.feature.rms(y={SIGNAL}, frame_length=7, hop_length=3)",
        "librosa.feature.rms(S=np.resize(p2, (5, 3)), frame_length=8)",
    ],
)
def rms(
    *,
    y: Array | None = None,
    S: Array | None = None,
    frame_length: int = 2048,
    hop_length: int = 512,
    center: bool = True,
    pad_mode: str = "constant",
    dtype: Static = numpy.float32,
) -> Any:
    if y is not None:
        frames = frames_of(asarray(y, dtype), frame_length, hop_length, pad_mode if center else None)
        return _per_frame(np.sqrt(np.mean(frames**2, axis=-1)))
    if S is None:
        raise ParameterError("Either `y` or `S` must be input.")
    require(S.shape[-2] == frame_length // 2 + 1, "frame_length does not fit the spectrogram", ParameterError)
    times = numpy.where(2 * numpy.arange(frame_length // 2 + 1) % frame_length, 2, 1).astype(dtype)
    return _per_frame(np.sqrt(np.sum(asarray(abs(swapped(S)) ** 2, dtype) * times, axis=-1) / frame_length**2))


@rule(librosa.zero_crossings, uses="librosa.zero_crossings(d2, threshold=0.5, zero_pos=False, axis=0)")
def zero_crossings(
    y: Array, *, threshold: Any = 1e-10, pad: bool = True, zero_pos: bool = True, axis: int = -1
) -> object:
    wide = asarray(y, FLOAT)
    signs = wide < -threshold if zero_pos else np.where(abs(wide) <= threshold, 0, np.sign(wide))
    count = y.shape[axis] - 1
    return pad_along(slice_along(signs, 1, count, axis) != slice_along(signs, 0, count, axis), 1, 0, axis, pad)


@rule(
    librosa.feature.zero_crossing_rate,
    uses=f"librosa.feature.zero_crossing_rate({SIGNAL}, frame_length=6, hop_length=2)",
)
def zero_crossing_rate(
    y: Array, *, frame_length: int = 2048, hop_length: int = 512, center: bool = True, **kwargs: Static
) -> object:
    frames = frames_of(audio(y), frame_length, hop_length, "edge" if center else None)
    return _per_frame(np.mean(call(librosa.zero_crossings, frames, **{"pad": False, **kwargs, "axis": -1}), axis=-1))


def _centroid(sizes: Array, frequencies: Any) -> Any:
    return np.sum(frequencies * normalize(sizes, norm=1, axis=-1), axis=-1)


@rule(librosa.feature.spectral_centroid, uses=f"librosa.feature.spectral_centroid({SHORT})", limits="no `freq`")
def spectral_centroid(
    *, y: Array | None = None, sr: float = 22050, S: Array | None = None, **framing: Static
) -> object:
    return _per_frame(_centroid(*_magnitudes(y, S, sr, framing)))


@rule(
    librosa.feature.spectral_bandwidth,
    uses=f"librosa.feature.spectral_bandwidth({SHORT})",
    limits="no `freq` or `centroid`",
)
def spectral_bandwidth(
    *,
    y: Array | None = None,
    sr: float = 22050,
    S: Array | None = None,
    norm: bool = True,
    p: float = 2,
    **framing: Static,
) -> object:
    sizes, frequencies = _magnitudes(y, S, sr, framing)
    deviation = abs(frequencies - _centroid(sizes, frequencies)[..., None])
    weights = normalize(sizes, norm=1, axis=-1) if norm else sizes
    return _per_frame(np.sum(weights * deviation**p, axis=-1) ** (1 / p))


@rule(librosa.feature.spectral_rolloff, uses=f"librosa.feature.spectral_rolloff({SHORT})", limits="no `freq`")
def spectral_rolloff(
    *, y: Array | None = None, sr: float = 22050, S: Array | None = None, roll_percent: float = 0.85, **framing: Static
) -> object:
    if not 0 < roll_percent < 1:
        raise ParameterError("roll_percent must lie in the range (0, 1)")
    sizes, frequencies = _magnitudes(y, S, sr, framing)
    below = np.cumsum(sizes, axis=-1)
    return _per_frame(np.min(np.where(below < roll_percent * below[..., -1:], numpy.inf, frequencies), axis=-1))


@rule(librosa.feature.spectral_flatness, uses=f"librosa.feature.spectral_flatness(y={SIGNAL}, n_fft=16, amin=1e-3)")
def spectral_flatness(
    *, y: Array | None = None, S: Array | None = None, amin: float = 1e-10, power: float = 2.0, **framing: Static
) -> object:
    if amin <= 0:
        raise ParameterError("amin must be strictly positive")
    powers = np.maximum(amin, _magnitudes(y, S, 1, framing)[0] ** power)
    return _per_frame(np.exp(np.mean(np.log(powers), axis=-1)) / np.mean(powers, axis=-1))


@rule(
    librosa.feature.spectral_contrast,
    uses=f"librosa.feature.spectral_contrast({SHORT}, fmin=90, n_bands=2, linear=True)",
    limits="no `freq`",
)
def spectral_contrast(
    *,
    y: Array | None = None,
    sr: float = 22050,
    S: Array | None = None,
    fmin: float = 200.0,
    n_bands: int = 6,
    quantile: float = 0.02,
    linear: bool = False,
    **framing: Static,
) -> object:
    sizes, frequencies = _magnitudes(y, S, sr, framing)
    edges, peaks, valleys = [0, *(fmin * 2.0 ** numpy.arange(n_bands)), numpy.inf], [], []
    if n_bands < 1 or not 0 < quantile < 1 or not 0 < edges[-2] < sr / 2:
        raise ParameterError("the bands must be below the Nyquist frequency, and the quantile in (0, 1)")
    for low, high in zip(edges, edges[1:]):  # a band takes in the bin below it, and leaves its top bin to the next
        first, stop = max(int(sum(frequencies < low)) - 1, 0), int(sum(frequencies <= high))
        band, count = np.sort(sizes[..., first : stop - (high < numpy.inf)]), max(round(quantile * (stop - first)), 1)
        peaks.append(np.mean(band[..., -count:], axis=-1))
        valleys.append(np.mean(band[..., :count], axis=-1))
    peak, valley = (asarray(np.stack(own, axis=-2), FLOAT) for own in (peaks, valleys))
    return peak - valley if linear else power_to_db(peak) - power_to_db(valley)


@rule(librosa.onset.onset_strength, limits="no `ref`, `max_size`, `detrend` or `feature`")
def onset_strength(
    *,
    y: Array | None = None,
    sr: object = 22050,
    S: Array | None = None,
    lag: int = 1,
    center: bool = True,
    aggregate: object = None,
    n_fft: int = 2048,
    hop_length: int = 512,
    **kwargs: Static,
) -> Array:
    if unknown := kwargs.keys() & {"ref", "max_size", "detrend", "feature"}:
        raise NotImplementedError(f"the argument `{min(unknown)}`")
    if lag < 1:
        raise ParameterError("lag must be a positive integer")
    if S is None:
        S = power_to_db(melspectrogram(y=y, sr=static(sr), n_fft=n_fft, hop_length=hop_length, **kwargs))
    levels = np.atleast_2d(S)
    rises = call(
        numpy.mean if aggregate is None else aggregate, np.maximum(0.0, levels[..., lag:] - levels[..., :-lag]), axis=-2
    )
    late = pad_along(asarray(rises, inexact_dtype(levels.dtype)), lag + center * (n_fft // (2 * hop_length)), 0)
    return slice_along(late, 0, levels.shape[-1]) if center else late


@rule(librosa.feature.stack_memory, limits="a positive `delay`")
def stack_memory(data: Array, *, n_steps: int = 2, delay: int = 1, **kwargs: Static) -> object:
    if n_steps < 1 or delay < 1:
        raise NotImplementedError("`n_steps` or `delay` below 1")
    rows, reach = np.atleast_2d(data), (n_steps - 1) * delay
    longer = padded_along(rows, reach, 0, **kwargs)
    return np.concatenate([slice_along(longer, reach - k * delay, rows.shape[-1]) for k in range(n_steps)], axis=-2)
