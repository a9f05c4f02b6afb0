"""tf.io.decode_image, whose rank follows the file, GFile, and tf.lookup's constant tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import STRING, Model, Static, fresh, ops, position_of, require, rule, to_ir
from np2tf_rules.builtins.strings import applied
from np2tf_rules.io.byte_kernels import _part
from np2tf_rules.io.sources import TEXT, run_helper
from np2tf_rules.io.streams import open_file
from np2tf_rules.tensorflow import LIBRARY
from np2tf_rules.tensorflow.opaque import passed_through
from np2tf_rules.tensorflow.tensors import as_tensor, tensor


@rule(tf.io.decode_image, limits="GIF and WebP need `expand_animations=False`", always=True)
def decode_image(
    contents: object,
    channels: Static = None,
    dtype: Static = tf.uint8,
    name: object = None,
    expand_animations: bool = True,
) -> object:
    if expand_animations:
        (start,) = run_helper(_part, [TEXT], to_ir(contents), 0, 4)
        has_frames = ops.equal(start, to_ir("GIF8")) | ops.equal(start, to_ir("RIFF"))
        require(~has_frames, "decode_image gives this file an axis of frames; pass expand_animations=False")
    options = {"channels": channels, "dtype": dtype, "expand_animations": False}
    return passed_through(tf.io.decode_image, [contents], options)


@rule(tf.io.gfile.GFile, limits="for reading bytes", always=True)
def open_anywhere(name: object, mode: str = "r") -> object:
    if mode != "rb":
        raise NotImplementedError("a GFile in another mode than 'rb'")
    return open_file(name, mode)


@dataclass(frozen=True, eq=False)
class Table(Model):
    _real: Any

    stands_for = tf.lookup.StaticHashTable

    def _entries(self) -> list[Any]:
        """The keys, the values, and the default value."""
        table = getattr(self._real, "_table", self._real)
        with tf.init_scope():
            if table is None or not tf.executing_eagerly():
                raise NotImplementedError("a table that has no entries, or cannot be read before the graph runs")
            return [part.numpy() for part in (*table.export(), table.default_value)]

    def lookup(self, keys: object, name: object = None) -> Any:
        known, values, default = self._entries()
        sought = tensor(keys).ir
        places = to_ir(position_of(known, fresh(sought), any_text=True))
        found = ops.take(ops.as_value([default, *values], values.dtype), places + 1)
        if buckets := getattr(self._real, "_num_oov_buckets", 0):
            text = sought if sought.dtype == STRING else applied("as_string", STRING, sought)
            found = ops.select(
                places < 0, applied("to_hash_bucket_fast", found.dtype, text, buckets) + len(known), found
            )
        return as_tensor(fresh(found))

    __getitem__ = lookup

    def size(self) -> Any:
        return as_tensor(fresh(to_ir(len(self._entries()[0]) + getattr(self._real, "_num_oov_buckets", 0))))


LIBRARY.model(tf.lookup.StaticHashTable, tf.lookup.StaticVocabularyTable)(Table)
