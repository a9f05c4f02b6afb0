"""Reading arrays from binary files, whose paths may be run-time strings."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    INT,
    STRING,
    Array,
    Kind,
    Model,
    Size,
    Static,
    Value,
    checked_dtype,
    decided,
    fresh,
    in_range,
    is_scalar,
    ops,
    python,
    python_int,
    require,
    rule,
    slice_run,
    to_ir,
    to_shape,
    to_size,
    wrap,
)
from np2tf_rules.io.byte_kernels import _numbers, _short_window
from np2tf_rules.io.kinds import (
    NEEDS_TYPE,
    ArrayType,
    RealFile,
    branch_on_kind,
    known_kinds,
    measures_of,
    sample_files,
    start_of,
    unknown,
)
from np2tf_rules.io.sources import BYTE, TEXT, Source, run_helper
from np2tf_rules.io.streams import BinaryFile
from np2tf_rules.numpy.file_kernels import _npy_array, _npy_header, _npy_rows, _npy_start, _zip_directory, _zip_member
from np2tf_rules.numpy.memory import SPLIT_BYTES

_SLOWER_BY_BYTE = 1000  # times, to take a byte by itself than as a part of the whole file
_LIKELY_FILE = 2**26  # bytes, where no sample shows the size
_WRITES = "a memory map that writes to its file"


class MemoryMap(Array):
    """A read-only array in a file. Indexing its first axis reads those rows alone; any other use reads it all."""

    __slots__ = ("_rows",)

    def __init__(self, whole: Value, rows: Callable[[Value, Value], Value]) -> None:
        super().__init__(whole, cell=fresh(whole, contiguous=False).cell)
        self._rows = rows

    def __getitem__(self, index: Any) -> Any:
        first, *rest = index if isinstance(index, tuple) and index else (index,)
        first = decided(first)
        if isinstance(first, slice) and first.step is None:
            start, count, _ = slice_run(first, self.dims[0])
            return self._window(start, count)[(slice(None), *rest)]
        if is_scalar(first) and to_ir(first).dtype.kind in "iu":
            return self._window(in_range(to_size(first), self.dims[0]), 1)[(0, *rest)]
        return super().__getitem__(index)

    def _window(self, start: Size, count: Size) -> Array:
        return fresh(self._rows(ops.as_value(start), ops.as_value(count)), contiguous=False)


def _describe(file: RealFile) -> ArrayType | dict[str, ArrayType | Exception]:
    """An archive's members are only refused if they are read."""

    def member(read: Callable[[], Any]) -> ArrayType | Exception:
        try:
            example = read()
        except ValueError as error:
            if "pickle" not in str(error) and "objects" not in str(error):
                raise
            example = None
        if isinstance(example, numpy.ndarray) and example.dtype.kind in "biufc" and example.dtype.isnative:
            return ArrayType.of(example)
        return NotImplementedError(f"a graph reads plain arrays of numbers, and {file} holds something else")

    if start_of(file, 2) != b"PK":
        if isinstance(found := member(lambda: numpy.load(file, "r" if isinstance(file, str) else None)), Exception):
            raise found
        return found
    with numpy.load(file) as archive:
        return {key: member(functools.partial(archive.__getitem__, key)) for key in archive.files}


def _read_npy(
    contents: Value, kinds: Sequence[ArrayType], source: Source, is_mapped: bool = False, shapes: Sequence[Any] = ()
) -> Array:
    start = run_helper(_npy_start, [TEXT], source.name)[0] if is_mapped else contents
    found, listed, offset, is_fortran = run_helper(
        _npy_header, [TEXT, (INT, [None]), (INT, []), (BOOL, [])], start, source.name
    )
    labels = {f"{kind.dtype.str} of rank {len(kind.shape)}": kind for kind in kinds}
    listed, kind = branch_on_kind(listed, found, labels, source)
    listed = ops.reshape(listed, [len(kind.shape)])
    layout = (listed, offset, is_fortran, kind.dtype)
    if not is_mapped or not kind.shape:
        outputs = [(kind.dtype, [None] * len(kind.shape))]
        seen = [shapes] * all(len(shape) == len(kind.shape) for shape in shapes)
        (whole,) = run_helper(_npy_array, outputs, contents, *layout, source.name, seen=seen)
        return fresh(kind.checked(whole, listed, source), contiguous=False)
    sizes: list[Size] = [ops.maximum(ops.take(listed, axis), 0) for axis in range(len(kind.shape))]
    for axis, size in enumerate(kind.shape):
        if size is not None:
            require(ops.equal(sizes[axis], size), f"the file was stated to have the shape {list(kind.shape)}")
            sizes[axis] = size

    def rows(first: Value, count: Value) -> Value:
        return run_helper(_npy_rows, [(kind.dtype, [to_size(count), *sizes[1:]])], source.name, *layout, first, count)[
            0
        ]

    return MemoryMap(run_helper(_npy_array, [(kind.dtype, sizes)], contents, *layout, source.name)[0], rows)


@dataclasses.dataclass(frozen=True, eq=False)
class Archive(Model):
    """A .npz file. `_examples` gives the members' types in each file that is known."""

    _source: Source
    _examples: Callable[[], Sequence[Mapping[str, ArrayType | Exception]]]

    stands_for = numpy.lib.npyio.NpzFile
    is_transparent = True

    def _directory(self) -> tuple[Value, ...]:
        return run_helper(_zip_directory, [(STRING, [None]), (INT, [None])], self._source.contents, self._source.name)

    def __getitem__(self, key: Static) -> Any:
        kinds = []
        for found in (example[key] for example in self._examples() if key in example):
            if isinstance(found, Exception):
                raise found
            kinds.append(found)
        if not kinds:
            raise unknown(numpy.load, f"a .npz file that has {key}")
        contents, name = self._source.contents, self._source.name
        return _read_npy(
            run_helper(_zip_member, [TEXT], contents, *self._directory(), key, name)[0], kinds, self._source
        )

    def __contains__(self, key: object) -> Any:
        return wrap(ops.reduce("any", ops.equal(self._directory()[0], to_ir(key))), Kind.PYTHON)

    def get(self, key: Static, default: object = None) -> Any:
        return python.either(self.__contains__(key), lambda: self[key], lambda: default)

    @property
    def files(self) -> list[str]:
        names, wanted = self._directory()[0], list(self._examples()[0])
        problem = f"this was converted for a .npz file with the members {', '.join(wanted)}, in that order"
        require(ops.equal(names.shape[0], len(wanted)), problem)
        listed = ops.as_value([name.encode() for name in wanted], STRING)
        require(ops.equal(ops.fit(names, [len(wanted)]), listed), problem)
        return wanted

    def keys(self) -> list[str]:
        return self.files

    __iter__ = keys

    def values(self) -> list[Any]:
        return [self[key] for key in self.files]

    def items(self) -> list[tuple[str, Any]]:
        return [(key, self[key]) for key in self.files]

    def close(self) -> None:
        pass


@rule(numpy.load, limits=f".npy and .npz files of numbers; {NEEDS_TYPE}", view=True)
def load(file: object, mmap_mode: Static = None, allow_pickle: bool = False, encoding: str = "ASCII") -> object:
    if mmap_mode not in (None, "r", "c"):
        raise NotImplementedError(_WRITES)
    source = Source.of(file)
    if not (kinds := known_kinds(numpy.load, source, ArrayType.parse, _describe)):
        raise unknown(numpy.load, "float32[N,3]")
    if archives := [kind for kind in kinds if isinstance(kind, dict)]:
        return Archive(source, lambda: archives)
    arrays = [kind for kind in kinds if isinstance(kind, ArrayType)]
    shapes = measures_of(numpy.load, source, lambda own: numpy.load(own, "r" if isinstance(own, str) else None).shape)
    return _read_npy(source.contents, arrays, source, mmap_mode == "r" and source.is_whole_file, shapes)


def _is_small_part(function: object, source: Source, size: Value) -> bool:
    """Whether taking so many bytes one by one is cheaper than reading the whole file."""
    files = [file for file in sample_files(function, source) if isinstance(file, str)]
    total = max(map(os.path.getsize, files), default=_LIKELY_FILE)
    return source.is_whole_file and size.interval[0] >= 0 and size.interval[1] * _SLOWER_BY_BYTE < total


def _raw(function: Any, file: Any, dtype: Any, count: Any, offset: Any) -> Array:
    given = numpy.dtype(dtype)
    kind = checked_dtype(given.newbyteorder("="))
    start, size = to_ir(offset, INT), ops.maximum(to_ir(count, INT) * kind.itemsize, -1)
    require(start >= 0, "the offset is negative")
    if isinstance(file, BinaryFile):
        file.seek(python_int(start), os.SEEK_CUR)
        data = to_ir(file.read(python_int(size)))
    elif _is_small_part(function, source := Source.of(file), size):
        (data,) = run_helper(_short_window, [TEXT], source.name, start, size)
    elif start.const == 0 and size.const == -1:
        data = source.contents
    else:  # it has no need of the file's length, which TensorFlow counts in 32 bits
        (data,) = ops.Kernel("tf.strings.substr({0}, {1}, {2})", can_fail=True)([source.contents, start, size], [TEXT])
    if kind == BYTE:
        return fresh(SPLIT_BYTES([data], [(BYTE, [None])])[0])
    values = fresh(run_helper(_numbers, [(kind, [None])], data, kind)[0])
    return values if given.isnative else values.byteswap()


@rule(numpy.fromfile, limits="binary files; a big-endian dtype gives the native one", always=True, contiguous=True)
def fromfile(file: object, dtype: Static = float, count: object = -1, sep: str = "", offset: object = 0) -> Array:
    if sep:
        raise NotImplementedError("np.fromfile of text")
    return _raw(numpy.fromfile, file, dtype, count, offset)


@rule(numpy.memmap, limits="for reading, in C order", view=True)
def memmap(filename: object, dtype: Static = BYTE, mode: str = "r+", offset: object = 0, shape: object = None) -> Array:
    if mode not in ("r", "readonly"):
        raise NotImplementedError(_WRITES)
    kind = checked_dtype(dtype)
    if shape is None:
        return _raw(numpy.memmap, filename, kind, -1, offset)
    sizes = to_shape(shape)
    row = python_int(ops.product(sizes[1:]))

    def rows(first: Value, count: Size) -> Value:
        start = offset + python_int(first) * row * kind.itemsize
        values = _raw(numpy.memmap, filename, kind, python_int(count) * row, start)
        return to_ir(values.reshape(*map(python_int, (to_size(count), *sizes[1:]))))

    return MemoryMap(rows(ops.as_value(0), sizes[0]), rows)
