"""Packed bits from a large array: whole batches are sliced out of it, instead of one row after another."""

import _quiet  # noqa: F401
import numpy as np
import tensorflow as tf
from measuring import compare, options

import np2tf

BATCH = 4096


def unpack(row, label):
    return np.unpackbits(row), label


def unpack_by_hand(rows, labels):
    bits = tf.bitwise.right_shift(rows[..., None], np.arange(7, -1, -1, dtype=np.uint8)) & 1
    return tf.reshape(bits, [-1, rows.shape[1] * 8]), labels


def main():
    chosen = options(__doc__, samples=1 << 21)
    rng = np.random.default_rng(0)
    data = rng.integers(256, size=(chosen.samples, 24), dtype=np.uint8), rng.random(chosen.samples, np.float32)
    print("check  ", np2tf.check(unpack, data, count=chosen.checks))

    before = tf.data.Dataset.from_tensor_slices(data).batch(BATCH).map(unpack_by_hand, tf.data.AUTOTUNE)
    after = np2tf.pipeline(unpack, data, batch_size=BATCH)
    compare(before, after, BATCH, chosen.seconds, ("from_tensor_slices, batch, and TensorFlow by hand", "np2tf"))


if __name__ == "__main__":
    main()
