"""JPEG files, cropped and flipped, into Keras `fit` under MirroredStrategy; with a contact sheet of the results."""

import tempfile
from pathlib import Path

import _quiet  # noqa: F401
import keras
import numpy as np
import tensorflow as tf
from measuring import compare, options

import np2tf

BATCH, SIDE, CLASSES = 32, 96, 3


def load(path, label):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3).numpy()
    top = np.random.randint(image.shape[0] - SIDE + 1)
    left = np.random.randint(image.shape[1] - SIDE + 1)
    image = image[top : top + SIDE, left : left + SIDE]
    if np.random.rand() < 0.5:
        image = image[:, ::-1]
    return image.astype(np.float32) / 127.5 - 1, label


def make_files(folder, count):
    """Pictures of several sizes. Each has a wedge in the colour of its class, so crops and flips are plain to see."""
    rng = np.random.default_rng(0)
    paths, labels = [str(folder / f"{number}.jpg") for number in range(count)], np.arange(count) % CLASSES
    for path, label in zip(paths, labels):
        y, x = np.indices(rng.integers(SIDE + 16, SIDE + 64, 2))
        picture = np.repeat(((x // 16 + y // 16) % 2 * 40 + 40)[..., None], 3, axis=2)
        picture[(x > 40) & (y < 100) & (y > x - 10), label] = 240
        tf.io.write_file(path, tf.io.encode_jpeg(picture.astype(np.uint8)))
    return paths, labels


def write_sheet(path, *batches):
    """A row of eight images from each batch."""
    framed = np.pad([batch[:8] for batch in batches], [(0, 0), (0, 0), (2, 2), (2, 2), (0, 0)], constant_values=1)
    sheet = np.vstack([np.hstack(row) for row in framed])
    tf.io.write_file(path, tf.io.encode_png(np.round((sheet + 1) * 127.5).astype(np.uint8)))


def train(dataset, strategy):
    with strategy.scope():
        layers = [keras.layers.Conv2D(8, 5, 4, activation="relu"), keras.layers.GlobalMaxPool2D()]
        model = keras.Sequential([keras.Input((SIDE, SIDE, 3)), *layers, keras.layers.Dense(CLASSES)])
        model.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = model.fit(dataset, epochs=3, shuffle=False, verbose=0).history["loss"]
    print(f"fit     on {strategy.num_replicas_in_sync} replicas, loss", *(f"{loss:.3f}" for loss in losses))


def main():
    chosen = options(__doc__, samples=256, sheet="contact_sheet.png")
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(tf.config.list_logical_devices("GPU") or ["CPU:0", "CPU:1"])

    with tempfile.TemporaryDirectory() as folder:
        files = make_files(Path(folder), chosen.samples)
        samples = tf.data.Dataset.from_tensor_slices(files)
        print("check  ", np2tf.check(load, samples, count=chosen.checks))

        before = samples.map(lambda *sample: tf.py_function(load, sample, (tf.float32, tf.int64)), tf.data.AUTOTUNE)
        before, after = before.batch(BATCH), np2tf.pipeline(load, files, batch_size=BATCH)
        compare(before, after, BATCH, chosen.seconds, ("py_function", "np2tf"))

        write_sheet(chosen.sheet, *(next(dataset.as_numpy_iterator())[0] for dataset in (before, after)))
        print(f"sheet   {chosen.sheet}: NumPy above, TensorFlow below")
        train(np2tf.pipeline(load, files, batch_size=BATCH, shuffle=True), strategy)


if __name__ == "__main__":
    main()
