"""A function that holds the GIL: in one process, in tf.data's threads, and in np2tf's worker processes.

python benchmarks/workers.py [--workers N] [--seconds S] [--rounds N]
"""

import argparse
import os
import statistics
import time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np

import np2tf

BATCH = 32


def tokenise(text):
    """Counts hashed character trigrams, in plain Python."""
    counts = [0] * 512
    for start in range(len(text) - 2):
        counts[(text[start] * 961 + text[start + 1] * 31 + text[start + 2]) % 512] += 1
    return np.array(counts, np.float32)


def rate(step, seconds):
    """Samples per second. The warm-up also drains whatever ran ahead."""
    step()
    for duration in (seconds / 2, seconds):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < duration:
            step()
            count += 1
    return count * BATCH / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    texts = [rng.integers(97, 123, 20_000, np.uint8).tobytes() for _ in range(64 * BATCH)]
    datasets = {
        "threads": np2tf.pipeline(np2tf.python(tokenise), texts, BATCH),
        f"workers={options.workers}": np2tf.pipeline(np2tf.python(tokenise), texts, BATCH, workers=options.workers),
    }
    ratios = {name: [] for name in datasets}
    for _ in range(options.rounds):
        alone = rate(lambda: np.stack([tokenise(text) for text in texts[:BATCH]]), options.seconds)
        for name, dataset in datasets.items():
            ratios[name].append(rate(iter(dataset.repeat()).get_next, options.seconds) / alone)
    print(f"{'one process':12}{alone:8,.0f} samples/s")
    for name, found in ratios.items():
        print(f"{name:12}{statistics.median(found):8.2f}x")


if __name__ == "__main__":
    main()
