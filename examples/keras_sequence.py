"""A Keras Sequence over JPEG files, unedited, as a graph; beside Keras's own worker processes."""

import math
import tempfile
import time
from pathlib import Path

import _quiet  # noqa: F401
import cv2
import keras
import numpy as np
from measuring import options

import np2tf

BATCH, SIDE, CLASSES = 32, 224, 4
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class Photos(keras.utils.Sequence):
    def __init__(self, paths, labels, **kwargs):
        super().__init__(**kwargs)
        self.paths, self.labels = paths, labels
        self.on_epoch_end()

    def __len__(self):
        return math.ceil(len(self.paths) / BATCH)

    def on_epoch_end(self):
        self.indexes = np.random.permutation(len(self.paths))

    def __getitem__(self, index):
        chosen = self.indexes[index * BATCH : (index + 1) * BATCH]
        images = np.empty((len(chosen), SIDE, SIDE, 3), np.float32)
        for row, number in enumerate(chosen):
            image = cv2.cvtColor(cv2.imread(self.paths[number]), cv2.COLOR_BGR2RGB)
            image = cv2.resize(image, (SIDE, SIDE))
            if np.random.rand() < 0.5:
                image = image[:, ::-1]
            images[row] = (image.astype(np.float32) / 255 - MEAN) / STD
        return images, keras.utils.to_categorical(self.labels[chosen], CLASSES)


def make_files(folder, count):
    """Of ImageNet's sizes, with detail at every scale, so that each is about 100 kB."""
    rng, paths = np.random.default_rng(0), [str(folder / f"{number}.jpg") for number in range(min(count, 64))]
    for path in paths:
        size = rng.permutation([500, rng.integers(300, 420)]).tolist()
        picture = 128 + 90 * sum(cv2.resize(rng.normal(size=(n, n, 3)), size) * n**-0.35 for n in (4, 16, 64, 256))
        cv2.imwrite(path, np.clip(picture, 0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 95])
    return [paths[number % len(paths)] for number in range(count)], np.arange(count) % CLASSES


def rate_in_fit(data, samples, seconds):
    """Samples per second after the first epoch, into a model so small that it only waits for them."""
    layers = [keras.layers.Cropping2D(((0, SIDE - 2), (0, SIDE - 2))), keras.layers.Flatten()]
    model = keras.Sequential([keras.Input((SIDE, SIDE, 3)), *layers, keras.layers.Dense(CLASSES)])
    model.compile("sgd", "mse")
    ends = []

    def after_epoch(*_):
        ends.append(time.perf_counter())
        model.stop_training = len(ends) > 1 and ends[-1] - ends[0] >= seconds

    callback = keras.callbacks.LambdaCallback(on_epoch_end=after_epoch)
    model.fit(data, epochs=10_000, shuffle=False, verbose=0, callbacks=[callback])
    return samples * (len(ends) - 1) / (ends[-1] - ends[0])


def main():
    chosen = options(__doc__, samples=1024, checks=4)
    with tempfile.TemporaryDirectory() as folder:
        files = make_files(Path(folder), chosen.samples)
        slow = rate_in_fit(Photos(*files, workers=2, use_multiprocessing=True), chosen.samples, chosen.seconds)
        fast = rate_in_fit(np2tf.pipeline(Photos(*files)), chosen.samples, chosen.seconds)
        print("check  ", np2tf.check(Photos(*files), count=chosen.checks))
        print(f"before  {slow:14,.0f} samples/s  workers=2, use_multiprocessing=True")
        print(f"after   {fast:14,.0f} samples/s  np2tf: {fast / slow:.1f}x")


if __name__ == "__main__":
    main()
