"""The forms that filters, logarithms and the like take on a large sample."""

import cv2
import numpy as np
import pytest
import soundfile
import tensorflow as tf
from fused_forms import RNG, agrees, fused, largest, photo
from helpers import agrees_on, spec_of
from PIL import Image
from scipy import ndimage, signal

import np2tf
from np2tf.ir import ops
from np2tf.signature import Spec


def test_only_the_kept_window_is_blurred():
    def blurred(image, sigma, top):
        return cv2.GaussianBlur(image, (9, 7), sigma)[top % 60 : top % 60 + 20, 5:35]

    image = photo(80, 90)
    image[:30] = 255  # the largest sums
    program = agrees(blurred, [(image, np.float64(sigma), np.int64(top)) for sigma, top in [(0.2, 0), (1.7, 59)]])
    assert largest(program) < 80 * 90


def test_a_blur_of_drawn_size_spreads_nan_no_further_than_its_kernel():
    image = RNG.random((30, 40, 3), np.float32)
    image[12, 20] = np.nan
    agrees(lambda x, k: cv2.GaussianBlur(x, (k % 4 * 2 + 1,) * 2, 1.5), [(image, np.int64(k)) for k in range(4)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: ndimage.gaussian_filter(x, k % 4 * 0.4, mode="mirror"),
        lambda x, k: ndimage.gaussian_filter1d(x, 1.2, 1, order=1, mode="constant", cval=2),
        lambda x, k: ndimage.uniform_filter1d(np.nan_to_num(x), k % 4 + 3, 2, origin=-1),
        lambda x, k: ndimage.uniform_filter1d(np.nan_to_num(x).reshape(-1, 10), 101, 0, mode="wrap"),
        lambda x, k: np.convolve(x.ravel(), np.ones(26) / 26, "same"),
        lambda x, k: np.roll(x, 50 * k - 70, axis=1),
    ],
)
def test_a_volume_is_filtered_as_scipy_does(function):
    volume = RNG.random((20, 50, 41), np.float32)
    volume[3, 1, 30] = np.nan
    agrees(function, [(volume, np.int64(k)) for k in (0, 1, 3)])


def test_a_long_signal_is_convolved_in_blocks():
    wave, spoiled = RNG.normal(size=(2, 9001))
    spoiled[8000] = np.nan
    samples = [(x, RNG.normal(size=700), np.int64(k)) for x, k in [(wave, 699), (wave, 3), (spoiled, 50)]]
    agrees(lambda x, taps, k: signal.fftconvolve(x, taps[: k % 700 + 1], "same"), samples)
    agrees(lambda x, taps, k: signal.fftconvolve(np.stack([x, -x]), taps[None], axes=1), samples)


def test_a_gaussian_window_of_any_size():
    samples = [(np.ones(3), np.int64(size), np.float64(sigma)) for size in (1, 2, 4, 7, 224) for sigma in (0, 0.01, 40)]
    agrees_on(lambda x, size, sigma: x * cv2.getGaussianKernel(size, sigma), samples)


def test_logarithms_are_right_to_the_last_place():
    edges = [0, -0.0, -1, 1, 1 + 2**-52, 1 - 2**-53, 2**0.5, 1e-300, 1e308, np.inf, -np.inf, np.nan]
    x = np.concatenate([edges, 10.0 ** np.arange(-20, 23), np.exp(RNG.normal(size=3000) * RNG.exponential(9, 3000))])
    natural, decimal = fused(lambda x: (np.log(x), np.log10(x)), (spec_of(x),))[0](x)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(natural, np.log(x), rtol=4e-16)
        np.testing.assert_allclose(decimal, np.log10(x), rtol=1e-15)
    np.testing.assert_array_equal(decimal[12:55], np.arange(-20, 23))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_and_log1p_are_right_at_every_edge(dtype):
    edges = [0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1e30, -1e30, 1e-30, -1e-9, 2**24 + 2, np.inf, -np.inf, np.nan]
    x = np.concatenate([np.repeat(edges, len(edges)), np.exp(RNG.uniform(-9, 9, 3000))]).astype(dtype)
    y = np.concatenate([np.tile(edges, len(edges)), RNG.uniform(-4, 4, 3000)]).astype(dtype)
    powers, logarithms = fused(lambda x, y: (x**y, np.log1p(x)), (spec_of(x), spec_of(y)))[0](x, y)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(powers, x**y, rtol={np.float32: 2e-7, np.float64: 1e-13}[dtype], atol=1e-37)
        np.testing.assert_allclose(logarithms, np.log1p(x), rtol=3 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_power_that_is_whole_stays_whole_before_a_step(dtype):
    squares = np.arange(2000, dtype=dtype) ** 2
    agrees(lambda x, y: (x**y).astype(np.int64), [(squares, dtype(y)) for y in (0.5, 1, 0)])


@pytest.mark.parametrize("name", ["BILINEAR", "LANCZOS"])
def test_pillow_takes_its_passes_in_either_order(name):
    def resized(image):
        return np.asarray(Image.fromarray(image).resize((110, 96), Image.Resampling[name]))

    agrees(resized, [(photo(*size),) for size in [(400, 130), (130, 400), (2, 2), (96, 110), (40, 7)]], 0, True)


def test_pillow_rotates_exactly_up_to_the_edges():
    def turned(image, angle):
        return np.asarray(Image.fromarray(image).rotate(angle, Image.BILINEAR, fillcolor=(1, 2, 3)))

    agrees(turned, [(photo(31, 45), np.float64(angle)) for angle in (0, 0.7, 33.3, 180)])


def test_a_branch_on_an_uneven_size_does_not_make_it_a_constant_for_xla():
    """XLA would then compile again for each sample."""

    def turned(image):
        small = cv2.resize(image, (16, 16))
        return small.transpose(1, 0, 2) if image.shape[0] > image.shape[1] else small

    run, _ = fused(turned, (Spec(np.dtype("uint8"), (None, None, 3)),))
    library = run.get_concrete_function(tf.TensorSpec([None, None, 3], tf.uint8)).graph.as_graph_def().library
    bodies = [function.node_def for function in library.function if function.attr["_XlaMustCompile"].b]
    assert any(node.op.endswith("If") for body in bodies for node in body)
    assert not any(node.op == "Fill" for body in bodies for node in body)


def test_large_resizes_stay_whole_in_a_loop():
    def views(image, corners):
        return np.stack([cv2.resize(image[k % 50 :], (40, 40)) for k in corners])

    program = agrees(views, [(photo(140, 100), np.arange(6) * 11)])
    assert any(node.primitive is ops.LOOP for node in program.body.walk())


def test_a_choice_among_the_rows_that_are_kept_has_no_repeats():
    def some(points):
        kept = points[points % 3 > 0]
        return kept[np.random.choice(len(kept), 3000, replace=False)]

    rows = np.concatenate(list(np2tf.pipeline(some, np.tile(np.arange(6000), (8, 1)), 4, seed=0)))
    assert all(len(set(row)) == 3000 and (row % 3).all() for row in rows)
    assert len(set(rows.ravel())) > 3900
    np2tf.check(some, [np.arange(6000)], count=2)


def rescaled_now_and_then(image):
    if np.random.rand() < 0.6:
        image = cv2.resize(image, None, fx=(scale := np.random.uniform(0.5, 3)), fy=scale)
    image = np.pad(image, [(0, max(200 - side, 0)) for side in image.shape[:2]] + [(0, 0)])
    top, left = (np.random.randint(side - 199) for side in image.shape[:2])
    return np.rot90(image[top : top + 200, left : left + 200], np.random.randint(4)).transpose(2, 0, 1)


def test_a_crop_moves_into_a_branch_that_draws_its_own_size():
    image = photo(230, 210)
    _, program = fused(rescaled_now_and_then, (spec_of(image),))
    assert all(value.is_static for node in program.body.walk() for value in node.outputs)
    np2tf.check(rescaled_now_and_then, [image], count=8)


def framed(wave):
    by_view = np.lib.stride_tricks.sliding_window_view(wave, 400)[::160]
    return by_view * np.hanning(400), wave[np.arange(256) + 64 * np.arange(3, 200)[:, None]]


def test_frames_are_gathered_by_runs():
    program = agrees(framed, [(RNG.random(20_011),)])
    assert all(node.operands[0].ndim == 2 for node in program.body.walk() if node.primitive is ops.TAKE)


def from_a_wave_file(path):
    wave, _ = soundfile.read(path.decode())
    return np.log(np.lib.stride_tricks.sliding_window_view(wave / np.abs(wave).max(), 400)[::160] + 2)


def from_an_image_file(path):
    return (np.rot90(cv2.imread(path.decode())) / 255 - [0.4, 0.5, 0.6]) / [0.2, 0.3, 0.4]


def from_an_array_file(path):
    bands = np.load(path.decode())
    return (bands[..., 4] - bands[..., -2]) / (bands.mean() + 1)


@pytest.mark.parametrize(
    ("function", "suffix", "write"),
    [
        (from_a_wave_file, "wav", lambda path, side: soundfile.write(path, RNG.random(side * 211) - 0.5, 8000)),
        (from_an_image_file, "png", lambda path, side: cv2.imwrite(path, photo(side, 211))),
        (from_an_array_file, "npy", lambda path, side: np.save(path, RNG.random((side, 40, side % 7 + 6)))),
    ],
)
def test_files_of_the_usual_size_are_fused_and_any_other_is_read_too(function, suffix, write, tmp_path):
    usual, odd = (str(tmp_path / f"{side}.{suffix}") for side in (200, 33))
    write(usual, 200), write(odd, 33)
    samples = np2tf.pipeline(function, tf.data.Dataset.from_tensor_slices([usual] * 70 + [odd]), None)
    assert b"_XlaMustCompile" in samples._as_serialized_graph().numpy()
    for found, path in zip(samples.skip(69), (usual, odd), strict=True):
        np.testing.assert_allclose(found, function(path.encode()), atol=1e-12)


def test_a_long_blur_and_whole_weights_stay_exact():
    def sharpened(image):
        return cv2.addWeighted(image, 4, cv2.GaussianBlur(image, (0, 0), 5), -3.5, 100.3)

    agrees(sharpened, [(photo(40, 35),)])


def test_bytes_wrap_before_and_after_a_large_reduction():
    def wrapped(x):
        signed = x.astype(np.int8)
        parts = x + x[::-1], x * x, x // 7, signed, np.abs(signed[1:]), (x / 2.7).astype(np.int8)
        parts += signed * signed, (x[1:].astype(np.uint16) + x[:-1]).astype(np.uint8)
        return x - x.max(0), *(part.mean(0) for part in parts)

    agrees(wrapped, [(photo(70, 70, 1),)])


def test_a_large_kernel_is_filtered_by_lines_only_if_it_is_their_product():
    def filtered(image, kernel):
        return cv2.filter2D(image.astype(np.float32) / 255, -1, kernel, anchor=(3, 9))

    product = np.outer(RNG.normal(size=13), RNG.random(11)) / 30
    kernels = product, product + np.eye(13, 11) * 1e-3, product * 0
    program = agrees(filtered, [(photo(20, 23), kernel) for kernel in kernels])
    assert any(node.primitive is ops.SWITCH for node in program.body.walk())


def test_rounding_to_float32_is_kept_before_a_large_reduction():
    def counted(x):
        return np.floor((x / 49).astype(np.float32)[1:].astype(np.float64) * 49).sum(1)

    agrees(counted, [(photo(70, 70, 1).astype(np.float64),)])


def test_long_float32_sums_do_not_drift_outside_xla():
    def totals(x):
        turned = x[0].transpose(1, 2, 0)
        return x.mean((0, 2, 3)), (turned * 2).sum((0, 1)), np.histogram(x, 2, (0, 1), weights=x)[0]

    x = np.full((2, 3, 200, 200), 0.9, np.float32)
    for got, want in zip(np2tf.auto(totals, jit=False)(tf.constant(x)), totals(x), strict=True):
        np.testing.assert_allclose(got.numpy(), want, rtol=1e-6, strict=True)


def test_infinity_over_infinity_has_no_whole_quotient():
    x, y = np.array([np.inf, -np.inf, 3, -3]), np.array([-np.inf, np.inf, -np.inf, np.inf])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(np2tf.auto(lambda x, y: x // y)(tf.constant(x), tf.constant(y)), x // y)


def smeared(image, weights, k):
    size = [3, 8, 13][k % 3]
    return cv2.filter2D(image, -1, weights[:size, :size])


@pytest.mark.parametrize("unknown", [False, True])
def test_a_kernel_that_is_mostly_zeros_reads_only_its_other_places(unknown):
    weights = np.float32(np.eye(13) + np.eye(13, k=1) / 3) / 10
    image = RNG.random((30, 40, 3), np.float32)
    cases = [(image, weights * scale, np.int64(k)) for k, scale in ((0, 1), (1, 1), (2, 1), (2, 0))]
    spoiled = image.copy()
    spoiled[12, 20] = np.inf
    agrees(smeared, [*cases, (spoiled, weights, np.int64(1))], unknown=unknown)


def test_a_wide_kernel_is_listed_or_transformed_by_how_full_it_is():
    kernels = [np.float32(np.eye(19)) / 19, RNG.random((19, 19), np.float32) / 180]
    cases = [(photo(30, 40), kernel) for kernel in kernels]
    agrees(lambda image, kernel: cv2.filter2D(image, -1, kernel), cases, levels=1)


def test_frames_of_a_signal_whose_dtype_depends_on_a_branch():
    def framed(wave, louder):
        wave = wave * np.float64(2) if louder else wave
        return (np.lib.stride_tricks.sliding_window_view(wave, 512)[::128] * np.hanning(512)).astype(np.float32)

    program = agrees(framed, [(RNG.random(64512, np.float32), np.bool_(louder)) for louder in (0, 1)])
    assert largest(program) < 600 * 512


@pytest.mark.parametrize("mode", ["constant", "reflect", "wrap"])
def test_a_wide_gaussian_by_its_matrix(mode):
    def smoothed(field, sigma):
        return ndimage.gaussian_filter(field, 10, mode=mode), ndimage.gaussian_filter(field, 6 + sigma % 4, mode=mode)

    agrees_on(smoothed, [(RNG.random((30, 70)), np.float64(sigma)) for sigma in (0.3, 3.1)])


def test_precomputed_tables_with_eager_execution_off():
    def smoothed(field):
        return ndimage.gaussian_filter(field, 9), np.random.normal(size=2000).std()

    field = RNG.random((64, 48))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        found, spread = session.run(np2tf.auto(smoothed)(tf.constant(field)))
    np.testing.assert_allclose(found, smoothed(field)[0])
    assert abs(spread - 1) < 0.1


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_drawn_kernel_that_may_be_one_line(dtype):
    def blurred(image, k):
        size = (3, 5, 7)[k % 3]
        kernel = np.zeros((size, size), np.float32)
        kernel[size // 2] = 1 / size
        kernel[0, 0] = k // 6
        return cv2.filter2D(image, -1, kernel.T if k & 1 else kernel)

    agrees(blurred, [(photo(120, 116).astype(dtype), np.int64(k)) for k in range(9)])
