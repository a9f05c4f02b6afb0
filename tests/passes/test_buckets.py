"""Work on images of unknown size, in buffers of a few sizes."""

import itertools

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import agrees, photo
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import ops
from np2tf.ir.operations.capacity import RUNG, SIDES
from np2tf.signature import Spec


def tinted(image):
    hsv = cv2.cvtColor(image[..., ::-1], cv2.COLOR_BGR2HSV).astype(np.float32)
    hsv[..., 1] *= 1.2
    return cv2.cvtColor(np.clip(hsv, 0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)


def blurred_and_moved(image):
    image = cv2.GaussianBlur(image, (5, 7), 0)[::-1]
    return cv2.warpAffine(image, np.float32([[1, 0, 3], [0, 1, -2]]), image.shape[1::-1], borderValue=(9, 9, 9))


def enhanced(image):
    image = ImageEnhance.Contrast(Image.fromarray(image)).enhance(1.3)
    return np.asarray(ImageEnhance.Color(image).enhance(0.6))


def measured(image):
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    x = np.sqrt(image + 1.0) * (rows + 2 * columns)[..., None] - 40
    return x.mean((0, 1)), x.min(), (x - x.max(axis=(0, 1)))[1:, 1:].sum(), np.all(x > -41)


def equalised(image):
    return cv2.equalizeHist(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) // (image[..., 0] // 64 + 1)


@pytest.mark.parametrize("function", [tinted, blurred_and_moved, enhanced, measured, equalised])
def test_the_padding_never_shows(function):
    levels = int(function is tinted)  # the declared bound of the way back from HSV
    program = agrees(function, [(photo(*size),) for size in [(128, 127), (9, 30), (100, 64)]], levels, unknown=True)
    assert any(node.primitive is RUNG and node.attrs["ladder"] is SIDES for node in program.body.walk())


def jittered(image, chosen):
    x = image[..., ::-1]
    if chosen[0]:
        x = x[:, ::-1]
    x = x.astype(np.float32)
    if chosen[1]:
        x += 16
    if chosen[2]:
        x = (x - np.floor(x.mean())) * 1.25 + np.floor(x.mean(axis=(0, 1)))
    x = x.clip(0, 255).astype(np.uint8)
    if chosen[3]:
        x = np.repeat(cv2.cvtColor(x, cv2.COLOR_BGR2GRAY)[..., None], 3, axis=2)
    return cv2.resize(x, (20, 16))


def with_holes(image, chosen):
    x = image[..., ::-1].copy()
    for k in range(chosen.sum()):
        x[5 * k : 5 * k + 4, 7 * k : 7 * k + 40] = (1, 2, 3)
    if chosen[0]:
        x = cv2.blur(x, (3, 3))
    elif chosen[1]:
        x = x - x.min(axis=0)
    return cv2.resize(x, (20, 16))


def optionally_enhanced(image, chosen):
    image = Image.fromarray(image)
    for is_chosen, kind in zip(chosen, [ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color]):
        if is_chosen:
            image = kind(image).enhance(1.25)
    return np.asarray(image.resize((20, 16), Image.BILINEAR))


def repeatedly_changed(image, chosen):
    x = image
    for k in range(chosen.sum()):
        x = cv2.blur(x, (3, 3)) if chosen[k] else np.maximum(x, x.min(axis=2, keepdims=True) + np.uint8(k))
    return cv2.resize(x, (20, 16))


@pytest.mark.parametrize("function", [repeatedly_changed, jittered, with_holes, optionally_enhanced])
def test_an_image_stays_in_its_buffer_through_optional_steps(function):
    choices = itertools.product([False, True], repeat=4)
    sizes = itertools.cycle([(128, 127), (19, 30), (100, 64)])
    program = agrees(function, [(photo(*next(sizes)), np.array(chosen)) for chosen in choices], unknown=True)
    outside = [node for node in program.body.nodes if not node.attrs.get("jit")]
    images = [x for part in outside for node in part.walk() for x in node.outputs if x.shape[2:] == (3,)]
    assert all(x.is_static for x in images)


def with_pillow(kind):
    return lambda image: np.asarray(Image.fromarray(image).filter(kind))


FILTERS = {
    "filter2D": lambda image: cv2.filter2D(image, -1, np.float32([[0, -1, 0], [-1, 5, -1], [0, -2, 1]]), anchor=(0, 1)),
    "drawn line": lambda image: cv2.filter2D(image, -1, np.pad(np.full((1, 7), image[0, 0, 0] % 2), ((3, 3), (0, 0)))),
    "medianBlur": lambda image: cv2.medianBlur(image, 3),
    "erode": lambda image: cv2.erode(image[..., 0], np.ones((2, 3), np.uint8)),
    "sharpen": with_pillow(ImageFilter.SHARPEN),
    "minimum": with_pillow(ImageFilter.MinFilter(3)),
    "box blurs": with_pillow(ImageFilter.GaussianBlur(2.5)),
}


@pytest.mark.parametrize("name", FILTERS)
def test_windows_slide_over_a_buffer(name):
    program = agrees(FILTERS[name], [(photo(*size),) for size in [(128, 127), (9, 30), (100, 64)]], unknown=True)
    outside = [node for part in program.body.nodes if not part.attrs.get("jit") for node in part.walk()]
    assert not any(isinstance(node.primitive, ops.Elementwise) and node.output.ndim > 1 for node in outside)


COUNTS = {
    "CLAHE": lambda image: cv2.createCLAHE(2.0, (8, 4)).apply(image[..., 1].copy()),
    "equalize": lambda image: np.asarray(ImageOps.equalize(Image.fromarray(image))),
    "percentiles": lambda image: (tinted(image), np.percentile(image // 2 + 1, (1, 50, 99.9), axis=(0, 1))),
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_histogram_counts_nothing_of_the_buffer_around_its_image(name):
    samples = [(photo(*size) // 2,) for size in [(128, 120), (3, 30), (101, 64)]]
    program = agrees(COUNTS[name], samples, levels=name == "percentiles", unknown=True)
    outside = [node for part in program.body.nodes if not part.attrs.get("jit") for node in part.walk()]
    assert not any(node.primitive.name in ("tf.math.bincount", "scatter") for node in outside)


@pytest.mark.parametrize(("dtype", "axis"), [(np.uint8, None), (np.uint8, (0, 1)), (np.uint16, (1, 0))])
def test_ranks_of_an_uneven_image_are_counted(dtype, axis):
    def ranks(image):
        return np.percentile(image, (0, 2.5, 100), axis), np.median(image, axis, keepdims=True)

    top = np.iinfo(dtype).max
    images = [photo(40, 31).astype(dtype) * (top // 255), np.full((1, 1, 3), top, dtype), photo(2, 3).astype(dtype)]
    run = tf.function(np2tf.auto(ranks), input_signature=[tf.TensorSpec([None, None, 3], dtype)])
    for image in images:
        for got, wanted in zip(run(image), ranks(image), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-12, strict=True)


def test_blocks_of_an_uneven_image_are_averaged():
    def reduced(image, across):
        return np.asarray(Image.fromarray(image).reduce((int(across), 3)))

    agrees(reduced, [(photo(50, 61), np.int64(across)) for across in (1, 3, 7, 20)], unknown=True)


def test_a_letterbox_reads_the_buffer_of_its_resize():
    def letterboxed(image, blurs):
        scale = 200 / max(image.shape[:2])
        x = cv2.resize(image[..., ::-1], (round(image.shape[1] * scale), round(image.shape[0] * scale)))
        if blurs:
            x = cv2.filter2D(x, -1, np.ones((1, 4)) / 4)
        top, left = (200 - x.shape[0]) // 2, (200 - x.shape[1]) // 2
        return cv2.copyMakeBorder(x, top, 200 - x.shape[0] - top, left, 200 - x.shape[1] - left, cv2.BORDER_CONSTANT)

    samples = [(photo(*size), np.bool_(blurs)) for size in [(128, 100), (19, 300)] for blurs in (False, True)]
    program = agrees(letterboxed, samples, unknown=True)
    assert [node.primitive.name for node in program.body.walk()].count("with_room") == 1


@pytest.mark.parametrize("change", [tinted, lambda image: cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX)])
def test_colours_are_changed_only_where_a_resize_reads_them(change):
    samples = [(photo(*size),) for size in [(128, 127), (9, 30), (100, 64)]]
    program = agrees(lambda image: cv2.resize(change(image), (20, 16)), samples, levels=1, unknown=True)
    assert not any(node.primitive is RUNG and node.attrs["ladder"] is SIDES for node in program.body.walk())


def test_noise_is_the_same_in_a_buffer():
    def noisy(image):
        return np.clip(image + np.random.normal(0, 5, image.shape), 0, 255)[:, ::-1] * (np.random.rand() + 1)

    images = [photo(210, 130), photo(150, 140)]
    np2tf.check(noisy, images, count=2)


def test_a_long_signal_of_few_channels_gets_no_bucket():
    program = compile_function(lambda x: np.tanh(x) ** 1.5, (Spec(np.dtype("float32"), (None, None)),), {}).unbatched
    assert not any(node.primitive is RUNG for node in program.body.walk())


@pytest.mark.parametrize("border", [cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101])
def test_a_border_goes_into_the_resize_after_it(border):
    def squared(image):
        rows, columns = (max(image.shape[:2]) - side for side in image.shape[:2])
        image = cv2.copyMakeBorder(image, rows // 2, rows - rows // 2, columns // 2, columns - columns // 2, border)
        return cv2.resize(image, (16, 16))

    program = agrees(squared, [(photo(*size),) for size in [(50, 11), (20, 43)]], unknown=True)
    tables = [node.operands[0] for node in program.body.walk() if node.primitive is ops.TAKE]
    assert all(table.is_static for table in tables if table.dtype == np.int64)


def trimmed(image, top):
    content = image.max(2) > 0
    return image[content.any(1)][:, content.any(0)]


def sorted_and_cropped(image, top):
    return image[np.argsort(image[:, 0, 0], kind="stable")][top:, top:]


@pytest.mark.parametrize("view", [trimmed, sorted_and_cropped])
def test_a_view_of_picked_rows_may_be_empty(view):
    samples = [(photo(9, 8), np.int64(2)), (np.zeros((9, 8, 3), np.uint8), np.int64(99))]
    agrees(lambda image, top: np.sqrt(view(image, top) / 255) * 2 + 1, samples, unknown=True)


def test_channels_are_reversed_only_at_a_fixed_size():
    def blurred(image, k):
        image = image[..., ::-1]
        if k:
            image = cv2.GaussianBlur(image, (3, 3), 0)
        shift = np.float32([[1, 0, 3], [0, 1, -2]])
        image = cv2.warpAffine(image, shift, image.shape[1::-1], borderValue=(10, 20, 30))
        return cv2.resize(image, (12, 12))

    program = agrees(blurred, [(photo(20, 31), np.int64(0)), (photo(31, 20), np.int64(1))], unknown=True)
    assert all(node.output.is_static for node in program.body.walk() if node.primitive is ops.REVERSE)


def test_a_bicubic_rotation_of_an_uneven_image():
    def rotated(image):
        return np.asarray(Image.fromarray(image).rotate(17, Image.BICUBIC, expand=True))

    agrees(rotated, [(photo(20, 31),), (photo(31, 20),)], unknown=True)


@pytest.mark.parametrize("border", [cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT_101])
def test_a_warp_sees_nothing_of_the_buffer_around_its_image(border):
    def turned(image, side):
        size, matrix = (side % 30 + 2, side % 17 + 2), np.float32([[0.75, 0.25, -3], [-0.25, 1, 4]])
        colour, grey = cv2.resize(image, size), cv2.resize(image[..., 0], size)
        return (
            cv2.warpAffine(colour, matrix, (36, 24), borderMode=border),
            cv2.warpAffine(grey, matrix, (36, 24), flags=cv2.INTER_NEAREST, borderMode=border),
        )

    agrees(turned, [(photo(20, 24), np.int64(side)) for side in (0, 11, 29)], levels=1)
