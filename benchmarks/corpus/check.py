"""np2tf.check on every corpus case, under several seeds: there must be no false alarm.

python check.py FOLDER [FOLDER ...] [--only ID ...] [--needs none|some] [--seeds S ...]
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import score

import np2tf

INPUTS = 16


def checked(folder, case, seed):
    rng, function = np.random.default_rng(seed), score.load(folder, case)
    rows = [[score.make(spec, rng) for spec in case["args"]] for _ in range(INPUTS)]
    first, keywords = rows[0], case.get("kwargs", {})
    varying = [position for position, spec in enumerate(case["args"]) if "const" not in spec]

    def with_constants(*given):
        return function(
            *[given[varying.index(k)] if k in varying else value for k, value in enumerate(first)], **keywords
        )

    np2tf.check(with_constants, [tuple(row[position] for position in varying) for row in rows], seed=seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--needs", choices=["none", "some"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options, seconds, failures = parser.parse_args(), [], 0
    cases = [(folder, case) for folder in options.folders for case in json.loads((folder / "cases.json").read_text())]
    for seed in options.seeds:
        for folder, case in (pair for pair in cases if score.chosen(pair[1], options)):
            began, verdict = time.process_time(), "equal"
            try:
                checked(folder, case, seed)
            except (AssertionError, np2tf.ConversionError) as error:
                verdict, failures = str(error), failures + 1
            seconds.append(time.process_time() - began)
            print(f"{seconds[-1]:5.1f} s {folder.name}/{case['id']}, seed {seed}: {verdict}", flush=True)
    print(
        f"{len(seconds)} checks, {failures} failed; the median takes {statistics.median(seconds):.1f} processor seconds"
    )
    sys.exit(int(failures > 0))


if __name__ == "__main__":
    main()
