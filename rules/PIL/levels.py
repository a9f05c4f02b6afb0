"""Histograms of an image, and the look-up tables that are applied to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, call, checkpoint, lists, np, operations, settle, vmap, wrap
from np2tf.ruleapi.toolkit import constant_of, counts_of, reshape_to, take_along
from np2tf_rules.PIL.rasters import BYTE, CHANNELS, INT32, LEVELS, SINGLE, Raster, require_alike, saturated


def _table_index(pixels: Array) -> Array:
    """Where each byte is in a table that has all the levels of one band after another's."""
    height, width, channels = pixels.shape
    starts = np.tile(numpy.arange(channels, dtype=INT32) * LEVELS, width)
    return asarray(asarray(reshape_to(pixels, height, width * channels), INT32) + starts)


def histogram(raster: Raster, mask: Raster | None = None) -> Array:
    """As [bands, 256]."""
    if raster.pixels.dtype != BYTE or raster.mode == "LA":
        raise NotImplementedError(f"the histogram of an image of mode {raster.mode}")
    bands = raster.bands
    if mask is not None:
        if mask.mode not in ("1", "L"):
            raise ValueError("bad transparency mask")
        is_counted = require_alike(raster, mask, same_mode=False).bands[0] > 0
        bands = [np.where(is_counted, asarray(band, INT32), LEVELS) for band in bands]
    return asarray(np.stack([counts_of(band, LEVELS + 1)[:LEVELS] for band in bands]), INT)


def per_band(reduce: Callable[..., Any], pixels: Array, **options: object) -> Any:
    """One number for each band. Whole rows are reduced first, because a short last axis does not vectorise."""
    height, width, channels = pixels.shape
    return reduce(reshape_to(reduce(reshape_to(pixels, height, width * channels), 0, **options), width, channels), 0)


def looked_up(pixels: Array, table: object) -> Array:
    """`table` has 256 entries for all the bands, or 256 for each."""
    table = asarray(table).reshape(-1)
    if table.size != LEVELS and not isinstance(pixels.size, int):  # which may be packed, in a buffer
        bands = (take_along(own, pixels[..., k]).ir for k, own in enumerate(table.reshape(-1, LEVELS)))
        return asarray(wrap(operations.join_channels(list(bands))))
    index = asarray(pixels, INT32) if table.size == LEVELS else _table_index(pixels)
    return asarray(reshape_to(take_along(table, index), *pixels.shape))


def _tabulated(function: object) -> Array:
    """A user's function of one level. It is a constant, unless the function reads a run-time value."""

    def entry(level: object) -> Any:
        return settle(lambda: asarray(call(function, level), FLOAT))

    rewind, entries = checkpoint(), []
    for level in range(LEVELS):
        if (value := constant_of(entry(level))) is None:
            rewind()
            return asarray(vmap(entry, LEVELS))
        entries.append(value)
    return asarray(numpy.array(entries))


def mapped(raster: Raster, lut: object, mode: str | None) -> Raster:
    """As `Image.point`."""
    mode = mode or raster.mode
    if raster.pixels.dtype != BYTE or (mode != raster.mode and (raster.mode != "L" or mode not in ("1", "P", "F"))):
        raise NotImplementedError(f"`point` from mode {raster.mode} to {mode}")
    is_table = isinstance(lut, Array) or lists.is_sequence(lut)
    table = asarray(lut) if is_table else _tabulated(lut)
    if is_table and table.size != LEVELS * CHANNELS[raster.mode]:
        raise ValueError("wrong number of lut entries")
    rounded = np.rint(table) if table.dtype.kind == "f" else asarray(table, INT)
    return Raster(
        looked_up(raster.pixels, asarray(table, SINGLE) if mode == "F" else saturated(rounded)), mode, raster.has_key
    )
