"""A crop that comes after the blur or rotation of a rescaled image, and warps that read only what is kept."""

import cv2
import numpy as np
import pytest
from fused_forms import RNG, agrees, photo

from np2tf.ir import ops
from np2tf.ir.operations.capacity import RUNG

SIDE = 20


def scaled_and_cropped(dtype, border, interpolation=cv2.INTER_LINEAR):
    def augment(image, label, draws):
        def share(k):
            return draws[k] % 101 / 100

        scale = 0.3 + 1.7 * share(0)
        image = cv2.resize(image.astype(dtype), None, fx=scale, fy=scale)
        label = cv2.resize(label, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
        h, w = label.shape
        if share(1) < 0.5:
            matrix = cv2.getRotationMatrix2D((w / 2, h / 2), 20 * share(2) - 10.1, 1)
            image = cv2.warpAffine(
                image, matrix, (w, h), flags=interpolation, borderMode=border, borderValue=(9, 99, 199)
            )
            label = cv2.warpAffine(label, matrix, (w, h), flags=cv2.INTER_NEAREST, borderMode=border, borderValue=255)
        if share(3) < 0.5:
            image = cv2.GaussianBlur(image, (5, 5), 0)
        if share(4) < 0.5:
            image, label = image[:, ::-1], label[:, ::-1]
        rows, columns = max(SIDE - h, 0), max(SIDE - w, 0)
        if rows > 0 or columns > 0:
            widths = int(rows / 2), rows - int(rows / 2), int(columns / 2), columns - int(columns / 2)
            image = cv2.copyMakeBorder(image, *widths, cv2.BORDER_CONSTANT, value=(1, 2, 3))
            label = cv2.copyMakeBorder(label, *widths, cv2.BORDER_CONSTANT, value=255)
        h, w = label.shape
        top, left = int(share(5) * (h - SIDE)), int(share(6) * (w - SIDE))
        return image[top : top + SIDE, left : left + SIDE], label[top : top + SIDE, left : left + SIDE]

    return augment


def samples():
    """The crop lies in each corner too, and the image is smaller than it."""
    draws = RNG.integers(0, 101, (40, 7))
    draws[:24, 5:] = RNG.integers(0, 2, (24, 2)) * 100
    draws[::5, 0] = RNG.integers(0, 9, 8)
    return [(photo(45, 60), photo(45, 60, 1), row) for row in draws]


def is_even(program):
    return all(x.is_static for node in program.body.walk() for x in node.outputs if x.ndim > 1)


@pytest.mark.parametrize(
    ("dtype", "border", "interpolation"),
    [
        (np.float32, cv2.BORDER_CONSTANT, cv2.INTER_LINEAR),
        (np.uint8, cv2.BORDER_REPLICATE, cv2.INTER_LINEAR),
        (np.uint8, cv2.BORDER_CONSTANT, cv2.INTER_CUBIC),
    ],
)
def test_a_crop_goes_past_a_blur_and_a_rotation(dtype, border, interpolation):
    program = agrees(
        scaled_and_cropped(dtype, border, interpolation), samples(), levels=1 if dtype is np.uint8 else 0.01
    )
    assert is_even(program)


def test_a_reflecting_border_still_sees_the_whole_image():
    agrees(scaled_and_cropped(np.uint8, cv2.BORDER_REFLECT_101), samples()[:12], levels=1)


def test_a_long_blur_of_a_small_image_is_exact():
    def augment(image, draws):
        scale = 0.1 + draws[0] % 101 / 50
        image = cv2.resize(image, None, fx=scale, fy=scale)
        if draws[1] % 2:
            image = cv2.GaussianBlur(image, (11, 7), 2.5, borderType=cv2.BORDER_REFLECT)
        image = np.pad(image, ((0, max(SIDE - len(image), 0)), (0, max(SIDE - image.shape[1], 0)), (0, 0)))
        top, left = (draws[2] % (len(image) - SIDE + 1)), draws[3] % (image.shape[1] - SIDE + 1)
        return image[top : top + SIDE, left : left + SIDE]

    assert is_even(agrees(augment, [(image, draws) for image, _, draws in samples()]))


def test_a_rotated_file_is_computed_only_where_the_resize_reads_it():
    def augment(image, angle):
        h, w = image.shape[:2]
        if angle > 0:
            image = cv2.warpAffine(image, cv2.getRotationMatrix2D((w / 2, h / 2), angle, 1), (w, h))
        return cv2.resize(image[:, ::-1], (12, 16))

    sizes = [(50, 71), (9, 5), (80, 33)]
    program = agrees(
        augment, [(photo(*size), np.float64(a)) for size in sizes for a in (0, 17)], levels=1, unknown=True
    )
    assert sum(node.primitive is RUNG for node in program.body.walk()) <= 1


@pytest.mark.parametrize("border", [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101])
@pytest.mark.parametrize(("channels", "flags"), [(1, cv2.INTER_LINEAR), (3, cv2.INTER_LINEAR), (3, cv2.INTER_CUBIC)])
def test_a_warp_of_floats_keeps_its_border_and_its_gaps(border, channels, flags):
    def augment(image, shift):
        matrix = np.array([[0.93, 0.21, shift], [-0.17, 1.1, -shift / 2]])
        return cv2.warpAffine(image, matrix, (30, 24), flags=flags, borderMode=border, borderValue=(5, 6, 7))

    image = RNG.random((20, 26, channels), np.float32).squeeze()
    image[0, 0], image[9, 9] = np.nan, np.nan
    agrees(augment, [(image, np.float64(shift)) for shift in (0.31, -7.3, 11.13, 90.7)])


def test_a_border_of_gaps_stays_outside_a_scaled_file():
    def augment(image):
        matrix = np.array([[0.9, 0.2, 3.3], [-0.2, 1.1, 2.1]])
        return cv2.warpAffine(image.astype(np.float32) / 255, matrix, (30, 24), borderValue=(np.nan,) * 3)

    agrees(augment, [(photo(20, 26),)], unknown=True)


def test_a_warp_of_a_scaled_file_reads_its_bytes():
    def augment(image, shift):
        image = (image.astype(np.float32) / 255 - np.float32([0.4, 0.5, 0.6])) * 4
        return cv2.warpAffine(image, np.array([[0.9, 0.2, shift], [-0.2, 1.1, 2]]), (30, 24), borderValue=(1, 2, 3))

    sizes = [(20, 26), (1, 9), (40, 1)]
    program = agrees(augment, [(photo(*size).reshape(*size, 3), np.float64(3.3)) for size in sizes], unknown=True)
    assert not any(x.dtype == np.float32 and not x.is_static for node in program.body.walk() for x in node.outputs)


@pytest.mark.parametrize("interpolation", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_a_square_of_drawn_size_has_taps_only_for_its_crop(interpolation):
    def jittered(image, side, top, left):
        side = 30 + side % 40
        top, left = top % (side - 23), left % (side - 23)
        return cv2.resize(image, (side, side), interpolation=interpolation)[top : top + 24, left : left + 24]

    samples = [(photo(40, 40), *map(np.int64, box)) for box in [(0, 6, 0), (10, 3, 16), (39, 45, 2)]]
    program = agrees(jittered, samples, levels=int(interpolation == cv2.INTER_CUBIC))
    assert not any(node.primitive is ops.IOTA and not node.output.is_static for node in program.body.walk())
