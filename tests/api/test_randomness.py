import json
import subprocess
import sys
import time

import keras
import numpy as np
import pytest
import tensorflow as tf

import np2tf


@np2tf.auto
def drawn(row):
    return row, np.random.rand()


def values(batches):
    return [(int(row), float(value)) for batch in batches for row, value in zip(*map(np.asarray, batch))]


def draws(batches):
    return [value for _, value in values(batches)]


@pytest.fixture
def global_seed():
    keras.utils.set_random_seed(1)
    yield
    tf.random.set_seed(None)


FORMS = {
    "map": lambda rows: rows.map(drawn, tf.data.AUTOTUNE).batch(4),
    "batched": lambda rows: rows.batch(4).map(drawn.batched, tf.data.AUTOTUNE),
    "pipeline": lambda rows: np2tf.pipeline(drawn, rows, 4),
    "seeded": lambda rows: np2tf.pipeline(drawn, rows, 4, seed=0),
    "arrays": lambda rows: np2tf.pipeline(drawn, np.arange(len(rows)), 4, seed=0, shuffle=True),
}


@pytest.mark.parametrize("form", FORMS)
def test_draws_are_fresh_in_each_epoch_and_pass_under_a_global_seed(global_seed, form):
    dataset = FORMS[form](tf.data.Dataset.range(10))
    assert len({*draws(dataset), *draws(dataset), *draws(dataset.repeat(2))}) == 40


@pytest.mark.parametrize("form", ["map", "seeded"])
def test_draws_are_fresh_in_each_epoch_of_fit(global_seed, form):
    seen = []

    class Watcher(keras.Model):
        def train_step(self, batch):
            seen.extend(draws([batch]))
            return {"loss": tf.constant(0.0)}

    model = Watcher()
    model.compile(run_eagerly=True)
    model.built = True
    model.fit(FORMS[form](tf.data.Dataset.range(10)), epochs=3, verbose=0, shuffle=False)
    assert len(set(seen)) == len(seen) == 30


@pytest.mark.parametrize("source", [np.arange(20), tf.data.Dataset.range(20)])
def test_a_seed_repeats_every_epoch_at_any_batch_size(source):
    def run(size, seed=7):
        dataset = np2tf.pipeline(drawn, source, size, shuffle=True, seed=seed)
        dataset = dataset if size else dataset.batch(20)
        return [values(dataset.take(20))[:20] for _ in range(2)]

    first = run(3)
    assert first == run(8) == run(None) and first[0] != first[1] and first != run(3, seed=8)


@pytest.mark.parametrize("source", [np.arange(12), tf.data.Dataset.range(12)])
@pytest.mark.parametrize("taken", [1, 3, 5])
def test_a_restored_iterator_goes_on_with_the_same_draws(tmp_path, source, taken):
    def iterator():
        return iter(np2tf.pipeline(drawn, source, 5, shuffle=isinstance(source, np.ndarray), seed=7).repeat(4))

    def rest(batches):
        return [(rows.numpy().tobytes(), values.numpy().tobytes()) for rows, values in batches]

    running, restored = iterator(), iterator()
    for _ in range(taken):
        next(running)
    time.sleep(0.1)  # prefetching reaches the end of the epoch
    tf.train.Checkpoint(data=restored).read(tf.train.Checkpoint(data=running).write(str(tmp_path / "state")))
    assert rest(restored) == rest(running)


SCRIPT = """
import json, numpy as np, tensorflow as tf, np2tf

tf.config.experimental.enable_op_determinism()
tf.config.threading.set_inter_op_parallelism_threads(1)
options = tf.data.Options()
options.threading.private_threadpool_size = 1
dataset = np2tf.pipeline(lambda row: (row, np.random.rand()), np.arange(30), 4, shuffle=True, seed=7)
dataset = dataset.repeat(2).with_options(options).unbatch()
print(json.dumps([(int(row), float(value)) for row, value in dataset]))
"""


def test_a_seed_repeats_in_a_new_process_on_one_thread_under_op_determinism(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    output = subprocess.run([sys.executable, tmp_path / "job.py"], capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    here = values(np2tf.pipeline(drawn, np.arange(30), 4, shuffle=True, seed=7).repeat(2))
    assert list(map(tuple, json.loads(output.stdout))) == here
