"""HDF5 volumes, read in worker processes, augmented in the graph, and given to Keras."""

import tempfile

import _quiet  # noqa: F401
import h5py
import keras
import measuring
import numpy as np
import tensorflow as tf

import np2tf

PATCH, BATCH = 32, 8


@np2tf.python(returns=("int16[48,48,48]", "int"))  # optional; it makes the sizes static, for XLA
def read(path):
    with h5py.File(path.decode()) as file:
        return file["volume"][:], int(file.attrs["label"])


def load(path):
    volume, label = read(path)
    z, y, x = np.random.randint(0, len(volume) - PATCH + 1, 3)
    patch = volume[z : z + PATCH, y : y + PATCH, x : x + PATCH].astype(np.float32)
    if np.random.rand() < 0.5:
        patch = patch[:, :, ::-1]
    patch = np.clip(patch, -1000, 400) / 700 * np.random.uniform(0.9, 1.1)
    return patch[..., None], label


def write_scans(folder, count):
    rng, paths = np.random.default_rng(0), [f"{folder}/{number}.h5" for number in range(count)]
    for number, path in enumerate(paths):
        with h5py.File(path, "w") as file:
            volume = rng.normal(200 * (number % 2), 300, (48, 48, 48)).astype(np.int16)
            file.create_dataset("volume", data=volume, compression="gzip")
            file.attrs["label"] = number % 2
    return paths


def main():
    options = measuring.options(__doc__, samples=128, workers=2)
    with tempfile.TemporaryDirectory() as folder:
        paths = write_scans(folder, options.samples)
        print("check  ", np2tf.check(load, paths, count=options.checks))
        train = np2tf.pipeline(load, paths, BATCH, shuffle=True, workers=options.workers)

        def wrapped(path):
            return tuple(tf.numpy_function(load, [path], [tf.float32, tf.int64]))

        before = tf.data.Dataset.from_tensor_slices(paths).map(wrapped, tf.data.AUTOTUNE).batch(BATCH)
        measuring.compare(before, train, BATCH, options.seconds)

        layers = [keras.layers.Conv3D(4, 4, 4), keras.layers.GlobalAveragePooling3D(), keras.layers.Dense(1)]
        model = keras.Sequential([keras.Input((PATCH, PATCH, PATCH, 1)), *layers])
        model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
        losses = model.fit(train, epochs=2, shuffle=False, verbose=0).history["loss"]
        print(f"trained, loss {losses[-1]:.3f}")


if __name__ == "__main__":
    main()
