"""Pillow's operations give Pillow's own pixels, exactly. `v` is a run-time float from -1 to 1, and `k` an int."""

import io

import numpy as np
import pytest
from helpers import agrees_on, arrays, generate
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps, ImageStat

from np2tf.errors import ConversionError

LOGO = Image.fromarray(np.arange(120, dtype=np.uint8).reshape(5, 6, 4) * 2)
SOFTEN = ImageFilter.GaussianBlur(1.3)
NEAREST, BILINEAR, BICUBIC = Image.NEAREST, Image.BILINEAR, Image.BICUBIC
GREY = (128, 100, 7)


def samples(count=4, height=21, width=26):
    rng = np.random.default_rng(0)
    return [
        (rng.integers(10 * n, 256 - 9 * n, (height, width, 4), np.uint8), np.float64(v), np.int64(k))
        for n, v, k in zip(range(count), [0.0, -0.6, *rng.uniform(-1, 1, count)], [3, 0, *rng.integers(0, 8, count)])
    ]


def tones(x, v, k):
    rgb, grey, v, k = Image.fromarray(x[..., :3]), Image.fromarray(x[..., 3]), float(v), int(k)
    mask = grey.point(lambda level: 255 if level > 128 + 50 * v else 0)
    return arrays(
        [
            ImageOps.autocontrast(rgb),
            ImageOps.autocontrast(rgb, cutoff=(k, 20 + v), ignore=[30, 40], mask=mask),
            ImageOps.autocontrast(rgb, cutoff=2, preserve_tone=True),
            ImageOps.equalize(rgb),
            ImageOps.equalize(grey, mask),
            ImageOps.posterize(rgb, k + 1),
            ImageOps.solarize(rgb, 128 + 140 * v),
            ImageOps.invert(grey),
            ImageOps.colorize(grey, "navy", (250, k, 30), GREY, 10, 240),
            rgb.point(lambda level: 255 * (level / 255) ** 0.8),
            rgb.point([level * 7 % 300 for level in range(768)]),
            grey.point(lambda level: level > 100, "1"),
        ]
    )


def enhancers(x, v, k):
    images = Image.fromarray(x[..., :3]), Image.fromarray(x), Image.fromarray(x[..., 0])
    kinds = ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Brightness, ImageEnhance.Sharpness
    return arrays(kind(image).enhance(1 + v) for kind in kinds for image in images)


def conversions(x, v, k):
    rgb, depth = Image.fromarray(x[..., :3]), Image.fromarray(x[..., 0] * v * 2)
    there = [rgb.convert(mode) for mode in ("HSV", "YCbCr", "CMYK", "F", "I", "LA", "RGBA")]
    back = [Image.merge(mode, Image.fromarray(x).split()[: len(mode) - 2 * (mode == "YCbCr")]) for mode in MERGED]
    others = [depth, depth.convert("L"), rgb.convert("1", dither=Image.Dither.NONE), Image.fromarray(x[..., 0] > 99)]
    return arrays([*there, *(image.convert("RGB") for image in back), *others, others[3].convert("L")])


MERGED = ("HSV", "YCbCr", "CMYK", "LA")


def rotations(x, v, k):
    rgb = Image.fromarray(x[..., :3])
    return arrays(
        [
            rgb.rotate(40 * v, fillcolor=GREY),
            rgb.rotate(40 * v, BILINEAR, fillcolor="red"),
            rgb.rotate(90 * k, BICUBIC, center=(4, 7.5), translate=(k, -2), fillcolor=128),
            Image.fromarray(x).rotate(40 * v, BILINEAR),
            Image.fromarray(x[..., 0].astype(np.float32)).rotate(17, BILINEAR),
            Image.fromarray(x[..., 0].astype(np.int32)).rotate(17, expand=True, fillcolor=-1),
        ]
    )


def expanded(x, v, k):
    grey = Image.fromarray(x[..., 0])
    return arrays([grey.rotate(200 * v, expand=True), grey.rotate(90 * k, BILINEAR, expand=True)])


def transforms(x, v, k):
    rgb = Image.fromarray(x[..., :3])
    return arrays(
        [
            rgb.transform(rgb.size, Image.AFFINE, (1, 0.3 * v, 0, 0, 1, 0), fillcolor=GREY),
            rgb.transform(rgb.size, Image.AFFINE, (1, 0, 0, 0.5 * v, 1, 0), BILINEAR),
            rgb.transform(rgb.size, Image.AFFINE, (1, 0, 0.45 * 30 * v, 0, 1, k / 2)),
            rgb.transform((40, 30), Image.AFFINE, (0.8, 0, k, 0, 0.2 + k / 5, 0)),
            rgb.transform((9, 8), Image.EXTENT, (k, 1, 20, 15.5), BICUBIC),
            rgb.transform((19, 18), Image.PERSPECTIVE, (1, v, 0, 0.1, 1, 2, 0.01 * v, 0.004), BICUBIC),
            rgb.transform((19, 18), Image.QUAD, (k, 0, 1, 20, 25, 22 + v, 21, 3), BILINEAR),
        ]
    )


def resizes(x, v, k):
    rgb, small = Image.fromarray(x[..., :3]), Image.fromarray(x[..., :3])
    small.thumbnail((5, 5))
    return arrays(
        [
            small,
            rgb.reduce((3, 2)),
            rgb.resize((12, 9), BILINEAR, box=(k, 1.5, 20 + v, 19)),
            rgb.resize((12, 9), NEAREST, box=(k, 1.5, 20 + v, 19)),
            Image.fromarray(x).resize((30, 11)),
            Image.fromarray(x[..., 0] * v).resize((30, 11), BILINEAR),
            ImageOps.fit(rgb, (10, 14), centering=(k / 7, 0.5), bleed=0.05),
            ImageOps.pad(rgb, (16, 19), color=GREY),
            ImageOps.cover(rgb, (10, 10)),
            ImageOps.scale(rgb, 0.7),
            ImageOps.crop(ImageOps.expand(rgb, (1, 2, 3, 4), "white"), 2),
        ]
    )


def convolutions(x, v, k):
    rgb = Image.fromarray(x[..., :3])
    kernel = ImageFilter.Kernel((3, 3), [1, 2, v, 0, 4, 0, k, 1, 1], offset=3)
    named = ImageFilter.DETAIL, ImageFilter.EMBOSS, ImageFilter.SMOOTH_MORE, ImageFilter.FIND_EDGES, ImageFilter.BLUR()
    ranks = ImageFilter.MedianFilter(3), ImageFilter.MaxFilter(5), ImageFilter.RankFilter(3, 2)
    coarse = Image.fromarray(x[..., 0] // 64).filter(ImageFilter.ModeFilter(3))
    return arrays([coarse, *(rgb.filter(kind) for kind in (kernel, *named, *ranks))])


def blurs(x, v, k):
    rgb = Image.fromarray(x[..., :3])
    kinds = SOFTEN, ImageFilter.GaussianBlur(abs(float(v)) * 4), ImageFilter.BoxBlur((int(k) * 4.5, 1))
    return arrays(rgb.filter(kind) for kind in (*kinds, ImageFilter.UnsharpMask(1, int(k) * 40, 5)))


def pastes(x, v, k):
    rgba, k = Image.fromarray(x), int(k)
    rgb, grey, canvas = rgba.convert("RGB"), rgba.getchannel("A"), Image.new("RGBA", (30, 20), (k, 2, 3, 0))
    before, stamped, cut = rgb.copy(), rgba.copy(), rgb.copy()
    rgb.paste(LOGO, (k * 4 - 3, 17), LOGO)
    rgb.paste(GREY, (k, k, k + 5, 30))
    canvas.paste((9, 99, 199), (k, -2), grey)
    canvas.paste(grey.crop((0, 0, 4, 4)), (1, k))
    stamped.alpha_composite(LOGO, (k, 2))
    cut.putalpha(grey)
    cut.putpixel((k, -1), (1, 2, 3))
    mixes = [Image.composite(before, rgb, grey), Image.blend(before, rgb, 2 * v), Image.alpha_composite(rgba, cut)]
    return arrays([before, rgb, canvas, stamped, cut, *mixes])


def channel_operations(x, v, k):
    a, b = Image.fromarray(x[..., :3]), Image.fromarray(x[2:, :, 1:])
    pairs = (ImageChops.lighter, ImageChops.difference, ImageChops.multiply, ImageChops.screen, ImageChops.overlay)
    pairs += (ImageChops.hard_light, ImageChops.add_modulo, ImageChops.subtract, ImageChops.soft_light)
    return arrays(
        [*(own(a, b) for own in pairs), ImageChops.add(a, b, 2 + v, int(k)), ImageChops.offset(a, int(k), -3)]
    )


def measures(x, v, k):
    rgb = Image.fromarray(x[..., :3])
    stat, box = ImageStat.Stat(rgb), Image.fromarray(x[..., 0] // 250).getbbox() or (0, 0, 0, 0)
    found = stat.mean, stat.stddev, stat.median, stat.extrema, stat.rms, rgb.getextrema(), rgb.getpixel((int(k), 2))
    return arrays([*found, box, rgb.histogram()])


def saved(x, v, k):
    rgb, grey, first = Image.fromarray(x[..., :3]), Image.fromarray(x[..., 3]), io.BytesIO()
    grey.save(first, "jpeg")
    if v < 0:
        with io.BytesIO() as second:
            rgb.save(second, format="JPEG", quality=int(k) * 12 + 5)
            second.seek(0)
            rgb = Image.open(second).convert("RGB")
    pixels = rgb.load()
    pixels[int(k), 2] = pixels[1, 1]
    data = rgb.getdata(), list(grey.getdata()), np.frombuffer(rgb.tobytes(), np.uint8)
    return arrays([rgb, Image.open(io.BytesIO(first.getvalue())), *data])


def changes_in_branches(x, v, k):
    image = original = Image.fromarray(x[..., :3])
    pen = ImageDraw.Draw(original)
    for step in range(k):
        image = image.transpose(Image.FLIP_LEFT_RIGHT) if step % 2 else image.copy()
        ImageDraw.Draw(image).rectangle((step, 2, step + 3, 9), (step * 30, 0, 0))
    result = np.array(image)
    if v > 0:
        pen.point((1, 1))
    return result, np.array(original)


@pytest.mark.parametrize(
    "function",
    [tones, enhancers, conversions, rotations, expanded, transforms, resizes, convolutions, blurs, pastes]
    + [channel_operations, measures, saved, changes_in_branches],
)
def test_the_pixels_are_pillows(function):
    agrees_on(function, samples(), batch=function not in (rotations, transforms, resizes))  # the corpus batches those


def crops(x, v, k):
    rgb, k = Image.fromarray(x[..., :3]), int(k)
    boxes = [(9 * k - 20, 2, 9 * k - 8, 30), (1, 30 * v, 5 + k, 30 * v + 4), (-9, -9, -1, k), (2, 3, 8, 9)]
    return arrays([*map(rgb.crop, boxes), ImageOps.expand(rgb, k, GREY), ImageOps.expand(rgb, (k, -1), "white")])


@pytest.mark.parametrize("function", [crops, pastes])
def test_sizes_may_be_unknown(function):
    agrees_on(lambda x, v, k: function(x.reshape(*x.shape[:2], 4), v, k), samples(), unknown_sizes=True, batch=False)


def shapes(points, width):
    (x0, y0), (x1, y1) = points[:2].min(0), points[:2].max(0)
    box, corners, width = [x0, y0, x1, y1], [tuple(point) for point in points], int(width)
    images = [Image.new("L", (40, 32)) for _ in range(7)]
    pens = [ImageDraw.Draw(image) for image in images]
    pens[0].rectangle(box, 1, 2, width)
    pens[1].ellipse(box, fill=1)
    pens[2].ellipse(box, outline=2, width=width)
    pens[3].polygon(corners, fill=1)
    pens[4].polygon(corners[:3], outline=2)
    pens[5].line(corners[:3], 3, width)
    pens[6].polygon(corners[:3], outline=1, width=2)
    tinted = Image.new("RGB", (40, 32), GREY)
    ImageDraw.Draw(tinted, "RGBA").ellipse(box, (255, 0, 9, width * 40))
    return arrays([*images, tinted])


def test_shapes_cover_the_same_pixels():
    rng = np.random.default_rng(1)
    points = [rng.uniform(-4, [44, rng.choice([4, 36])], (6, 2)) for _ in range(40)]
    agrees_on(shapes, [(own, rng.integers(1, 6)) for own in points])


class Waves:
    def __init__(self, swing):
        self.swing = swing

    def getmesh(self, image):
        mesh = []
        for x in range(0, image.width, 7):
            for y in range(0, image.height, 8):
                corners = [(x, y), (x, y + 8), (x + 7, y + 8), (x + 7, y)]
                mesh.append(((x, y, x + 7, y + 8), [at for p, q in corners for at in (p, q + self.swing * np.sin(p))]))
        return mesh


def test_meshes_dithering_and_constant_shapes():
    def changed(x, v, k):
        rgb, grey, k = Image.fromarray(x[..., :3]), Image.fromarray(x[..., 0]), int(k)
        mesh = [((-2, k - 3, 12, 30), (0, 0, v, 15, 20, 25, 31, -3)), ((12 - k, 4, 22, 9), (3, 2, 1, 9, 9, 9, 7, k))]
        drawn = rgb.copy()
        pen = ImageDraw.Draw(drawn)
        pen.rounded_rectangle((2, 2, 20, 14), 4, (k, 0, 0), "red", 2)
        pen.pieslice((5, 5, 30, 19), 20, 200, outline=GREY)
        pen.arc((0, 0, 9, 20), 90, 300, width=3)
        return arrays(
            [
                ImageOps.deform(rgb, Waves(4 * v)),
                Image.fromarray(x).transform((24, 19), Image.MESH, mesh, BICUBIC),
                rgb.transform((24, 19), Image.MESH, mesh[:1], fillcolor=GREY),
                *(image.convert("1") for image in (rgb, Image.fromarray(x), grey.point(lambda p: p * 9**k))),
                Image.frombytes("RGB", (5, 7), grey.tobytes()),
                drawn,
                rgb.convert("RGB", (0.39, 0.76, v, 0, 0.34, 0.68, 0.16, k, 0.27, -0.53, 0.13, 0.5)),
                grey.convert("HSV"),
                Image.linear_gradient("L").crop((0, k, 3, 9)),
            ]
        )

    agrees_on(changed, samples(), batch=False)


def draws_on_a_global(x):
    LOGO.paste(Image.fromarray(x))
    return np.array(LOGO)


def dithers(x):
    return np.array(Image.fromarray(x[..., :2]).convert("1"))


@pytest.mark.parametrize(("function", "cause"), [(draws_on_a_global, "outlives the call"), (dithers, "dithering")])
def test_what_cannot_be_matched_is_refused(function, cause):
    with pytest.raises(ConversionError, match=cause):
        generate(function, samples()[0][0])


def test_a_run_time_angle_is_rounded_as_a_constant_one():
    depth = samples(1, 14, 44)[0][0][..., 0].astype(np.uint16)
    angles = [(depth, np.float64(angle)) for angle in (45, 135, 225, 315)]
    agrees_on(lambda x, angle: np.array(Image.fromarray(x).rotate(angle)), angles, batch=False)


def test_a_resize_of_floats_keeps_infinity_where_pillow_does():
    def resized(depth, rows):
        return np.asarray(Image.fromarray(depth[:rows]).resize((7, 9), BILINEAR))

    depth = np.random.default_rng(0).random((21, 26), np.float32)
    depth[::6, ::9] = np.inf
    agrees_on(resized, [(depth, np.int64(rows)) for rows in (9, 20)], tolerance=1e-6, batch=False)


def test_a_bilinear_transform_reads_the_last_row_alone():
    def stretched(image):
        return np.asarray(Image.fromarray(image).transform((360, 24), Image.EXTENT, (0, 0, 380, 2), BILINEAR))

    image = np.random.default_rng(0).integers(0, 40, (2, 380, 3), np.uint8)
    image[0] = 255
    agrees_on(stretched, [(image,)], batch=False)


def test_a_side_that_rounds_to_nothing():
    def fitted(x):
        image = Image.fromarray(x)
        return arrays([ImageOps.pad(image, (6, 5), NEAREST, GREY), ImageOps.contain(image, (6, 5), NEAREST)])

    images = [(np.full((*size, 3), 9, np.uint8),) for size in ((1, 40), (30, 2), (8, 9))]
    try:
        fitted(*images[0])
    except ValueError:
        pytest.skip("this Pillow raises")
    agrees_on(fitted, images, unknown_sizes=True, batch=False)
