"""What the original is seen to do on real samples, and that looking leaves no trace."""

import itertools
import random

import numpy as np
import pytest
import tensorflow as tf

import np2tf
from np2tf.api.examples import Peek
from np2tf.ruleapi import rule, stated
from np2tf.state import State

SEEN = []


def reader(path):
    return np.float32(len(path))


@rule(reader, always=True)
def _reader(path):
    SEEN.append([call.args[0] for call in stated.real_calls(reader)])
    return np.float32(0)


def seen_by(function, source):
    SEEN.clear()
    np2tf.pipeline(function, source)
    return SEEN


def test_each_use_of_a_helper_sees_its_own_values():
    def helper(name):
        return reader("é" + name.decode())

    def load(a, b):
        return helper(a), helper(b), list(map(reader, [a]))[0]

    found = seen_by(load, (["a", "aa"], ["b", "bb"]))
    assert list(map(set, found)) == [{"éa", "éaa"}, {"éb", "ébb"}, {b"a", b"aa"}]


def test_a_wrapper_a_rare_branch_and_a_bad_sample():
    def body(path):
        assert path.numpy() != b"bad"
        return reader(path.numpy()) if random.random() < 0.05 else np.float32(0)

    assert set(seen_by(lambda path: tf.py_function(body, [path], tf.float32), ["bad", "good"])[0]) == {b"good"}


def test_an_object_is_seen_through_its_items():
    class Items:
        names = [f"n{k}" for k in range(5)]

        def __len__(self):
            return 5

        def __getitem__(self, index):
            return reader(self.names[index])

    SEEN.clear()
    np2tf.pipeline(Items())
    assert set(SEEN[0]) == set(Items.names)


def test_state_is_put_back():
    class Loader:
        calls = 0

        def __init__(self):
            self.rng, self.log, self.sums, self.ids = np.random.default_rng(1), [], np.zeros(2), itertools.count()

        def __call__(self):
            Loader.calls += 1
            self.last = next(self.ids)
            self.log.append(self.rng.random() + np.random.rand() + random.random())
            self.sums += 1

    loader, before = Loader(), (np.random.get_state()[1].tolist(), np.random.get_state()[2], random.getstate())
    state = State({"self": loader})
    with state.preserved():
        changes = state.watch()
        loader()
        assert {each.name for each in changes()} == {"Loader.calls", "self.last", "self.ids", "self.log", "self.sums"}
    assert (np.random.get_state()[1].tolist(), np.random.get_state()[2], random.getstate()) == before
    assert (Loader.calls, loader.log, loader.sums.tolist(), next(loader.ids)) == (0, [], [0, 0], 0)
    assert not hasattr(loader, "last") and loader.rng.random() == np.random.default_rng(1).random()


def one_shot():
    numbers = iter(range(40))
    return tf.data.Dataset.from_generator(lambda: numbers, output_signature=tf.TensorSpec([], tf.int64))


@pytest.mark.parametrize(
    "make", [one_shot, lambda: tf.data.Dataset.range(40).shuffle(40, seed=1).map(lambda x: x + 1).prefetch(1)]
)
def test_a_peek_neither_consumes_nor_reorders(make):
    peek = Peek(make())
    assert len(peek.examples.read()) == 16
    assert list(peek.dataset.as_numpy_iterator()) == list(make().as_numpy_iterator())
