"""Boxes that a loop writes as tiles, and noise of a drawn size."""

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG, agrees, fused, photo
from helpers import agrees_on, spec_of

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import ops


def coloured(image, boxes, count):
    image = image.copy()
    for i in range(count % 6):
        top, left, height, width = boxes[i] % [110, 130, 40, 40]
        image[top : top + height, left : left + width] = boxes[i, :3] % 256
    return image


def shaded_planes(image, boxes, count):
    planes = image.transpose(2, 0, 1) / np.float32(255)
    for i in range(count % 6):
        top, left, height, width = boxes[i] % [110, 130, 200, 50]
        planes[:, top : top + height, left : left + width] = boxes[i, 0] / 1000
    return planes


def blended(image, boxes, count):
    mixed, other = image.astype(np.float32), image[::-1].astype(np.float32)
    for i in range(count % 6):
        (top, left), (height, width) = boxes[i, :2] % 60, boxes[i, 2:] % 50 + 1
        mixed[top : top + height, left : left + width] = (
            mixed[top : top + height, left : left + width] * 0.25 + other[left : left + height, top : top + width]
        )
    return mixed


def swapped(image, boxes, count):
    image = image.copy()
    for i in range(count % 6):
        a, b, c, d = boxes[i] % 90
        first = image[a : a + 24, b : b + 30].copy()
        image[a : a + 24, b : b + 30] = image[c : c + 24, d : d + 30]
        image[c : c + 24, d : d + 30] = first
    return image


def resized(image, boxes, count):
    canvas = image.copy()
    for i in range(count % 6):
        (top, left), (height, width) = boxes[i, :2] % 50, boxes[i, 2:] % 60 + 1
        canvas[top : top + height, left : left + width] = cv2.resize(image[10:50, 20:70], (int(width), int(height)))
    return canvas


@pytest.mark.parametrize("function", [coloured, shaded_planes, blended, swapped, resized])
def test_patches_are_written_as_numpy_writes_them(function):
    samples = [(photo(120, 140), RNG.integers(0, 999, (6, 4)), np.int64(count)) for count in (0, 1, 5, 5)]
    program = agrees(function, samples)
    assert not any(node.primitive is ops.SCATTER for node in program.body.walk())
    agrees_on(function, samples, tolerance=1e-6)


def erased_at_last(image):
    image = image.transpose(2, 0, 1).astype(np.float32)
    for _ in range(20):
        h, w = np.random.randint(0, 200, 2)
        if h < 120 and w < 140:
            top, left = np.random.randint(120 - h), np.random.randint(140 - w)
            image[:, top : top + h, left : left + w] = np.random.normal(size=(3, h, w))
            break
    return image


def speckled(image):
    image, rng = image.copy(), np.random.default_rng(image[0, 0, 0])
    for _ in range(np.random.randint(3)):
        top, left, h, w = np.random.randint(1, 60, 4)
        noise = rng.integers(-9, 9, (h, w, 1))
        image[top : top + h, left : left + w] = np.clip(image[top : top + h, left : left + w] + noise, 0, 255)
    return image


def counted(image):
    side = np.random.randint(100, 160)
    return np.random.poisson(cv2.resize(image, (side, side)) / 2)[10:90, 20:90]


@pytest.mark.parametrize("function", [erased_at_last, speckled, counted])
def test_noise_of_a_drawn_size_has_the_values_of_the_plain_draw(function):
    image = photo(120, 140)
    run, program = fused(function, (spec_of(image),))
    assert all(x.is_static for node in program.body.walk() for x in node.outputs if x.dtype == np.uint64)
    plain = np2tf.emit.load(np2tf.emit.render([compile_function(function, (spec_of(image),), {}).sample]))
    for seed in range(6):
        wanted = getattr(plain, function.__name__)(tf.constant(image), seed=seed)
        np.testing.assert_allclose(run(image, seed=tf.constant(seed, tf.int64)), wanted, atol=1e-5)


@pytest.mark.parametrize("axes", [None, (0, 1), (1, 2)])
def test_sums_of_bytes_are_exact(axes):
    def sums(image):
        return image.mean(axes), image.sum(axes), image.reshape(-1, 3).mean(0), image[..., 0].mean()

    agrees(sums, [(photo(64, 96),), (np.full((64, 96, 3), 255, np.uint8),)])


def test_a_small_crop_of_a_large_array_is_taken_before_batching():
    def crop(volume):
        start = np.random.randint(32)
        return volume[start : start + 32, :, start : start + 32]

    first, rest = compile_function(crop, (spec_of(np.zeros((64, 64, 64), np.float32)),), {}).stages(4)
    assert first is not None
    assert rest is None
