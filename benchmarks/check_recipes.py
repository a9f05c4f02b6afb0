"""Runs `np2tf.check` with its defaults on each recipe at its real size, and times it.

python benchmarks/check_recipes.py [RECIPE ...]
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "recipes"))

import run

import np2tf


def is_equal(name):
    with tempfile.TemporaryDirectory() as folder:
        function, rows, _ = run.load(name, folder)
        start, processor = time.perf_counter(), time.process_time()
        try:
            report = np2tf.check(function, rows)
        except AssertionError as error:
            report = error.report
    print(
        f"{report}\n  {time.perf_counter() - start:.0f} s, and {time.process_time() - processor:.0f} processor seconds"
    )
    return bool(report)


if __name__ == "__main__":
    names = sys.argv[1:] or [name for name, (module, *_) in run.RECIPES.items() if module == "recipes"]
    sys.exit(not all([is_equal(name) for name in names]))  # noqa: C419  # a failure must not hide the rest
