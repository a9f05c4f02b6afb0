"""Flips and quarter turns that a loop repeats are made once."""

import cv2
import numpy as np
import pytest
from fused_forms import RNG, agrees, photo

from np2tf.ir import ops


def with_each(image, numbers):
    return [(image, np.int64(k)) for k in numbers]


def loops_over_arrays(program):
    return any(x.ndim > 1 for node in program.body.walk() if node.primitive is ops.LOOP for x in node.outputs)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("code", [cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180])
def test_turns_leave_a_loop(code, channels):
    def turned(image, k):
        corner = np.float32([1, 2])
        for _ in range(k):
            image = cv2.rotate(image, code)
            corner = np.stack([12 - corner[1], corner[0]])
            if corner[0] > 10 and k == 7:
                break
        return image + 1, corner

    assert not loops_over_arrays(agrees(turned, with_each(photo(12, 12, channels), range(-1, 8))))


def test_an_image_that_is_not_square():
    def turned(image, k):
        for _ in range(k):
            image = np.rot90(image)
        return cv2.resize(image, (8, 8))

    agrees(turned, with_each(photo(12, 9), range(5)))


def test_a_turn_of_a_volume_that_comes_round_after_six():
    def turned(volume, k):
        for _ in range(k):
            volume = volume.transpose(2, 1, 3, 0)[::-1]
        return volume + 1

    assert not loops_over_arrays(agrees(turned, with_each(RNG.random((5, 1, 5, 5), np.float32), range(8))))


def test_an_image_that_the_loop_reads_too():
    def turned(image, k):
        total = 0
        for _ in range(k):
            image = np.rot90(image)
            total += int(image[0, 1, 2])
        return image + 1, np.int64(total)

    agrees(turned, with_each(photo(12, 12), range(5)))
