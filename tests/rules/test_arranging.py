"""What a rule's one-line uses cannot show: exact bits, writes through views, and objects from outside."""

import numpy as np
import pytest
from helpers import agrees, generate

from np2tf.errors import ConversionError

IMAGE = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
RECTIFY = np.vectorize(lambda value: max(value, 0.0))


def test_spaced_values_have_numpys_bits():
    def spaced(ends, count):
        return np.linspace(ends[0], ends[1], count), np.arange(ends[0], ends[1], ends[2])

    random = np.random.default_rng(0)
    module, _ = generate(spaced, np.zeros(3), np.int64(2))
    for ends in [np.array([1, 1.3, 0.1]), *random.uniform([-3, 3, 0.05], [3, 9, 1], (20, 3))]:
        count = random.integers(60)
        for ours, theirs in zip(module.f(ends, count), spaced(ends, count)):
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_writes_through_views_reach_the_base():
    def write(image):
        image = image.copy()
        np.rot90(image)[0] = 1
        np.moveaxis(image, -1, 0)[1, 2:] += 2
        np.split(image, [2], axis=1)[1][::2] //= 3
        image.reshape(-1, 3)[5:9, 0] = 4
        image.view(np.int8)[3, :2] = -5
        image.T.flat[2:40:7] = [6, 7]
        np.flip(image, 1)[0].sort(axis=0)
        return image

    agrees(write, IMAGE)


def test_writes_to_copies_leave_the_original():
    def write(image):
        for copy in (image.flatten(), image.flat[:9], np.tile(image, 1), np.roll(image, 0), np.pad(image, 0)):
            copy[0] = 99
        return image

    agrees(write, IMAGE)


def test_a_constant_array_is_changed_in_place():
    def write(image):
        table = np.zeros((3, 3))
        np.fill_diagonal(table, 2)
        table[0].fill(1)
        return image @ table

    agrees(write, IMAGE)


def test_ndenumerate_sees_earlier_writes():
    def running_sum(values):
        values = values.copy()
        for (position,), value in np.ndenumerate(values[:-1]):
            values[position + 1] += value
        return values

    agrees(running_sum, np.arange(7))


def test_a_vectorize_object_from_outside():
    agrees(lambda values: RECTIFY(values), np.linspace(-1, 1, 6).reshape(2, 3))


def test_a_row_function_of_two_dtypes_is_refused():
    def scale(rows):
        return np.apply_along_axis(lambda row: row / 2 if row[0] > 3 else row, 1, rows)

    with pytest.raises(ConversionError, match="one dtype"):
        generate(scale, IMAGE[0])


def test_a_write_through_overlapping_windows_is_refused():
    def write(signal):
        np.lib.stride_tricks.sliding_window_view(signal, 2, writeable=True)[0] = 0
        return signal

    with pytest.raises(ConversionError, match="overlap"):
        generate(write, np.arange(5))
