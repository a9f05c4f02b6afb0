"""OpenCV's drawing, CLAHE, JPEG and edges. Each function is compiled once, and run on many inputs."""

import copy

import numpy as np
import pytest
from helpers import generate, stacked

from np2tf.errors import ConversionError
from np2tf.ir import cost

cv2 = pytest.importorskip("cv2")
strokes = pytest.importorskip("np2tf_rules.cv2.strokes")

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(0, 256, (40, 53, 3), np.uint8)
PHOTO = cv2.normalize(cv2.blur(NOISE, (5, 5)), None, 0, 255, cv2.NORM_MINMAX)
BLANK = np.zeros((37, 45), np.uint8)
EQUALISER = cv2.createCLAHE(3.0, (4, 5))


@pytest.fixture(autouse=True)
def unfused(monkeypatch):
    """XLA would take ten times as long as all the rest."""
    monkeypatch.setattr(cost, "WORTH_FUSING", float("inf"))


def matches(function, samples, levels=0):
    """The function gives a list of images. All samples go through one batch, and the first also goes alone."""
    module, source = generate(function, *samples[0])
    rows = [column.numpy() for column in module.f_batch(*stacked(samples))]
    found = [module.f(*samples[0]), *zip(*rows)]
    for sample, results in zip([samples[0], *samples], found, strict=True):
        for number, (ours, theirs) in enumerate(zip(results, function(*copy.deepcopy(sample)), strict=True)):
            assert (ours.shape, np.asarray(ours).dtype) == (theirs.shape, theirs.dtype)
            assert np.abs(np.asarray(ours, float) - theirs).max() <= levels, f"result {number} of {sample[1:]}"
    return source


def scattered(count, samples=160):
    """Points that are inside the image, near it, or far from it, and a thickness."""
    margins = np.resize([0, 4, 30, 500], samples)
    return [(BLANK, RANDOM.integers(-m, 40 + m, (count, 2), np.int32), RANDOM.integers(1, 9)) for m in margins]


def test_lines_rectangles_and_circles_are_exact():
    def drawn(mask, points, thickness):
        start, end = points
        return [
            cv2.line(mask.copy(), start, end, 1),
            cv2.line(mask.copy(), start, end, 1, 3),
            cv2.rectangle(mask.copy(), start, end, 1, thickness - 2),
            cv2.circle(mask.copy(), start, abs(end[0]), 1),
        ]

    matches(drawn, scattered(2))


@pytest.mark.parametrize("blank", [np.zeros((130, 101), np.uint8), np.ones((101, 130, 3), np.float32)])
def test_a_thin_line_on_a_large_canvas_is_written_pixel_by_pixel(blank):
    def drawn(image, points, thickness):
        (x, y), end = points
        rain = image.copy()
        for drop in range(6):
            cv2.line(rain, (int(x) + 9 * drop, y), (int(x) + 9 * drop + int(thickness) % 9 - 4, int(y) + 20), (7, 8, 9))
        return [cv2.line(image.copy(), (x, y), end, (300, 2, 1), thickness % 2 + 1), rain]

    samples = [(blank, points * 3, thickness) for _, points, thickness in scattered(2)]
    assert "_scatter(" in matches(drawn, samples)


def test_polygons_are_exact_even_if_they_cross_themselves():
    def drawn(mask, points, _):
        return [
            cv2.fillPoly(mask.copy(), [points[:4], points[4:, None]], 1, offset=(1, -2)),
            cv2.fillConvexPoly(mask.copy(), points[:5], 1),
            cv2.polylines(mask.copy(), points[None, :3], False, 1, 4),
        ]

    assert "while_loop" not in matches(drawn, scattered(7))


def test_ellipses_and_rings_are_exact():
    def drawn(mask, centre, axes, angle):
        return [
            cv2.ellipse(mask.copy(), centre, axes, angle, 0, 360, 1, -1),
            cv2.ellipse(mask.copy(), centre, axes, 30, angle, 200, 1),
            cv2.circle(mask.copy(), centre, axes[0], 1, 3),
        ]

    sizes = np.resize([4, 16, 50], 60)
    samples = [
        (BLANK, RANDOM.integers(-9, 50, 2), RANDOM.integers(0, size, 2), RANDOM.normal(0, 200)) for size in sizes
    ]
    matches(drawn, [(*sample[:3], np.float64(sample[3])) for sample in samples])


def test_a_shape_that_is_drawn_in_an_unknown_way_is_refused_alone(monkeypatch):
    monkeypatch.setattr(strokes, "_SAMPLES", strokes._SAMPLES | {"thick lines": (lambda sheet: sheet, {})})
    with pytest.raises(ConversionError, match="draws thick lines in a way of its own"):
        generate(lambda x: cv2.line(x, (0, 0), (9, 4), 1, 3), BLANK)
    matches(lambda x: [cv2.line(x.copy(), (0, 0), (9, 4), 1)], [(BLANK,)])


def test_clahe_is_exact_wherever_the_object_is_made():
    def equalised(image, limit):
        return [cv2.createCLAHE(limit, (8, 8)).apply(image[..., 0]), EQUALISER.apply(image[:, :52, 1])]

    matches(
        equalised, [(image, np.float64(limit)) for image in (PHOTO, NOISE // 64) for limit in (0, 1, 17.3, 40, 900)]
    )


def test_a_jpeg_round_trip_is_exact():
    def compressed(image, quality):
        _, encoded = cv2.imencode(".jpg", image, [int(cv2.IMWRITE_JPEG_QUALITY), quality])
        image[:9] = 0  # too late to matter
        grey = cv2.imencode(".jpg", image[..., 0])[1]
        return [cv2.imdecode(encoded, 1), cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE), cv2.imdecode(grey, 1)]

    matches(compressed, [(image, np.int64(q)) for image in (PHOTO, NOISE) for q in (0, 1, 10, 49, 75, 90, 100)])


def test_canny_is_exact():
    def edges(image, level):
        return [
            cv2.Canny(image, level, 150),
            cv2.Canny(image[..., 0], 900, level * 40, apertureSize=7, L2gradient=True),
        ]

    images = PHOTO, NOISE, PHOTO // 128 * 255
    matches(edges, [(image, np.float64(level)) for image in images for level in (0, 50, 120.5, 400)])


def test_a_bilateral_filter_is_within_one_level():
    def smoothed(image, diameter):
        return [cv2.bilateralFilter(image, diameter, 40, 2.2), cv2.bilateralFilter(image[..., 0], 5, 75, 75)]

    matches(smoothed, [(PHOTO, np.int64(diameter)) for diameter in (0, 1, 4, 11)], levels=1)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: cv2.line(x, (0, 0), (9, 4), 1, 1, cv2.LINE_AA), "antialiasing"),
        (lambda x: cv2.line(x, (0, 0), (9, 4), 1, 1, cv2.LINE_4), "LINE_8"),
        (lambda x: cv2.fillPoly(x, [np.int32([[0, 0], [9, 4], [2, 7]])], 1, shift=1), "shift"),
        (lambda x: cv2.createCLAHE().apply(x.astype(np.uint16)), "uint8"),
        (lambda x: EQUALISER.setClipLimit(2) or EQUALISER.apply(x), "setClipLimit"),
        (lambda x: cv2.imencode(".png", x)[1], "JPEG"),
        (lambda x: cv2.imencode(".jpg", x, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1], "setting"),
        (lambda x: len(cv2.imencode(".jpg", x)[1]), "imdecode"),
        (lambda x: cv2.imencode(".jpg", x)[1].size, "size"),
        (lambda x: cv2.imencode(".jpg", x)[1], None),
    ],
)
def test_what_cannot_be_matched_is_refused(function, reason):
    with pytest.raises(ConversionError, match=reason):
        generate(function, BLANK)
