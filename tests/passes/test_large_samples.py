"""The forms that a pipeline gives a large sample: folded windows, capacities and packed pixels."""

import random

import cv2
import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG, agrees, fused, largest, photo
from helpers import spec_of
from PIL import Image, ImageOps
from scipy import signal, stats

import np2tf
from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.ir import ops
from np2tf.ir.cost import at_any_size
from np2tf.ir.operations.capacity import BOXES, RUNG
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.signature import STRING, Spec


def boxes(height, width):
    return [np.int64(box) for box in ([0, 0, height, width, 0], [3, 5, 9, 21, 1], [height - 1, width - 2, 1, 2, 1])]


def cropped(image, box):
    return image[box[0] : box[0] + box[2], box[1] : box[1] + box[3]]


@pytest.mark.parametrize(
    ("interpolation", "channels", "unknown", "levels"),
    [
        (cv2.INTER_LINEAR, 3, False, 0),
        (cv2.INTER_LINEAR, 4, True, 0),
        (cv2.INTER_NEAREST, 3, True, 0),
        (cv2.INTER_CUBIC, 3, False, 1),
        (cv2.INTER_AREA, 1, True, 1),
    ],
)
def test_a_drawn_crop_and_flip_go_into_the_resize(interpolation, channels, unknown, levels):
    def resized_crop(image, box):
        image = cv2.resize(cropped(image, box), (12, 10), interpolation=interpolation)
        return cv2.flip(image, 1) if box[4] else image

    program = agrees(resized_crop, [(photo(30, 37, channels), box) for box in boxes(30, 37)], levels, unknown)
    assert unknown or all(value.is_static for node in program.body.walk() for value in node.outputs)


@pytest.mark.parametrize(("name", "unknown"), [("BILINEAR", True), ("BICUBIC", False), ("NEAREST", False)])
def test_pillow_resizes_exactly(name, unknown):
    def resized_crop(image, box):
        return np.asarray(Image.fromarray(cropped(image, box)).resize((12, 10), Image.Resampling[name]))[..., ::-1]

    agrees(resized_crop, [(photo(50, 37), box) for box in boxes(50, 37)], 0, unknown)


def test_a_crop_goes_through_a_border_into_pillows_resize():
    def bordered_crop(image, corner):
        height, width = image.shape[:2]
        picture = ImageOps.expand(Image.fromarray(image).resize((width * 2 + 9, height + 9)), 2, fill=(7, 7, 7))
        left, top = map(int, corner % 6)
        return np.asarray(picture.crop((left, top, left + 8, top + 8)))

    samples = [(photo(11, 14), np.int64(corner)) for corner in ([0, 1], [35, -3], [5, 20])]
    program = agrees(bordered_crop, samples, unknown=True)
    assert not any(node.primitive is RUNG and node.attrs["ladder"] is BOXES for node in program.body.walk())


def short_side_then_centre(image):
    scale = 16 / min(image.shape[:2])
    image = cv2.resize(image, (round(image.shape[1] * scale), round(image.shape[0] * scale)))
    top, left = (image.shape[0] - 14) // 2, (image.shape[1] - 14) // 2
    return image[top : top + 14, left : left + 14]


def letterbox(image):
    scale = 24 / max(image.shape[:2])
    height, width = max(int(image.shape[0] * scale), 1), max(int(image.shape[1] * scale), 1)
    canvas = np.full((24, 24, 3), 114, np.uint8)
    top, left = (24 - height) // 2, (24 - width) // 2
    canvas[top : top + height, left : left + width] = cv2.resize(image, (width, height))
    return canvas


@pytest.mark.parametrize("function", [short_side_then_centre, letterbox])
def test_a_resize_to_a_size_that_follows_the_image(function):
    agrees(function, [(photo(*size),) for size in ((30, 47), (61, 20), (5, 5))], unknown=True)


@pytest.mark.parametrize(
    ("border", "unknown"),
    [
        (cv2.BORDER_CONSTANT, True),
        (cv2.BORDER_REFLECT_101, False),
        (cv2.BORDER_REFLECT, True),
        (cv2.BORDER_WRAP, False),
    ],
)
def test_only_the_kept_window_is_warped(border, unknown):
    def turned(image, box):
        matrix = cv2.getRotationMatrix2D((9, 7), 17.0 * box[2], 0.6)
        image = cv2.warpAffine(image, matrix, (400, 400), borderMode=border, borderValue=(9, 99, 199))
        if box[3] > 20:
            image = 255 - image
        top = box[0] % 8
        image = image[top : top + 20, 2:22]
        return image[::-1, ::-1] if box[4] else image

    sizes = [(14, 19), (1, 5), (6, 1)] if unknown else [(14, 19)] * 3
    samples = [(RNG.integers(0, 256, (*size, 3), np.uint8), box) for size, box in zip(sizes, boxes(14, 19))]
    program = agrees(turned, samples, 1, unknown)
    assert unknown or largest(program) < 400 * 400


def two_windows(image, box):
    """The users disagree, so the whole is kept; and the second window is found from the first."""
    tones = image * 0.5 + 1
    first = tones[box[0] % 4 :][:6]
    at = int(first[0, 0, 0]) % 5
    return first, tones[at : at + 6, ::-1]


def window_from_the_same_branch(image, box):
    if box[4]:
        image, at = image + 1, image[0, 0, 0] % 3
    else:
        image, at = image // 2, image[1, 0, 0] % 4
    return image[int(at) : int(at) + 5]


def channel_by_channel(image, box):
    hsv = cv2.cvtColor(image[..., ::-1], cv2.COLOR_BGR2HSV)
    table = (np.arange(256) * (box[2] % 7 * 0.37 - 1) % 180).astype(np.uint8)
    joined = np.dstack([cv2.LUT(hsv[..., 0], table), hsv[..., 2], hsv[..., 1]])
    if box[4]:
        joined = np.where(hsv[..., 2:] > 200, joined[..., ::-1], np.uint8(7))
    return joined.transpose(1, 0, 2), (joined * np.linspace(0, 1, 19)[:, None]).astype(np.uint8)


def picked_and_flipped(image, box):
    rows, columns = np.arange(9) * box[2] % 14, np.arange(11) * box[3] % 19
    image = image[rows][:, columns]
    for axis in range(2):
        if box[axis] % 2:
            image = np.flip(image, axis)
    return image, image[1:5].sum(-1)


def cut_into_patches(image, box):
    image = image[:12, 1:][:, ::-1] if box[4] else image[:12, 1:]
    return (image / 255).reshape(3, 4, 3, 6, 3).swapaxes(1, 2).reshape(9, -1)


@pytest.mark.parametrize(
    "function", [two_windows, window_from_the_same_branch, channel_by_channel, picked_and_flipped, cut_into_patches]
)
def test_plain_numpy(function):
    agrees(function, [(photo(14, 19), box) for box in boxes(14, 19)])


def test_a_check_inside_a_fused_branch_still_fails():
    def guarded(image, index):
        return image[index] * 2 if index > 2 else image[0]

    run, _ = fused(guarded, (spec_of(photo(5, 6)), spec_of(np.int64(0))))
    run(photo(5, 6), np.int64(-9))
    with pytest.raises(tf.errors.InvalidArgumentError, match="IndexError"):
        run(photo(5, 6), np.int64(9))


def test_the_decoder_skips_what_is_cropped_away(tmp_path):
    def read(path, box):
        return cv2.resize(cropped(cv2.imread(path.decode()), box), (12, 10))

    cv2.imwrite(path := str(tmp_path / "a.jpg"), cv2.resize(photo(9, 9), (90, 70)))
    run, program = fused(read, (Spec(STRING, ()), spec_of(boxes(1, 1)[0])))
    assert any(
        "window=" in node.primitive.spelling for node in program.body.walk() if type(node.primitive) is ops.Kernel
    )
    for box in boxes(70, 90):
        np.testing.assert_array_equal(run(path, box), read(path.encode(), box))


def test_a_seed_gives_the_same_samples_fused_or_not():
    def augment(image):
        top = random.randint(0, 32)
        image = cv2.resize(image[top : top + 200], (160, 128))
        return image[:, ::-1] if random.random() < 0.5 else image

    images = np.stack([photo(232, 100) for _ in range(5)])
    assert "def augment_fused" in np2tf.auto(augment).source("uint8[232,100,3]")
    fast, plain = (np.concatenate(list(np2tf.pipeline(augment, images, 2, seed=1, jit=jit))) for jit in (True, False))
    np.testing.assert_array_equal(fast, plain)


def scale_pad_and_crop(image, box):
    size = 8 + box[2] % 30
    short = np.maximum(18 - size, 0)
    image, top = np.pad(cv2.resize(image, (size, size)), ((0, short), (2, short), (0, 0))), box[0] % 3
    return image[top : top + 16, 1:17]


def pad_if_too_small_and_crop(image, box):
    size = 8 + int(box[2]) * 3 % 30
    image, mask = (
        cv2.resize(image, (size, size + 1)),
        cv2.resize(image[..., 0], (size, size + 1), interpolation=cv2.INTER_NEAREST),
    )
    below, right = max(15 - size, 0), max(16 - size, 0)
    if below > 0 or right > 0:
        image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(9, 99, 199))
        mask = cv2.copyMakeBorder(mask, 0, below, 0, right, cv2.BORDER_CONSTANT, value=255)
    top, left = (mask.shape[0] - 16) // 2, mask.shape[1] - 16
    return image[top : top + 16, left : left + 16], mask[top : top + 16, left : left + 16]


def cropped_if_it_fits(image, box):
    brighter = image.astype(np.float32) * 1.5
    top = box[3] % 32
    return brighter[top : top + 8].sum(0) if top + 8 <= len(image) else np.zeros(image.shape[1:], np.float32)


def reflected_if_too_small_and_cropped(image, box):
    short = max(16 - image.shape[0], 0)
    brighter = image.astype(np.float32) * 1.5
    padded = np.pad(image, ((0, short), (0, 0), (0, 0)), "edge").astype(np.float32) if short else brighter
    return padded[padded.shape[0] - 16 :][:16].sum(0)


@pytest.mark.parametrize(
    ("function", "unknown"),
    [(pad_if_too_small_and_crop, False), (cropped_if_it_fits, False), (reflected_if_too_small_and_cropped, True)],
)
def test_a_crop_that_fits_in_one_branch_only_is_not_made_before_it(function, unknown):
    heights = [14, 20, 5] if unknown else [14] * 3
    agrees(function, [(photo(height, 19), box) for height, box in zip(heights, boxes(14, 19))], unknown=unknown)


def square_by_numpy(image, box):
    side = max(image.shape[:2])
    canvas = np.full((side, side, 3), (9, 99, 199), np.uint8)
    top, left = (side - image.shape[0]) // 2, (side - image.shape[1]) // 2
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas, cv2.resize(canvas, (8, 8)).transpose(2, 0, 1)


def square_by_pillow(image, box):
    picture = Image.fromarray(image)
    canvas = Image.new("RGB", (max(picture.size),) * 2, (9, 99, 199))
    canvas.paste(picture, (int(box[0]) - 2, 4 - int(box[1])))
    picture.paste(canvas, (int(box[3]) - 3, 1))
    return np.asarray(canvas), np.asarray(picture.resize((8, 8)))


@pytest.mark.parametrize("function", [square_by_numpy, square_by_pillow])
def test_pasting_into_a_canvas_of_unknown_size(function):
    agrees(function, [(photo(*size), box) for size, box in zip([(14, 19), (20, 6), (7, 7)], boxes(14, 19))], 0, True)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_large_filter_goes_by_fourier_transform(dtype):
    def blurred(image, kernel):
        return cv2.filter2D(image, -1, kernel / kernel.sum(), anchor=(2, 9))

    samples = [(photo(20, 25).astype(dtype), RNG.random((13, 11), np.float32))]
    agrees(blurred, samples, levels=1 if dtype == np.uint8 else 0)


def floats_before_the_resize(image, box):
    return cv2.resize(cropped(image, box)[:, ::-1].astype(np.float32) / 255, (9, 8))


def mosaic(image, box):
    canvas = np.full((200, 170, 3), 114, np.uint8)
    piece = cropped(image, box)
    for top, left in ((box[0] % 50, box[1] % 60), (200 - piece.shape[0], 170 - piece.shape[1])):
        canvas[top : top + piece.shape[0], left : left + piece.shape[1]] = piece
    return canvas


@pytest.mark.parametrize("function", [scale_pad_and_crop, pad_if_too_small_and_crop, floats_before_the_resize, mosaic])
def test_nothing_of_a_drawn_size_is_made(function):
    empty = [np.int64([3, 4, 0, 5, 0])] * (function is mosaic)
    program = agrees(function, [(photo(14, 19), box) for box in boxes(14, 19) + empty])
    assert all(value.is_static for node in program.body.walk() for value in node.outputs if value.ndim > 2)


def test_a_crop_of_a_wide_image_is_pasted_by_rows():
    def pasted(image, box):
        canvas = np.zeros((450, 900, 3), np.uint8)
        canvas[box[4] : box[4] + box[6], box[5] : box[5] + box[7]] = cropped(image, box)
        return canvas

    # The crop's corner and size, then the box's: whole, at opposite edges, stretched each way, and empty.
    places = [[0, 0, 170, 330, 280, 570, 170, 330], [161, 0, 9, 5, 0, 895, 9, 5], [0, 321, 3, 9, 447, 0, 3, 9]]
    places += [[7, 329, 165, 1, 3, 20, 163, 800], [169, 4, 1, 300, 10, 600, 400, 300], [5, 5, 0, 7, 9, 9, 0, 7]]
    agrees(pasted, [(photo(170, 330), np.int64(box)) for box in places])


def test_channels_are_written_and_measured_one_by_one():
    def standardised(volume, box):
        volume = volume.copy()
        for channel in range(3):
            inside = volume[channel] > 0.3
            values = volume[channel][inside]
            volume[channel][inside] = (values - values.mean()) / values.std() + np.abs(values).max()
            if box[channel] % 2:
                volume[channel] = volume[channel - 1, ::-1] + 0.5
        volume[1:] = volume[:2] * 2
        return volume, volume[0][volume[2, :, 0] > 1].sum(0)

    program = agrees(standardised, [(RNG.random((3, 6, 5), np.float32), box) for box in boxes(14, 19)])
    assert all(value.is_static for node in program.body.walk() for value in node.outputs)


def test_a_pasted_row_is_stretched_over_more_than_one_tile():
    def striped(image, box):
        canvas = np.zeros((400, 200, 3), np.uint8)
        canvas[box[0] : box[0] + 330, box[1] : box[1] + box[3]] = image[: box[2], : box[3]]
        return canvas

    agrees(striped, [(photo(14, 19), np.int64([top, 181, 1, 19])) for top in (0, 70)], unknown=True)


def test_a_tall_image_of_unknown_size_is_resized_in_chunks_of_lines():
    def shrunk(image):
        return np.asarray(Image.fromarray(image).resize((20, 24), Image.BILINEAR))

    agrees(shrunk, [(photo(*size),) for size in ((130, 300), (200, 31), (64, 64))], unknown=True)


def test_neighbouring_ranks_of_short_lanes():
    agrees(lambda x: np.median(x, axis=1), [(RNG.integers(0, top, (5, 40), np.uint8),) for top in (2, 256)])


def test_the_magnitude_of_a_spectrum_does_not_overflow():
    agrees(lambda x: np.abs(np.fft.rfft(x)) / x.max(), [(RNG.random(64, np.float32) * scale,) for scale in (1, 1e30)])
    agrees(lambda x: np.abs(np.fft.rfft(x)) / x.max(), [(RNG.random(64) * scale,) for scale in (1, 1e200, 1e-200)])


def test_no_fourier_transform_is_given_to_xla():
    """It waits for the pool that it runs in, so two samples at once hang a machine with two cores."""
    librosa = pytest.importorskip("librosa")

    def spectra(wave):
        mel = librosa.feature.melspectrogram(y=wave * 2, sr=8000, n_fft=64, hop_length=16, n_mels=8)
        return np.log(mel + 1), np.abs(np.fft.rfft(wave + 1)), signal.fftconvolve(wave * 3, wave[:9])

    run, _ = fused(spectra, (spec_of(np.zeros(256, np.float32)),))
    graph = run.get_concrete_function(tf.TensorSpec([256])).graph.as_graph_def()
    compiled = [function for function in graph.library.function if function.attr["_XlaMustCompile"].b]
    assert compiled and not any("FFT" in node.op for function in compiled for node in function.node_def)


@pytest.mark.parametrize("length", [31, 700, 9000])
def test_a_fused_recursive_filter(length):
    sections = signal.butter(3, [0.01, 0.3], "band", output="sos")
    spoiled = np.where(np.arange(length) == length - 5, np.nan, RNG.random((2, length)))
    agrees(lambda x: signal.sosfilt(sections, x), [(RNG.random((2, length)),), (spoiled,)])


def test_a_long_permutation_is_one_and_is_replayed():
    def some(points):
        return points[np.random.choice(len(points), 3000, replace=False)]

    rows = np.concatenate(list(np2tf.pipeline(some, np.tile(np.arange(4000), (40, 1)), 8, seed=0)))
    assert all(len(set(row)) == 3000 for row in rows)
    assert stats.kstest(rows[:, :50].ravel(), stats.uniform(0, 4000).cdf).pvalue > 1e-3
    np2tf.check(some, ("float32[4000]",), count=3)


def test_few_gammas_are_the_same_under_xla():
    def mix(x):
        return x * np.random.beta(0.4, 0.4, 3)

    with at_any_size():
        fast, plain = (next(iter(np2tf.pipeline(mix, np.ones((50, 3)), 50, seed=2, jit=jit))) for jit in (True, False))
    np.testing.assert_allclose(fast, plain, rtol=1e-9)


def test_pixels_stay_packed_through_a_loop_and_into_a_warp():
    def jittered(image, box):
        for step in box[np.argsort(box)]:
            if step % 3 == 0:
                image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB) // 2 + image // 2
            elif step % 3 == 1:
                image = cv2.GaussianBlur(image, (3, 3), 0)
            else:
                image = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
        return cv2.warpAffine(cv2.resize(image, (21, 16)), cv2.getRotationMatrix2D((9, 7), 20, 1.1), (21, 16))

    program = agrees(jittered, [(photo(14, 19), box) for box in boxes(14, 19)], levels=1)
    (loop,) = (node for node in program.body.walk() if node.primitive is ops.LOOP)
    assert [(x.dtype, x.shape) for x in loop.outputs if x.ndim > 1] == [(np.int32, (14, 19))]


@pytest.mark.parametrize("channels", [1, 3])
def test_the_frames_of_a_clip_are_resized_as_one(channels):
    def clip(frames, box):
        frames = frames[box[4] % 2 :: 2][:5, ::-1]
        top, left, height = box[0] % 3, box[1] % 8, 1 + box[2] % 11
        resized = np.stack([cv2.resize(frame[top : top + height, left:], (12, 10)) for frame in frames])
        return resized[:, :, ::-1] if box[4] else resized

    frames = np.stack([photo(14, 30, channels) for _ in range(11)])
    program = agrees(clip, [(frames, box) for box in boxes(14, 30)])
    assert not any(node.primitive is ops.LOOP for node in program.body.walk())


def test_a_resize_reads_through_views_that_skip_pixels():
    def shrunk(image, box):
        views = (image[::2, ::-1, ::-1], image[:, ::-1, ::-1], np.roll(image, box[0], 1)[:2])
        return [cv2.resize(view, (9, 2)) for view in views]

    agrees(shrunk, [(photo(14, 30), box) for box in boxes(14, 30)])


@pytest.mark.parametrize("border", [cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT_101])
def test_many_taps_are_read_in_one_gather(border):
    def smooth(image, box):
        matrix = cv2.getRotationMatrix2D((9, 7), 20 + box[0], 0.9)
        turned = cv2.warpAffine(image, matrix, (21, 16), flags=cv2.INTER_CUBIC, borderMode=border, borderValue=(9,) * 3)
        return turned, cv2.resize(image[box[4] % 2 :][:20], (7, 5), interpolation=cv2.INTER_CUBIC)

    agrees(smooth, [(photo(24, 29), box) for box in boxes(24, 29)], levels=1)


def test_numbers_along_a_first_axis_are_picked_with_it():
    mean, gains = np.float32([120, 110, 100])[:, None, None], np.float32([1, 2, 3, 4])[:, None, None, None]

    def reordered(clip, order):
        frames = clip * gains
        return (clip[0].transpose(2, 0, 1) - mean)[order], np.sqrt(frames[::-1] if order[0] else frames)

    agrees(reordered, [(np.stack([photo(9, 8) for _ in gains]), np.array(order)) for order in ([2, 0, 1], [0, 2, 1])])


def test_an_axis_of_one_is_cut_to_nothing():
    agrees(lambda x: (np.sqrt(x)[..., 1:], x + 1), [(photo(9, 8, 1)[..., None].astype(np.float32),)])


def test_a_size_that_is_negative_outside_its_branch_stays_there():
    def ramp(image, count):
        steps, count = np.arange(len(image) + 40) * 2, count % 31
        return np.sqrt(image + 1.0), steps[: count - 5] if count > 5 else np.zeros(3, int)

    program = agrees(ramp, [(photo(9, 8), np.int64(count)) for count in (20, 0)], unknown=True)
    assert all(node.operands[0].interval[0] >= 0 for node in program.body.nodes if node.primitive is ops.IOTA)


def test_a_table_of_centred_levels_becomes_arithmetic():
    def exposed(image, gain):
        return cv2.LUT(image, np.clip((np.arange(256, dtype=np.float32) - 128) * gain + 128, 0, 255).astype(np.uint8))

    image = np.resize(np.arange(256, dtype=np.uint8), (16, 16, 3))
    program = agrees(exposed, [(image, np.float32(gain)) for gain in (0.3, 1, 1.1, 1.25)])
    assert all(x.shape != (256,) for node in program.body.walk() for x in node.outputs)


def test_a_single_zero_is_not_the_positions_of_a_table():
    def darker(image, gain):
        return np.maximum(np.arange(256, dtype=np.float32) * gain - 20, np.zeros(1, np.float32))[image]

    agrees(darker, [(photo(9, 8), np.float32(1.2))])


def framed(image, width, colour):
    return cv2.copyMakeBorder(image, width, width, width, width, cv2.BORDER_CONSTANT, value=colour)


def framed_twice(image, flags):
    image = np.pad(image, ((1, 1), (1, 1), (0, 0)))
    return framed(framed(image, 2, (255, 0, 0)), 5, (1, 2, 3)) if flags[1] else image


def framed_like_another(image, flags):
    other = 255 - image
    return framed(image, 2, (255, 0, 0)), framed(other, 2, (1, 2, 3)) if flags[1] else other


def padded_before_the_branch(image, flags):
    mask, total = image[..., 0], np.float64(0)
    if flags[0]:
        padded = np.pad(image, ((2, 2), (2, 2), (0, 0)))
        total = padded.mean()
        if flags[1]:
            image, mask = padded, np.pad(mask, 2)
    return image, mask, total


@pytest.mark.parametrize("function", [framed_twice, framed_like_another, padded_before_the_branch])
def test_padding_keeps_its_branch_unless_widths_of_zero_undo_it(function):
    samples = [(photo(9, 8), np.array([True, flag])) for flag in (True, False)]
    agrees(lambda image, flags: (function(image, flags), np.sqrt(image + 1.0)), samples, unknown=True)


def test_a_nearest_resize_breaks_ties_as_opencv_at_any_size():
    samples = [(photo(size, size + 1, 1),) for size in (36, 37, 38, 39, 51, 129)]
    agrees(lambda mask: cv2.resize(mask, (224, 264), interpolation=cv2.INTER_NEAREST), samples, unknown=True)


def test_constants_are_truly_divided_by_a_run_time_number():
    edges = np.float32([49, 98, 103, 107, 161, 187] * 25)
    samples = [(np.float32(step),) for step in (49, 103, 107, 161)]
    agrees(lambda step: (np.floor(edges / step), np.floor(edges[:, None] / np.full(3, step, float))), samples)


def test_a_draw_between_equal_bounds_lands_on_steps():
    agrees(lambda x: (np.floor(np.arange(220) * np.random.uniform(1, 1) / 49), np.sqrt(x + 1.0)), [(photo(9, 8),)])


def test_one_number_is_truly_divided_by_a_broadcast():
    def quotients(number, steps):
        flat, grid = np.full((6, 8), number), np.meshgrid(steps, np.arange(6))[0]
        return [np.floor(x) for x in (flat / steps, number / grid, 49 / grid, flat / number, flat.ravel() / steps[0])]

    agrees(quotients, [(np.float64(number), np.float64([49, 98, 103, 107] * 2)) for number in (49, 103)])


def test_pillows_taps_and_their_weights_agree_at_ties():
    def resized(image):
        return np.asarray(Image.fromarray(image).resize((24, 20), Image.BILINEAR))

    images = [photo(47, 88, 1), photo(50, 104, 1)]
    (batch,) = np2tf.pipeline(resized, images, batch_size=2)
    np.testing.assert_array_equal(batch, list(map(resized, images)))


def test_an_array_of_one_branch_may_have_a_negative_size_in_the_other():
    def summed(image, count):
        count, total = count % 9, np.uint64(0)
        if count > 5:
            rows = image[: count - 5] // 2
        if count > 6:
            total = rows.sum()
        return np.sqrt(image + 1.0), total

    agrees(summed, [(photo(9, 8), np.int64(count)) for count in (8, 0)])


def one_view(image):
    top, left = random.randint(0, 8), random.randint(0, 8)
    view = cv2.resize(image[top : top + 20, left : left + 20], (16, 16))
    if random.random() < 0.5:
        view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2HSV), cv2.COLOR_HSV2RGB)
    return view.astype(np.float32) / 255


def views_alike(image):
    return tuple(one_view(image) for _ in range(3))


def views_of_views(image):
    for _ in range(2):
        image = np.pad((one_view(image) * 255).astype(np.uint8), ((7, 7), (7, 7), (0, 0)))
    return image


@pytest.mark.parametrize(("function", "resizes"), [(views_alike, 1), (views_of_views, 2)])
def test_views_that_differ_only_in_their_draws_are_compiled_once(function, resizes):
    with at_any_size(per_sample=True):
        graph = compile_function(function, (Spec(np.dtype("uint8"), (30, 30, 3)),), {}).graph
        assert sum(node.primitive is RESAMPLE for node in graph.body.walk()) == resizes
        np2tf.check(function, [photo(30, 30)], count=3)


def test_a_masks_drawn_flip_goes_into_its_resize():
    def flipped(mask, box):
        small = cv2.resize(cropped(mask, box), (12, 10), interpolation=cv2.INTER_NEAREST)
        return cv2.flip(small, 1) if box[4] else small

    program = agrees(flipped, [(photo(30, 37, 1), box) for box in boxes(30, 37)])
    assert not any(node.primitive is ops.SWITCH for node in program.body.walk())


def test_a_check_stays_before_retries_that_would_never_end_without_it():
    def view(image):
        assert image.shape[0] >= 8, "too small"
        while (rows := random.randint(8, 12)) > image.shape[0]:
            pass
        return cv2.resize(image[:rows], (6, 5))

    with at_any_size(per_sample=True):
        spec = Spec(np.dtype("uint8"), (None, None, 3))
        program = compile_function(lambda image: [view(image) for _ in range(2)], (spec,), {}).sample
    order = [node.primitive for node in program.body.walk() if node.primitive is ops.CHECK or ops.is_endless(node)]
    assert order[0] is ops.CHECK
    with pytest.raises(tf.errors.InvalidArgumentError, match="too small"):
        getattr(load(render([program], formatted=False)), program.name)(photo(5, 5))


def test_a_function_that_is_also_called_outside_xla_is_traced_for_each():
    def tally(levels):
        counts, levels = np.zeros(4, np.int64), levels % 4
        np.add.at(counts, levels[levels > 1], 1)
        return counts

    def counted(image, levels):
        counts = [tally(levels + k) for k in (0, 1, 2, 3, 5, 6, 7, 9, 10, 11, 13, 14)]
        image = np.sqrt(np.exp(image / 255) + sum(counts).sum())
        return image, tally(levels + len(str(int(image.sum()))))

    sample = photo(128, 128), np.arange(4)
    program = compile_function(counted, tuple(map(spec_of, sample)), {}).unbatched
    run = tf.function(getattr(load(render([program], formatted=False)), program.name), autograph=False)
    np.testing.assert_array_equal(run(*sample)[1], counted(*sample)[1])


def test_long_arithmetic_on_an_arguments_bytes_is_looked_up():
    def brightened(image, gain):
        return cv2.convertScaleAbs(image, alpha=gain, beta=-20.5)

    program = agrees(brightened, [(photo(30, 37), np.float64(gain)) for gain in (0.7, 1.5)])
    assert not any(
        value.dtype == np.float64 and value.ndim == 3 for node in program.body.walk() for value in node.outputs
    )


def test_xla_does_not_write_zeros_for_the_dtype_that_a_volume_does_not_have():
    def widened(volume, gain):
        if gain > 1:
            volume = volume * np.float64(gain)
        if volume[0, 0, 0] > 0:
            volume = volume[::-1] + 1
        return volume.astype(np.float32)

    volume = RNG.random((64, 64, 64), np.float32)
    program = agrees(widened, [(volume * sign, np.float64(gain)) for sign, gain in ((1, 0.5), (1, 2), (-1, 2))])
    fused_nodes = [part for node in program.body.walk() if node.attrs.get("jit") for part in node.walk()]
    arms = [arm for node in fused_nodes if node.primitive is ops.SWITCH for arm in node.regions]
    assert not any(x.const is not None and x.shape for arm in arms for x in arm.results)
