"""Augmentation inside a Keras model, which is trained and exported; what it serves is equal to NumPy's."""

import subprocess
import sys
import tempfile
from pathlib import Path

import _quiet  # noqa: F401
import cv2
import keras
import numpy as np
from measuring import options

import np2tf

SIDE, CLASSES = 32, 3
SERVER = """
import sys
sys.modules["np2tf"] = sys.modules["cv2"] = None  # neither can be imported here
import numpy as np, tensorflow as tf
model = tf.saved_model.load("exported")
np.save("served.npy", model.serve(np.load("requests.npy")))
"""


def prepare(image):
    return cv2.resize(image, (SIDE, SIDE)).astype(np.float32) / 127.5 - 1


def augment(image):
    top, left = np.random.randint(0, 9, 2)
    image = image[top : top + 40, left : left + 40]
    if np.random.rand() < 0.5:
        image = image[:, ::-1]
    return prepare(image) * np.float32(np.random.uniform(0.8, 1.2))


def make_data(count):
    """Noise, a little brighter in the channel of its class."""
    labels = np.arange(count) % CLASSES
    images = np.random.default_rng(0).integers(0, 200, (count, 48, 48, 3)) + 50 * np.eye(3)[labels, None, None]
    return images.astype(np.uint8), labels


def main():
    chosen = options(__doc__, samples=512)
    images, labels = make_data(chosen.samples)
    network = keras.Sequential([keras.layers.GlobalAvgPool2D(), keras.layers.Dense(CLASSES)])
    layer = np2tf.layer(augment, inference=prepare)
    model = keras.Sequential([keras.Input((48, 48, 3), dtype="uint8"), layer, network])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.1), loss, jit_compile=True)
    losses = model.fit(images, labels, batch_size=32, epochs=3, verbose=0).history["loss"]
    print("fit     under XLA, loss", *(f"{loss:.3f}" for loss in losses))

    with tempfile.TemporaryDirectory() as name:
        folder, requests = Path(name), images[:16]
        model.export(folder / "exported", verbose=False)
        np.save(folder / "requests.npy", requests)
        server = subprocess.run([sys.executable, "-c", SERVER], cwd=folder, capture_output=True, text=True)
        if server.returncode:
            sys.exit(server.stderr)
        served, expected = np.load(folder / "served.npy"), network(np.stack([prepare(image) for image in requests]))
    np.testing.assert_allclose(served, expected, atol=1e-5)
    print(f"served  equal to NumPy's, to within {np.abs(served - expected).max():.1g}, in a process without np2tf")


if __name__ == "__main__":
    main()
