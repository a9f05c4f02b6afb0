"""An array as a piece of HTML: an image, a mask, waveforms, a spectrogram, or just its values."""

from __future__ import annotations

import base64
import enum
import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from np2tf.checking.tape import summary

_FEW_VALUES, _FEW_CLASSES, _FEW_LANES, _LONG = 24, 32, 16, 64
_CHANNELS = (1, 3, 4)
_LARGEST_SIDE, _COLUMNS = 1024, 600  # pixels of an image, and points of a waveform
_NOT_FINITE = (255, 0, 255)
_RAMP = np.array([[20, 12, 60], [50, 90, 140], [35, 150, 140], [120, 205, 80], [250, 230, 40]])  # dark to light


class Kind(enum.Enum):
    VALUES = enum.auto()
    WAVEFORM = enum.auto()
    IMAGE = enum.auto()
    MASK = enum.auto()
    SPECTROGRAM = enum.auto()


@dataclass(frozen=True)
class View:
    """How to show an array. Two results are shown by the same one, so that equal values look alike."""

    kind: Kind
    low: float = 0
    high: float = 1

    @classmethod
    def of(cls, array: NDArray[Any]) -> View:
        if array.dtype.kind not in "biufc" or array.size <= _FEW_VALUES:
            return cls(Kind.VALUES)
        plane = _plane(array)
        finite = plane[np.isfinite(plane)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
        if plane.ndim == 1 or (plane.ndim == 2 and min(plane.shape) <= _FEW_LANES and max(plane.shape) >= _LONG):
            return cls(Kind.WAVEFORM, low, high)
        if plane.ndim == 2 and array.dtype.kind in "biu" and len(np.unique(plane)) <= _FEW_CLASSES:
            return cls(Kind.MASK)
        if array.dtype == np.uint8:
            return cls(Kind.IMAGE, 0, 255)
        return cls(Kind.SPECTROGRAM if array.ndim == 2 and array.dtype.kind in "fc" else Kind.IMAGE, low, high)

    def html(self, array: NDArray[Any]) -> str:
        if self.kind is Kind.VALUES or not array.size or array.dtype.kind not in "biufc":
            return f"<pre>{html.escape(_values(array))}</pre>"
        plane = _plane(array)
        with np.errstate(all="ignore"):
            shares = np.clip((plane - self.low) / ((self.high - self.low) or 1), 0, 1)
        if self.kind is Kind.WAVEFORM:
            return _waveforms(shares)
        if plane.ndim == 1:
            plane, shares = plane[None], shares[None]
        if self.kind is Kind.MASK and plane.ndim == 2:  # 0 is black, and neighbouring classes are far apart
            colours = np.nan_to_num(plane, posinf=0, neginf=0)[..., None] * np.array([223, 149, 71]) % 256
        elif self.kind is Kind.SPECTROGRAM and plane.ndim == 2:
            colours = np.stack([np.interp(shares, np.linspace(0, 1, len(_RAMP)), part) for part in _RAMP.T], -1)
        else:
            colours = np.broadcast_to(np.atleast_3d(shares)[..., :3] * 255, (*plane.shape[:2], 3))
        return _image(np.where(np.isfinite(np.atleast_3d(plane)).all(-1, keepdims=True), colours, _NOT_FINITE))


def caption(array: NDArray[Any]) -> str:
    text = f"{'text' if array.dtype.hasobject else array.dtype}{list(array.shape) or ''}"
    if array.dtype.kind in "iuf" and array.size > _FEW_VALUES:
        finite = array[np.isfinite(array)]
        text += f", {finite.min():.4g} to {finite.max():.4g}" if finite.size else ""
        text += f", {array.size - finite.size} not finite" if finite.size < array.size else ""
        text += ", middle slice" if _plane(array).size < array.size else ""
    return text


def _plane(array: NDArray[Any]) -> NDArray[Any]:
    """At most two axes, and then any colour channels. Of a volume or a batch, the middle slice."""
    array = np.atleast_1d(np.squeeze(array))
    while array.ndim > 2 and not (array.ndim == 3 and array.shape[-1] in _CHANNELS):
        is_planar = array.ndim == 3 and len(array) in _CHANNELS
        array = np.moveaxis(array, 0, -1) if is_planar else array[len(array) // 2]
    return np.abs(array) if array.dtype.kind == "c" else array.astype(float)


def _values(array: NDArray[Any]) -> str:
    if not array.dtype.hasobject:
        return summary(array)
    texts = [item.decode(errors="backslashreplace") for item in array.flat[:_FEW_VALUES]]
    return "\n".join([*texts, *["..."] * (array.size > _FEW_VALUES)])


def _image(colours: NDArray[Any]) -> str:
    step = -(-max(colours.shape) // _LARGEST_SIDE)
    png = tf.io.encode_png(np.rint(colours[::step, ::step]).astype(np.uint8)).numpy()
    return f'<img alt="" src="data:image/png;base64,{base64.b64encode(png).decode()}">'


def _waveforms(shares: NDArray[Any]) -> str:
    """One lane for each channel. A point stands for many samples, and spans their extremes."""
    lanes = shares.reshape(1, -1) if shares.ndim != 2 else shares if len(shares) < shares.shape[1] else shares.T
    starts = np.unique(np.linspace(0, lanes.shape[1], _COLUMNS, endpoint=False).astype(int))
    lines = []
    for number, lane in enumerate(np.nan_to_num(lanes[:_FEW_LANES], nan=0.5)):
        ends = np.stack([np.minimum.reduceat(lane, starts), np.maximum.reduceat(lane, starts)], 1)
        points = " ".join(f"{x},{number + 1 - y:.3f}" for x, pair in enumerate(ends) for y in pair)
        lines.append(f'<polyline points="{points}"/>')
    box = f"0 0 {len(starts) - 1} {len(lines)}"
    height = max(100, 22 * len(lines))
    return f'<svg viewBox="{box}" preserveAspectRatio="none" height="{height}">{"".join(lines)}</svg>'
