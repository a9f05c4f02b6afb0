"""What Pillow's releases do differently is done as the installed one does it."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees_on, arrays, generate
from PIL import Image, ImageDraw, ImageEnhance, ImageOps, ImageStat

import np2tf
from np2tf_rules.PIL import releases

PIXELS = np.random.default_rng(0).integers(0, 256, (31, 38, 3), np.uint8)


def test_a_crop_at_half_pixels():
    def cropped(x, edge):
        image = Image.fromarray(x)
        return arrays([image.crop((edge, 0.5, 20.5, edge + 9)), image.crop((-1.5, -0.5, 2.5, 3.5))])

    edges = [0.5, 1.5, -0.5, -1.5, 2.4999999999999996, 0.49999999999999994, -0.5000000000000001]
    agrees_on(cropped, [(PIXELS, np.float64(edge)) for edge in edges], batch=False)


def test_reduce_by_each_small_block():
    def reduced(x, across, down):
        return np.array(Image.fromarray(x).reduce((int(across), int(down))))

    agrees_on(reduced, [(PIXELS, *np.int64(factors) + 1) for factors in np.ndindex(7, 7)], batch=False)


def test_a_thumbnail_under_one_pixel_is_never_wrong():
    def shrunk(x):
        image = Image.fromarray(x)
        image.thumbnail((8, 8))
        return np.array(image)

    if shrunk(PIXELS[:2]).size:
        agrees_on(shrunk, [(PIXELS[:2],)], batch=False)
    else:
        with pytest.raises(tf.errors.InvalidArgumentError, match="under one pixel"):
            generate(shrunk, PIXELS, unknown_sizes=True)[0].f(PIXELS[:2])


def test_the_ends_of_ranges():
    def extreme(x):
        grey, depth = Image.fromarray(x[..., 0]), Image.fromarray(x[..., 0].astype(np.uint16))
        depth.paste(1000, (2, 3, 9, 9))
        huge = Image.fromarray((x[..., 0].astype(np.float32) - 128) * 2**25).convert("I")
        return arrays([depth, huge, ImageStat.Stat(grey, Image.new("L", grey.size)).median])

    agrees_on(extreme, [(PIXELS,)])


def thin_line(points):
    image = Image.new("L", (23, 17))
    ImageDraw.Draw(image).line([(x, y) for x, y in points], 9)
    return np.array(image)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_a_thin_line_past_the_edges(dtype):
    rng = np.random.default_rng(0)
    paths = [*rng.uniform(-15, 35, (150, 4, 2)), *rng.choice([-4, 0, 5, 17, 23, 30], (150, 4, 2))]
    agrees_on(thin_line, [(path.astype(dtype),) for path in paths])


def test_a_thin_line_of_float32_is_never_wrong():
    path = np.float32([[1, 2], [20.5, 9.1]])
    agrees_on(thin_line, [(path,)])
    if releases.IS_FROM_13_1:
        with pytest.raises(tf.errors.InvalidArgumentError, match="type of its points"):
            generate(thin_line, path)[0].f(path * 2)


@pytest.mark.parametrize("mode", ["RGBA", "RGB", "CMYK"])
def test_a_colour_whose_fourth_number_is_zero(mode):
    def drawn(x, fourth):
        image, colour = Image.fromarray(x).convert(mode), (200, 9, 9, int(fourth))
        pen = ImageDraw.Draw(image)
        pen.line((0, 0, 30, 9), colour)
        pen.line((0, 30, 30, 20), "#10203000")
        pen.point((3, 15), colour)
        pen.rectangle((5, 5, 12, 12), (1, 2, 3, 0), colour)
        pen.ellipse((15, 5, 25, 15), outline=colour)
        pen.arc((0, 0, 30, 30), 10, 200, colour)
        pen.rounded_rectangle((20, 16, 36, 29), 4, outline=colour)
        return np.array(image)

    agrees_on(drawn, [(PIXELS, np.int64(fourth)) for fourth in (0, 70)])


def test_rounding_is_the_same_under_xla():
    def toned(x, factor, points):
        image = ImageEnhance.Brightness(ImageOps.autocontrast(Image.fromarray(x // 2))).enhance(factor)
        ImageDraw.Draw(image).line([(x, y) for x, y in points], "red")
        return np.array(image)

    rng = np.random.default_rng(0)
    images, points = rng.integers(0, 256, (64, 96, 96, 3), np.uint8), rng.integers(-60, 160, (64, 4, 2))
    columns = images, rng.integers(1, 20, 64) / 10, points
    (found,) = np2tf.pipeline(toned, tf.data.Dataset.from_tensor_slices(columns), batch_size=64)
    np.testing.assert_array_equal(found, list(map(toned, *columns)))


def test_the_probe_knows_the_newest_release_and_sees_a_change(monkeypatch):
    assert releases.behaves_as_newest_tested() == releases.IS_FROM_13_1
    monkeypatch.setattr(Image, "blend", lambda first, second, alpha: second)
    assert not releases.behaves_as_newest_tested()


def test_opencvs_rules_need_no_pillow():
    code = "import sys; sys.modules['PIL'] = None; import np2tf_rules.cv2.resizing"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
