"""`max(0, y)` is Python's integer or NumPy's. Where only its number counts, that takes no branch."""

import cv2
import numpy as np
import pytest
from helpers import agrees_on, spec_of

from np2tf.compiler import compile_function
from np2tf.ir import ops

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
SAMPLES = [(IMAGE, np.array(pair)) for pair in [(-4, 3), (0, 0), (5, -7), (19, 23)]]


def shifted(image, by):
    (dy, dx), (h, w), moved = by, image.shape[:2], np.zeros_like(image)
    rows, columns = slice(max(-dy, 0), h + min(-dy, 0)), slice(max(-dx, 0), w + min(-dx, 0))
    moved[max(dy, 0) : h + min(dy, 0), max(dx, 0) : w + min(dx, 0)] = image[rows, columns]
    return moved, image[max(dy, 0), min(dx, 5)], cv2.circle(moved.copy(), (max(dx, 2), max(dy, 2)), 3, (9, 9, 9), -1)


def test_slices_and_points_take_no_branch():
    agrees_on(shifted, SAMPLES)
    program = compile_function(shifted, tuple(map(spec_of, SAMPLES[0])), {}).sample
    assert not any(node.primitive is ops.SWITCH for node in program.body.walk())


@pytest.mark.parametrize("dtype", ["int64", "int32"])
def test_a_clamped_corner_leaves_a_fixed_size(dtype):
    def patch(image, by):
        top, left = (min(max(0, centre - 4), 12) for centre in by)
        return image[top : top + 8, left : left + 8]

    samples = [(image, by.astype(dtype)) for image, by in SAMPLES]
    agrees_on(patch, samples)
    assert compile_function(patch, tuple(map(spec_of, samples[0])), {}).result.shape == (8, 8, 3)


def test_arithmetic_still_tells_them_apart():
    agrees_on(lambda image, by: (image + max(200, 100 * by[0])).astype(np.int64), SAMPLES)
