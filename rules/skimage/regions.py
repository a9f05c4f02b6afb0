"""The regions of masks: their labels, sizes and boundaries, and discs to draw into them."""

from __future__ import annotations

from typing import Any

import numpy
import skimage.draw
import skimage.measure
import skimage.morphology
import skimage.segmentation
from scipy import ndimage

from np2tf.ruleapi import BOOL, FLOAT, INT, Array, Static, asarray, call, lists, np, rule


def _components(mask: Array, connectivity: int) -> Any:
    if mask.dtype != BOOL:
        raise NotImplementedError("regions of anything but a boolean mask; compare it first, as in `mask > 0`")
    return call(ndimage.label, mask, ndimage.generate_binary_structure(mask.ndim, connectivity))


@rule(skimage.measure.label, limits="of a boolean mask; no `background`")
def label(label_image: Array, *, return_num: bool = False, connectivity: int | None = None) -> object:
    labels, count = _components(label_image, connectivity or label_image.ndim)
    return (labels, count) if return_num else labels


@rule(skimage.morphology.remove_small_objects, limits="of a boolean mask; no `out`")
def remove_small_objects(ar: Array, *args: Static, **options: Static) -> object:
    """Releases differ on whether an object of just the given size stays, so lines of that length are tried."""
    size = int(args[0] if args else options["min_size"] if "min_size" in options else options.get("max_size", 64))
    line = skimage.morphology.remove_small_objects(
        numpy.ones((1,) * (ar.ndim - 1) + (max(size, 1),), bool), *args, **options
    )
    labels = _components(ar, args[1] if len(args) > 1 else options.get("connectivity", 1))[0]
    areas = np.zeros(ar.size + 1, INT)
    np.add.at(areas, labels.reshape(-1), 1)
    return ar & (areas[labels] >= size + (not line.all()))


@rule(skimage.segmentation.find_boundaries, limits="the modes `thick` and `inner`")
def find_boundaries(label_img: Array, connectivity: int = 1, mode: str = "thick", background: object = 0) -> object:
    if mode not in ("thick", "inner"):
        raise NotImplementedError(f"the mode {mode!r}")
    labels = asarray(label_img, numpy.uint8) if label_img.dtype == BOOL else label_img
    near = ndimage.generate_binary_structure(labels.ndim, connectivity)
    most, least = (call(each, labels, footprint=near) for each in (ndimage.maximum_filter, ndimage.minimum_filter))
    return (most != least) & (labels != background) if mode == "inner" else most != least


@rule(skimage.draw.ellipse, limits="no `rotation`")
def ellipse(r: object, c: object, r_radius: object, c_radius: object, shape: object = None) -> Any:
    def along(centre: Any, radius: Any, side: Any) -> tuple[Any, Any]:
        """The first row or column that it may reach, and the squared distances from there on."""
        first, last = asarray(np.ceil(centre - abs(radius)), INT), asarray(np.floor(centre + abs(radius)), INT)
        if side is not None:
            first, last = np.maximum(first, 0), np.minimum(last, side - 1)
        return first, ((np.arange(last - first + 1, dtype=FLOAT) - (centre - first)) / radius) ** 2

    sides = (None, None) if shape is None else lists.items(shape)[:2]
    (top, down), (left, across) = map(along, (r, c), (r_radius, c_radius), sides)
    rows, columns = np.nonzero(down[:, None] + across < 1)
    return rows + top, columns + left


@rule(skimage.draw.disk)
def disk(center: object, radius: object, *, shape: object = None) -> object:
    row, column = lists.items(center)
    return ellipse(row, column, radius, radius, shape)
