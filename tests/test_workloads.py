"""The benchmark's workloads, and the draws of every corpus case, against NumPy."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same

import np2tf
from np2tf.checking.replay import replay

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def imported(name):
    spec = importlib.util.spec_from_file_location(Path(name).stem, BENCHMARKS / name)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


workloads, score = imported("workloads.py"), imported("corpus/score.py")
SAMPLES = {
    "windows": ("float64", (2000, 6)),
    "small_images": ("uint8", (40, 40, 3)),
    "large_images": ("uint8", (256, 256, 3)),
    "spectrogram_masks": ("float32", (400, 80)),
    "context_frames": ("float32", (300, 40)),
    "packed_bits": ("uint8", (24,)),
}
FOLDERS = [BENCHMARKS / "corpus" / name for name in ("vision", "signal")]
CASES = [(folder, case) for folder in FOLDERS for case in json.loads((folder / "cases.json").read_text())]


@pytest.mark.parametrize("name", SAMPLES)
def test_workload(name):
    function, (dtype, shape) = getattr(workloads, name), SAMPLES[name]
    rows = np.random.default_rng(0).uniform(0, 255, (24, *shape)).astype(dtype)
    replay(function, [(row,) for row in rows[:4]], {}, runs=2)
    batched, one_by_one = (np2tf.pipeline(function, rows, size, seed=3) for size in (24, None))
    assert_same(next(iter(batched)), np.stack(list(one_by_one)))


@pytest.mark.parametrize(("folder", "case"), CASES, ids=[case["id"] for _, case in CASES])
def test_corpus_case_replays(folder, case):
    """The scorer runs them under XLA, and benchmarks/corpus/check.py compares that value for value."""
    rng = np.random.default_rng(0)
    samples = [tuple(score.make(spec, rng) for spec in case["args"]) for _ in range(4)]
    replay(score.load(folder, case), samples, case.get("kwargs", {}), runs=2, with_xla=False)
