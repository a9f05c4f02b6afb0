"""Resizing the shorter side and then cropping the centre gives a fixed shape, however the sizes are spelled."""

import math

import numpy as np
import pytest
import tensorflow as tf

from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.signature import Spec

# Each gives the new height and width for a shorter side of 49, and the least that either is sure to be.
SPELLINGS = {
    "rounded": (lambda h, w: (round(h * (49 / min(h, w))), round(w * (49 / min(h, w)))), 49),
    "truncated": (lambda h, w: (int(h * (49 / min(h, w))), int(w * (49 / min(h, w)))), 48),
    "by the inverse": (lambda h, w: (int(h / (min(h, w) / 49)), int(w / (min(h, w) / 49))), 48),
    "raised": (lambda h, w: (math.ceil(h * (49 / min(h, w))), math.ceil(w * (49 / min(h, w)))), 49),
    "in integers": (lambda h, w: (h * 49 // min(h, w), w * 49 // min(h, w)), 49),
    "by a branch": (lambda h, w: (49, int(w * 49 / h)) if h < w else (int(49 * h / w), 49), 49),
    "by the aspect": (lambda h, w: (49, int(w / h * 49)) if h < w else (int(h / w * 49), 49), 49),
    "by the larger scale": (lambda h, w: (int(h * max(49 / h, 49 / w) + 0.5), int(w * max(49 / h, 49 / w) + 0.5)), 49),
    "by a test of the aspect": (lambda h, w: (49, int(49 * (w / h))) if w / h > 1 else (int(49 * (h / w)), 49), 49),
    "only if it is small": (lambda h, w: (60, 60) if min(h, w) < 49 else (h, w), 49),
    "only if a side is short": (lambda h, w: (60, 60) if h < 49 or w < 49 else (h, w), 49),
    "only if both sides are short": (lambda h, w: (60, 60) if h < 49 and w < 49 else (h, w), 1),
    "by the longer side": (lambda h, w: (round(h * 49 / max(h, w)), round(w * 49 / max(h, w))), 0),
    "by the wrong branch": (lambda h, w: (49, int(w * 49 / h)) if h > w else (int(49 * h / w), 49), 0),
    "by the smaller scale": (lambda h, w: (round(h * min(49 / h, 49 / w)), round(w * min(49 / h, 49 / w))), 0),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_scaled_side_has_a_bound_that_holds(name):
    scaled, least = SPELLINGS[name]

    def sides(h, w):
        h, w = scaled(int(h) + 1, int(w) + 1)
        return (
            np.zeros(h)[h // 2 - least // 2 : h // 2 + least // 2],
            np.zeros(w)[:least],
            np.zeros(w)[: least + 1],
            h,
            w,
        )

    compiled = compile_function(sides, (Spec(np.dtype("uint16"), ()),) * 2, {})
    assert [spec.shape for spec in compiled.result[:3]] == [(least // 2 * 2,), (least,), (None,)]
    run = tf.function(load(render([compiled.sample], formatted=False)).sides)
    for h, w in [(side, side) for side in range(0, 200, 3)] + [(48, 300), (300, 48), (0, 900), (2, 1)]:
        found = run(tf.constant(h, tf.uint16), tf.constant(w, tf.uint16))
        assert [int(side) for side in found[3:]] == list(sides(h, w)[3:])
        assert min(sides(h, w)[3:]) >= least


# Each gives the new height and width for a longer side of 49, and the most that either can be.
SHRINKINGS = {
    "rounded": (lambda h, w: (round(h * (49 / max(h, w))), round(w * (49 / max(h, w)))), 49),
    "raised": (lambda h, w: (math.ceil(h * (49 / max(h, w))), math.ceil(w * (49 / max(h, w)))), 50),
    "in integers": (lambda h, w: (h * 49 // max(h, w), w * 49 // max(h, w)), 49),
    "by a branch": (lambda h, w: (49, int(w * 49 / h)) if h > w else (int(49 * h / w), 49), 49),
    "by the smaller scale": (lambda h, w: (int(h * min(49 / h, 49 / w) + 0.5), int(w * min(49 / h, 49 / w) + 0.5)), 49),
    "by the larger scale": (lambda h, w: (int(h * max(49 / h, 49 / w)), int(w * max(49 / h, 49 / w))), None),
    "by the wrong branch": (lambda h, w: (49, int(w * 49 / h)) if h < w else (int(49 * h / w), 49), None),
}


@pytest.mark.parametrize("name", SHRINKINGS)
def test_a_side_that_is_scaled_to_fit_has_an_upper_bound(name):
    scaled, most = SHRINKINGS[name]
    compiled = compile_function(lambda h, w: scaled(int(h) + 1, int(w) + 1), (Spec(np.dtype("uint16"), ()),) * 2, {})
    bound = max(side.interval[1] for side in compiled.graph.body.results)
    assert bound == most if most else bound >= 49 * 2**16 - 1
    assert bound >= max(max(scaled(h, w)) for h in range(1, 400) for w in (1, 49, h, h + 1, 2**16))


def test_the_start_of_a_crop_can_be_scaled_up_with_its_image():
    def paired(x):
        small = x[: len(x) // 4 * 4 : 4]
        start = np.random.randint(len(x) // 4 - 7)
        return small[start : start + 8], x[4 * start : 4 * start + 32], x[4 * start : 4 * start + 33]

    shapes = [spec.shape for spec in compile_function(paired, (Spec(np.dtype("float32"), (None,)),), {}).result]
    assert shapes[1:] == [(32,), (None,)]


def test_a_product_that_was_rounded_may_fall_short():
    def is_long(side):
        return int((int(side) + 1) * 0.7 * 320 // (int(side) + 1)) >= 224

    run = load(render([compile_function(is_long, (Spec(np.dtype("uint16"), ()),), {}).sample], formatted=False)).is_long
    assert [bool(run(tf.constant(side, tf.uint16))) for side in (200, 201)] == [is_long(200), False]


def test_a_size_that_is_scaled_back_is_a_number():
    def sizes(side):
        side = int(side) + 1
        return (
            np.zeros(round(side * (64 / side))),
            np.zeros(round(side * (64.5 / side))),
            np.zeros(int(side * (1 / side))),
        )

    compiled = compile_function(sizes, (Spec(np.dtype("uint16"), ()),), {})
    assert [spec.shape for spec in compiled.result] == [(64,), (None,), (None,)]
    assert {len(sizes(side)[0]) for side in range(3000)} == {64}
