"""Contrast-limited adaptive histogram equalisation: a lookup table for each tile, blended between the tiles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, Model, Static, asarray, np, require, rule
from np2tf.ruleapi.toolkit import index_range, larger_size, slice_along, take_along
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE, bordered, chosen, delivered, image, integer, pair, saturated
from np2tf_rules.cv2.levels import LEVELS, histogram

_LIMITS = "uint8; the object's settings cannot be changed inside the function"


def _limited(counts: object, clip_limit: Any, area: Any) -> Any:
    """What is cut off is shared out evenly, and the remainder goes to evenly spaced levels."""
    most = asarray(np.where(clip_limit > 0, np.clip(clip_limit * area / LEVELS, 1, area), area), INT32)
    kept = np.minimum(counts, most)
    excess = np.sum(counts - kept, axis=1, dtype=INT32)[:, None]
    remainder, levels = excess % LEVELS, numpy.arange(LEVELS, dtype=INT32)
    spacing = LEVELS // np.maximum(remainder, 1)
    return kept + excess // LEVELS + ((levels % spacing == 0) & (levels < remainder * spacing))


def _neighbours(size: Any, tile: Any, tiles: Any) -> list[tuple[Any, Any]]:
    """For each pixel along an axis, the two tiles whose centres are around it, each with its weight."""
    place = asarray(index_range(size), SINGLE) * (1 / asarray(tile, SINGLE)) - 0.5
    before = np.floor(place)
    first, second = (asarray(np.clip(asarray(before, INT) + step, 0, tiles - 1), INT32) for step in (0, 1))
    return [(first, 1 - (place - before)), (second, place - before)]


@dataclass(frozen=True, eq=False)
class Equaliser(Model):
    _clip_limit: Any
    _grid: tuple[Any, Any]
    stands_for = cv2.CLAHE

    def getClipLimit(self) -> Any:
        return self._clip_limit

    def getTilesGridSize(self) -> Any:
        return self._grid

    def apply(self, src: Array, dst: Array | None = None) -> Any:
        x = image(src)
        if x.dtype != BYTE or x.shape[2] != 1:
            cv2.createCLAHE().apply(numpy.ones((8, 8, x.shape[2]), x.dtype))
            raise NotImplementedError("CLAHE on anything but uint8")
        require((self._grid[0] > 0) & (self._grid[1] > 0), "the grid must have tiles", cv2.error)
        (height, width, _), (across, down) = x.shape, (larger_size(tiles, 1) for tiles in self._grid)
        # Unless the grid divides both sides, both are extended, even one that it does divide.
        extra = integer(chosen((height % down == 0) & (width % across == 0), 0, 1))
        tall, wide = larger_size(height // down + extra, 1), larger_size(width // across + extra, 1)
        longer = bordered(x, (0, down), (0, across), cv2.BORDER_REFLECT_101)[..., 0]
        longer = slice_along(slice_along(longer, 0, tall * down, 0), 0, wide * across, 1)
        row, column = index_range(tall * down) // tall * across * LEVELS, index_range(wide * across) // wide * LEVELS
        counts = histogram(asarray(row, INT32)[:, None] + asarray(column, INT32) + longer, down * across * LEVELS)
        counts = _limited(counts.reshape(down * across, LEVELS), self._clip_limit, tall * wide)
        ranks = asarray(np.cumsum(counts, axis=1, dtype=INT32), SINGLE)
        tables = asarray(saturated(ranks * (255 / asarray(tall * wide, SINGLE)), BYTE), SINGLE).reshape(-1)

        def blended(tile_row: Any) -> Any:
            entry = asarray(tile_row * across * LEVELS, INT32)[:, None] + x[..., 0]
            left, right = (
                take_along(tables, entry + at * LEVELS) * share for at, share in _neighbours(width, wide, across)
            )
            return left + right

        above, below = (blended(at) * share[:, None] for at, share in _neighbours(height, tall, down))
        return delivered(saturated(above + below, BYTE), dst)


@rule(cv2.createCLAHE, uses="cv2.createCLAHE(t0 * 90, (2, 3)).apply(u2)", limits=_LIMITS)
def createCLAHE(clipLimit: object = 40.0, tileGridSize: object = None) -> object:
    return Equaliser(asarray(clipLimit, FLOAT).item(), pair(tileGridSize, 8))


@rule(cv2.CLAHE.apply, uses="cv2.createCLAHE(2.0).apply(u2)", limits=_LIMITS, contiguous=True)
def apply(self: Static, src: Array, dst: Array | None = None) -> object:
    if getattr(self, "getBitShift", int)():
        raise NotImplementedError("CLAHE with a bit shift")
    return Equaliser(self.getClipLimit(), self.getTilesGridSize()).apply(src, dst)
