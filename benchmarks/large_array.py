"""One epoch of packed rows through np.unpackbits: np2tf.pipeline beside from_tensor_slices, batch and map.

    python benchmarks/large_array.py [--rows 100000000] [--in-place]

Each contender runs in a process of its own, so that its peak memory is its own. The rows take 24 bytes each, and
a contender that copies them needs about twice their size. `--in-place` runs only those that do not.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import tensorflow as tf

import np2tf
from np2tf.runtime.sources import _held

BATCH = 4096


def by_hand(rows):
    def unpack(batch):
        bits = tf.bitwise.right_shift(batch[..., None], np.arange(7, -1, -1, dtype=np.uint8)) & 1
        return tf.reshape(bits, [-1, 192])

    return tf.data.Dataset.from_tensor_slices(rows).batch(BATCH).map(unpack, tf.data.AUTOTUNE).prefetch(2)


CONTENDERS = {
    "from_tensor_slices": by_hand,
    "np2tf": lambda rows: np2tf.pipeline(np.unpackbits, rows, BATCH),
    "np2tf, shuffled": lambda rows: np2tf.pipeline(np.unpackbits, rows, BATCH, shuffle=True),
}
IN_PLACE = {
    "in place": lambda rows: np2tf.pipeline(np.unpackbits, rows, BATCH, copy=False),
    "in place, shuffled": lambda rows: np2tf.pipeline(np.unpackbits, rows, BATCH, shuffle=True, copy=False),
}
CONTENDERS |= IN_PLACE


def measure(name, count):
    """Seconds to build the dataset, seconds for the epoch, and the peak memory in GB."""
    rows = np.random.default_rng(0).integers(2**64, size=(count, 3), dtype=np.uint64).view(np.uint8)
    if CONTENDERS[name] is by_hand:
        rows = _held(rows)  # from_tensor_slices makes copies of its own, so let go of the array first
    start = time.perf_counter()
    dataset = CONTENDERS[name](rows)
    built = time.perf_counter()
    seen = sum(batch.shape[0] for batch in dataset)
    if seen != count:
        raise AssertionError(f"{name} gave {seen} of {count} rows")
    return built - start, time.perf_counter() - built, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--in-place", action="store_true", help="only copy=False, with no baseline")
    chosen, baseline = parser.parse_args(), None
    for name in IN_PLACE if chosen.in_place else CONTENDERS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            set_up, epoch, peak = process.submit(measure, name, chosen.rows).result()
        baseline = baseline or epoch
        print(
            f"{name:20} set-up {set_up:5.1f} s  epoch {epoch:6.1f} s  {baseline / epoch:5.1f}x  peak {peak:4.1f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
