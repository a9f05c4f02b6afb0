"""Resizes and warps move into and out of branches, so that each is compiled once and reads a plain image."""

import itertools

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import agrees, fused, photo
from helpers import assert_same, spec_of
from PIL import Image, ImageOps

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import ops
from np2tf.ir.cost import at_any_size
from np2tf.passes import order
from np2tf.signature import STRING, Spec

SIDE = 100


def folded(function, *specs):
    with at_any_size(per_sample=True):
        return order.run_passes(compile_function(function, specs, {}).graph, order.FOLDING).body


def named(nodes, name):
    return [node for node in nodes if node.primitive.name == name]


def fitted(image, choose):
    height, width = image.shape[:2]
    ratio = SIDE / max(height, width)
    if ratio != 1:
        image = cv2.resize(image, (round(width * ratio), round(height * ratio)), interpolation=choose(ratio))
    return image


def side_by_side(choose):
    def mosaic(image, split):
        canvas = np.full((SIDE + 20, 2 * SIDE, 3), 114, np.uint8)
        left, right = fitted(image, choose), fitted(image[::-1, :, ::-1], choose)
        kept = min(split, left.shape[1])
        canvas[: len(left), split - kept : split] = left[:, left.shape[1] - kept :]
        canvas[20 : 20 + len(right), split : split + right.shape[1]] = right
        return canvas

    return mosaic


CHOICES = {
    "linear": lambda ratio: cv2.INTER_LINEAR,
    "exact": lambda ratio: cv2.INTER_LINEAR_EXACT,
    "area to shrink": lambda ratio: cv2.INTER_LINEAR if ratio > 1 else cv2.INTER_AREA,
    "nearest to grow": lambda ratio: cv2.INTER_NEAREST if ratio > 1 else cv2.INTER_LINEAR,
}


@pytest.mark.parametrize("choice", CHOICES)
def test_pieces_that_may_need_no_resize(choice):
    function, sizes = side_by_side(CHOICES[choice]), [(100, 70), (40, 55), (200, 200), (130, 317), (3, 100)]
    samples = [(photo(*size), np.int64(split)) for size, split in zip(sizes, (60, 100, 1, 77, 0))]
    agrees(function, samples, unknown=True)
    body = folded(function, Spec(np.dtype("uint8"), (None, None, 3)), spec_of(np.asarray(0)))
    assert len(named(body.nodes, "resample")) == 2


def test_an_optional_resize_to_nothing_still_fails():
    specs = Spec(np.dtype("uint8"), (None, None, 3)), spec_of(np.asarray(0))
    run, _ = fused(side_by_side(CHOICES["linear"]), specs)
    run = run.get_concrete_function(*(tf.TensorSpec(spec.shape, spec.dtype) for spec in specs))
    with pytest.raises(tf.errors.InvalidArgumentError, match="positive dsize"):
        run(tf.zeros((1, 900, 3), tf.uint8), tf.constant(50, tf.int64))


def flipped_then_resized(path, flips, top, side):
    image = Image.open(path.decode()).convert("RGB")
    if flips:
        image = image.transpose(Image.FLIP_LEFT_RIGHT)
    side = min(max(side, 300), 500)
    return np.array(image.resize((side, side), Image.BILINEAR))[top % 100 : top % 100 + 200, 30:230]


def test_a_file_that_may_be_flipped_is_decoded_in_part_and_resized_once(tmp_path):
    paths = [str(tmp_path / f"{number}.jpg").encode() for number in range(4)]
    for path, size in zip(paths, [(240, 320), (333, 250), (150, 410), (301, 299)]):
        cv2.imwrite(path.decode(), photo(*size))
    columns = np.array(paths), np.array([True, False, True, True]), np.arange(4) * 31, np.array([300, 500, 412, 499])
    found = next(iter(np2tf.pipeline(flipped_then_resized, columns, batch_size=4)))
    np.testing.assert_array_equal(found, [flipped_then_resized(*row) for row in zip(*columns)])
    body = folded(flipped_then_resized, Spec(STRING, ()), *(spec_of(column[0]) for column in columns[1:]))
    (decoder,) = named(body.walk(), "decode_rgb")
    assert len(named(body.walk(), "resample")) == 1
    assert all(size.const is None for size in decoder.operands[1:3])  # the corner of its window


def optional_steps(path, chosen):
    image = Image.open(path.decode())
    if image.mode != "RGB":
        image = image.convert("RGB")
    if chosen[0]:
        image = ImageOps.mirror(image)
    if chosen[1]:
        image = image.convert("L").convert("RGB")
    if chosen[2]:
        image = ImageOps.invert(image)
    return np.asarray(image.resize((20, 16), Image.BILINEAR)), image.format == "PNG"


def drawn_on_either(path, chosen):
    original = image = Image.open(path.decode()).convert("RGB")
    if chosen[0]:
        image = ImageOps.mirror(image)
    (image if chosen[1] else original).paste((1, 2, 3), (2, 2, 9, 9))
    return np.asarray(image), np.asarray(original)


def replaced_by_another(path, chosen):
    image = Image.open(path.decode()).convert("RGB") if chosen[0] else Image.new("RGB", (5, 4), "red")
    return np.asarray(image.resize((6, 6)))


def told_apart(path, chosen):
    opened = Image.open(path.decode()).convert("RGB")
    flipped = ImageOps.flip(opened)
    first, second = opened if chosen[0] else flipped, ImageOps.mirror(flipped) if chosen[1] else flipped
    return first is opened, first is flipped, second is flipped


@pytest.mark.parametrize("function", [told_apart, optional_steps, drawn_on_either, replaced_by_another])
def test_a_file_merges_with_an_image_that_a_branch_computed(function, tmp_path):
    paths = [str(tmp_path / name).encode() for name in ("colour.png", "grey.png")]
    for path, channels in zip(paths, [3, 1]):
        cv2.imwrite(path.decode(), photo(30, 40, channels))
    run = tf.function(np2tf.auto(function), autograph=False)
    for path, *chosen in itertools.product(paths, *[[False, True]] * 3):
        assert_same(run(tf.constant(path), tf.constant(chosen)), function(path, chosen))


def test_a_file_is_decoded_once_however_many_steps_are_optional():
    body = compile_function(optional_steps, (Spec(STRING, ()), Spec(np.dtype(bool), (3,))), {}).graph.body
    assert len(named(body.walk(), "decode_rgb")) == len(named(body.walk(), "resample")) == 1


def test_the_exif_data_of_what_may_be_computed_is_refused():
    def turned(path, flips):
        image = Image.open(path.decode()).convert("RGB")
        return (ImageOps.mirror(image) if flips else image).getexif().get(0x112, 1)

    with pytest.raises(np2tf.ConversionError, match="Exif data of an image that was computed"):
        compile_function(turned, (Spec(STRING, ()), Spec(np.dtype(bool), ())), {})


def test_a_warp_of_either_of_two_sizes_is_done_in_each_arm():
    def warped(image, is_tiled, angle):
        if is_tiled:
            canvas = np.zeros((2 * SIDE, 2 * SIDE, 3), np.uint8)
            canvas[: SIDE - 10, is_tiled : is_tiled + SIDE] = image[10:]
            canvas[SIDE:, SIDE - is_tiled : SIDE] = image[:, :is_tiled]
        else:
            canvas = image[::-1]
        height, width = canvas.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 0.8)
        return cv2.warpAffine(canvas, matrix, (90, 80), flags=cv2.INTER_NEAREST), np.int64(width) * np.ones(1, int)

    samples = [(photo(SIDE, SIDE), np.int64(tiled), np.float64(angle)) for tiled, angle in [(0, 9), (40, 100), (1, -3)]]
    agrees(warped, samples)
    body = folded(warped, *(spec_of(np.asarray(x)) for x in samples[0]))
    assert [len(named(node.walk(), "warp")) for node in body.nodes if node.primitive is ops.SWITCH] == [2]


def test_a_few_uneven_images_from_a_loop_are_not_padded_to_one_size():
    def strip(image, order):
        tiles = [cv2.flip(image[k:, 2 * k :], 1) if k % 2 else 255 - image[k:, 2 * k :] for k in order]
        return np.hstack([cv2.resize(tiles[k], (16, 12)) for k in range(4)])

    samples = [(photo(40, 50), np.array(order, np.uint8)) for order in ([0, 1, 2, 3, 4, 5], [7, 7, 2, 9, 0, 1])]
    program = agrees(strip, samples, unknown=True)
    assert not [x for node in program.body.walk() for x in node.outputs if x.ndim == 4 and x.shape[0] == 6]
