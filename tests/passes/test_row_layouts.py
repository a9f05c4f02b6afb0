"""A linear resize whose channels nothing tells apart stays plain bytes."""

import cv2
import numpy as np
import pytest
from fused_forms import agrees, photo

from np2tf.ir import cost


def has_rows_of_halves(program, channels):
    values = (x for node in program.body.walk() for x in node.outputs)
    return any(x.dtype == np.uint16 and x.shape[2:] == (channels,) for x in values)


def extremes(height, width, channels=3):
    return np.where(photo(height, width, channels) < 200, 255, 0).astype(np.uint8)


@pytest.mark.parametrize(
    ("interpolation", "channels"), [(cv2.INTER_LINEAR, 2), (cv2.INTER_LINEAR, 3), (cv2.INTER_LINEAR_EXACT, 4)]
)
def test_a_crop_that_shrinks_or_grows(interpolation, channels, monkeypatch):
    def resized(image, side):
        side = 1 + side % 40
        image = cv2.resize(image[40 - side :, :side][:, ::-1], (23, 26), interpolation=interpolation)
        return image[::-1].astype(np.float32) / 255

    monkeypatch.setattr(cost, "WORTH_LINES", 0)
    images = photo(40, 44, channels), extremes(40, 44, channels)
    samples = [(image, np.int64(side)) for image in images for side in (0, 12, 26, 27, 28, 39)]
    assert has_rows_of_halves(agrees(resized, samples), channels)


@pytest.mark.parametrize("fill", [0, 114, (1, 2, 3)])
def test_a_resize_on_a_canvas(fill):
    def framed(image, side):
        resized = cv2.resize(image, (20 + side % 30, 25 + side % 20))[:32, :32]
        canvas = np.full((32, 32, 3), fill, np.uint8)
        canvas[: resized.shape[0], : resized.shape[1]] = resized
        return canvas

    assert has_rows_of_halves(agrees(framed, [(photo(30, 36), np.int64(k)) for k in (0, 5, 12, 29)]), 3)


@pytest.mark.parametrize("shape", [(30, 36), (3, 30, 36)])
def test_grey_images_on_a_canvas(shape):
    def framed(image, side):
        resized = cv2.resize(image if image.ndim == 2 else image[1], (20 + side % 30, 25 + side % 20))[:32, :32]
        canvas = np.full((32, 32), 7, np.uint8)
        canvas[: resized.shape[0], : resized.shape[1]] = resized
        return canvas

    agrees(framed, [(np.resize(photo(30, 36), shape), np.int64(k)) for k in (0, 12, 29)])


def test_a_resize_whose_channels_are_told_apart_is_packed():
    def greyed(image):
        return cv2.cvtColor(cv2.resize(image, (23, 26)), cv2.COLOR_RGB2GRAY)

    assert not has_rows_of_halves(agrees(greyed, [(photo(30, 36),)]), 3)


def test_more_channels_than_a_word_holds():
    agrees(lambda image: cv2.resize(image, (23, 26)) + 1, [(photo(30, 36, 5),)])
