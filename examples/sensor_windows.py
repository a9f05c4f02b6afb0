"""Sensor windows with a random statistic: nested Python loops become a few array operations."""

import _quiet  # noqa: F401
import numpy as np
import tensorflow as tf
from measuring import compare, options

import np2tf

BATCH, STEPS = 64, 2000


def summarise(recording):
    """One row for every ten steps. The statistic, and whether the windows overlap, are drawn for each recording."""
    kind = np.random.randint(4)
    overlaps = np.random.rand() < 0.5
    rows = []
    for start in range(0, len(recording), 10):
        reach = 5 if overlaps and start > 0 else 0
        window = recording[start - reach : start + 10 + reach]
        if kind == 0:
            rows.append(window.mean(axis=0))
        elif kind == 1:
            rows.append(window.std(axis=0))
        elif kind == 2:
            rows.append(window.max(axis=0))
        else:
            rows.append(window.min(axis=0))
    return np.array(rows)


def main():
    chosen = options(__doc__, samples=1024)
    recordings = np.random.default_rng(0).normal(size=(chosen.samples, STEPS, 6))
    print("check  ", np2tf.check(summarise, recordings, count=chosen.checks))

    samples = tf.data.Dataset.from_tensor_slices(recordings)
    before = samples.map(lambda x: tf.numpy_function(summarise, [x], tf.float64), tf.data.AUTOTUNE).batch(BATCH)
    after = np2tf.pipeline(summarise, recordings, batch_size=BATCH)
    compare(before, after, BATCH, chosen.seconds)


if __name__ == "__main__":
    main()
