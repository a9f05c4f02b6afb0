"""Pushes draws to their ends and to thresholds, by replacing the bits that their sampler is given."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.checking.subject import Place, Steering

MODES = ("free", "ends", "thresholds", "low", "high")
STEERABLE = ("uniform", "integers", "normal")
MARGIN = 1e-7  # from an end or a threshold: too near to meet by luck, yet far enough that rounding decides nothing
_STEERED_ITERATIONS = 6  # later ones draw freely, so that a retry loop ends
MOST_MOVED = 32  # elements of one draw


def slot(place: Place, stream: int | None) -> Any:
    """What `Steering.forced` knows a draw by. Draws that are keyed alike must be steered alike."""
    return place if stream is None else stream


def steered(
    steering: Steering, sampler: str, place: Place, stream: int | None, bits: Any, parameters: Sequence[Any]
) -> Any:
    """The bits that the sampler is given, in the place of `bits`."""
    kept = steering.kept.get(place)
    result = np.array(kept if kept is not None and kept.shape == bits.shape else bits)
    if sampler not in STEERABLE or not bits.size:
        return result
    is_late = stream is None and any(index >= _STEERED_ITERATIONS for index in place[1::2])
    if steering.mode in ("ends", "low", "high") and not is_late:
        result = _at_ends(steering.mode if stream is None else "ends", sampler, bits, parameters)
        surplus = np.flatnonzero(result != bits)[MOST_MOVED:]
        result.flat[surplus] = bits.flat[surplus]
    elif steering.mode == "thresholds" and not is_late and not bits.ndim and int(bits) % 3:
        result = _at_threshold(steering.values, sampler, bits, parameters)
    if (value := steering.forced.get(slot(place, stream))) is not None:
        result.flat[0] = _bits_for(sampler, value, [parameter.flat[0] for parameter in parameters])
    return result


def _at_ends(mode: str, sampler: str, bits: Any, parameters: Sequence[Any]) -> Any:
    lot = bits % np.uint64(32 if bits.ndim and sampler != "integers" else 3)
    low, high = lot == 0, lot == 1
    if mode != "ends" and (not bits.ndim or sampler == "integers"):
        low, high = np.full(bits.shape, mode == "low"), np.full(bits.shape, mode == "high")
    if sampler == "integers":
        least, most = np.uint64(0), np.asarray(parameters[1] - parameters[0] - 1).astype(np.uint64)
    else:  # elements stay distinct, as real draws are
        least = np.uint64(MARGIN * 2.0**64) + (bits >> np.uint64(12 if bits.ndim else 24))
        most = ~least
    return np.where(low, least, np.where(high, most, bits))


def _at_threshold(values: Sequence[float], sampler: str, bits: Any, parameters: Sequence[Any]) -> Any:
    lot = int(bits) >> 8
    low, high = parameters if sampler == "integers" else (0, 1) if sampler == "uniform" else (-5, 5)
    inside = [value for value in values if low <= value < high and (sampler != "integers" or value == int(value))]
    if not inside:
        return np.array(bits)
    nudge = (lot % 3 - 1) if sampler == "integers" else (lot % 2 * 2 - 1) * MARGIN
    return np.array(_bits_for(sampler, inside[lot // 6 % len(inside)] + nudge, parameters), np.uint64)


def _bits_for(sampler: str, value: float, parameters: Sequence[Any]) -> int:
    if sampler == "integers":
        low, high = map(int, parameters)
        return max(min(int(value), high - 1) - low, 0)
    share = value if sampler == "uniform" else 0.5 * math.erfc(-value / math.sqrt(2))
    return int(min(max(share, MARGIN), 1 - MARGIN) * 2.0**64)
