"""Three zipped TFRecord files of varying length, turned into context frames and one-hot labels."""

import tempfile
from pathlib import Path

import _quiet  # noqa: F401
import numpy as np
import tensorflow as tf
from measuring import compare, options

import np2tf

BATCH, BANDS, CONTEXT, WORDS = 16, 13, 5, 20
FILES = {"features": tf.float32, "endpoints": tf.int64, "word": tf.int64}


def frames_and_labels(features, endpoints, word):
    """Each frame with its neighbours. Between the endpoints its class is the word; elsewhere it is 0, for silence."""
    frames = features.reshape(-1, BANDS)
    rows = []
    for t in range(len(frames)):
        around = [frames[min(max(t + step, 0), len(frames) - 1)] for step in range(-CONTEXT, CONTEXT + 1)]
        rows.append(np.concatenate(around))
    classes = np.zeros(len(frames), np.int64)
    classes[endpoints[0] : endpoints[1]] = word[0]
    return np.stack(rows), np.eye(WORDS, dtype=np.float32)[classes]


def make_files(folder, count):
    rng = np.random.default_rng(0)
    lengths = rng.integers(100, 300, count)
    records = {
        "features": [{"float_list": {"value": rng.normal(size=length * BANDS).tolist()}} for length in lengths],
        "endpoints": [{"int64_list": {"value": sorted(rng.integers(length, size=2).tolist())}} for length in lengths],
        "word": [{"int64_list": {"value": [word]}} for word in rng.integers(1, WORDS, count).tolist()],
    }
    for name, features in records.items():
        with tf.io.TFRecordWriter(str(folder / name)) as writer:
            for feature in features:
                example = tf.train.Example(features={"feature": {"data": tf.train.Feature(**feature)}})
                writer.write(example.SerializeToString())


def read(path, dtype):
    form = {"data": tf.io.FixedLenSequenceFeature([], dtype, allow_missing=True)}
    return tf.data.TFRecordDataset(str(path)).map(lambda record: tf.io.parse_single_example(record, form)["data"])


def in_python(*sample):
    results = tf.numpy_function(frames_and_labels, sample, (tf.float32, tf.float32))
    return tuple(tf.ensure_shape(result, [None, None]) for result in results)


def main():
    chosen = options(__doc__, samples=512)
    with tempfile.TemporaryDirectory() as folder:
        make_files(Path(folder), chosen.samples)
        samples = tf.data.Dataset.zip(*(read(Path(folder, name), dtype) for name, dtype in FILES.items()))
        print("check  ", np2tf.check(frames_and_labels, samples, count=chosen.checks))

        before = samples.map(in_python, tf.data.AUTOTUNE).padded_batch(BATCH)
        after = np2tf.pipeline(frames_and_labels, samples, batch_size=BATCH, padded=True)
        compare(before, after, BATCH, chosen.seconds)


if __name__ == "__main__":
    main()
