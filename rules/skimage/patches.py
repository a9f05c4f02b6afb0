"""Cutting an image into blocks and windows."""

from __future__ import annotations

from typing import Any

import numpy
import skimage.util

from np2tf.ruleapi import Array, Static, np, require, rule


@rule(skimage.util.view_as_windows, limits="the result cannot be written to", view=True)
def view_as_windows(arr_in: Array, window_shape: Static, step: Static = 1) -> Any:
    sides, steps = (numpy.broadcast_to(each, arr_in.ndim).tolist() for each in (window_shape, step))
    if min(*sides, *steps) < 1:
        raise ValueError("`window_shape` and `step` must be at least 1")
    windows = np.lib.stride_tricks.sliding_window_view(arr_in, tuple(sides))
    return windows[tuple(slice(None, None, each) for each in steps)]


@rule(skimage.util.view_as_blocks, limits="the result cannot be written to", view=True)
def view_as_blocks(arr_in: Array, block_shape: Static) -> object:
    for size, side in zip(arr_in.shape, block_shape, strict=True):
        require(size % side == 0, "'block_shape' is not compatible with 'arr_in'")
    return view_as_windows(arr_in, block_shape, block_shape)
