"""Loops that fill boxes with one colour, which become one mask."""

import numpy as np
import pytest
from fused_forms import RNG, agrees, photo
from helpers import agrees_on

from np2tf.ir import ops
from np2tf.ir.cost import at_any_size

MEAN = np.uint8([124, 116, 104])


def holes(image, boxes, count):
    image = image.copy()
    for i in range(count % 13):
        top, left, height, width = boxes[i] % 24
        image[top : top + height, left : left + width] = MEAN
    return image


def grid(image, boxes, count):
    image, side = image / np.float32(255), [0, 4, 5, 9][count % 4]
    if side > 0:
        for left in range(0, 40, side):
            for top in range(0, 30, side):
                if boxes[(top + left) % 12, 0] % 2:
                    image[top : top + side, left : left + side] = 0.5
    return image


def in_one_channel(image, boxes, count):
    planes, level = image.transpose(2, 0, 1).copy(), image.max() // 2
    for i in range(12):
        top, left = boxes[i, :2] % 20
        planes[boxes[i, 2] % 3, top : top + 8, left : left + 6] = level
        if i < count:
            planes[:, left : left + 2, top : top + 9] = level
    return planes


def in_two_colours(image, boxes, count):
    image = image.copy()
    for i in range(12):
        top, left = boxes[i, :2] % 24
        image[top : top + 8, left : left + 8] = 0
        image[left : left + 5, top : top + 5] = 255
    return image


def where_it_is_bright(image, boxes, count):
    image = image.copy()
    for i in range(12):
        top, left = boxes[i, :2] % 24
        if image[top, left, 0] > 100:
            image[top : top + 9, left : left + 9] = 0
    return image


def samples():
    return [(photo(30, 40), RNG.integers(0, 99, (12, 4)), np.int64(count)) for count in (0, 1, 6, 11)]


@pytest.mark.parametrize("function", [holes, grid, in_one_channel, in_two_colours, where_it_is_bright])
def test_boxes_are_filled_as_numpy_fills_them(function):
    with at_any_size():
        agrees_on(function, samples())
    agrees(function, samples())


def test_the_holes_are_one_select():
    made = [node for node in agrees(holes, samples()).body.walk() if any(x.shape[:2] == (30, 40) for x in node.outputs)]
    assert not {ops.LOOP, ops.SCATTER} & {node.primitive for node in made}


def test_a_few_small_holes_in_a_large_array_are_scattered():
    def pricked(image, boxes, count):
        image = image.copy()
        for i in range(5):
            image[boxes[i, 0] % 99 : boxes[i, 0] % 99 + 4, boxes[i, 1] % 99 : boxes[i, 1] % 99 + 4] = 7
        return image

    cases = [(photo(100, 100, 1), np.int64([[98, 97], [0, 0], [1, 2], [50, 98], [97, 3]]), np.int64(0))]
    assert "_scatter" in agrees_on(pricked, cases)


def test_holes_in_an_image_of_any_size():
    cases = [(photo(*size), RNG.integers(0, 99, (12, 4)), np.int64(9)) for size in ((30, 40), (10, 7))]
    agrees_on(holes, cases, unknown_sizes=True)


def test_gaussians_of_drawn_radius_are_stamped_on_a_heat_map_inside_xla():
    def stamped(heatmap, spots):
        heatmap = heatmap.copy()
        for x, y, radius in spots:
            x, y, radius = int(x), int(y), int(radius)
            dy, dx = np.ogrid[-radius : radius + 1, -radius : radius + 1]
            bell = np.exp(-(dx * dx + dy * dy) / (1 + radius))
            left, right, top, bottom = min(x, radius), min(70 - x, radius + 1), min(y, radius), min(64 - y, radius + 1)
            region = heatmap[y - top : y + bottom, x - left : x + right]
            np.maximum(region, bell[radius - top : radius + bottom, radius - left : radius + right], out=region)
        return heatmap

    spots = np.array([[0, 0, 5], [69, 63, 9], [30, 30, 0], [35, 20, 100], [1, 62, 1], [70, 64, 0], [40, 41, 7]])
    blank = np.zeros((64, 70), np.float32)
    program = agrees(stamped, [(blank, spots), (blank + 0.3, spots[::-1])])
    assert all(x.is_static for node in program.body.walk() for x in node.outputs)


def test_a_box_is_combined_with_a_strip_that_may_be_stretched():
    def raised(image, strip, sizes):
        image, (height, width, rows, columns) = image.copy(), map(int, sizes)
        image[3 : 3 + height, 5 : 5 + width] += strip[2 : 2 + rows, 1 : 1 + columns] * 2
        return image

    sizes = [(9, 7, 9, 7), (9, 7, 1, 7), (9, 7, 9, 1), (0, 7, 1, 7), (1, 1, 1, 1), (4, 0, 4, 0)]
    agrees(raised, [(np.ones((70, 70)), np.arange(400.0).reshape(20, 20), np.array(own)) for own in sizes])
