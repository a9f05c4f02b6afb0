"""An array as bytes and bits: other dtypes over the same memory, and packing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    KEY,
    STRING,
    Array,
    DType,
    Kind,
    Model,
    Size,
    Static,
    Value,
    asarray,
    checked_dtype,
    fresh,
    np,
    ops,
    python,
    require,
    rule,
    to_ir,
    to_size,
    views,
    wrap,
)
from np2tf_rules.numpy.arranging import flat_or_axis, not_negative, spliced
from np2tf_rules.numpy.big_endian import BigEndian, is_big_endian
from np2tf_rules.numpy.memory_kernels import _joined_bytes

BYTE = numpy.dtype("uint8")
JOIN_BYTES = ops.Kernel("{_joined_bytes}({0})", (_joined_bytes,), core=1)
SPLIT_BYTES = ops.Kernel("tf.io.decode_raw({0}, tf.uint8)")


def _bitcast(x: Value, dtype: DType, shape: Sequence[Size]) -> Value:
    if x.const is not None:
        return ops.as_value(numpy.ascontiguousarray(x.const).view(dtype).reshape(shape))
    return ops.Kernel(f"tf.bitcast({{0}}, tf.{dtype.name})", core=0, cost=0)([x], [(dtype, shape)])[0]


def reinterpreted(x: Value, dtype: DType) -> Value:
    """The same bytes as another dtype. The last axis holds a whole number of its elements."""
    if BOOL in (x.dtype, dtype):
        return ops.cast(
            reinterpreted(ops.cast(x, BYTE) if x.dtype == BOOL else x, BYTE if dtype == BOOL else dtype), dtype
        )
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return _bitcast(x, dtype, x.shape) if "c" in x.dtype.kind + dtype.kind else ops.bitcast(x, dtype)
    size = to_size(x.shape[-1] * (old // new) if old > new else x.shape[-1] // (new // old))
    if old > new:
        return spliced(_bitcast(x, dtype, (*x.shape, old // new)), x.ndim - 1, 2, size)
    return _bitcast(spliced(x, x.ndim - 1, 1, size, new // old), dtype, (*x.shape[:-1], size))


@rule(
    numpy.ndarray.view,
    uses=[
        "a2.view(np.uint8)",
        "u2.view('<i2')",
        "c1.view(c1.real.dtype)",
        "a1.view()",
        "u2.view('>u2')[::-1].astype(int)",
    ],
    limits="not structured dtypes; a big-endian array has only `astype`, `reshape`, `tobytes`, `view` and indexing",
    view=True,
)
def view(self: object, dtype: Static = None, type: Static = None) -> Any:
    array = asarray(self)
    if type not in (None, numpy.ndarray):
        raise NotImplementedError("subclasses of ndarray")
    if is_big_endian(dtype):
        return BigEndian(view(array, numpy.dtype(dtype).newbyteorder("=")))
    old, new = array.dtype, array.dtype if dtype is None or dtype is numpy.ndarray else checked_dtype(dtype)
    if old.itemsize != new.itemsize:
        if not array.ndim:
            raise ValueError("the dtype of a 0d array can only change to one of the same size")
        require(array.shape[-1] * old.itemsize % new.itemsize == 0, "the last axis does not divide into the new dtype")
    step = views.Mapped(
        lambda base: reinterpreted(base, new),
        lambda base, part: ops.with_shape(reinterpreted(part, old), base.shape),
        True,
    )
    return array.viewed(step) if array is self else array.viewed(step)[()]


@rule(numpy.ndarray.tobytes, uses="np.frombuffer(a2.tobytes('F'), np.uint8)")
def tobytes(self: Array, order: str = "C") -> object:
    data = reinterpreted(to_ir(np.ravel(self, order)), BYTE)
    return wrap(JOIN_BYTES([data], [(STRING, ())])[0])


@rule(
    numpy.frombuffer,
    uses=["np.frombuffer(a2.tobytes(), a2.dtype)", "np.frombuffer(k1.tobytes(), '>u2', j0, offset=2) + 0"],
    limits="a big-endian dtype gives the same values in the native one",
    view=True,
)
def frombuffer(buffer: Any, dtype: Static = float, count: Any = -1, offset: Any = 0) -> Any:
    is_text = isinstance(buffer, bytes) or (isinstance(buffer, Array) and buffer.dtype == STRING)
    if not is_text:
        data = view(np.ravel(buffer), BYTE)
    elif isinstance(buffer, bytes):
        data = asarray(numpy.frombuffer(buffer, BYTE))
    elif (source := buffer.ir.made_by(JOIN_BYTES)) is not None:
        data = fresh(source.operands[0])
    else:
        data = fresh(SPLIT_BYTES([buffer.ir], [(BYTE, [None])])[0])
    given = numpy.dtype(dtype)
    require((offset >= 0) & (offset <= data.shape[0]), "offset must be within the buffer")
    data = data[offset:]
    if count >= 0:
        require(count * given.itemsize <= data.shape[0], "buffer is smaller than requested size")
        data = data[: count * given.itemsize]
    result = view(data, given.newbyteorder("="))
    if not given.isnative:
        result = byteswap(result)
    return result.viewed(views.Mapped(lambda base: base, None, True)) if is_text or not given.isnative else result


@rule(numpy.ndarray.byteswap, uses=["i2.byteswap()", "c1.byteswap().view(np.uint8)"], view=True)
def byteswap(self: Any, inplace: bool = False) -> Any:
    x = to_ir(self)
    parts = 2 if x.dtype.kind == "c" else 1
    data = spliced(reinterpreted(spliced(x, x.ndim, 0, 1), BYTE), x.ndim, 1, parts, x.dtype.itemsize // parts)
    data = spliced(ops.reverse(data, x.ndim + 1), x.ndim, 2, x.dtype.itemsize)
    swapped = ops.reshape(reinterpreted(data, x.dtype), x.shape)
    if inplace:
        self.assign(swapped)
        return self
    return wrap(swapped, Kind.ARRAY if isinstance(self, Array) and self.kind is Kind.ARRAY else None)


def _is_big(bitorder: str) -> bool:
    if bitorder[:1] not in ("b", "l"):
        raise ValueError("'bitorder' must be either 'little' or 'big'")
    return bitorder[0] == "b"


@rule(numpy.packbits, uses=["np.packbits(b3)", "np.packbits(i2, axis=0, bitorder='little')"], contiguous=True)
def packbits(a: Array, axis: int | None = None, bitorder: str = "big") -> object:
    if a.dtype.kind not in "biu":
        raise TypeError("expected an input array of integer or boolean data type")
    x, axis = flat_or_axis(a, axis)
    last = x.ndim - 1
    bits = ops.move_axis(ops.cast(ops.cast(x, BOOL), BYTE), axis, last)
    count = to_size((bits.shape[-1] + 7) // 8)
    words = reinterpreted(ops.fit(bits, ops.replaced(bits.shape, last, count * 8)), KEY)
    # One multiply gathers the low bit of each of eight bytes into the top byte.
    gathered = words * (0x8040201008040201 if _is_big(bitorder) else 0x0102040810204080)
    return wrap(ops.move_axis(ops.cast(ops.right_shift(gathered, 56), BYTE), last, axis))


@rule(
    numpy.unpackbits,
    uses=["np.unpackbits(u2)", "np.unpackbits(u2, 0, count=k0 * 5, bitorder='little')"],
    contiguous=True,
)
def unpackbits(a: Array, axis: int | None = None, count: object = None, bitorder: str = "big") -> object:
    if a.dtype != BYTE:
        raise TypeError("expected an input array of unsigned byte data type")
    x, axis = flat_or_axis(a, axis)
    # One multiply spreads a byte over eight, high bit first.
    words = ops.right_shift(ops.cast(x, KEY) * 0x8040201008040201, 7) & 0x0101010101010101
    bits = _bitcast(words, BYTE, (*x.shape, 8))
    bits = ops.move_axis(bits if _is_big(bitorder) else ops.reverse(bits, x.ndim), x.ndim, axis + 1)
    total = to_size(x.shape[axis] * 8)
    bits = spliced(bits, axis, 2, total)
    if count is None:
        return wrap(bits)
    wanted = ops.as_value(to_size(count))
    require(wanted >= -total, "-count larger than number of elements")
    return wrap(
        ops.fit(bits, ops.replaced(bits.shape, axis, not_negative(ops.select(wanted < 0, wanted + total, wanted))))
    )


@dataclass(frozen=True, eq=False)
class ByteArray(Model):
    """It can only be read as an array."""

    _data: Any

    stands_for = bytearray

    def __array__(self) -> Any:
        return frombuffer(self._data, BYTE).copy()

    def __len__(self) -> Any:
        return self.__array__().size


@rule(bytearray, limits="of run-time bytes, to make an array from", always=True)
def byte_array(source: object) -> ByteArray:
    if python.type_of(source) is not bytes:
        raise NotImplementedError("a bytearray of anything but bytes")
    return ByteArray(source)
