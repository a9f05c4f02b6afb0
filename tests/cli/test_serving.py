from pathlib import Path

import keras
import numpy as np
import pytest

SOURCE = """
import cv2
import numpy as np

BANK = np.abs(np.random.default_rng(0).normal(size=(201, 20)))

def noisy(x):
    return x + np.float32(np.random.rand())

def doubled(x):
    return x * 2

def resized(image):
    return (cv2.resize(image, (224, 224)) / 255.0 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]

def statistics(x):
    return {"spread": np.stack([x.std(0), np.percentile(x, 75, axis=0) - np.median(x, 0)]), "peak": x.argmax(0)}

def log_mel(wave):
    frames = np.lib.stride_tricks.sliding_window_view(wave, 400)[::160] * np.hanning(400)
    return np.log(np.abs(np.fft.rfft(frames)) ** 2 @ BANK + 1e-6)

def spectrum(x):
    x = x * 2
    values = np.linalg.eigvalsh(x.T @ x)
    return values + 1
"""


@pytest.fixture(autouse=True)
def _source(write):
    write("prepare.py", SOURCE)


def test_generated_layers_train_and_are_saved(np2tf, run_file):
    np2tf("convert", "prepare.py:noisy", "prepare.py:doubled", "-i", "x=float32[2]", "--layer")
    generated, x = run_file("prepare_tf.py"), np.ones((3, 2), np.float32)
    keras.Sequential([keras.Input((2,)), generated["NoisyLayer"](generated["DoubledLayer"]())]).save("model.keras")
    model = keras.saving.load_model("model.keras")
    assert model.output_shape == (None, 2) and (model(x) == 2).numpy().all()
    assert len(np.unique([model(x, training=True) for _ in range(2)])) == 6


@pytest.mark.parametrize(
    ("name", "given"),
    [("resized", "image=uint8[375,500,3]"), ("statistics", "x=float32[128,3]"), ("log_mel", "wave=float32[16000]")],
)
def test_a_lite_model_is_equal_in_the_interpreter(np2tf, name, given):
    np2tf("convert", f"prepare.py:{name}", "-i", given, "--target", "tflite")
    assert "equal" in np2tf("check", f"prepare.py:{name}", "-i", given, "--against", f"{name}.tflite", "-n", "6").output


@pytest.mark.parametrize(("name", "text"), [("noisy", "np.random.rand()"), ("spectrum", "np.linalg.eigvalsh")])
def test_what_a_lite_model_cannot_do_is_refused_at_its_line(np2tf, name, text):
    assert text in np2tf("convert", f"prepare.py:{name}", "-i", "x=float32[8,3]", "--target", "tflite", status=1).output
    assert not list(Path().glob("*.tflite"))


def test_a_lite_model_is_kept_up_to_date_and_no_other_is_overwritten(np2tf):
    command = "convert", "prepare.py:doubled", "--target", "tflite", "-i"
    Path("doubled.tflite").write_bytes(b"mine")
    assert "did not generate" in np2tf(*command, "x=float32[2]", status=1).output
    np2tf(*command, "x=float32[2]", "--force")
    np2tf(*command, "x=float32[2]", "--check")
    np2tf(*command, "x=float32[3]", "--check", status=1)
    np2tf("check", "prepare.py:negated=lambda x: -x", "-i", "x=float32[2]", "--against", "doubled.tflite", status=1)
