"""Loaders that need Python, with `fallback=True` and threads, beside their own parallel `numpy_function`.

python benchmarks/fallback.py [LOADER ...] [--seconds S] [--rounds N]
"""

import argparse
import os
import statistics
import tempfile
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf
from python_loaders import LOADERS
from timing import batches_per_second

import np2tf


def ratio(loader, folder, seconds, rounds):
    write, batch_size = LOADERS[loader]
    rng = np.random.default_rng(0)
    paths = [write(rng, f"{folder}/{k}").encode() for k in range(8)] * 4096
    dtypes = [part.dtype for part in tf.nest.flatten(loader(paths[0]))]
    ours = np2tf.pipeline(loader, paths, batch_size, fallback=True).repeat()
    samples = tf.data.Dataset.from_tensor_slices(paths).repeat()
    theirs = samples.map(
        lambda path: tuple(tf.nest.flatten(tf.numpy_function(loader, [path], dtypes))), tf.data.AUTOTUNE
    )
    rates = [[batches_per_second(each, seconds) for each in (ours, theirs.batch(batch_size))] for _ in range(rounds)]
    return statistics.median(a / b for a, b in rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="LOADER", help=", ".join(loader.__name__ for loader in LOADERS))
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "np2tf")
    for loader in LOADERS:
        if loader.__name__ in options.names or not options.names:
            with tempfile.TemporaryDirectory() as folder:
                found = ratio(loader, folder, options.seconds, options.rounds)
            print(f"{loader.__name__:12}{found:6.2f}x numpy_function", flush=True)


if __name__ == "__main__":
    main()
