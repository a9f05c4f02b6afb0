"""Two images into one: blending, pasting and alpha compositing."""

from __future__ import annotations

from typing import Any

from np2tf.ruleapi import Array, asarray, np, operations, require, to_ir, to_size, wrap
from np2tf.ruleapi.toolkit import broadcast_sizes, larger_size, slice_along, smaller_size
from np2tf_rules.PIL.modes import converted, joined, over_255
from np2tf_rules.PIL.rasters import BYTE, INT32, SINGLE, Raster, ink, require_alike, saturated, selected, shifted
from np2tf_rules.PIL.releases import IS_FROM_13_1


def blended(first: Raster, second: Raster, alpha: object) -> Raster:
    start, end = (asarray(own.levels("blending"), SINGLE) for own in (first, require_alike(first, second)))
    levels = start + asarray(alpha, SINGLE) * (end - start)
    return first.holding(saturated(levels + 0.5 if IS_FROM_13_1 else levels))


def mixed(below: object, above: object, opacity: object) -> Array:
    """Bytes, by an opacity from 0 to 255."""
    below, above, opacity = (asarray(x, INT32) for x in (below, above, opacity))
    return asarray(over_255(below * (255 - opacity) + above * opacity), BYTE)


def pasted(canvas: Raster, source: object, box: list[Any], mask: Raster | None) -> Raster:
    """`source` is a raster or a colour. `box` is a corner, or two."""
    sized = [own for own in (source, mask) if isinstance(own, Raster)]
    if len(box) == 2 and not sized:
        raise ValueError("cannot determine region size; use 4-item box")
    left, top = box[:2]
    width, height = sized[0].size if len(box) == 2 else (box[2] - left, box[3] - top)
    for own in sized:
        require((own.size[0] == width) & (own.size[1] == height), "images do not match")

    def placed(pixels: Array) -> tuple[Array, Any]:
        return shifted(pixels, -left, -top, *canvas.size)

    if isinstance(source, Raster) and mask is None and not to_ir(canvas.pixels).is_static:
        return canvas.holding(_written(canvas.pixels, converted(source, canvas.mode).pixels, (top, left)))
    if isinstance(source, Raster):
        above, inside = placed(converted(source, canvas.mode).pixels)
    else:
        above = asarray(broadcast_sizes(_pasted_ink(source, canvas.mode, mask), *canvas.pixels.shape))
        inside = box_mask(canvas, left, top, left + width, top + height)
    if mask is None:
        return canvas.holding(selected(inside, above, canvas.pixels))
    if mask.mode not in ("1", "L", "LA", "RGBA"):
        raise ValueError("bad transparency mask")
    opacity = selected(inside, placed(mask.bands[-1])[0], BYTE.type(0))
    if mask.mode == "1":
        return canvas.holding(np.where(opacity > 0, above, canvas.pixels))
    if canvas.has_alpha and mask.mode == "L" and not isinstance(source, Raster):  # a clear pixel takes the colour whole
        of_colours = np.where((canvas.bands[-1] == 0) & (opacity > 0), BYTE.type(255), opacity)
        opacity = joined([*[of_colours] * (len(canvas.bands) - 1), opacity])
    return canvas.holding(mixed(canvas.levels("pasting through a soft mask"), above, opacity))


def _pasted_ink(colour: object, mode: str, mask: Raster | None) -> Any:
    """Before 13.1, Pillow fills an image of 16 bits byte by byte."""
    if mode != "I;16" or IS_FROM_13_1:
        return ink(colour, mode)
    if mask is not None:
        raise NotImplementedError("pasting a colour through a mask in mode I;16, before Pillow 13.1")
    return (ink(colour, mode) & 255) * 257


def _written(below: Array, above: Array, corner: tuple[Any, Any]) -> Array:
    """What falls outside is left out."""
    starts = []
    for axis, at in enumerate(corner):
        room, size = below.shape[axis], above.shape[axis]
        start, skipped = smaller_size(larger_size(at, 0), room), smaller_size(larger_size(-at, 0), size)
        above = slice_along(above, skipped, smaller_size(size - skipped, room - start), axis)
        starts.append(to_size(start))
    return asarray(wrap(operations.paste(to_ir(below), to_ir(above), [*starts, 0])))


def box_mask(raster: Raster, left: object, top: object, right: object, bottom: object) -> Any:
    """One band, which is true from the first corner up to the second, without it."""
    x, y = np.arange(raster.size[0])[:, None], np.arange(raster.size[1])[:, None, None]
    return ((x >= left) & (x < right)) & ((y >= top) & (y < bottom))


def alpha_composited(below: Raster, above: Raster) -> Raster:
    if not below.has_alpha:
        raise ValueError("image has wrong mode")
    *under, under_alpha = (asarray(band, INT32) for band in below.bands)
    *over, over_alpha = (asarray(band, INT32) for band in require_alike(below, above).bands)
    total = over_alpha * 255 + under_alpha * (255 - over_alpha)
    share = over_alpha * (255 * 255 << 7) // np.maximum(total, 1)  # of 255 << 7
    sums = [top * share + bottom * ((255 << 7) - share) + (128 << 7) for top, bottom in zip(over, under)]
    return below.holding(joined([*(((own >> 8) + own) >> 15 for own in sums), over_255(total)]))
