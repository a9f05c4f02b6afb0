"""Contrast-limited adaptive histogram equalisation: a lookup table for each tile, blended between the tiles."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, Model, Static, asarray, np, require, rule
from np2tf.ruleapi.toolkit import (
    counts_of,
    index_range,
    larger_size,
    reshape_to,
    slice_along,
    take_along,
    with_spare_lines,
)
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE, bordered, chosen, delivered, image, integer, pair, saturated
from np2tf_rules.cv2.levels import LEVELS

_LIMITS = "uint8; the object's settings cannot be changed inside the function"


def _limited(counts: object, clip_limit: Any, area: Any) -> Any:
    """What is cut off is shared out evenly, and the remainder goes to evenly spaced levels."""
    most = asarray(np.where(clip_limit > 0, np.clip(clip_limit * area / LEVELS, 1, area), area), INT32)
    kept = np.minimum(counts, most)
    excess = np.sum(counts - kept, axis=1, dtype=INT32)[:, None]
    remainder, levels = excess % LEVELS, numpy.arange(LEVELS, dtype=INT32)
    spacing = LEVELS // np.maximum(remainder, 1)
    return kept + excess // LEVELS + ((levels % spacing == 0) & (levels < remainder * spacing))


def _histograms(x: Array, tiles: Sequence[Any], tile: Sequence[Any]) -> Any:
    """Of each tile. Whatever lies past the last ones is counted in one more row and column of them."""
    (down, across), (height, width, _) = tiles, x.shape
    longer = with_spare_lines(bordered(x, (0, down), (0, across), cv2.BORDER_REFLECT_101), height, width)
    row, column = (
        asarray(np.minimum(index_range(n) // side, most), INT32) for n, side, most in zip(longer.shape, tile, tiles)
    )
    index = (row * asarray((across + 1) * LEVELS, INT32))[:, None] + column * LEVELS + longer[..., 0]
    counts = reshape_to(counts_of(index, (down + 1) * (across + 1) * LEVELS), down + 1, across + 1, LEVELS)
    return reshape_to(slice_along(slice_along(counts, 0, down, 0), 0, across, 1), down * across, LEVELS)


def _by_cells(tables: Any) -> Any:
    """For each cell between the centres of four tiles, their four tables in the bytes of one, which is read once."""
    rows, columns = ([np.clip(index_range(n + 1) + step, 0, n - 1) for step in (-1, 0)] for n in tables.shape[:2])
    corners = (take_along(take_along(tables, row, 0), column, 1) for row in rows for column in columns)
    return functools.reduce(operator.or_, (asarray(own, INT32) << 8 * k for k, own in enumerate(corners))).reshape(-1)


def _cells(size: Any, tile: Any, tiles: Any) -> tuple[Any, Any]:
    """For each pixel along an axis, its cell, and how far into that it lies."""
    place = asarray(index_range(size), SINGLE) * (1 / asarray(tile, SINGLE)) - 0.5
    before = np.floor(place)
    return asarray(np.clip(asarray(before, INT) + 1, 0, tiles), INT32), place - before


def _blended(x: Array, tables: Any, tile: Sequence[Any]) -> Any:
    (row, below), (column, right) = map(_cells, x.shape[:2], tile, tables.shape)
    entry = (row * asarray((tables.shape[1] + 1) * LEVELS, INT32))[:, None] + column * LEVELS + x[..., 0]
    words = take_along(_by_cells(tables), entry)
    levels = [asarray((words >> 8 * k) & 255, SINGLE) for k in range(4)]
    upper, lower = (one * (1 - right) + other * right for one, other in (levels[:2], levels[2:]))
    return upper * (1 - below)[:, None] + lower * below[:, None]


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
        counts = _limited(_histograms(x, (down, across), (tall, wide)), self._clip_limit, tall * wide)
        ranks = asarray(np.cumsum(counts, axis=1, dtype=INT32), SINGLE)
        tables = reshape_to(saturated(ranks * (255 / asarray(tall * wide, SINGLE)), BYTE), down, across, LEVELS)
        return delivered(saturated(_blended(x, tables, (tall, wide)), BYTE), dst)


@rule(cv2.createCLAHE, uses="cv2.createCLAHE(t0 * 90, (2, 3)).apply(u2)", limits=_LIMITS)
def createCLAHE(clipLimit: object = 40.0, tileGridSize: object = None) -> object:
    return Equaliser(asarray(clipLimit, FLOAT).item(), pair(tileGridSize, 8))


@rule(cv2.CLAHE.apply, uses="cv2.createCLAHE(2.0).apply(u2)", limits=_LIMITS, contiguous=True)
def apply(self: Static, src: Array, dst: Array | None = None) -> object:
    if getattr(self, "getBitShift", int)():
        raise NotImplementedError("CLAHE with a bit shift")
    return Equaliser(self.getClipLimit(), self.getTilesGridSize()).apply(src, dst)
