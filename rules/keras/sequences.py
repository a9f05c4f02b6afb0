"""pad_sequences, and a fitted Tokenizer."""

from __future__ import annotations

from typing import Any

import keras
import numpy
from keras.src.legacy.preprocessing import text as legacy

from np2tf.ruleapi import (
    INT,
    STRING,
    Array,
    Static,
    asarray,
    call,
    capture,
    lists,
    np,
    ops,
    position_of,
    python,
    python_int,
    rule,
    to_ir,
    to_size,
    vmap,
    wrap,
)
from np2tf.ruleapi.toolkit import align_to_axis, index_range, pad_along, smaller_size, take_along
from np2tf_rules.builtins.strings import as_list, substituted

_FILTERS = '!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n'
_SPLIT = ops.Kernel("tf.strings.split({0}, {1})")
_CHARACTERS = ops.Kernel('tf.strings.unicode_split({0}, "UTF-8")')


@rule(keras.utils.pad_sequences, limits="of numbers")
def pad_sequences(
    sequences: Any,
    maxlen: Any = None,
    dtype: Static = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: object = 0.0,
) -> object:
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError("padding and truncating are 'pre' or 'post'")

    def fitted(sequence: object) -> Any:
        items = asarray(sequence, dtype)
        count = items.shape[0]
        kept = smaller_size(count, maxlen)
        places = index_range(maxlen) - (maxlen - kept if padding == "pre" else 0)
        sources = np.clip(places + (count - kept if truncating == "pre" else 0), 0, count)
        is_item = align_to_axis((places >= 0) & (places < kept), 0, items.ndim)
        return np.where(is_item, take_along(pad_along(items, 0, 1, 0), sources, 0), asarray(asarray(value), dtype))

    def each(function: Any) -> Any:
        if isinstance(sequences, (list, tuple)):
            return np.stack([function(sequence) for sequence in sequences])
        return vmap(lambda k: function(python.get_item(sequences, k)), lists.length(sequences))

    maxlen = python_int(to_size(np.max(each(lambda own: asarray(call(len, own)))) if maxlen is None else maxlen))
    return each(fitted)


def _words(text: object, filters: str, lower: bool, split: str) -> Array:
    text = call(str.lower, text) if lower else text
    if filters:
        any_filter = "".join(f"\\x{{{ord(character):x}}}" for character in filters)
        text = substituted(text, f"[{any_filter}]", split.replace("\\", "\\\\"), everywhere=True)
    pieces = _SPLIT([to_ir(text), to_ir(split)], [(STRING, [None])])[0]
    return asarray(wrap(ops.take(pieces, to_ir(np.flatnonzero(wrap(ops.not_equal(pieces, to_ir(""))))))))


@rule(legacy.text_to_word_sequence, view=True)
def text_to_word_sequence(input_text: object, filters: str = _FILTERS, lower: bool = True, split: str = " ") -> object:
    return as_list(_words(input_text, filters, lower, split).ir, "")


def _token_ids(tokenizer: Any, text: object) -> Array:
    def setting(name: str) -> Any:
        return capture(lambda: getattr(tokenizer, name))

    if setting("analyzer") is not None or python.type_of(text) not in (str, bytes):
        raise NotImplementedError("a Tokenizer with an analyzer, or given lists of words")
    if setting("char_level"):
        lowered = call(str.lower, text) if setting("lower") else text
        tokens = wrap(_CHARACTERS([to_ir(lowered)], [(STRING, [None])])[0])
    else:
        tokens = _words(text, setting("filters"), setting("lower"), setting("split"))
    setting("word_index")  # so that a new fit is noticed
    limit, unknown = setting("num_words") or numpy.inf, tokenizer.word_index.get(setting("oov_token"), -1)
    known = {word: number for word, number in tokenizer.word_index.items() if number < limit}
    ids = np.take(numpy.array([*known.values(), unknown], INT), position_of(list(known), tokens, any_text=True))
    return asarray(ids[ids >= 0] if unknown < 0 else ids)


@rule(legacy.Tokenizer.texts_to_sequences, limits="of a fitted Tokenizer", view=True)
def texts_to_sequences(self: object, texts: object) -> object:
    return [_token_ids(self, text).tolist() for text in lists.items(texts)]


@rule(legacy.Tokenizer.texts_to_matrix, limits="of a fitted Tokenizer", always=True)
def texts_to_matrix(self: Any, texts: object, mode: str = "binary") -> object:
    if mode not in ("binary", "count", "freq", "tfidf"):
        raise ValueError("Unknown vectorization mode")
    width = self.num_words or len(self.word_index) + 1

    def row(text: object) -> Any:
        ids = _token_ids(self, text)
        counts = np.zeros(width + 1)
        np.add.at(counts, np.minimum(ids, width), 1)
        counts = counts[:width]
        if mode != "tfidf":
            return np.sign(counts) if mode == "binary" else counts / (np.maximum(ids.size, 1) if mode == "freq" else 1)
        documents = numpy.array([self.index_docs.get(number, 0) for number in range(width)])
        return (
            np.sign(counts) * (1 + np.log(np.maximum(counts, 1))) * numpy.log(1 + self.document_count / (1 + documents))
        )

    return np.stack([row(text) for text in lists.items(texts)])
