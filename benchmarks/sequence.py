"""A Keras Sequence over real-size JPEG files in `fit`: as Keras can run it, and through np2tf.pipeline.

    python benchmarks/sequence.py [--samples 2048] [--seconds 10]

The Sequence is that of examples/keras_sequence.py. Each contender runs in a process of its own.
"""

import argparse
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

from keras_sequence import Photos, make_files, rate_in_fit  # noqa: E402

import np2tf  # noqa: E402

BASELINE = "2 processes"
CONTENDERS = {
    BASELINE: lambda files: Photos(*files, workers=2, use_multiprocessing=True),
    "2 threads": lambda files: Photos(*files, workers=2),
    "1 thread": lambda files: Photos(*files),
    "np2tf": lambda files: np2tf.pipeline(Photos(*files)),
}


def measure(name, files, seconds):
    multiprocessing.set_start_method(None, force=True)  # Keras's workers start as they would in a script
    return rate_in_fit(CONTENDERS[name](files), len(files[0]), seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=2048)
    parser.add_argument("--seconds", type=float, default=10)
    chosen, rates = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        files = make_files(Path(folder), chosen.samples)
        for name in CONTENDERS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rates[name] = process.submit(measure, name, files, chosen.seconds).result()
            print(f"{name:12} {rates[name]:8,.0f} samples/s  {rates[name] / rates[BASELINE]:5.2f}x", flush=True)


if __name__ == "__main__":
    main()
