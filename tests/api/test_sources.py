import collections

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import np2tf
from np2tf.api.sources import Source, first_samples

Pair = collections.namedtuple("Pair", "x y")
BOXES = [np.arange(count * 4, dtype="f").reshape(count, 4) for count in (1, 0, 3)]
RAGGED = tf.RaggedTensor.from_row_lengths(np.concatenate(BOXES), [1, 0, 3])
UNEVEN = {
    "list": BOXES,
    "nested lists": [[list(box) for box in boxes] for boxes in BOXES],
    "series": pd.Series(BOXES),
    "ragged": RAGGED,
    "dataset": tf.data.Dataset.from_tensor_slices(RAGGED),
}


def batch(*args, **options):
    return next(iter(np2tf.pipeline(*args, **options)))


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ([(1, 2), (3, 4)], (np.array([1, 2]),)),
        ([(1, 2.5), (3, 4)], (np.array([1, 2.5]),)),
        ([("a.jpg", 3), ("b.jpg", 4)], (b"a.jpg", np.int64(3))),
        ([["a.jpg", 3], ["b.jpg", 4]], (b"a.jpg", np.int64(3))),
        ([(2**53 + 1, 0.5)], (np.int64(2**53 + 1), np.float64(0.5))),
        ([(np.ones(2, "f"), 3)], (np.ones(2, "f"), np.int64(3))),
        ([(np.ones(2, "f"), np.ones(2, "B"))], (np.ones(2, "f"), np.ones(2, "B"))),
        (pd.DataFrame({"path": ["a"], "label": [3]}).values, (b"a", np.int64(3))),
        ([Pair(1, 2)], (Pair(np.int64(1), np.int64(2)),)),
        ([{"path": "a", "label": 3}], ({"path": b"a", "label": np.int64(3)},)),
        ([b"a\0\0", b"b"], (b"a\0\0",)),
        ([["a", "b"], ["c"]], (np.array([b"a", b"b"], object),)),
    ],
)
def test_samples_keep_their_form(source, first):
    assert repr(first_samples(source, 1)[0]) == repr(first)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.ma.array([[1.0, 9.0]], mask=[[0, 1]]), "mask"),
        ([np.ma.array([1.0, 9.0], mask=[0, 1])], "mask"),
        (np.ones((2, 2)).view(np.matrix), "matrix"),
        (["a", 1], "differ in dtype"),
        (pd.Series(["a", None], dtype=object), "not NoneType"),
        ([np.ones(2, "B"), np.ones(2, "f")], "differ in dtype"),
        ([2**53 + 1, 0.5], "round"),
        (np.array(["2020-01-01"], "M8[D]"), "datetime64"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
    ],
)
def test_what_would_change_is_refused(source, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Source(source)


def test_a_list_of_tuples_fits_the_function():
    assert batch(lambda x, y: x * y, [(1, 2), (3, 4)]).numpy().tolist() == [2, 12]
    assert batch(lambda pair: pair[1], [("a", 2), ("b", 4)]).numpy().tolist() == [2, 4]


@pytest.mark.parametrize("form", UNEVEN)
def test_uneven_samples(form):
    dataset = np2tf.pipeline(lambda boxes: boxes * 2, UNEVEN[form], ragged=True)
    assert next(iter(dataset)).to_list() == (RAGGED * 2).to_list() and dataset.element_spec.shape[-1] == 4


def test_a_ragged_sample_is_an_array_only_if_its_rows_agree():
    samples = tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[[1, 2], [3, 4]], [[1], [2, 3]]]))
    results = iter(np2tf.pipeline(np.sum, samples, None))
    assert next(results) == 10
    with pytest.raises(tf.errors.OpError, match="rows differ in length"):
        next(results)


@pytest.mark.parametrize(("value", "fills"), [(-1, [-1, -1]), ((0.5, {"ids": 7, "count": 0}), [0.5, 7])])
def test_pad_values(value, fills):
    def labelled(boxes):
        return boxes, {"ids": np.arange(len(boxes)), "count": np.uint8(len(boxes))}

    boxes, rest = batch(labelled, BOXES, padded=True, pad_value=value)
    assert [boxes[0, 2, 0], rest["ids"][0, 2]] == fills and rest["count"].numpy().tolist() == [1, 0, 3]


@pytest.mark.parametrize("value", [-1, 0.5, "a", (1, 2)])
def test_a_pad_value_must_fit(value):
    with pytest.raises(ValueError, match="pad_value"):
        np2tf.pipeline(lambda boxes: boxes.astype(np.uint8), BOXES, padded=True, pad_value=value)


@pytest.mark.parametrize("part", [np.s_[1:], np.s_[::-2, 1:], np.s_[1:, 0]])
@pytest.mark.parametrize(("size", "shuffle"), [(4, False), (4, True), (None, False)])
def test_arrays_are_read_in_place_without_a_copy(part, size, shuffle):
    rows = np.zeros((11, 3), np.uint16)
    dataset = np2tf.pipeline(lambda row: row, rows[part], size, shuffle=shuffle, copy=False)
    rows[:] = np.arange(33).reshape(11, 3)
    found = [row.numpy().tolist() for row in (dataset.unbatch() if size else dataset)]
    assert sorted(found) == sorted(rows[part].tolist()) if shuffle else found == rows[part].tolist()


def test_a_list_inside_a_result_is_several_inputs_or_one_array_of_numbers():
    (first, second), corners = batch(lambda x: ([x, 2 * x], [[x[0], 1], [x[1], 0]]), np.arange(6).reshape(3, 2))
    assert (second == 2 * first).numpy().all() and corners.numpy().tolist()[2] == [[4, 1], [5, 0]]
