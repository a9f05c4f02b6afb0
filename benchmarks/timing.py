"""The timing loop that the benchmarks share."""

import time


def batches_per_second(dataset, seconds):
    """Work that ran ahead during the warm-up is drained before the clock starts."""
    batches = iter(dataset.prefetch(1))
    next(batches)
    for duration in (seconds / 2, seconds):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < duration or count < 2:
            next(batches)
            count += 1
    return count / (time.perf_counter() - start)
