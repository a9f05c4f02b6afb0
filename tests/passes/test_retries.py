"""Loops that draw until something fits."""

import random

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import fused, photo
from helpers import spec_of
from PIL import Image

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import ops
from np2tf.ir.cost import at_any_size


def cropped_by_retries(image):
    for _ in range(3):
        h, w = random.randint(10, 40), random.randint(10, 40)
        if h <= image.shape[0] and w <= image.shape[1]:
            top, left = random.randint(0, image.shape[0] - h), random.randint(0, image.shape[1] - w)
            image = image[top : top + h, left : left + w]
            break
    return cv2.resize(image, (12, 12))


def erased_by_retries(image):
    image = image.astype(np.float32)
    while True:
        h, w = random.randint(5, 30), random.randint(5, 30)
        if h > 20 or w > 24:
            continue
        image[:h, :w] = np.random.normal(image.mean(), size=(h, w, 3))
        return image


def shrunk_on_each_retry(image):
    for _ in range(5):
        image = image[1:, 1:]
        if random.random() < 0.4:
            break
    return cv2.resize(image, (12, 12))


def cropped_around_boxes(image):
    """As SSD does it: nested loops, draws after a `continue`, and boxes that only the last try filters."""
    boxes = image[:4, :2, 0] % 20
    while True:
        least = random.choice([0, 1, 3, 5])
        if least == 0:
            return cv2.resize(image, (12, 12)) + len(boxes)
        for _ in range(3):
            h, w = random.randint(4, 20), random.randint(4, 20)
            if h > 2 * w:
                continue
            top = random.randint(0, 20 - h)
            inside = (boxes[:, 0] >= top) & (boxes[:, 0] < top + h)
            if inside.sum() < least:
                continue
            boxes = boxes[inside]
            return cv2.resize(image[top : top + h, :w], (12, 12)) + len(boxes) * random.randint(1, 9)


def flipped_on_some_retries(image):
    for _ in range(5):
        if random.random() < 0.5:
            image = image[::-1]
            continue
        if random.random() < 0.4:
            break
    return cv2.resize(image, (12, 12))


def halved_after_the_last_draw(image):
    for _ in range(10):
        forced = random.random() < 0.5
        k = random.randint(20, 100) if forced else 7
        while k > 16:
            k //= 2
        if forced or k > 10:
            return image[:, ::-1] + np.uint8(k)
    return image


def ended_by_a_code(image):
    for _ in range(10):
        big, code = random.random() < 0.5, 0
        if random.random() < 0.5:
            drawn = random.randint(1, 20)
            code = 2 if big else int(drawn > 10)
        if (code if big else 2) == 2:
            return image[:, ::-1] + np.uint8(1 if big else 2)
    return image


@pytest.mark.parametrize(
    ("function", "moves"),
    [
        *(
            (function, True)
            for function in (cropped_by_retries, erased_by_retries, cropped_around_boxes, ended_by_a_code)
        ),
        *(
            (function, False)
            for function in (shrunk_on_each_retry, flipped_on_some_retries, halved_after_the_last_draw)
        ),
    ],
)
def test_work_that_only_the_last_retry_does_comes_after_the_loop(function, moves):
    image = photo(20, 24)
    run, program = fused(function, (spec_of(image),))
    plain = np2tf.auto(function)
    for seed in range(20):
        wanted = plain(tf.constant(image), seed=seed)
        np.testing.assert_allclose(run(image, seed=tf.constant(seed, tf.int64)), wanted, atol=1e-5)
    searches = (node for node in program.body.walk() if node.primitive is ops.LOOP and ops.can_stop_early(node))
    assert all(x.ndim < 3 for node in searches for x in node.outputs) == moves


def test_draws_that_left_their_loop_are_still_replayed():
    with at_any_size(per_sample=True):
        np2tf.check(cropped_by_retries, [photo(20, 24)], count=4)


def test_a_retry_may_draw_a_string():
    def brightened(image):
        for _ in range(10):
            name = f"a{random.randint(0, 9)}" if random.random() < 0.5 else f"bb{random.randint(10, 19)}"
            if random.random() < 0.4:
                return image + len(name)
        return image

    image = photo(20, 24)
    run, _ = fused(brightened, (spec_of(image),))
    wanted = np2tf.auto(brightened)(tf.constant(image), seed=1)
    np.testing.assert_array_equal(run(image, seed=tf.constant(1, tf.int64)), wanted)


def test_a_box_that_retries_may_leave_alone_is_known_to_be_inside():
    def view(image):
        box = (0, 0, 24, 20)
        for _ in range(3):
            h = random.randint(4, 30)
            if h <= 20:
                top = random.randint(0, 20 - h)
                box = (2, top, 18, top + h)
                break
        return np.asarray(Image.fromarray(image).crop(box).resize((9, 9), Image.BILINEAR))

    image = photo(20, 24)
    assert not any(
        node.primitive is ops.PAD for node in compile_function(view, (spec_of(image),), {}).graph.body.walk()
    )
    with at_any_size(per_sample=True):
        np2tf.check(view, [image], count=4)
