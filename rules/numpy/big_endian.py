"""Arrays of a big-endian dtype, which TensorFlow lacks: they can be arranged, converted, and turned into bytes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import Array, Model, Static, asarray, call


def is_big_endian(dtype: object) -> bool:
    return isinstance(dtype, (str, numpy.dtype)) and not numpy.dtype(dtype).isnative


@dataclass(frozen=True, eq=False)
class BigEndian(Model):
    _memory: Array  # its bytes, as the native dtype of the same kind
    stands_for = numpy.ndarray

    @property
    def shape(self) -> Any:
        return self._memory.shape

    def astype(self, dtype: Static) -> Any:
        return self._memory.byteswap().astype(dtype)

    def tolist(self) -> Any:
        return self._memory.byteswap().tolist()

    def tobytes(self) -> Any:
        return self._memory.tobytes()

    def view(self, dtype: Static) -> Any:
        return self._memory.view(dtype)

    def reshape(self, *shape: object) -> BigEndian:
        return BigEndian(self._memory.reshape(*shape))

    def __getitem__(self, key: Any) -> Any:
        part = self._memory[key]
        return (
            BigEndian(part)
            if isinstance(part, Array) and part.cell
            else call(numpy.ndarray.byteswap, asarray(part))[()]
        )
