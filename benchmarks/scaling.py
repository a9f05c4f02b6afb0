"""The workloads at ten times the batch size, and at ten times the sample size: time per element, and peak memory.

    python benchmarks/scaling.py [WORKLOAD ...] [--seconds S]

Each setting runs in a new process, so that its peak memory and the wait for its first batch are its own.
"""

import argparse
import functools
import math
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import run
import workloads
from timing import batches_per_second

FACTOR = 10
CROPS = {"small_images": 32, "large_images": 224}
FIXED_LENGTH = "windows"  # its code has the number of steps written in


def longer(name, shape):
    """The function and the sample shape that give ten times as many elements."""
    if name not in CROPS:
        return getattr(workloads, name), (shape[0] * FACTOR, *shape[1:])
    side, crop = (round(size * math.sqrt(FACTOR)) for size in (shape[0], CROPS[name]))
    return functools.partial(workloads.crop_flip_cutout, size=crop), (side, side, 3)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def measure(name, setting, seconds):
    """Seconds to the first batch, nanoseconds for each element of the result, and the memory gained in MB."""
    import tensorflow as tf

    from np2tf import pipeline

    dtype, _, shape, size = run.WORKLOADS[name]
    function, shape = longer(name, shape) if setting == "sample" else (getattr(workloads, name), shape)
    size *= FACTOR if setting == "batch" else 1
    rows = np.random.default_rng(0).integers(0, 256, (size * (64 if name == run.FROM_ARRAY else 4), *shape), "uint8")
    rows = rows.astype(dtype)
    list(tf.data.Dataset.range(1))  # starts TensorFlow's runtime
    began, before = time.perf_counter(), peak()
    dataset = pipeline(function, rows, size, drop_remainder=True).repeat()
    elements = math.prod(next(iter(dataset)).shape[1:])
    return time.perf_counter() - began, 1e9 / (size * batches_per_second(dataset, seconds)) / elements, peak() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(run.WORKLOADS))
    parser.add_argument("--seconds", type=float, default=1.5)
    options = parser.parse_args()
    for name in options.names or run.WORKLOADS:
        found = {}
        for setting in ("usual", "batch", "sample")[: 2 if name == FIXED_LENGTH else 3]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found[setting] = process.submit(measure, name, setting, options.seconds).result()
        first, each, memory = found.pop("usual")
        cells = [f"{what} x{FACTOR}: time {own / each:.2f}x, {held:.0f} MB" for what, (_, own, held) in found.items()]
        print(f"{name:18} first batch {first:.1f} s, {memory:.0f} MB; {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
