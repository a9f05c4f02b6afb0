"""A real dispatcher and two workers, each a process of its own that cannot import np2tf."""

import contextlib
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import np2tf

service = tf.data.experimental.service
SERVER = """
import sys
sys.modules["np2tf"] = None
import tensorflow as tf

service = tf.data.experimental.service
if len(sys.argv) == 1:
    server = service.DispatchServer()
else:
    dispatcher = sys.stdin.readline().strip()
    server = service.WorkerServer(service.WorkerConfig(dispatcher, port=int(sys.argv[1]), heartbeat_interval_ms=50))
print(server._address, flush=True)
sys.stdin.read()
"""


@np2tf.auto
def drawn(row):
    return row, np.random.rand()


class Cluster(contextlib.ExitStack):
    def start(self, *port):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = self.enter_context(subprocess.Popen([sys.executable, "-c", SERVER, *port], **pipes))
        self.callback(process.kill)
        return process

    def join(self, worker):
        print(self.address, file=worker.stdin, flush=True)
        worker.port = str(int(worker.stdout.readline().rpartition(":")[2]))


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        dispatcher, *cluster.workers = cluster.start(), cluster.start("0"), cluster.start("0")
        cluster.address = dispatcher.stdout.readline().strip()
        for worker in cluster.workers:
            cluster.join(worker)
        keras.utils.set_random_seed(1)
        cluster.callback(tf.random.set_seed, None)
        yield cluster


def served(dataset, cluster, policy):
    return dataset.apply(service.distribute(service.ShardingPolicy[policy], f"grpc://{cluster.address}"))


def epoch(dataset):
    return [np.concatenate(parts) for parts in zip(*dataset.as_numpy_iterator())]


FORMS = {
    "map": lambda: tf.data.Dataset.range(50).map(drawn).batch(8),
    "batched": lambda: tf.data.Dataset.range(50).batch(8).map(drawn.batched),
    "dataset": lambda: np2tf.pipeline(drawn, tf.data.Dataset.range(50), 5, seed=1),
    "arrays": lambda: np2tf.pipeline(drawn, np.arange(50), 8, shuffle=True, seed=1),
    "long arrays": lambda: np2tf.pipeline(drawn, np.arange(70_001), 4096, shuffle=True),
}


@pytest.mark.parametrize(("policy", "copies"), [("DYNAMIC", 1), ("OFF", 2)])
@pytest.mark.parametrize("form", FORMS)
def test_each_sample_arrives_with_fresh_draws(cluster, form, policy, copies):
    dataset = served(FORMS[form](), cluster, policy)
    (rows, first), (_, second) = epoch(dataset), epoch(dataset)
    assert np.bincount(rows).tolist() == [copies] * (70_001 if form == "long arrays" else 50)
    assert len(np.unique([first, second])) == 2 * len(rows)


def test_the_job_goes_on_after_a_worker_is_killed(cluster):
    batches = served(np2tf.pipeline(drawn, np.arange(3000), 10), cluster, "DYNAMIC").as_numpy_iterator()
    seen = [next(batches) for _ in range(5)]
    cluster.workers[0].kill()
    seen += [next(batches) for _ in range(150)]
    cluster.join(cluster.start(cluster.workers[0].port))  # TensorFlow ends the epoch only when the worker is back
    rows = np.concatenate([rows for rows, _ in [*seen, *batches]])
    assert len(set(rows)) == len(rows) > 1550
