"""Finds a run-time key among constant ones, in logarithmic time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import FLOAT, INT, Constant, Value
from np2tf.runtime.keys import _hash_text
from np2tf.signature import STRING, Kind
from np2tf.staging.array import Array, wrap
from np2tf.staging.columns import encoded
from np2tf.staging.conversion import to_ir
from np2tf.staging.objects import Model

_MOST_COMPARED = 32  # so few keys are quicker to compare one by one
_HASH = ops.Kernel("{_hash_text}({0}, {1})", (_hash_text,), core=0, shared=1)


def is_key(value: object) -> bool:
    """Whether it is a run-time string or real number."""
    return isinstance(value, Array) and not value.ndim and value.dtype.kind != "c"


def are_plain(keys: Sequence[object]) -> bool:
    """Whether `position_of` can tell what each of them equals."""
    return all(issubclass(kind, (str, bytes, int, float, np.number, type(None))) for kind in set(map(type, keys)))


def position_of(keys: Sequence[object] | Constant, key: object, any_text: bool = False) -> int | Array:
    """The position of the first of the constant keys that equals `key`, or -1. An array of keys gives an array.

    Only strings and real numbers are found. With `any_text`, a str equals the bytes that encode it.
    """
    listed = keys.tolist() if isinstance(keys, np.ndarray) else keys
    if isinstance(key, Model):
        raise NotImplementedError(f"looking up a {key.stands_for.__name__} among constants")
    if not isinstance(key, Array):
        return next((position for position, known in enumerate(listed) if known == key), -1)
    kinds: tuple[type, ...] = (int, float, np.integer, np.floating, np.bool_)
    if key.dtype == STRING:
        kinds = (str, bytes) if any_text or key.python_type not in (str, bytes) else (key.python_type,)
    places = [position for position, known in enumerate(listed) if isinstance(known, kinds) and known == known]
    found = ops.broadcast(ops.as_value(-1), key.dims)
    if places:
        candidates = [listed[position] for position in places]
        known = encoded(candidates) if key.dtype == STRING else np.array(candidates)  # type: ignore[arg-type]
        found = _search(*_comparable(known, key), np.array(places, INT))
    position: int | Array = wrap(found, None if key.dims else Kind.PYTHON)
    return position


def _comparable(known: Constant, key: Array) -> tuple[Constant, Value]:
    if key.dtype == STRING:
        return known, key.ir
    if not np.can_cast(known.dtype, FLOAT) or (known.dtype == np.uint64 and known.max() >= 2**63):
        raise NotImplementedError("looking up integers that int64 cannot hold")
    dtype = FLOAT if "f" in (known.dtype.kind, key.dtype.kind) else INT
    return known.astype(dtype), to_ir(key.ir, dtype)


def _search(known: Constant, key: Value, places: Constant) -> Value:
    known, firsts = np.unique(known, return_index=True)
    places = places[firsts]
    if len(known) <= _MOST_COMPARED:
        matches = ops.equal(ops.reshape(key, (*key.shape, 1)), ops.as_value(known))
        return ops.reduce("max", ops.select(matches, ops.as_value(places), -1), [key.ndim])
    ranks, sought = _hashed(known, key) if key.dtype == STRING else (known, key)
    order = np.argsort(ranks)
    nearest = ops.clamped(ops.searchsorted(ops.as_value(ranks[order]), sought, "left"), len(known))
    is_there = ops.equal(ops.take(ops.as_value(known[order]), nearest), key)
    return ops.select(is_there, ops.take(ops.as_value(places[order]), nearest), -1)


def _hashed(known: Constant, key: Value) -> tuple[Constant, Value]:
    """The weighted sum of each text's bytes. It is worked out here without TensorFlow, which need not be started."""
    letters = known.astype(bytes).view(np.uint8).reshape(len(known), -1)
    weights = np.random.default_rng(0).integers(-(2**63), 2**63, letters.shape[1])
    hashes = np.einsum("kl,l->k", letters, weights)
    if len(np.unique(hashes)) < len(known):
        raise NotImplementedError("looking a run-time string up among keys that differ only by null bytes at the end")
    return hashes, _HASH([key, ops.as_value(weights)], [(INT, key.shape)])[0]
