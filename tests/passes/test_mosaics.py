"""Mosaics: resizes are computed tile by tile in the canvas, and only where something reads it."""

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import agrees, fused, photo
from helpers import spec_of

from np2tf.ir import ops

SIDE = 200


def two_tiles(image, split, gain):
    canvas = np.full((SIDE, SIDE, 3), 114, np.uint8)
    for left, right in ((0, split), (split, SIDE)):
        resized = cv2.resize(image, (right - left + gain, SIDE - 30 + gain))
        canvas[10 : SIDE - 20, left:right] = resized[gain // 2 : gain // 2 + SIDE - 30, gain:]
    return canvas.transpose(2, 0, 1)[::-1]


def on_a_photo(image, background, height, width):
    canvas = background.copy()
    canvas[SIDE - height :, 3 : 3 + width] = cv2.resize(image, (width, height))[:, ::-1, ::-1]
    return canvas


def stretched(image, background, height, width):
    canvas = background.copy()
    canvas[5:150, 7:160] = cv2.resize(image, (width, height))
    return canvas


def used_again(image, background, height, width):
    canvas, resized = background.copy(), cv2.resize(image, (width, height))
    canvas[:height, :width] = resized
    return canvas, resized.max(axis=(0, 1))


def is_by_tiles(program):
    loops = [node for node in program.body.walk() if node.primitive is ops.LOOP]
    return bool(loops) and all(x.dtype != np.uint8 for node in loops for x in node.regions[0].params)


@pytest.mark.parametrize("unknown", [False, True])
def test_tiles_side_by_side(unknown):
    sizes = [(90, 120), (300, 41), (1, 1), (2, 260)] if unknown else [(90, 120)] * 4
    draws = [(100, 0), (1, 33), (97, 150), (199, 7)]
    samples = [(photo(*size).reshape(*size, 3), *map(np.int64, own)) for size, own in zip(sizes, draws)]
    assert is_by_tiles(agrees(two_tiles, samples, unknown=unknown))


@pytest.mark.parametrize(
    ("function", "sizes"),
    [
        (on_a_photo, [(200, 197), (1, 1), (96, 97), (45, 60)]),
        (stretched, [(145, 153), (1, 153), (145, 1)]),
        (used_again, [(200, 200), (17, 101)]),
    ],
)
def test_one_piece_on_a_background(function, sizes):
    samples = [(photo(90, 120), photo(SIDE, SIDE), *map(np.int64, size)) for size in sizes]
    program = agrees(function, samples)
    assert function is not on_a_photo or is_by_tiles(program)


def test_a_crop_of_a_resize_to_a_fixed_size_with_alpha():
    def moved(image, canvas, shift):
        canvas = canvas.copy()
        canvas[shift:, : SIDE - shift] = cv2.resize(image, (SIDE, SIDE))[: SIDE - shift, shift:]
        return canvas

    samples = [(photo(70, 333, 4), photo(SIDE, SIDE, 4), np.int64(shift)) for shift in (0, 55, 199, 200)]
    assert is_by_tiles(agrees(moved, samples))


def mosaic(image, x, y, prepare):
    canvas = np.full((SIDE, SIDE, 3), 114, np.uint8)
    canvas[:y, :x] = prepare(image, x, y)
    canvas[:y, x:] = prepare(image[::-1], SIDE - x, y)
    canvas[y:, :x] = prepare(image, x, SIDE - y)[:1]  # one row, stretched
    canvas[y:, x:] = prepare(image, SIDE - x, SIDE - y)
    return canvas


def by_resizing(image, width, height):
    return cv2.resize(image, (width, height))


def by_cropping(image, width, height):
    return image[-height:, :width]


@pytest.mark.parametrize("prepare", [by_resizing, by_cropping])
@pytest.mark.parametrize("flags", [cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
def test_a_warp_gets_all_that_it_reads(prepare, flags):
    def warped(image, x, y, matrix):
        return cv2.warpAffine(mosaic(image, x, y, prepare), matrix, (64, 48), flags=flags, borderValue=(9, 9, 9))

    moves = [(0, 1, -70, -80), (31, 0.6, -40, -90), (200, 2, -130, -20), (0, 1, 500, 0), (90, 0.2, -70, -70)]
    matrices = [cv2.getRotationMatrix2D((100, 100), a, s) + [[0, 0, dx], [0, 0, dy]] for a, s, dx, dy in moves]
    samples = [(photo(SIDE, SIDE), np.int64(40 + 25 * k), np.int64(120 - 11 * k), m) for k, m in enumerate(matrices)]
    agrees(warped, samples, levels=int(flags != cv2.INTER_NEAREST))


@pytest.mark.parametrize("prepare", [by_resizing, by_cropping])
@pytest.mark.parametrize("unknown", [False, True])
def test_a_crop_gets_all_that_it_reads(prepare, unknown):
    def cropped(image, x, y, corner):
        top, left = corner % 120, corner // 120
        return mosaic(image, x, y, prepare)[top : top + 80, left : left + 80][3:, :70]

    draws = [(100, 100, 0), (1, 199, 14399), (80, 79, 9000), (150, 30, 8430)]
    agrees(cropped, [(photo(SIDE, SIDE), *map(np.int64, own)) for own in draws], unknown=unknown)


@pytest.mark.parametrize("unknown", [False, True])
def test_a_resize_that_may_be_small_is_computed_only_where_it_is(unknown):
    def resized(image, h, w):
        return cv2.resize(image[3:, ::-1], (min(max(w, 1), 799), min(max(h, 1), 700)))

    image = photo(230, 210)
    sizes = [(1, 1), (96, 97), (333, 20), (699, 770), (999, 999)]
    program = agrees(resized, [(image, np.int64(h), np.int64(w)) for h, w in sizes], unknown=unknown)
    assert any(node.primitive.name == "loop" for node in program.body.walk())


def test_pieces_of_unlike_sources_share_one_loop_and_keep_their_order():
    def overlapping(image, other, order, size):
        canvas = np.full((SIDE, SIDE + 90, 3), 114, np.uint8)
        canvas[:size, :size] = cv2.resize(image[:, ::-1], (size, size))
        canvas[20 : 20 + size, -size:] = cv2.resize(other[:, :, order % 3][::2], (size, size))[::-1]
        canvas[-size:, 60 : 60 + size] = cv2.resize(image[1:, :, ::-1], (size, size))
        return canvas

    cases = [((90, 120), [2, 0, 1], 180), ((400, 33), [1, 1, 0], 129), ((2, 2), [0, 1, 2], 1)]
    samples = [(photo(*shape), photo(150, 170), np.array(order), np.int64(size)) for shape, order, size in cases]
    program = agrees(overlapping, samples, unknown=True)
    assert sum(node.primitive is ops.LOOP and not node.attrs.get("unrolled") for node in program.body.walk()) == 1


@pytest.mark.parametrize("step", [1, 2])
def test_pieces_from_one_stack(step):
    def stacked(images, first, split):
        canvas = np.zeros((SIDE, SIDE, 3), np.uint8)
        canvas[:split] = cv2.resize(images[first][:, ::step], (SIDE, split))
        canvas[split:] = cv2.resize(images[-1][::-1], (SIDE, SIDE - split))
        return canvas

    images = np.stack([photo(70, 260) for _ in range(3)])
    assert is_by_tiles(agrees(stacked, [(images, np.int64(k), np.int64(n)) for k, n in [(0, 30), (-2, 199), (2, 100)]]))


@pytest.mark.parametrize(
    ("fill", "second", "is_by_bytes"),
    [(1.0, 255, True), (0.5, 255, False), (1.0, 256, False)],
)
def test_floats_are_pasted_as_bytes_only_if_one_scaling_gives_them_all(fill, second, is_by_bytes):
    def scaled(image, x, y):
        canvas = np.full((SIDE, SIDE, 3), fill, np.float32)
        canvas[:y, :x] = (image.astype(np.float32) / 255)[-y:, -x:]
        canvas[y:, x:] = image[: SIDE - y, : SIDE - x].astype(np.float32) / second
        return canvas

    samples = [(photo(SIDE, SIDE), np.int64(x), np.int64(y)) for x, y in [(1, 199), (120, 70)]]
    program = agrees(scaled, samples)
    updates = [node for node in program.body.walk() if node.primitive.name == "update"]
    assert (sum(node.output.dtype == np.uint8 for node in updates) == 2) == is_by_bytes


def test_a_large_resize_that_may_grow_or_shrink():
    def resized(image):
        return cv2.resize(image[1:, ::-1], (520, 512))

    sizes = [(2, 1), (300, 700), (513, 520), (515, 100), (516, 90), (1400, 60)]
    program = agrees(resized, [(photo(*size, 4).reshape(*size, 4),) for size in sizes], unknown=True)
    assert any(node.primitive is ops.SWITCH for node in program.body.walk())


def test_the_fill_of_a_canvas_of_floats_stays_exact():
    def scaled(image, x):
        canvas, floats = np.ones((SIDE, SIDE, 3), np.float32), image.astype(np.float32) / 127.5 - 1
        canvas[:50, :x] = floats[:50, :x]
        canvas[50:90, x:] = floats[:40, x:]
        return canvas

    run, _ = fused(scaled, (spec_of(image := photo(SIDE, SIDE)), spec_of(np.asarray(0))))
    assert (run(image, np.int64(70)).numpy()[90:] == 1).all()


def test_pieces_from_the_bands_of_one_image():
    def bands(image, x):
        canvas = np.zeros((SIDE, SIDE, 3), np.uint8)
        canvas[:, :x] = cv2.resize(image[..., :3], (x, SIDE))
        canvas[:, x:] = cv2.resize(image[..., 3:], (SIDE - x, SIDE))
        return canvas

    assert is_by_tiles(agrees(bands, [(photo(90, 120, 6), np.int64(70))]))


def test_a_blank_canvas_is_not_flipped():
    def jittered(image, size, flips):
        canvas = np.full((SIDE, SIDE, 3), 114, np.uint8)
        canvas[:size, :size] = cv2.resize(image, (size, size))
        canvas = canvas[:, ::-1] if flips & 1 else canvas
        return canvas[::-1] if flips & 2 else canvas

    program = agrees(jittered, [(photo(60, 70), np.int64(150), np.int64(flips)) for flips in range(4)])
    tables = (node.operands[0] for node in program.body.walk() if node.primitive is ops.TAKE)
    assert all(x.const is None or x.const.size < SIDE * SIDE for x in tables)


def joined(image, top, left, finish=lambda tile: tile):
    sizes = [(width, height) for height in (top, SIDE - top) for width in (left, SIDE - left)]
    tiles = [finish(cv2.resize(image[k:, 2 * k :], size)) for k, size in enumerate(sizes)]
    return np.vstack([np.hstack([tiles[0], tiles[1][:, ::-1]]), np.concatenate(tiles[2:], 1)])


def split_at(function, **options):
    def mosaic(image, top, left):
        return function(image, 1 + top % (SIDE - 1), 1 + left % (SIDE - 1), **options)

    return mosaic, [(photo(90, 120), *map(np.int64, split)) for split in [(0, 0), (198, 198), (60, 131), (127, 3)]]


def test_resizes_that_are_joined_are_pasted():
    program = agrees(*split_at(joined))
    assert is_by_tiles(program)
    assert all(node.output.is_static for node in program.body.walk() if node.primitive is ops.CONCAT)


def test_a_joined_image_keeps_its_fixed_size_between_fused_functions():
    program = agrees(*split_at(joined, finish=lambda tile: cv2.medianBlur(tile, 3) if tile[0, 0, 0] > 99 else tile))
    assert program.body.results[0].shape == (SIDE, SIDE, 3)


def test_a_loop_for_a_warp_stays_behind_the_check_that_lets_it_end():
    def shifted(image, shift, is_large):
        image = cv2.resize(image, (200, 200)) if is_large else cv2.resize(image, (140, 130))
        if shift <= 0:
            raise ValueError("no shift")
        while shift < 100:
            shift *= 2
        return cv2.warpAffine(image, np.array([[1, 0, shift / 10], [0, 1, 3.0]]), (128, 128))

    sample = (photo(90, 120), np.int64(0), np.bool_(True))
    run, program = fused(shifted, tuple(spec_of(np.asarray(x)) for x in sample))
    nodes = list(program.body.walk())
    check = next(k for k, node in enumerate(nodes) if "no shift" in node.attrs.get("message", ""))
    assert not any(map(ops.is_endless, nodes[:check]))  # or the call below would hang
    with pytest.raises(tf.errors.InvalidArgumentError, match="no shift"):
        run(*map(tf.constant, sample))
