"""What kinds of file a reader is compiled for: as stated, as real samples show, and as the user's code expects.

A kind is whatever a graph must know beforehand, such as a dtype and rank, or an image's mode. Each has its own branch.
"""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy

from np2tf.ruleapi import INT, Code, ConversionError, DType, Value, checked_dtype, ops, python_int, stated
from np2tf_rules.io.byte_kernels import _one_of, _with_sizes
from np2tf_rules.io.lookahead import shape_tests
from np2tf_rules.io.sources import Source, run_helper

RealFile: TypeAlias = "str | io.BytesIO"
_Kind = TypeVar("_Kind")
NEEDS_TYPE = "the file's type comes from real samples, or is stated with `returns`"


class ArrayType(NamedTuple):
    dtype: DType
    shape: tuple[int | None, ...]

    @staticmethod
    def parse(text: str) -> ArrayType | None:
        found = stated.parse_type(text)
        return found and ArrayType(found[0], tuple(found[1]))

    @staticmethod
    def of(example: numpy.ndarray[Any, Any]) -> ArrayType:
        """An example fixes the dtype and the rank, but no size."""
        return ArrayType(checked_dtype(example.dtype), (None,) * example.ndim)

    def checked(self, array: Value, sizes: Value, source: Source) -> Value:
        """With the sizes that were stated. `sizes` are those in the file's header."""
        if all(size is None for size in self.shape):
            return array
        return run_helper(_with_sizes, [self], array, sizes, list(self.shape), source.name)[0]


def sample_files(function: object, source: Source) -> Iterator[RealFile]:
    """The file itself if its path is a constant, or else those that `function` is given on the first samples."""
    if source.is_whole_file and source.name.const is not None:
        yield from filter(os.path.isfile, [os.fsdecode(source.name.const.item())])
        return
    for call in stated.real_calls(function):
        given = next(iter((*call.args, *call.kwargs.values())))
        if isinstance(given, (numpy.ndarray, io.BytesIO)):
            with contextlib.suppress(ValueError):  # it has been closed
                yield io.BytesIO(given.tobytes() if isinstance(given, numpy.ndarray) else given.getvalue())
        elif isinstance(path := given.name if hasattr(given, "read") else given, (str, bytes, os.PathLike)):
            yield from filter(os.path.isfile, [os.fsdecode(path)])


def start_of(file: RealFile, size: int) -> bytes:
    if not isinstance(file, str):
        return file.getvalue()[:size]
    with open(file, "rb") as opened:
        return opened.read(size)


def known_kinds(
    function: Any, source: Source, parse: Callable[[str], _Kind | None], describe: Callable[[RealFile], _Kind]
) -> list[_Kind]:
    """Stated kinds and example files are separated by `|`. Empty if nothing is stated and there are no samples."""
    kinds: list[_Kind] = []
    text = stated.statement()
    for part in map(str.strip, text.split("|")) if text else ():
        try:
            kinds.append(parse(part) or describe(part))
        except (ConversionError, NotImplementedError):
            raise
        except Exception as error:  # each library has its own
            message = f"`{part}` is neither a type nor a file that `{function.__name__}` can read: {error}"
            raise ConversionError(Code.BAD_INPUT, message, "give an example file, or correct the type") from None
    for file in () if text else sample_files(function, source):
        try:
            kinds.append(describe(file))
        except (ConversionError, NotImplementedError):
            raise
        except Exception:  # a bad sample is for the run to report
            continue
    return [kind for position, kind in enumerate(kinds) if kind not in kinds[:position]]


def measures_of(function: object, source: Source, measure: Callable[[RealFile], _Kind]) -> list[_Kind]:
    """Of several sample files, or of none. They only make such files faster, so any failure is as good as no answer."""
    try:
        found = list(map(measure, sample_files(function, source)))
    except Exception:
        return []
    return found if len(found) > 1 else []


def unknown(function: Any, hint: str) -> ConversionError:
    name = function.__name__
    return stated.unknown(f"what `{name}` reads is not known until the file is opened", name, hint)


def with_expected(kinds: Sequence[_Kind], shapes: Mapping[_Kind, tuple[int, ...]]) -> list[_Kind]:
    """Also the kinds that the code has a branch for, as in `if image.ndim == 2:`, since a rare one is in no sample.

    `shapes` has a typical shape for each candidate.
    """
    tests = shape_tests()
    seen = [shapes[kind] for kind in kinds if kind in shapes]

    def is_expected(shape: tuple[int, ...]) -> bool:
        return len(seen) == len(kinds) and any(test(shape) and not any(map(test, seen)) for test in tests)

    return [*kinds, *(kind for kind, shape in shapes.items() if is_expected(shape))]


def branch_on_kind(data: Value, found: Value, kinds: Mapping[str, _Kind], source: Source) -> tuple[Value, _Kind]:
    """The data and its kind, by the label that is `found` at run time. The caller is compiled once for each kind."""
    data, position = run_helper(_one_of, [(data.dtype, data.shape), (INT, [])], data, found, list(kinds), source.name)
    distinct = [kind for k, kind in enumerate(kinds.values()) if kind not in list(kinds.values())[:k]]
    numbers = ops.as_value([distinct.index(kind) for kind in kinds.values()])
    return data, distinct[int(python_int(ops.take(numbers, position))) if len(distinct) > 1 else 0]
