"""What the generic test cannot show of the OpenCV rules: exactness on whole images, aliasing and refusals."""

import contextlib

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees, agrees_on, generate

from np2tf.errors import ConversionError

cv2 = pytest.importorskip("cv2")

IMAGE = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
MASK = IMAGE[..., 0] // 32


def test_resizing_is_exact_on_bytes():
    def resized(image):
        return [cv2.resize(image, (80, 20), interpolation=kind) for kind in (cv2.INTER_NEAREST, cv2.INTER_LINEAR)]

    agrees(resized, IMAGE)


def test_a_centred_nearest_resize_breaks_ties_as_the_installed_build():
    def resized(mask, rows):
        return [cv2.resize(x, (99, 132), interpolation=cv2.INTER_NEAREST_EXACT) for x in (mask[:32], mask[:rows])]

    agrees_on(resized, [(IMAGE, np.int64(rows)) for rows in (8, 24, 32, 37)])


@pytest.mark.parametrize("kind", [cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_a_resize_to_the_same_size_spreads_no_nan(kind):
    depth = MASK.astype(np.float32)
    depth[5, 5], depth[9, 9] = np.nan, np.inf
    agrees_on(lambda x: cv2.resize(x, (53, 37), interpolation=kind), [(depth,)], unknown_sizes=True)


def depth_map(hole):
    depth = MASK.astype(np.float32) - 3
    depth[::7, ::5] = depth[-1, -1] = hole
    return depth


def test_a_resize_by_area_keeps_infinity():
    def resized(depth, cut):
        parts = [(depth, (20, 15)), (depth[cut % 8 :, cut % 8 :], (23, 15)), (depth[:8, -3:], (6, 16))]
        return [cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x, size in parts]

    agrees_on(resized, [(depth_map(np.inf), np.int64(cut)) for cut in (0, 7)], tolerance=1e-5, batch=False)


def test_a_linear_resize_spreads_nan_to_the_same_neighbours():
    agrees_on(lambda x: cv2.resize(x[:3, 3:6], (17, 17)), [(depth_map(np.nan)[6:],)], tolerance=1e-5, batch=False)


def test_a_crop_whose_size_differs_by_row_is_resized():
    agrees_on(lambda image, top: cv2.resize(image[top:, 2 * top :], (16, 16)), [(IMAGE, np.int64(k)) for k in (3, 11)])


@pytest.mark.parametrize(
    ("dtype", "border"), [("uint8", cv2.BORDER_CONSTANT), ("uint8", cv2.BORDER_REFLECT_101), ("int64", cv2.BORDER_WRAP)]
)
def test_a_mask_is_warped_exactly_even_at_ties(dtype, border):
    def warped(mask, matrix):
        return cv2.warpAffine(mask, matrix, (50, 40), flags=cv2.INTER_NEAREST, borderMode=border)

    matrices = [np.array([[1, 0, 0.5], [0, 1, -1.5]]), cv2.getRotationMatrix2D((26, 18), 33, 0.8)]
    agrees_on(warped, [(MASK.astype(dtype), matrix) for matrix in matrices])


def test_float64_is_warped_at_the_coordinates_that_opencv_rounds_to():
    agrees(lambda x: cv2.warpAffine(x, cv2.getRotationMatrix2D((26, 18), 33, 0.8), (50, 40)), MASK / 7)


@pytest.mark.parametrize("border", [cv2.BORDER_REFLECT_101, cv2.BORDER_WRAP])
def test_a_cubic_warp_repeats_an_image_as_far_as_the_installed_build(border):
    def zoomed_out(strip):
        matrix = np.float32([[0.125, 0, 15], [0, 0.25, 10]])
        return cv2.warpAffine(strip, matrix, (40, 30), flags=cv2.INTER_CUBIC, borderMode=border)

    def warped(x, matrix):
        return cv2.warpAffine(x, matrix, (50, 40), flags=cv2.INTER_CUBIC, borderMode=border)

    agrees_on(zoomed_out, [(IMAGE[:9].astype(np.float32),)], tolerance=1e-3, batch=False)
    sample = np.float32(MASK[:9, :20]), cv2.getRotationMatrix2D((26, 18), 33, 0.3)
    agrees_on(warped, [sample], tolerance=1e-3, batch=False)


def test_the_form_of_a_scalar_decides_its_channels():
    def combined(x):
        functions = cv2.max, cv2.min, cv2.bitwise_or, cv2.add
        return [function(x, value) for function in functions for value in (99, (99,), np.array([[99.0]]))]

    agrees_on(combined, [(IMAGE,)], batch=False)


def test_a_scalar_that_opencv_broadcasts_along_a_side_is_not_taken_by_channel():
    def added(x):
        return cv2.add(cv2.merge([x] * 3), np.array([[1.0, 20, 90]]), dtype=cv2.CV_8U)

    module, _ = generate(added, MASK, unknown_sizes=True)
    np.testing.assert_array_equal(module.f(MASK), added(MASK))
    with contextlib.suppress(tf.errors.InvalidArgumentError):  # OpenCV 4 does not broadcast
        np.testing.assert_array_equal(module.f(MASK[:, :3]), added(MASK[:, :3]))


@pytest.mark.parametrize(("value", "small"), [((9, 20, 30), (4, 1)), (9, (1, 1)), (9, (3,))])
def test_a_tiny_array_beside_a_scalar_is_right_or_fails(value, small):
    def added(x):
        return cv2.add(x, value)

    usual = MASK if len(small) == 2 else MASK[0]
    module, _ = generate(added, usual, unknown_sizes=True)
    np.testing.assert_array_equal(module.f(usual), added(usual))
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        np.testing.assert_array_equal(module.f(np.resize(MASK, small)), added(np.resize(MASK, small)), strict=True)


def test_a_division_by_zero_follows_the_operands_and_not_the_result():
    def divided(x, y):
        return cv2.divide(x, y, dtype=cv2.CV_32F), cv2.divide(np.float32(x), np.float32(y), dtype=cv2.CV_8U)

    agrees_on(divided, [(MASK, MASK[::-1] // 4)], batch=False)


def test_a_gaussian_of_random_width_is_exact_on_bytes():
    agrees_on(lambda image, sigma: cv2.GaussianBlur(image, (0, 0), sigma), [(IMAGE, np.float64(s)) for s in (0.4, 2.3)])


def test_fixed_point_colours_are_exact():
    codes = (cv2.COLOR_BGR2GRAY, cv2.COLOR_RGB2HSV, cv2.COLOR_BGR2YCrCb, cv2.COLOR_YUV2RGB, cv2.COLOR_Lab2RGB)
    agrees(lambda image: [cv2.cvtColor(image, code) for code in codes], IMAGE)


@pytest.mark.parametrize("code", ["RGB2HLS", "HLS2BGR", "BGR2Lab"])
def test_other_colours_are_within_one_level(code):
    def converted(image):
        return cv2.cvtColor(image, getattr(cv2, f"COLOR_{code}"))

    module, _ = generate(converted, IMAGE)
    assert np.abs(module.f(IMAGE).numpy().astype(int) - converted(IMAGE)).max() <= 1


def test_dst_is_written_and_returned_only_if_it_fits():
    def flipped(image, other):
        result = cv2.flip(image, 1, dst=image)
        result[0] = 0
        return image, cv2.flip(image, 0, other), other

    agrees(flipped, IMAGE, MASK)


@pytest.mark.parametrize("code", ["HSV2RGB", "HSV2BGR_FULL", "HLS2BGR"])
@pytest.mark.parametrize("width", [3, 37])
def test_a_hue_outside_one_turn_is_treated_as_this_build_treats_it(code, width):
    pixels = np.random.default_rng(0).uniform([-800, 0, 0], [800, 1, 1], (9, width, 3)).astype(np.float32)
    pixels[:8, :, 0] = np.c_[[-0.0, -1e-6, -60, -120, -180, -300, -360, -720]]
    code = getattr(cv2, f"COLOR_{code}")
    agrees(lambda x: cv2.cvtColor(x, code), pixels)
    agrees_on(lambda x, n: cv2.cvtColor(x[:, :n], code), [(pixels, np.int64(n)) for n in (2, width)])


def test_a_channel_axis_of_one_is_dropped():
    agrees(lambda mask: cv2.copyMakeBorder(mask, 1, 2, 0, 0, cv2.BORDER_REPLICATE), MASK[..., None])


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: cv2.warpAffine(x, np.eye(2, 3), (4, 4), borderMode=cv2.BORDER_TRANSPARENT), "BORDER_TRANSPARENT"),
        (lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2Luv), "colour conversion"),
        (lambda x: cv2.cvtColor(x / 255, cv2.COLOR_RGB2HSV), "depth"),
        (lambda x: cv2.resize(x, (4.0, 4.0)), "integer"),
    ],
)
def test_what_cannot_be_matched_is_refused(function, reason):
    with pytest.raises(ConversionError, match=reason):
        generate(function, IMAGE)


@pytest.mark.parametrize(
    ("function", "given", "reason"),
    [
        (lambda x: cv2.cvtColor(x, cv2.COLOR_HSV2RGB, dst=x), [[[-20, 1, 1]]], "hue is negative"),
        (lambda x: cv2.getPerspectiveTransform(x, x), [[0, 0], [1, 1], [2, 2], [0, 5]], "on one line"),
        (lambda x: cv2.absdiff(np.uint8(abs(x)), float(x[0, 0])), [[-5, 1]], "outside the range"),
        (lambda x: cv2.divide(float(x[0, 0]), np.uint8(x)), [[9.5, 0]], "division by 0"),
    ],
)
def test_values_that_cannot_be_matched_fail(function, given, reason):
    with pytest.raises(tf.errors.InvalidArgumentError, match=reason):
        generate(function, np.float32(given))[0].f(np.float32(given))
