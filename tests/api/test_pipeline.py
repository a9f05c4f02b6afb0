import collections
import pathlib
import zlib

import h5py
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import np2tf
from np2tf import emit
from np2tf.runtime import pipelines

X = np.arange(30.0).reshape(10, 3)
Y = np.arange(10)
Sample = collections.namedtuple("Sample", "x y")


def centred(x, y):
    return x - x.mean() + y, y


def same(x):
    return x


def joined(dataset):
    return tf.nest.map_structure(lambda *parts: np.concatenate(parts), *dataset.as_numpy_iterator())


def uneven():
    return tf.data.Dataset.range(1, 6).map(lambda n: tf.range(n))


@pytest.fixture(scope="module")
def generated():
    return emit.load(np2tf.auto(centred).source("float64[N]", "int"))


@pytest.mark.parametrize("form", [same, tf.data.Dataset.from_tensor_slices])
@pytest.mark.parametrize(
    ("size", "drop", "kept", "static"), [(4, False, 10, None), (4, True, 8, 4), (16, False, 10, None)]
)
def test_results_and_the_last_batch(form, size, drop, kept, static):
    dataset = np2tf.pipeline(centred, form((X, Y)), size, drop)
    np.testing.assert_array_equal(joined(dataset)[0], [centred(x, y)[0] for x, y in zip(X, Y)][:kept])
    assert len(dataset) == -(-kept // size)
    assert dataset.element_spec[0] == tf.TensorSpec([static, 3], tf.float64)


def test_the_batch_stage_sees_one_shape():
    shapes = []
    stage = (lambda x: shapes.append(x.shape) or x + 1), None
    dataset = pipelines._pipeline(X, 4, False, False, None, False, None, per_batch=stage)
    np.testing.assert_array_equal(joined(dataset), X + 1)
    assert shapes == [(4, 3)]


@pytest.mark.parametrize("seed", [None, 3])
def test_two_stages_see_the_same_seeds(seed):
    stages = {"per_sample": (lambda y, seed: (y, seed), "seed"), "per_batch": (lambda y, a, seed: (y, a, seed), "seed")}
    rows, first, second = joined(pipelines._pipeline(Y, 4, False, False, seed, False, None, **stages))
    assert list(rows) == list(Y) and list(first) == list(second) and len(set(first)) == 10


def test_the_generated_file_has_the_same_pipeline(generated):
    expected = joined(np2tf.pipeline(centred, (X, Y), 4, shuffle=True, seed=1))
    found = joined(generated.centred_pipeline((X, Y.astype(np.int32)), 4, shuffle=True, seed=1))
    np.testing.assert_array_equal(found[0], expected[0])
    samples = uneven().map(lambda x: (tf.cast(x, tf.float64), 0))
    np.testing.assert_array_equal(joined(generated.centred_pipeline(samples, 5, padded=True))[0][2], [-1, 0, 1, 0, 0])


def test_a_function_named_like_a_parameter_of_the_pipeline():
    def shuffle(x):
        return x[::-1]

    module = emit.load(np2tf.auto(shuffle).source(X[0]))
    np.testing.assert_array_equal(joined(module.shuffle_pipeline(X, 4)), X[:, ::-1])


@pytest.mark.parametrize(
    ("source", "function"),
    [
        ({"x": X, "y": Y}, lambda sample: sample["x"][0] + sample["y"]),
        (Sample(X, Y), lambda sample: sample.x[0] + sample.y),
        ((list(X), Y.tolist()), lambda x, y: x[0] + y),
        ((tf.constant(X), range(10)), lambda x, y: x[0] + y),
        ((X.astype(">f8"), Y), lambda x, y: x[0] + y),
        ((pd.Series(list(X), index=Y[::-1]), pd.Series(Y, dtype="category")), lambda x, y: x[0] + y),
        (pd.DataFrame({"x": X[:, 0], "y": Y, "name": list("abcdefghij")}), lambda row: row["x"] + row["y"]),
    ],
)
def test_ways_to_hold_the_samples(source, function):
    np.testing.assert_array_equal(joined(np2tf.pipeline(function, source, 4)), X[:, 0] + Y)


@pytest.mark.parametrize("column", [list, np.array, pd.Series, lambda names: list(map(pathlib.Path, names))])
def test_paths(column):
    names = ["a.jpg", "é b.jpg", "c.jpg"]
    assert [name.decode() for name in joined(np2tf.pipeline(same, column(names), 2))] == names


@pytest.mark.parametrize("part", [np.s_[:], np.s_[3:], np.s_[::-2, 1:], np.s_[:, 0]])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_memory_map_is_read_in_place(tmp_path, part, shuffle):
    np.save(tmp_path / "rows.npy", np.zeros_like(X))
    dataset = np2tf.pipeline(same, np.load(tmp_path / "rows.npy", mmap_mode="r")[part], 4, shuffle=shuffle)
    np.load(tmp_path / "rows.npy", mmap_mode="r+")[:] = X  # a copy would miss this
    found = joined(dataset).tolist()
    assert sorted(found) == sorted(X[part].tolist()) if shuffle else found == X[part].tolist()


def test_an_array_is_copied_once_and_then_left_alone():
    rows = X.copy()
    dataset = np2tf.pipeline(same, rows, 4)
    rows[:] = 0
    np.testing.assert_array_equal(joined(dataset), X)


def test_a_source_past_2_gb(tmp_path):
    count = 100_000_000
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.uint8, (count, 24))  # sparse on disk
    rows[-1] = 255
    dataset = np2tf.pipeline(np.unpackbits, rows, 4096)
    first = next(iter(dataset))
    assert first.shape == (4096, 192) and len(dataset) == -(-count // 4096)
    assert next(iter(np2tf.pipeline(np.unpackbits, rows[::-1], 2))).numpy().sum(axis=1).tolist() == [192, 0]
    assert next(iter(np2tf.pipeline(np.unpackbits, rows, 64, shuffle=True))).shape == (64, 192)


@pytest.mark.parametrize("source", [np.arange(50), np.arange(70_001), tf.data.Dataset.range(50)])
def test_each_epoch_has_every_sample_in_a_new_order(source):
    count = len(source)
    dataset = np2tf.pipeline(same, source, count // 7 + 1, shuffle=True)
    epochs = [joined(dataset), *joined(dataset.repeat(2)).reshape(2, count)]
    assert all(np.array_equal(np.sort(epoch), np.arange(count)) for epoch in epochs)
    assert len({tuple(epoch) for epoch in [*epochs, np.arange(count)]}) == 4


@pytest.mark.parametrize(
    ("function", "source"), [(lambda n: np.arange(n) + 1, np.arange(1, 6)), (lambda x: x + 1, uneven())]
)
def test_padding(function, source):
    batches = [batch.tolist() for batch in np2tf.pipeline(function, source, 3, padded=True).as_numpy_iterator()]
    assert batches == [[[1, 0, 0], [1, 2, 0], [1, 2, 3]], [[1, 2, 3, 4, 0], [1, 2, 3, 4, 5]]]


def test_samples_of_many_sizes_need_no_padding_if_the_results_agree():
    assert joined(np2tf.pipeline(lambda x: x.sum(), uneven(), 2)).tolist() == [0, 1, 3, 6, 10]


def test_after_batch_sees_each_batch_whole():
    def mixup(x, y):
        share, order = np.random.beta(2, 2), np.random.permutation(len(x))
        return share * x + (1 - share) * x[order], y, y[order], np.full(len(x), share)

    def run():
        return joined(np2tf.pipeline(lambda x, y: (x * 2, y), (X, Y), 4, seed=5, after_batch=mixup))

    mixed, own, other, share = run()
    np.testing.assert_allclose(mixed, 2 * (share[:, None] * X[own] + (1 - share[:, None]) * X[other]))
    assert list(other // 4) == list(own // 4) and len(set(share)) == 3
    np.testing.assert_array_equal(run()[0], mixed)


class Doubled:
    def __len__(self):
        return len(X)

    def __getitem__(self, index):
        return X[index] * 2, Y[index]


@pytest.mark.filterwarnings("ignore:np2tf")
@pytest.mark.parametrize("kind", ["arrays", "generator", "object", "items"])
def test_after_batch_may_need_python(kind):
    def stamped(x, y):
        return x + zlib.crc32(y.tobytes()) % 7, y

    spec, once = tf.data.Dataset.from_tensor_slices((X, Y)).element_spec, zip(X, Y)
    given = {
        "arrays": (lambda x, y: (x * 2, y), (X, Y)),
        "generator": (lambda x, y: (x * 2, y), tf.data.Dataset.from_generator(lambda: once, output_signature=spec)),
        "object": (Doubled(),),
        "items": (lambda x, y: (x, y), Doubled()),
    }
    got = joined(np2tf.pipeline(*given[kind], batch_size=4, after_batch=stamped, fallback=True))
    wanted = [stamped(X[at : at + 4] * 2, Y[at : at + 4])[0] for at in range(0, len(X), 4)]
    np.testing.assert_array_equal(got[0], np.concatenate(wanted))


@pytest.mark.filterwarnings("ignore:np2tf")
@pytest.mark.parametrize("is_object", [False, True])
def test_learning_after_batch_leaves_a_python_loader_as_it_was(is_object):
    class Queue(Doubled):
        def __getitem__(self, index):
            self.waiting.append(zlib.crc32(bytes(int(index))))
            return len(self.waiting)

    queue = Queue()
    queue.waiting = []
    given = (queue,) if is_object else (lambda index: queue[index], np.arange(len(X)))
    dataset = np2tf.pipeline(*given, batch_size=4, after_batch=lambda x: x + zlib.crc32(x.tobytes()) * 0, fallback=True)
    assert sorted(joined(dataset)) == list(range(1, len(X) + 1))


def test_python_loads_and_the_graph_augments(tmp_path):
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        file["x"], file["y"] = X, Y

    def blocks():
        with h5py.File(tmp_path / "rows.h5") as file:
            for start in range(0, len(file["x"]), 6):
                yield file["x"][start : start + 6], file["y"][start : start + 6]

    signature = tf.TensorSpec([None, 3], tf.float64), tf.TensorSpec([None], tf.int64)
    samples = tf.data.Dataset.from_generator(blocks, output_signature=signature).unbatch()
    np.testing.assert_array_equal(
        joined(np2tf.pipeline(centred, samples, 4))[0], list(map(lambda x, y: centred(x, y)[0], X, Y))
    )


@pytest.mark.parametrize(("rows", "ahead"), [(2, 2), (256, 1)])
def test_fewer_batches_are_kept_ready_if_they_are_large(rows, ahead):
    images = tf.data.Dataset.from_tensors(np.zeros((224, 224, 3), np.uint8)).repeat()
    assert np2tf.pipeline(lambda image: image + 1, images, batch_size=rows)._buffer_size == ahead


def test_an_empty_source():
    assert list(np2tf.pipeline(same, X[:0], 4, shuffle=True)) == []
    with pytest.raises(np2tf.ConversionError, match="the source has no samples"):
        np2tf.pipeline(lambda path, label: np.load(path.decode()), ([], []))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": (X, Y[:3])}, "same number of rows"),
        ({"source": "train.tfrecord"}, "not str"),
        ({"source": iter(X)}, "must be a Dataset"),
        ({"source": [X, X[0]]}, "differ in rank"),
        ({"padded": -1}, "pad_value"),
        ({"pad_value": -1}, "goes with padded"),
        ({"padded": True, "ragged": True}, "only one"),
        ({"on_error": "ignore"}, "on_error"),
        ({"source": None}, "needs a source"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2.0}, "batch_size"),
        ({"shuffle": "yes"}, "shuffle"),
        ({"seed": -1}, "seed"),
        ({"after_batch": 3}, "not int"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        np2tf.pipeline(same, **{"source": X, **arguments})


def test_large_samples_get_threads_of_their_own_unless_the_user_has_chosen():
    def threads(source):
        dataset = np2tf.pipeline(lambda x: np.sqrt(np.cumsum(x * x, 0) + np.exp(x)), source, batch_size=16)
        return dataset.options().threading.private_threadpool_size

    source, options = tf.data.Dataset.from_tensors(np.ones((300, 300), np.float32)), tf.data.Options()
    options.threading.private_threadpool_size = 1
    assert threads(source) == 2 * pipelines._cores()
    assert threads(source.with_options(options)) == 1
