"""skimage.exposure.equalize_adapthist, which tiles, clips and blends differently from OpenCV's CLAHE."""

from __future__ import annotations

from typing import Any

import skimage.util
from skimage import color, exposure

from np2tf.ruleapi import INT, Array, Static, asarray, call, is_scalar, np, repeat_while, rule
from np2tf.ruleapi.toolkit import index_range, larger_size, take_along
from np2tf_rules.scipy.windows import inside_index
from np2tf_rules.skimage.dtypes import SINGLE, working_dtype

_GREYS = 2**14


def _limited(counts: Any, limit: Any) -> Any:
    """What is cut from each tile's histogram is shared out evenly, and the rest in strides over the bins with room."""
    bins = counts.shape[1]
    excess = np.maximum(counts - limit, 0).sum(axis=1, keepdims=True)
    raised = np.minimum(counts + excess // bins, limit)
    raised = np.where(raised >= limit - excess // bins, limit, raised)
    left = (counts - raised).sum(axis=1, keepdims=True)

    def has_work(turn: object, raised: Any, left: Any) -> Any:
        return ((left > 0) & (raised < limit)).any()

    def share(turn: Any, raised: Any, left: Any) -> tuple[Any, ...]:
        has_room, offsets = (raised < limit) & (left > 0), index_range(bins) - turn % bins
        stride = np.maximum(has_room.sum(axis=1, keepdims=True) // np.maximum(left, 1), 1)
        gains = asarray(has_room & (offsets >= 0) & (offsets % stride == 0), INT)
        return turn + 1, raised + gains, left - gains.sum(axis=1, keepdims=True)

    return repeat_while(has_work, share, (0, raised, left))[1]


def _neighbours(size: Any, tile: Any, tiles: Any) -> list[tuple[Any, Any]]:
    """For each pixel along an axis, the two tiles whose centres are around it, each with its weight."""
    place = index_range(size) + tile // 2
    share = place % tile / tile
    return [(np.clip(place // tile + step, 0, tiles - 1), weight) for step, weight in ((-1, 1 - share), (0, share))]


def _equalised(image: Array, kernel_size: Any, clip_limit: Any, bins: int) -> Any:
    stretched = call(exposure.rescale_intensity, call(skimage.util.img_as_uint, image), out_range=(0, _GREYS - 1))
    levels = asarray(np.round(stretched), INT) // (1 + _GREYS // bins)
    if kernel_size is None:
        kernel_size = [larger_size(size // 8, 1) for size in image.shape]
    tall, wide = (
        larger_size(asarray(side, INT), 1) for side in ([kernel_size] * 2 if is_scalar(kernel_size) else kernel_size)
    )
    (height, width), area = image.shape, tall * wide
    down, across = -(-height // tall), -(-width // wide)
    rows, columns = index_range(down * tall), index_range(across * wide)
    longer = take_along(
        take_along(levels, inside_index(rows, height, "mirror"), 0), inside_index(columns, width, "mirror"), 1
    )
    tile = (rows // tall * across)[:, None] + columns // wide
    counts = np.zeros(down * across * bins, INT)
    np.add.at(counts, (tile * bins + longer).reshape(-1), 1)
    counts = counts.reshape(down * across, bins)
    counts = _limited(counts, asarray(np.where(clip_limit > 0, np.maximum(clip_limit * area, 1), area), INT))
    tables = np.trunc(np.minimum(np.cumsum(counts, axis=1) * ((_GREYS - 1) / area), _GREYS - 1)).reshape(-1)
    blend: Any = SINGLE.type(0)
    for row, row_weight in _neighbours(height, tall, down):
        for column, weight in _neighbours(width, wide, across):
            entry = ((row * across)[:, None] + column) * bins + levels
            blend = blend + asarray(take_along(tables, entry) * (weight * row_weight[:, None]), SINGLE)
    return call(exposure.rescale_intensity, asarray(np.trunc(blend), working_dtype(image.dtype)))


@rule(
    exposure.equalize_adapthist,
    uses="skimage.exposure.equalize_adapthist(np.pad(u2, 2), 3, t0 / 2, 16)",
    limits="grey or RGB images in two dimensions",
    tolerance=2 / _GREYS,
)
def equalize_adapthist(
    image: Array, kernel_size: object = None, clip_limit: object = 0.01, nbins: Static = 256
) -> object:
    if image.ndim == 2:
        return _equalised(image, kernel_size, clip_limit, nbins)
    if image.ndim != 3 or int(image.shape[2]) not in (3, 4):
        raise NotImplementedError("equalize_adapthist of anything but a grey or an RGB image")
    hsv = call(color.rgb2hsv, image[..., :3])
    return call(color.hsv2rgb, np.dstack([hsv[..., :2], _equalised(hsv[..., 2], kernel_size, clip_limit, nbins)]))
