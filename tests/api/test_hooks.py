import logging
import random

import keras
import numpy as np
import pandas as pd
import pytest
import sklearn.utils

import np2tf
from np2tf.api.hooks.reshuffle import reshuffle_of

COUNT = 10
SHARED = list(range(COUNT))


class Base(keras.utils.PyDataset):
    def __init__(self):
        super().__init__()
        self.x, self.y, self.indexes = np.arange(COUNT) * 2.0, np.arange(COUNT) % 3, np.arange(COUNT)
        self.names, self.labels = [f"n{k}" for k in range(COUNT)], [k % 3 for k in range(COUNT)]
        self.boxes = [np.full(1 + k % 4, k) for k in range(COUNT)]
        self.df = pd.DataFrame({"name": self.names, "number": self.indexes})
        self.texts, self.distinct, self.column = self.df.name.values, self.df.name.unique(), self.df.name.array
        self.batches = np.array_split(np.arange(COUNT), 3)
        self.rng, self.shuffle, self.epoch = np.random.default_rng(0), True, 0

    def __len__(self):
        return 3

    def part(self, rows, index):
        return rows[4 * index : 4 * index + 4]


def with_hook(hook, item=None):
    return type("Batches", (Base,), {"on_epoch_end": hook, "__getitem__": item})()


def reset_and_shuffled(self):
    """Updates indexes after each epoch."""
    self.indexes = np.arange(len(self.names))
    if self.shuffle is True:
        np.random.shuffle(self.indexes)


def in_step(self):
    order = self.rng.permutation(self.x.shape[0])
    self.x, self.y = self.x[order, ...], self.y[order]
    self.names = [self.names[k] for k in order]


def zipped(self):
    pairs = list(zip(self.names, self.labels))
    random.shuffle(pairs)
    self.names, self.labels = map(list, zip(*pairs))


def each_by_itself(self):
    random.shuffle(self.names)
    self.labels = random.sample(self.labels, len(self.labels))


def with_one_state(self):
    state = np.random.get_state()
    np.random.shuffle(self.x)
    np.random.set_state(state)
    np.random.shuffle(self.y)


def by_scikit_learn(self):
    self.x, self.names = sklearn.utils.shuffle(self.x, self.names, random_state=1)


def sampled(self):
    self.df = self.df.sample(frac=1).reset_index(drop=True)


def with_text_of_a_table(self):
    self.x, self.texts = sklearn.utils.shuffle(self.x, self.texts)


def unique_texts(self):
    np.random.shuffle(self.distinct)


def under_a_table(self):
    np.random.shuffle(self.column)


def counted(self):
    self.epoch += 1
    print(f"epoch {self.epoch}")
    logging.getLogger(__name__).info("done")
    np.random.RandomState(7 + self.epoch).shuffle(self.indexes)


def switched_off(self):
    if not self.shuffle:
        np.random.shuffle(self.x)
    self.indexes = np.arange(COUNT)


@pytest.mark.parametrize(
    ("hook", "groups"),
    [
        (reset_and_shuffled, [["indexes"]]),
        (in_step, [["x", "y", "names"]]),
        (zipped, [["names", "labels"]]),
        (each_by_itself, [["names"], ["labels"]]),
        (with_one_state, [["x", "y"]]),
        (by_scikit_learn, [["x", "names"]]),
        (sampled, [["df"]]),
        (with_text_of_a_table, [["x", "texts"]]),
        (unique_texts, [["distinct"]]),
        (counted, [["indexes"]]),
        (switched_off, []),
    ],
)
def test_what_a_hook_shuffles_is_found_without_running_it(hook, groups, capsys):
    dataset = with_hook(hook)
    assert [list(group.members) for group in reshuffle_of(dataset).groups] == groups
    assert dataset.x.tolist() == Base().x.tolist() and dataset.names == Base().names and not capsys.readouterr().out


def sometimes(self):
    if random.random() < 0.5:
        np.random.shuffle(self.indexes)


def after_a_while(self):
    self.epoch += 1
    if self.epoch > 5:
        np.random.shuffle(self.indexes)


def resampled(self):
    self.indexes = np.random.choice(COUNT, COUNT)


def in_part(self):
    np.random.shuffle(self.indexes[:5])


def always_alike(self):
    self.indexes = np.random.default_rng(3).permutation(COUNT)


def shrinking(self):
    self.x = self.x * 0.9


def elsewhere(self):
    random.shuffle(SHARED)


def logged(self):
    np.save("order.npy", self.indexes)


def overlapping(self):
    order = np.random.permutation(COUNT)
    self.batches = [order[k : k + 5] for k in range(0, COUNT, 4)]


OTHERS = [sometimes, after_a_while, resampled, in_part, always_alike, shrinking, elsewhere, logged, under_a_table]


@pytest.mark.parametrize("hook", [*OTHERS, overlapping])
def test_any_other_hook_is_refused_at_its_line(hook):
    with pytest.raises(np2tf.ConversionError, match="more here than shuffle") as refusal:
        reshuffle_of(with_hook(hook))
    assert 0 < refusal.value.span.line - hook.__code__.co_firstlineno < 4


def test_what_a_hook_counts_cannot_be_read():
    with pytest.raises(np2tf.ConversionError, match="`epoch` is changed between epochs"):
        np2tf.pipeline(with_hook(counted, lambda self, index: self.part(self.x, index) + self.epoch))


def test_a_shuffled_list_cannot_be_read_under_another_name():
    dataset = with_hook(lambda self: None, lambda self, index: SHARED[index])
    type(dataset).on_epoch_end, dataset.names = each_by_itself, SHARED
    with pytest.raises(np2tf.ConversionError, match="another name"):
        np2tf.pipeline(dataset)


def test_views_of_a_shuffled_array_are_not_taken_for_constants():
    dataset = with_hook(counted)
    dataset.batches = np.array_split(dataset.indexes, 3)
    with pytest.raises(np2tf.ConversionError, match="more here than shuffle"):
        reshuffle_of(dataset)


def split(self):
    np.random.shuffle(self.indexes)
    self.batches = np.array_split(self.indexes, len(self))


def by_batches(self, index):
    return self.x[self.batches[index]] / 2, self.batches[index % len(self.batches)]


def sliced(self):
    names = random.sample(self.names, COUNT)
    self.batches = [names[k : k + 4] for k in range(0, len(names), 4)]


def by_batches_of_names(self, index):
    return (numbers := np.array([int(name[1:]) for name in self.batches[index]])), numbers


def by_indexes(self, index):
    return self.x[self.part(self.indexes, index)] / 2, self.part(self.indexes, index)


def by_names(self, index):
    return self.part(self.x, index) / 2, np.array([int(name[1:]) for name in self.part(self.names, index)])


def by_texts(self, index):
    return self.part(self.x, index) / 2, np.array([int(name[1:]) for name in self.part(self.texts, index)])


def by_table(self, index):
    rows = self.df.loc[4 * index : 4 * index + 3]
    return rows["number"].values, np.array([int(name[1:]) for name in rows["name"]])


def uneven_in_step(self):
    self.x, self.boxes = sklearn.utils.shuffle(self.x, self.boxes)


def by_boxes(self, index):
    return self.part(self.x, index) / 2, np.array([boxes.max() for boxes in self.part(self.boxes, index)])


def epochs(dataset, count=3):
    return [np.hstack([np.stack(batch) for batch in dataset.as_numpy_iterator()]).tolist() for _ in range(count)]


@pytest.mark.parametrize(
    ("hook", "item"),
    [
        (reset_and_shuffled, by_indexes),
        (in_step, by_names),
        (sampled, by_table),
        (with_text_of_a_table, by_texts),
        (uneven_in_step, by_boxes),
        (split, by_batches),
        (sliced, by_batches_of_names),
    ],
)
def test_the_first_epoch_is_the_present_one_and_each_later_one_is_new(hook, item):
    dataset = with_hook(hook, item)
    dataset.on_epoch_end()
    converted = np2tf.pipeline(dataset, seed=1)
    found = epochs(converted)
    assert found[0] == np.hstack([np.stack(dataset[index]) for index in range(3)]).tolist()
    assert all(left == right and sorted(left) == list(range(COUNT)) for left, right in found)
    assert len({tuple(left) for left, _ in found}) == 3 and len(converted) == 3


def test_a_seed_repeats_the_reshuffles():
    first, second, third = (
        epochs(np2tf.pipeline(with_hook(counted, by_indexes), seed=seed), 2) for seed in (1, 1, None)
    )
    assert first == second != third
