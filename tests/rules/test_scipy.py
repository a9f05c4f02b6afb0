"""SciPy's rules on arrays that are large enough to take their fast forms, and where the last bit matters."""

import numpy as np
import pytest
import scipy.fft
from helpers import agrees, agrees_on, assert_same, generate, in_graph
from scipy import interpolate, ndimage, signal

RANDOM = np.random.default_rng(7)
IMAGE = RANDOM.integers(0, 256, (23, 30, 3)).astype(np.uint8)
PLANE = RANDOM.normal(size=(21, 34))
WAVE = RANDOM.normal(size=1500)
MODES = ["constant", "reflect", "nearest", "mirror", "wrap", "grid-wrap", "grid-constant"]


def with_each(function, x, values, **options):
    return agrees_on(function, [(x, np.float64(value)) for value in values], **options)


@pytest.mark.parametrize("mode", MODES)
def test_boundary_modes_far_outside(mode):
    def sampled(x, points):
        return [ndimage.map_coordinates(x, points, order=order, mode=mode, cval=1.5) for order in (0, 1, 3)]

    points = np.concatenate([RANDOM.uniform(-70, 90, (2, 150)), RANDOM.integers(-140, 180, (2, 300)) / 2], 1)
    agrees(sampled, PLANE, np.concatenate([points, RANDOM.integers(-2, 44, (2, 200)) / 2], 1))


def test_integer_images_match_exactly():
    def warped(x, angle):
        turned = ndimage.rotate(x, angle, reshape=False, order=1), ndimage.rotate(x, angle, reshape=False)
        return *turned, ndimage.zoom(x, (1.3, 0.7, 1), order=1), ndimage.shift(x, (angle / 7, 2.5, 0), order=1)

    with_each(warped, IMAGE, [0, 90, 17.5, -140])


def test_flat_regions_truncate_as_in_scipy():
    def blurred(x):
        box = ndimage.convolve(x, np.ones((7, 7)) / 49), ndimage.uniform_filter(x, 7)
        return ndimage.gaussian_filter(x, 1.3), ndimage.gaussian_filter1d(x, 8), *box

    agrees(blurred, np.repeat(np.arange(0, 256, 5, dtype=np.uint8), 70)[None].repeat(3, 0))


@pytest.mark.parametrize("unknown_sizes", [False, True])
def test_drawn_sigma_keeps_nan_within_its_radius(unknown_sizes):
    x = PLANE.copy()
    x[3, 5] = np.nan
    with_each(lambda x, sigma: ndimage.gaussian_filter(x, sigma), x, [0.0, 0.6, 1.7], unknown_sizes=unknown_sizes)


def test_volume():
    def warped(x, angle):
        matrix = np.array([[1, angle, 0], [0, 0.9, 0.1], [-angle, 0, 1]])
        return ndimage.affine_transform(x, matrix, 0.3, mode="nearest"), ndimage.zoom(x, 1.5, mode="reflect")

    with_each(warped, RANDOM.random((14, 5, 3), np.float32), [0.11, -0.27])


def test_regions():
    def measured(x):
        mask = ndimage.uniform_filter(x, 3) > 0
        return *ndimage.label(mask), ndimage.distance_transform_edt(mask), ndimage.binary_fill_holes(mask)

    agrees(measured, PLANE)


def test_median_networks():
    agrees(lambda x: [ndimage.median_filter(x, size) for size in ((5, 5, 1), (1, 7, 2), 3)], IMAGE)


def test_ill_conditioned_filters():
    b, a = signal.butter(5, [0.02, 0.2], "band")

    def filtered(x, cutoff):
        return signal.filtfilt(b, a, x), signal.lfilter(*signal.butter(6, cutoff), x)

    with_each(filtered, WAVE, [0.04, 0.5], tolerance=1e-5)  # SciPy's own recursion is no closer to the truth


def test_nan_only_spoils_what_follows_it():
    x = WAVE.copy()
    x[700] = np.nan
    agrees(lambda x: signal.lfilter([1, 0.5], [1, -0.9], x), x, unknown_sizes=True)


@pytest.mark.parametrize("size", [40, 74, 1500])
def test_filtering_both_ways(size):
    sos, notch = signal.butter(4, [0.002, 0.16], "band", output="sos"), signal.iirnotch(50, 30, 250)
    x = np.stack([WAVE[:size], WAVE[:size] + 1e4, np.full(size, 3.0), WAVE[:size], WAVE[:size]])
    x[3, 5], x[4, -9] = np.nan, np.inf  # either spoils its whole lane, and no other
    agrees(lambda x: signal.filtfilt(*notch, x.T, axis=0, padtype=None), x)
    # A band-pass removes the offset. Given it, SciPy is itself up to 3e-9 out, so its result without it is the oracle.
    module, _ = generate(lambda x: signal.sosfiltfilt(sos, x), x)
    level = np.stack([x[0], x[0], *x[2:]])
    for given, plain in [(x, level), (np.flip(x), np.flip(level))]:
        with np.errstate(all="ignore"):
            wanted = signal.sosfiltfilt(sos, plain)
        for found in (module.f(given), in_graph(module.f, (given,)), module.f_batch(given[None])[0]):
            assert_same(found, wanted)


def test_filtering_both_ways_after_a_branch_that_fixes_the_length():
    def halved(x):
        return signal.decimate(np.pad(x, (0, 200 - len(x))) if len(x) < 200 else x[:200], 2)

    for size in (150, 300):
        agrees(halved, WAVE[:size], unknown_sizes=True)


def test_filters_on_rows_of_different_lengths():
    sos = signal.butter(4, 0.1, output="sos")

    def filtered(x, size):
        x = x[: int(size)]
        results = signal.sosfiltfilt(sos, x), signal.fftconvolve(x, x[: int(size) // 9]), signal.resample_poly(x, 2, 3)
        return [(y * np.arange(len(y))).sum() for y in results]

    with_each(filtered, WAVE, [1500, 333, 90])


def test_long_cosine_transforms():
    def transforms(x):
        return [f(x, kind, norm=norm) for f in (scipy.fft.dct, scipy.fft.idst) for kind, norm in options]

    options = [(1, None), (2, "ortho"), (3, "ortho"), (4, None)]
    agrees(transforms, WAVE[:101])


def test_time_warp_that_runs_backwards():
    def warped(x, factors):
        steps, knots = np.arange(len(x)), np.linspace(0, len(x) - 1, 6)
        time = interpolate.CubicSpline(knots, knots * factors)(steps)
        return np.interp(steps, np.clip(time, 0, len(x) - 1) + 0.01, x)

    agrees_on(warped, [(WAVE[:128], RANDOM.normal(1, 0.2, 6)) for _ in range(4)])


def test_peaks():
    agrees(lambda x: signal.find_peaks(x, distance=9, prominence=2)[0].sum(), WAVE)


def test_a_filter_from_a_state_keeps_its_digits_where_zeros_all_but_cancel_poles():
    sections = signal.butter(2, 1e-3, "high", output="sos")
    agrees(lambda x: signal.sosfilt(sections, x, zi=signal.sosfilt_zi(sections) * x[0])[0], WAVE, batch=False)
