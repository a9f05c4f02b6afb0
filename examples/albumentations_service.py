"""An albumentations segmentation pipeline on the tf.data service, served by a worker that cannot import the library."""

import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the network for its latest version

import _quiet  # noqa: F401
import albumentations as A
import numpy as np
import tensorflow as tf
from data_service import cluster, service
from measuring import compare, options

import np2tf

BATCH, CLASSES = 8, 4
TRAIN = A.Compose(
    [
        A.Affine(scale=(0.8, 1.2), rotate=(-30, 30), p=0.7),
        A.RandomCrop(224, 224),
        A.HorizontalFlip(),
        A.RandomBrightnessContrast(),
        A.Normalize(),
    ]
)


def augment(image, mask):
    result = TRAIN(image=image, mask=mask)
    return result["image"], result["mask"]


def scenes(count):
    """Patches of colour, each with its class."""
    rng = np.random.default_rng(0)
    masks = rng.integers(0, CLASSES, (count, 8, 8), np.uint8).repeat(32, axis=1).repeat(32, axis=2)
    return rng.integers(0, 256, (CLASSES, 3), np.uint8)[masks], masks


def main():
    chosen = options(__doc__, samples=64)
    data = scenes(chosen.samples)
    print("check  ", np2tf.check(augment, data, count=chosen.checks))

    before = tf.data.Dataset.from_tensor_slices(data)
    before = before.map(lambda *sample: tf.numpy_function(augment, sample, (tf.float32, tf.uint8)), tf.data.AUTOTUNE)
    converted = np2tf.pipeline(augment, data, batch_size=BATCH)
    with cluster(1, without=["albumentations", "albucore", "cv2", "np2tf"]) as address:
        after = converted.repeat().apply(service.distribute(service.ShardingPolicy.OFF, address, compression=None))
        images, masks = next(after.as_numpy_iterator())
        print(f"batch   {images.dtype}{list(images.shape)} images, with the classes {np.unique(masks).tolist()}")
        labels = "numpy_function, which cannot leave this process", "np2tf on a worker without albumentations"
        compare(before.batch(BATCH), after, BATCH, chosen.seconds, labels)


if __name__ == "__main__":
    main()
