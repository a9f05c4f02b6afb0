"""Nothing is frozen or folded that should not be, and no message says more than is so."""

import collections
import random

import cv2
import numpy as np
import pytest
import scipy.linalg
import scipy.stats
from helpers import agrees, agrees_on, generate, spec_of
from scipy import ndimage

from np2tf import ConversionError
from np2tf.compiler import compile_function
from np2tf.signature import STRING, Spec
from np2tf.staging.purity import is_pure

X = np.float32([1, 2, 3])
NAMES = np.array(["cat", "dog", "fox"])
MASKED = np.ma.array([1, 2, 3], mask=[0, 1, 0])
QUEUE = collections.deque([1, 2])


class Drawn(collections.namedtuple("Drawn", "value")):
    def __new__(cls):
        return super().__new__(cls, random.random())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + scipy.linalg.clarkson_woodruff_transform(np.eye(3), 2).sum(0),
        lambda x: x + Drawn().value,
        lambda x: x + MASKED,
        lambda x: (NAMES.sort(), x)[1],
        lambda x: np.array([None, x[0]]),
        lambda x: np.array([{"a": 1}, x[0]]),
        lambda x: np.unique(NAMES[(x > 1)]).size,
        lambda x: np.char.add(NAMES, str(int(x[0]))),
        lambda x: range(int(x[0])).count(0),
    ],
)
def test_what_the_original_can_run_is_refused_without_blaming_it(function):
    function(X)
    with pytest.raises(ConversionError) as refusal:
        generate(function, X)
    assert "raises" not in str(refusal.value) and "NT019" not in str(refusal.value)


@pytest.mark.parametrize(
    "function", [lambda x: x + None, lambda x: x.reshape(2), lambda x: x.cell, lambda x: x[0, 0], lambda x: x + X[:2]]
)
def test_the_original_is_blamed_where_it_raises(function):
    with pytest.raises((TypeError, ValueError, AttributeError, IndexError)):
        function(X)
    with pytest.raises(ConversionError, match="original raises too"):
        generate(function, X)


def test_purity_is_declared_not_guessed():
    assert all(map(is_pure, [scipy.stats.norm.pdf, scipy.stats.norm(1).ppf, scipy.special.erf, np.add.outer, "".join]))
    assert not any(map(is_pure, [scipy.stats.norm.rvs, scipy.stats.goodness_of_fit, np.load, np.frompyfunc(abs, 1, 1)]))


def test_opencv_folds_unless_it_draws_or_reads():
    assert all(map(is_pure, [cv2.getStructuringElement, cv2.getGaborKernel, cv2.createCLAHE, cv2.createHanningWindow]))
    assert not any(map(is_pure, [cv2.randn, cv2.kmeans, cv2.imread, cv2.getTickCount, cv2.setNumThreads]))


def test_real_objects_have_their_say_in_comparisons():
    def compare(x):
        name = ["cat", "dog"][int(x[0] > 1)] + ""
        drawn = "do" + "gx"[:1] + str(int(x[0]))[:0]
        return NAMES == name, drawn != NAMES, ["cat", "x", "fox"] == NAMES, [1, 2] == QUEUE, bool((x, x))  # noqa: SIM300

    agrees(compare, X)


def test_numpy_finds_run_time_strings_in_a_constant_array():
    paths = [f"{name}.jpg" for name in NAMES]

    def find(i):
        name = paths[i][:3]
        found = np.isin(NAMES, [name, "fox"]), np.isin(name, NAMES[:2]), np.searchsorted(NAMES, name)
        return *found, np.not_equal(name, NAMES), len(np.take(NAMES, i)), len("abc"[i]), QUEUE[i % 2]

    agrees_on(find, [(np.int64(i),) for i in range(3)])


def test_a_dict_of_str_given_the_bytes_of_a_dataset():
    labels, text = {"cat": 4, "dog": 7}, Spec(STRING, ())
    assert generate(lambda name: labels[name], text)[0].f("dog") == 7
    (note,) = compile_function(lambda name: labels.get(name, 0), (text,), {}).notes
    assert note.warning and "decode" in note.message


def test_no_warning_of_a_combination_that_cannot_occur():
    def turn(volume):
        return ndimage.rotate(volume, 10, axes=random.choice([(0, 1), (0, 2), (1, 2)]), reshape=False, order=0)

    def roll(x):
        return np.roll(x, 1, axis=random.choice([0, 1]))

    assert not compile_function(turn, (spec_of(np.zeros((3, 3, 3))),), {}).notes
    assert [note.warning for note in compile_function(roll, (spec_of(X),), {}).notes] == [True]


def test_a_handler_that_only_raises_again_needs_no_catching():
    def pick(x):
        try:
            return x[int(x[1])]
        except IndexError as error:
            print("bad sample")
            raise ValueError("no such item") from error

    def recover(x):
        try:
            return x[int(x[1])]
        except IndexError:
            if x[0] > 0:
                return x[0]
            raise

    agrees(pick, X)
    with pytest.raises(Exception, match="IndexError"):
        generate(pick, X)[0].f(X * 9)
    with pytest.raises(ConversionError, match="cannot catch"):
        generate(recover, X)
