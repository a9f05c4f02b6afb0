"""Reading arrays from files, whose paths may be run-time strings."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import (
    INT,
    Array,
    Code,
    ConversionError,
    DType,
    Kind,
    Static,
    Value,
    checked_dtype,
    fresh,
    ops,
    require,
    rule,
    stated,
    to_ir,
)
from np2tf_rules.numpy.file_kernels import _read_npy, _read_raw
from np2tf_rules.os import as_path

NEEDS_TYPE = "the file's type is stated with `returns`"


def path_of(file: Any) -> Value:
    if isinstance(file, Array) and file.kind is Kind.TENSOR:
        raise TypeError("a path cannot be a tf.Tensor; call .numpy() on it")
    return to_ir(as_path(file))


def from_example(file: Any, name: str, hint: str, read: Callable[[str], Any]) -> Any:
    """What `read` gives for the example that the user names, or else for the file itself if its path is constant."""
    path, text = path_of(file), stated.statement()
    if text is None and path.const is None:
        raise stated.unknown(f"what `{name}` reads is not known until the file is opened", name, hint)
    example = text or os.fsdecode(path.const.item())  # type: ignore[union-attr]
    try:
        return read(example)
    except Exception as error:  # each library has its own
        message = f"`{example}` is neither a type nor a file that `{name}` can read: {error}"
        raise ConversionError(Code.BAD_INPUT, message, f"give an example file, or write it like {hint}") from None


def file_type(file: Any, name: str, hint: str, read: Callable[[str], Any]) -> tuple[DType, list[int | None]]:
    """An example fixes the dtype and the rank, but no size."""
    if found := stated.parse_type(stated.statement() or ""):
        return found

    def described(path: str) -> tuple[DType, list[int | None]]:
        example = read(path)
        return checked_dtype(example.dtype), [None] * example.ndim

    return from_example(file, name, hint, described)  # type: ignore[no-any-return]


@rule(numpy.load, limits=f".npy files; {NEEDS_TYPE}", always=True)
def load(file: Any, mmap_mode: Static = None, allow_pickle: bool = False) -> Any:
    if mmap_mode not in (None, "r", "c"):
        raise NotImplementedError("a memory map that writes to its file")
    dtype, shape = file_type(file, "load", "float32[N,3]", lambda path: numpy.load(path, "r"))
    spelling = f"{{_read_npy}}({{0}}, tf.{dtype.name}, {dtype.str[1:]!r}, {shape})"
    return fresh(ops.Kernel(spelling, (_read_npy,), can_fail=True)([path_of(file)], [(dtype, shape)])[0], False)


@rule(numpy.fromfile, limits="binary files, by path", always=True, contiguous=True)
def fromfile(file: Any, dtype: Static = float, count: Any = -1, sep: str = "", offset: Any = 0) -> Any:
    if sep:
        raise NotImplementedError("np.fromfile of text")
    kind, inputs = checked_dtype(dtype), [path_of(file), to_ir(count, INT), to_ir(offset, INT)]
    require(inputs[2] >= 0, "the offset is negative")
    kernel = ops.Kernel(f"{{_read_raw}}({{0}}, tf.{kind.name}, {{1}}, {{2}})", (_read_raw,), can_fail=True)
    return fresh(kernel(inputs, [(kind, [None])])[0])
