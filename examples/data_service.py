"""A pipeline on the tf.data service, served by two worker processes that have neither np2tf nor this function."""

import contextlib
import subprocess
import sys

import _quiet  # noqa: F401
import numpy as np
import tensorflow as tf
from measuring import compare, options

import np2tf

BATCH = 64
WORKER = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))  # importing any of these now fails, as if it were not installed
import tensorflow as tf
service = tf.data.experimental.service
worker = service.WorkerServer(service.WorkerConfig(sys.argv[1], heartbeat_interval_ms=100))
print("ready", flush=True)
sys.stdin.read()
"""
service = tf.data.experimental.service


def distort(signal, number):
    """A random gain for each stretch of the signal, a shift and some noise."""
    signal = signal.copy()
    for start in range(0, len(signal), 8):
        signal[start : start + 8] *= np.random.uniform(0.8, 1.2)
    signal = np.roll(signal, np.random.randint(-20, 21))
    return signal + np.random.normal(0, 0.05, signal.shape).astype(np.float32), number


@contextlib.contextmanager
def cluster(size, without=("np2tf",)):
    """On real machines, each worker runs the few lines of WORKER with the dispatcher's address."""
    dispatcher = service.DispatchServer()
    command = [sys.executable, "-c", WORKER, dispatcher.target.partition("://")[2], *without]
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        workers = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(size)]
        for worker in workers:
            stack.callback(worker.kill)
        if not all(worker.stdout.readline() for worker in workers):
            sys.exit("a worker did not start")
        yield dispatcher.target


def main():
    chosen = options(__doc__, samples=8192)
    data = np.random.default_rng(0).standard_normal((chosen.samples, 512), np.float32), np.arange(chosen.samples)
    print("check  ", np2tf.check(distort, data, count=chosen.checks))

    before = tf.data.Dataset.from_tensor_slices(data)
    before = before.map(lambda *sample: tf.numpy_function(distort, sample, (tf.float32, tf.int64)), tf.data.AUTOTUNE)
    converted = np2tf.pipeline(distort, data, batch_size=BATCH)
    with cluster(2) as address:
        epoch = converted.apply(service.distribute(service.ShardingPolicy.DYNAMIC, address))
        numbers = np.concatenate([numbers for _, numbers in epoch.as_numpy_iterator()])
        print(f"epoch   {len(numbers)} samples, {len(set(numbers))} of them different")

        after = converted.repeat().apply(service.distribute(service.ShardingPolicy.OFF, address, compression=None))
        labels = "numpy_function, which cannot leave this process", "np2tf on two workers"
        compare(before.batch(BATCH), after, BATCH, chosen.seconds, labels)


if __name__ == "__main__":
    main()
