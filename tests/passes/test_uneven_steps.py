"""Arrays whose size follows a draw or a file, and which a pipeline need never make."""

import random

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG, agrees, fused, photo
from helpers import spec_of
from PIL import Image, ImageOps

import np2tf
from np2tf.compiler import compile_function
from np2tf.ir import ops
from np2tf.ir.cost import at_any_size
from np2tf.signature import Spec


def uneven_images(program):
    """Those that were not given. An input that may be empty is padded, which as a rule copies nothing."""
    given = program.body.params[0]
    made = (x for node in program.body.walk() if given not in node.operands[:1] for x in node.outputs)
    return [x for x in made if x.ndim > 1 and not any(isinstance(size, int) for size in x.shape[:2])]


def zoomed_out(image, draws):
    side, top, left, cut = draws % 16
    if side:
        canvas = np.full((20 + side, 24 + side, 3), (123, 117, 104), np.uint8)
        canvas[top : top + 20, left : left + 24] = image
        image = canvas
    return cv2.resize(image[cut:, : image.shape[1] - cut], (9, 7))


def test_a_resize_reads_through_a_canvas_in_a_branch():
    draws = ([0, 0, 0, 0], [0, 0, 0, 5], [15, 0, 15, 0], [15, 15, 0, 15], [4, 2, 3, 1])
    assert not uneven_images(agrees(zoomed_out, [(photo(20, 24), np.int64(each)) for each in draws]))


def padded_to_a_square(image):
    side = max(image.shape[:2])
    top, left = (side - image.shape[0]) // 2, (side - image.shape[1]) // 2
    return np.pad(image, ((top, side - image.shape[0] - top), (left, side - image.shape[1] - left), (0, 0)))


def pasted_on_a_square(image):
    canvas = np.full((max(image.shape[:2]), max(image.shape[:2]), 3), 114, np.uint8)
    canvas[: image.shape[0], : image.shape[1]] = image
    return canvas


@pytest.mark.parametrize(
    ("square", "interpolation"),
    [(padded_to_a_square, cv2.INTER_LINEAR), (pasted_on_a_square, cv2.INTER_LINEAR), (pasted_on_a_square, 0)],
)
def test_a_resize_reads_through_a_square(square, interpolation):
    samples = [(photo(*size),) for size in ((20, 31), (31, 20), (2, 2), (12, 12))]
    program = agrees(lambda x: cv2.resize(square(x), (12, 12), interpolation=interpolation), samples, unknown=True)
    assert not uneven_images(program)


def test_a_row_that_is_stretched_over_a_canvas_is_read_again_and_again():
    def striped(image, draws):
        rows, side = draws % 8
        canvas = np.zeros((image.shape[0] + side, image.shape[1] + side, 3), np.uint8)
        canvas[1:6, : image.shape[1]] = image[2 : 2 + rows]
        return cv2.resize(canvas, (12, 12))

    agrees(striped, [(photo(10, 9), np.int64([rows, 3])) for rows in (1, 5)], unknown=True)


def test_work_before_a_crop_or_pad_is_done_on_the_window():
    def at_another_speed(signal, speed):
        signal = np.interp(np.arange(0, 200, 0.5 + speed % 100 / 64), np.arange(200), signal)
        if len(signal) > 180:
            return signal[len(signal) - 180 :]
        return np.pad(signal, (0, 180 - len(signal)))

    samples = [(RNG.normal(size=200), np.int64(speed)) for speed in (0, 39, 40, 99)]
    program = agrees(at_another_speed, samples)
    assert all(x.is_static for node in program.body.walk() for x in node.outputs)


def test_a_resize_reads_through_a_branch_that_crops():
    def sometimes_cropped(image, draws):
        top, rows = draws % 10
        return cv2.resize(image[top : top + rows + 2, 3:] if top else image, (9, 7))

    assert not uneven_images(agrees(sometimes_cropped, [(photo(20, 24), np.int64([top, 5])) for top in (0, 1, 9)]))


def test_one_of_a_masks_positions_is_found_without_listing_the_others():
    def chosen(labels, number):
        found, (rows, _, _) = np.argwhere(labels == 1), np.where(labels == 2)
        return found[number % len(found)], rows[number % len(rows)]

    labels = RNG.integers(0, 3, (5, 7, 9), np.uint8)
    labels[0, 0, 0] = labels[-1, -1, -1] = 1
    program = agrees(chosen, [(labels, np.int64(number)) for number in range(-1, 120)])
    assert not any(node.primitive is ops.NONZERO for node in program.body.walk())


def test_a_crop_has_a_fixed_size_after_a_branch_that_changes_both_length_and_dtype():
    def sometimes_faster(signal):
        speed = random.choice([0.9, 1.0, 1.1])
        if speed != 1.0:
            signal = np.interp(np.arange(0, len(signal), speed), np.arange(len(signal)), signal)
        start = random.randint(0, len(signal) - 80)
        return signal[start : start + 80].astype(np.float32)

    dataset = tf.data.Dataset.from_tensors(np.zeros(100, np.float32)).map(np2tf.auto(sometimes_faster))
    assert dataset.element_spec.shape == [80]


def test_a_while_loop_waits_for_the_check_that_lets_it_end():
    def waits(image, least):
        assert least < 8, "too much"
        while (top := random.randint(0, 7)) < least:
            pass
        return cv2.resize(image[top:], (12, 12))

    run, _ = fused(waits, (spec_of(image := photo(20, 24)), spec_of(np.int64(0))))
    assert run(image, np.int64(5)).shape == (12, 12, 3)
    with pytest.raises(tf.errors.InvalidArgumentError, match="too much"):
        run(image, np.int64(8))


def test_a_while_loop_waits_for_a_check_on_what_an_outer_loop_carries():
    def climbs(x):
        level = x[0]
        for k in range(10):
            assert level < 8, "too much"
            while (top := random.randint(0, 7)) < level:
                pass
            level = top - x[k]
        return level

    run, _ = fused(climbs, (spec_of(np.zeros(10, np.int64)),))
    assert run(np.full(10, 7)) <= 0
    with pytest.raises(tf.errors.InvalidArgumentError, match="too much"):
        run(np.array([0, 0, -9, *[0] * 7]))


def test_a_corner_from_a_loop_keeps_its_crop_at_a_fixed_size():
    def mixed_crop(mask):
        side = random.randint(70, 90)
        mask = cv2.resize(mask, (side, side), interpolation=cv2.INTER_NEAREST)
        for _ in range(10):
            y, x = np.random.randint(0, side - 64 + 1, size=2)
            counts = np.bincount(mask[y : y + 64, x : x + 64].ravel())
            if counts.argmax() == 2:
                break
        return mask[y : y + 64, x : x + 64], counts

    mask = RNG.integers(0, 5, (40, 40), np.uint8)
    run, program = fused(mixed_crop, (spec_of(mask),))
    assert program.body.results[0].shape == (64, 64)
    for crop, counts in (run(mask) for _ in range(5)):
        np.testing.assert_array_equal(counts, np.bincount(crop.numpy().ravel()))


def test_a_signal_that_is_perhaps_resampled_is_made_only_where_it_is_kept():
    def perturbed(wave, k):
        speed = [0.9, 1.0, 1.1][k % 3]
        if speed != 1.0:
            wave = np.interp(np.linspace(0, 1999, int(2000 / speed)), np.arange(2000), wave).astype(np.float32)
        wave = wave[:2000] if len(wave) >= 2000 else np.pad(wave, (0, 2000 - len(wave)))
        return np.pad(wave * 2, 3)

    program = agrees(perturbed, [(RNG.random(2000, np.float32), np.int64(k)) for k in range(3)])
    assert all(x.is_static for node in program.body.walk() for x in node.outputs if x.dtype == np.float64)


def test_a_volume_of_drawn_size_is_not_padded_into_a_batch():
    def patch(volume):
        side = random.randint(40, 48)
        return volume[:side, :side, :side] * 2

    per_sample, per_batch = compile_function(patch, (spec_of(np.zeros((50, 50, 50), np.float32)),), {}).stages(4)
    assert per_sample is not None
    assert per_batch is None


@pytest.mark.parametrize("unknown", [False, True])
def test_a_crop_past_the_edges_is_resized_without_its_border(unknown):
    def view(image, box):
        return np.asarray(Image.fromarray(image).crop(box.tolist()).resize((11, 9), Image.BICUBIC))

    boxes = ([2, 3, 20, 15], [-5, -4, 30, 27], [-9, 5, 3, 40], [30, 30, 40, 35], [-8, -8, -1, -2])
    program = agrees(view, [(photo(20, 24), np.int64(box)) for box in boxes], unknown=unknown)
    assert not any(node.primitive is ops.PAD and node.output.ndim == 3 for node in program.body.walk())


def test_a_width_that_a_condition_gives_is_known_not_to_be_negative():
    def padded_and_cropped(image, draws):
        size = 8 + draws[0] % 30
        image = Image.fromarray(image).resize((size + 3, size), Image.BILINEAR)
        if size < 18:
            image = ImageOps.expand(image, (0, 0, 15 - size if size < 15 else 0, 18 - size), fill=0)
        top, left = int(draws[1] % (image.height - 17)), int(draws[2] % (image.width - 17))
        return np.asarray(image.crop((left, top, left + 18, top + 18)))

    samples = [(photo(20, 24), np.int64([size, 7, 11])) for size in (0, 6, 7, 9, 10, 29)]
    assert not [x for x in uneven_images(agrees(padded_and_cropped, samples)) if x.node.primitive is not ops.SLICE]


@pytest.mark.parametrize("library", ["opencv", "pillow"])
def test_the_decoder_skips_what_a_crop_after_a_resize_leaves_out(library, tmp_path):
    def read(path, draws):
        size, top, left = 16 + draws[0] % 99, draws[1], draws[2]
        if library == "opencv":
            image = cv2.resize(cv2.imread(path.decode()), (size, size), interpolation=cv2.INTER_LINEAR)
        else:
            image = np.asarray(Image.open(path.decode()).convert("RGB").resize((size, size), Image.BICUBIC))
        top, left = top % (size - 15), left % (size - 15)
        return image[top : top + 16, left : left + 16]

    cv2.imwrite(path := str(tmp_path / "a.jpg"), photo(70, 90))
    run, program = fused(read, (Spec(np.dtype(object), ()), spec_of(np.int64([0, 0, 0]))))
    assert any(
        "window=" in getattr(node.primitive, "spelling", "") for node in program.body.walk() if node.primitive.can_fail
    )
    for draws in np.int64([[0, 0, 0], [98, 0, 98], [98, 98, 0], [54, 20, 31], [20, 9, 3]]):
        np.testing.assert_array_equal(run(path, draws), read(path.encode(), draws))


def test_a_start_that_is_a_share_of_the_room_leaves_the_crop_whole():
    def cropped(x):
        x = np.pad(x, (0, 60))
        start = int(random.random() * (len(x) - 60))
        beyond = int(random.uniform(0, 1.01) * (len(x) - 60))
        return x[start : start + 60], x[beyond : beyond + 60]

    shapes = [spec.shape for spec in compile_function(cropped, (Spec(np.dtype("float32"), (None,)),), {}).result]
    assert shapes == [(60,), (None,)]
    np2tf.check(cropped, [RNG.random(size, np.float32) for size in (1, 300)], count=4)


def test_noise_for_a_box_of_drawn_size_is_fused_and_keeps_its_values():
    def erased(image):
        image, (h, w) = image.astype(np.float32), np.random.randint(0, 19, 2)
        image[1 : 1 + h, 3 : 3 + w] = np.random.randn(h, w, 3)
        return image

    image = photo(20, 24)
    run, program = fused(erased, (spec_of(image),))
    assert all(x.is_static for node in program.body.walk() for x in node.outputs if x.dtype == np.float64)
    for seed in range(5):
        wanted = np2tf.auto(erased)(tf.constant(image), seed=seed)
        np.testing.assert_allclose(run(image, seed=tf.constant(seed, tf.int64)), wanted, atol=1e-5)
    with at_any_size(per_sample=True):
        np2tf.check(erased, [image], count=4)


def test_a_shift_by_padding_and_either_crop_makes_no_longer_signal():
    def shifted(wave, draw):
        shift = int(draw) % 201 - 100
        wave = np.pad(wave, (max(shift, 0), max(-shift, 0)))
        return wave[:5000] if shift > 0 else wave[-5000:]

    program = agrees(shifted, [(RNG.normal(size=5000), np.int64(k)) for k in (0, 99, 100, 101, 200)])
    assert all(x.is_static for node in program.body.walk() for x in node.outputs)


def test_a_letterbox_reads_through_a_choice_of_interpolation():
    def boxed(image):
        ratio = 96 / max(image.shape[:2])
        height, width = (round(side * ratio) for side in image.shape[:2])
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if ratio < 1 else cv2.INTER_LINEAR)
        top, left = (96 - height) // 2, (96 - width) // 2
        return cv2.copyMakeBorder(image, top, 96 - height - top, left, 96 - width - left, 0, value=(114,) * 3)

    program = agrees(boxed, [(photo(*size),) for size in [(200, 131), (40, 70), (96, 50)]], levels=1, unknown=True)
    assert all(x.is_static for node in program.body.walk() if node.regions for x in node.outputs if x.ndim == 3)
    with pytest.raises(tf.errors.OpError, match="resize needs a positive dsize"):
        agrees(boxed, [(photo(1000, 2),)], unknown=True)


def test_whole_rows_of_an_uneven_array_get_room_for_few_rows():
    def picked(table, rows):
        return np.tanh(np.cumsum(table, 0)[::-1][np.clip(rows, 0, len(table) - 1)])

    run, program = fused(picked, (Spec(np.dtype("float32"), (None, 900)), spec_of(np.arange(64))))
    table, rows = RNG.standard_normal((50, 900), np.float32), np.arange(64) - 5
    np.testing.assert_allclose(run(table, rows), picked(table, rows), atol=1e-5)
    ladders = [node.attrs["ladder"] for node in program.body.walk() if "ladder" in node.attrs]
    assert ladders and all(ladder.least * 900 <= 2**20 for ladder in ladders)


def test_a_large_image_that_is_rescaled_and_cropped_runs_by_sample():
    def zoomed(image, scale):
        return cv2.resize(image, None, fx=scale, fy=scale)[:368, :496], image.astype(np.float32)

    specs = spec_of(photo(384, 512)), spec_of(np.float64(1))
    per_sample, per_batch = compile_function(zoomed, specs, {}).stages(8)
    assert per_sample is not None and per_batch is None
