"""Keras's helpers for images and text."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees_on, assert_same
from tensorflow.keras.preprocessing import image as legacy
from tensorflow.keras.preprocessing.sequence import pad_sequences
from tensorflow.keras.preprocessing.text import Tokenizer, text_to_word_sequence

import np2tf
from np2tf.checking.replay import replay

TEXTS = ["The cat, the DOG... and the eel!", "A dog's life", "Émeu? the\temeu", ""]
TOKENIZERS = Tokenizer(), Tokenizer(num_words=5, oov_token="<?>"), Tokenizer(char_level=True)
for tokenizer in TOKENIZERS:
    tokenizer.fit_on_texts(TEXTS[:2])
GENERATOR = legacy.ImageDataGenerator(
    rotation_range=30,
    width_shift_range=0.2,
    height_shift_range=3,
    shear_range=10,
    zoom_range=0.2,
    channel_shift_range=9.0,
    horizontal_flip=True,
    fill_mode="reflect",
    rescale=1 / 255,
    samplewise_center=True,
)


def pads(tokens):
    kept = tokens[tokens > 3]
    return (
        pad_sequences([kept, tokens, [1, 2]], maxlen=5, value=-1),
        pad_sequences([kept], 5, "float32", "post", "post"),
        pad_sequences([list(kept), tokens[:2]]),
        pad_sequences(tokens.reshape(2, 2, 2), maxlen=3),
    )


def test_sequences_are_padded_and_cut():
    agrees_on(pads, [(np.arange(8) * step,) for step in (0, 1, 2)])


def tokenizes(raw):
    text = raw.decode()
    ids = [pad_sequences(own.texts_to_sequences([text]), maxlen=9) for own in TOKENIZERS]
    rows = [TOKENIZERS[1].texts_to_matrix([text], mode) for mode in ("binary", "freq", "tfidf")]
    return (*ids, *rows, len(text_to_word_sequence(text)))


def test_a_fitted_tokenizer_gives_the_same_ids():
    rows = np2tf.auto(tokenizes).batched(tf.constant(TEXTS))
    for position, text in enumerate(TEXTS):
        assert_same(tuple(part[position] for part in rows), tokenizes(text.encode()))


def generated(x):
    return GENERATOR.standardize(GENERATOR.random_transform(x))


def paired(x):
    generator = legacy.ImageDataGenerator(rotation_range=20, vertical_flip=True, fill_mode="constant", cval=7)
    settings, seed = generator.get_random_transform(x.shape), np.random.randint(2**31)
    return generator.apply_transform(x, settings), generator.random_transform(x[..., :1], seed=seed)


def by_helpers(x):
    x = legacy.random_brightness(x, (0.5, 1.5))
    x = legacy.random_rotation(x, 20, row_axis=0, col_axis=1, channel_axis=2)
    return legacy.random_zoom(legacy.random_shift(x.transpose(2, 0, 1), 0.1, 0.2), (0.8, 1.2))


def flowing(x):
    flips, seed = legacy.ImageDataGenerator(horizontal_flip=True, rescale=0.5), np.random.randint(2**31)
    images = np.stack([x, x[::-1], x // 2])
    batches = flips.flow(images, np.arange(3), batch_size=2)
    pairs = zip(flips.flow(images, seed=seed), flips.flow(images[..., :1], seed=seed))
    return next(batches), next(batches), next(batches), batches[1], next(pairs)


@pytest.mark.parametrize("function", [generated, paired, by_helpers, flowing])
def test_the_generators_draws_replay(function):
    images = np.random.default_rng(0).uniform(0, 255, (2, 12, 15, 3)).astype(np.float32)
    replay(function, [(image,) for image in images], runs=4, with_xla=False)


def test_smart_resize():
    image = np.random.default_rng(0).integers(0, 256, (21, 30, 3), np.uint8)
    agrees_on(lambda x: (legacy.smart_resize(x, (8, 7)), legacy.smart_resize(x, (5, 16), "nearest")), [(image,)])


def test_a_constant_turn_settles_ties_as_keras_does():
    def turned(x):
        return tuple(legacy.apply_affine_transform(x, angle, order=0, fill_mode="constant") for angle in (30, 45, 90))

    agrees_on(turned, [(np.arange(150, dtype=np.float32).reshape(1, 10, 15),)], batch=False)
