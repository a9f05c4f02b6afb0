"""Python regions in worker processes."""

import gc
import importlib
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf
from helpers import assert_same
from PIL import ImageFile

import np2tf

pytestmark = pytest.mark.filterwarnings("ignore:np2tf")
IMAGES = np.random.default_rng(0).integers(0, 256, (11, 96, 96, 3), np.uint8)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def have_ended(pids):
    deadline = time.monotonic() + 20
    while any(map(is_alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(is_alive, pids))


def test_batches_keep_their_order_and_the_workers_end_with_the_dataset():
    table = np.arange(50_000, dtype=np.float32)

    def plain(image):
        image[0] = 0
        return image + table[-1], os.getpid(), "tensorflow" in sys.modules

    tf.numpy_function(plain, [IMAGES[0].copy()], [tf.float32, tf.int64, tf.bool])  # which leaves a wrapper on it
    read = np2tf.python(plain)

    def load(image):
        values, *about = read(image)
        return values * 2, image, *about

    dataset = np2tf.pipeline(load, IMAGES, 4, workers=2, jit=False)
    values, images, pids, has_tensorflow = map(np.concatenate, zip(*dataset.as_numpy_iterator()))
    assert_same((values, images), tuple(map(np.stack, zip(*(load(image.copy())[:2] for image in IMAGES)))))
    assert os.getpid() not in pids and not has_tensorflow.any()
    del dataset
    gc.collect()
    assert have_ended(set(pids.tolist()))


def test_uneven_samples_draws_and_switches(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    rng = np.random.default_rng(0)

    def load(size):
        noise = cv2.randn(np.zeros(1), 0, 1).item() + ImageFile.LOAD_TRUNCATED_IMAGES * 100
        return np.arange(size * 3000), str(size), np.array([np.random.rand(), random.random(), rng.random(), noise])

    def epochs():
        dataset = np2tf.pipeline(np2tf.python(load), np.arange(9), None, workers=2, seed=1)
        return [list(dataset.as_numpy_iterator()) for _ in range(2)]

    first, again = epochs(), epochs()
    assert_same([row[:2] for row in first[0]], [(np.arange(k * 3000), str(k).encode()) for k in range(9)])
    draws = [np.array([row[2] for epoch in run for row in epoch]) for run in (first, again)]
    assert len(np.unique(draws[0])) == 72 and np.array_equal(*draws) and (draws[0][:, 3] > 50).all()


def test_hooks_reach_the_workers():
    class Rolled:
        def __init__(self):
            self.names = ["0", "1", "2"]

        def __len__(self):
            return 3

        def __getitem__(self, index):
            return eval(f"{self.names[index]} + 0 * len(self.names)")

        def on_epoch_end(self):
            self.names = self.names[1:] + self.names[:1]

    dataset = np2tf.pipeline(Rolled(), batch_size=3, fallback=True, workers=1)
    assert [batch.tolist() for batch in dataset.repeat(2).as_numpy_iterator()] == [[0, 1, 2], [1, 2, 0]]


def test_an_error_or_a_death_is_reported():
    def load(k):
        if k == 35:
            raise KeyError("no such record")
        return os._exit(3) if k == 45 else k

    dataset = np2tf.pipeline(np2tf.python(load), np.arange(40), 8, workers=1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="no such record.* in sample 35"):
        list(dataset)
    dataset = np2tf.pipeline(np2tf.python(load), np.r_[0:30, 45], 8, workers=1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="a worker process died"):
        list(dataset)


def test_what_cannot_be_shared_is_refused_by_name():
    seen, lock = [], threading.Lock()
    with pytest.raises(np2tf.ConversionError, match="changes `seen` for each sample"):
        np2tf.pipeline(np2tf.python(lambda k: seen.append(k) or k), np.arange(4), workers=1)
    with pytest.raises(np2tf.ConversionError, match="cannot be copied to a worker.*lock"):
        np2tf.pipeline(np2tf.python(lambda k: k + lock.locked()), np.arange(4), workers=1)

    def rarely(k):
        if k == 53:
            seen.append(k)
        return k

    with pytest.raises(np2tf.ConversionError, match="changes `seen` for each sample"):
        np2tf.pipeline(rarely, np.arange(100), fallback=True, workers=1)
    with pytest.raises(ValueError, match="number of processes"):
        np2tf.pipeline(abs, np.arange(4), workers=True)
    assert not seen


SCRIPT = """
import os, signal, sys, time
import numpy as np, tensorflow as tf
import np2tf

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it
print("started", flush=True)
def load(k):
    time.sleep(600 if os.path.exists("stall") else 0.05)
    return os.getpid()

batches = iter(np2tf.pipeline(np2tf.python(load), np.arange(3200), 4, workers=2))
pids = next(batches).numpy()
open("stall", "w").close()  # so that the workers are busy when Ctrl-C comes
time.sleep(0.5)
print(*pids, flush=True)
time.sleep(600)
"""


def test_a_script_needs_no_guard_and_ctrl_c_ends_its_workers(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "train.py"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as script:
        try:
            assert script.stdout.readline() == "started\n"
            pids = set(map(int, script.stdout.readline().split()))
            script.send_signal(signal.SIGINT)
            script.wait(60)
        finally:
            script.kill()
    assert pids and have_ended(pids)


def test_the_example(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    monkeypatch.setattr(sys, "argv", ["hdf5_volumes", "--samples", "16", "--seconds", "0", "--checks", "2"])
    importlib.import_module("hdf5_volumes").main()
    output = capsys.readouterr().out
    assert "equal" in output and "trained, loss" in output
