"""librosa.feature.chroma_stft, with the estimate of tuning that it starts from."""

from __future__ import annotations

from typing import Any

import librosa
import numpy

from np2tf.ruleapi import FLOAT, Array, Static, asarray, np, rule
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.librosa.arrays import normalize
from np2tf_rules.librosa.features import SHORT, spectrogram
from np2tf_rules.librosa.spectra import swapped

_TUNINGS = numpy.linspace(-0.5, 0.5, 101)
_LOWEST, _HIGHEST = 150.0, 4000.0  # the pitches that tuning is estimated from
_A0 = 27.5


def _tuning(powers: Array, sr: float, n_fft: int, per_octave: int) -> Any:
    """The commonest distance, in bins, of the stronger half of the spectral peaks from the nearest note."""
    frequencies = librosa.fft_frequencies(sr=sr, n_fft=n_fft)
    bins = numpy.flatnonzero((frequencies >= _LOWEST) & (frequencies < min(_HIGHEST, sr / 2)))
    ends = np.concatenate([powers, powers[..., -1:]], axis=-1)
    below, own, above = (ends[..., bins[0] + k : bins[-1] + 1 + k] for k in (-1, 0, 1))
    is_peak = (own > 0.1 * np.max(powers, axis=-1, keepdims=True)) & (own > below) & (own >= above)
    slope, bend = (above - below) / 2, above + below - 2 * own
    shift = np.where(abs(slope) < abs(bend), -slope / np.where(bend == 0, 1, bend), 0)
    strength, count = own + 0.5 * slope * shift, np.sum(is_peak)
    is_strong = is_peak & (strength >= take_along(np.sort(np.where(is_peak, strength, numpy.inf), None), count // 2))
    notes = per_octave * np.log2(asarray((bins + shift) * sr / n_fft, powers.dtype) / _A0) % 1.0
    counts, _ = np.histogram(np.where(is_strong, np.where(notes >= 0.5, notes - 1, notes), 1), _TUNINGS)
    return np.where(count > 0, take_along(_TUNINGS, np.argmax(counts)), 0.0)


def _filters(sr: float, n_fft: int, tuning: object, classes: int) -> Array:
    """As [frequency, pitch class]: a bell around each class, in each octave, weighted towards the fifth octave."""
    notes = classes * numpy.log2(numpy.arange(1, n_fft // 2 + 2) * sr / n_fft / _A0)
    notes = numpy.concatenate([[notes[0] - 1.5 * classes], notes])
    widths, notes = numpy.maximum(numpy.diff(notes), 1.0)[:, None], notes[:-1, None] - tuning
    half, from_c = round(classes / 2), numpy.roll(numpy.arange(classes), -3 * (classes // 12))
    bells = np.exp(-0.5 * (2 * ((notes - from_c + half) % classes - half) / widths) ** 2)
    weights = normalize(asarray(bells, FLOAT), norm=2, axis=1) * np.exp(-0.5 * ((notes / classes - 5.0) / 2) ** 2)
    return asarray(weights, numpy.float32)


@rule(
    librosa.feature.chroma_stft,
    uses=f"librosa.feature.chroma_stft({SHORT}, tuning=t0 - 0.5)",
    limits="librosa's default filters",
)
def chroma_stft(
    *,
    y: Array | None = None,
    sr: float = 22050,
    S: Array | None = None,
    norm: Static = numpy.inf,
    tuning: object = None,
    n_chroma: int = 12,
    **framing: Static,
) -> object:
    powers, n_fft = spectrogram(y, S, framing, power=2)
    if framing:
        raise NotImplementedError(f"the argument `{next(iter(framing))}`")
    tuning = _tuning(abs(powers), sr, n_fft, n_chroma) if tuning is None else tuning
    return swapped(normalize(powers @ _filters(sr, n_fft, tuning, n_chroma), norm=norm, axis=-1))
