"""np2tf.pipeline beside numpy_function on every corpus case that can be batched, interleaved in one run.

    python speed.py FOLDER [FOLDER ...] [--only ID ...] [--needs none|some] [--seconds S]

The six workloads in ../run.py can be tuned one by one; this shows what the compiler does for code at large.
A case that np2tf refuses counts as 1x. Prints each ratio, then the geometric mean and the worst.
"""

import argparse
import inspect
import json
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
import score
import tensorflow as tf

sys.path.append(str(Path(__file__).resolve().parents[1]))
from timing import batches_per_second  # noqa: E402

BATCH = 128


def bound(function, case):
    """The function with its constants bound by name; None if a constant comes before an array."""
    constant = ["const" in spec for spec in case["args"]]
    if constant != sorted(constant):
        return None
    named = zip(inspect.signature(function).parameters, case["args"])
    constants = {name: score.make(spec, None) for name, spec in named if "const" in spec}
    return partial(function, **constants, **case.get("kwargs", {}))


def in_python(function, samples, example):
    dtypes = [np.asarray(leaf).dtype for leaf in score.run_numpy(function, example, {})]

    def run(*arrays):
        results = function(*score.with_arrays(example, [np.array(array)[()] for array in arrays]))
        return [np.asarray(leaf, dtype) for leaf, dtype in zip(score.leaves(results), dtypes)]

    def call(*tensors):
        return tuple(tf.numpy_function(run, tf.nest.flatten(tensors), dtypes))

    return samples.map(call, tf.data.AUTOTUNE).batch(BATCH)


def ratio(folder, case, seconds):
    import np2tf

    function = bound(score.load(folder, case), case)
    if function is None:
        return None
    rng = np.random.default_rng(0)
    rows = [tuple(score.make(spec, rng) for spec in case["args"] if "const" not in spec) for _ in range(BATCH)]
    samples = tf.data.Dataset.from_tensor_slices(tf.nest.map_structure(lambda *leaves: np.stack(leaves), *rows))
    samples = samples.cache().repeat()
    try:
        converted = np2tf.pipeline(function, samples, batch_size=BATCH, drop_remainder=True)
    except np2tf.ConversionError:
        return 1.0
    original = in_python(function, samples, rows[0])
    ratios = (batches_per_second(converted, seconds) / batches_per_second(original, seconds) for _ in range(3))
    return statistics.median(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--needs", choices=["none", "some"])
    parser.add_argument("--seconds", type=float, default=0.3)
    parser.add_argument("--at-least", type=float, nargs=2, default=(0, 0), metavar=("MEAN", "WORST"))
    options = parser.parse_args()
    ratios = {}
    for folder in options.folders:
        for case in json.loads((folder / "cases.json").read_text()):
            if score.chosen(case, options) and case["fixed_shape"] and (found := ratio(folder, case, options.seconds)):
                ratios[f"{folder.name}/{case['id']}"] = found
                print(f"{found:8.1f}x {folder.name}/{case['id']}", flush=True)
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
    print(f"{len(ratios)} cases: geometric mean {mean:.1f}x numpy_function, worst {ratios[worst]:.1f}x ({worst})")
    sys.exit(0 if mean >= options.at_least[0] and ratios[worst] >= options.at_least[1] else 1)


if __name__ == "__main__":
    main()
