"""cv2.pyrUp."""

from __future__ import annotations

from typing import Any

import cv2

from np2tf.ruleapi import Array, asarray, np, rule
from np2tf.ruleapi.toolkit import index_range, reshape_to, take_along
from np2tf_rules.cv2.arguments import INT32, delivered, descaled, image, stand_in


def _doubled(x: Any, axis: int) -> Any:
    """Times 8. The border is a mirror at the start, and repeats the pixel at the end."""
    size = x.shape[axis]
    before, after = (take_along(x, np.minimum(abs(index_range(size) + step), size - 1), axis) for step in (-1, 1))
    pairs = np.stack([before + x * 6 + after, (x + after) * 4], axis + 1)
    return reshape_to(pairs, *x.shape[:axis], 2 * size, *x.shape[axis + 1 :])


@rule(cv2.pyrUp, uses=["cv2.pyrUp(u2)", "cv2.pyrUp(d2)"], limits="no `dstsize`", contiguous=True)
def pyrUp(src: Array, dst: Array | None = None, *, borderType: int = cv2.BORDER_DEFAULT) -> object:
    x = image(src)
    cv2.pyrUp(stand_in(x), borderType=borderType)
    sums = _doubled(_doubled(x if x.dtype.kind == "f" else asarray(x, INT32), 1), 0)
    return delivered(sums / 64 if x.dtype.kind == "f" else asarray(descaled(sums, 6), x.dtype), dst)
