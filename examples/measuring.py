"""What the examples share: their options, and the timing of a pipeline before and after."""

import argparse
import time


def options(description, **defaults):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    for name, default in {"seconds": 1.0, "checks": 20, **defaults}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    parser.add_argument("--debug", action="store_true", help="show TensorFlow's log")
    return parser.parse_args()


def rate(dataset, batch_size, seconds):
    """Samples per second. A warm-up drains whatever ran ahead while the first batch was compiled."""
    batches = iter(dataset.repeat())
    next(batches)
    for duration in (seconds / 2, seconds):
        count, start = 0, time.perf_counter()
        while not count or time.perf_counter() - start < duration:
            next(batches)
            count += 1
    return count * batch_size / (time.perf_counter() - start)


def compare(before, after, batch_size, seconds, labels=("numpy_function", "np2tf")):
    slow, fast = rate(before, batch_size, seconds), rate(after, batch_size, seconds)
    print(f"before  {slow:14,.0f} samples/s  {labels[0]}")
    print(f"after   {fast:14,.0f} samples/s  {labels[1]}: {fast / slow:.1f}x")
