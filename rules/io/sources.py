"""What a reader is given: a path, an open file, or bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import STRING, Array, DType, Kind, Model, Size, Value, asarray, literal, ops, to_ir
from np2tf_rules.numpy.memory import JOIN_BYTES, SPLIT_BYTES
from np2tf_rules.os.links import Resolved
from np2tf_rules.os.paths import as_path

BYTE = numpy.dtype("uint8")
TEXT: tuple[DType, Sequence[Size | None]] = (STRING, [])
_READ_FILE = ops.Kernel("tf.io.read_file({0})", can_fail=True)


def run_helper(
    helper: Callable[..., Any],
    outputs: Sequence[tuple[DType, Sequence[Size | None]]],
    *args: object,
    seen: Iterable[Sequence[ops.Measure]] = (),
    **options: object,
) -> tuple[Value, ...]:
    """Call a helper on one sample. IR values are its inputs, and any other argument is written as a literal.

    `seen` has, for each output, its shape or its value in each sample file.
    """
    inputs: list[Value] = []

    def spelled(argument: object) -> str:
        if isinstance(argument, Value):
            inputs.append(argument)
            return f"{{{len(inputs) - 1}}}"
        if isinstance(argument, numpy.dtype):
            return f"tf.{argument.name}"
        return str(literal(argument)).replace("{", "{{").replace("}", "}}")

    parts = [*map(spelled, args), *(f"{name}={spelled(value)}" for name, value in options.items())]
    spelling = f"{{{helper.__name__}}}({', '.join(parts)})"
    return ops.Kernel(spelling, (helper,), can_fail=True, seen=tuple(map(tuple, seen)))(inputs, outputs)


def path_of(file: Any) -> Value:
    if isinstance(file, Resolved):
        return path_of(file._leads_there)
    if isinstance(file, Array) and file.kind is Kind.TENSOR:
        raise TypeError("a path cannot be a tf.Tensor; call .numpy() on it")
    return to_ir(as_path(file))


@dataclass(frozen=True, eq=False)
class Source(Model):
    """A file's bytes, which are only read if they are used, and its name for errors."""

    contents: Value
    name: Value
    is_whole_file: bool

    @staticmethod
    def of(file: object) -> Source:
        """From a path, or all that is left of an open binary file."""
        if isinstance(file, OpenFile):
            return file.hand_over()
        return Source.of_bytes(_READ_FILE([path_of(file)], [TEXT])[0])

    @staticmethod
    def of_bytes(contents: Value) -> Source:
        read = contents.made_by(_READ_FILE)
        return Source(contents, read.operands[0] if read else to_ir("bytes in memory"), read is not None)

    @staticmethod
    def of_buffer(buffer: object) -> Source:
        """From bytes or an array of them. One that was made from a file is not put together again."""
        data = to_ir(buffer)
        if data.dtype == STRING and not data.shape:
            return Source.of_bytes(data)
        if data.dtype != BYTE:
            raise TypeError("expected bytes, or an array of uint8")
        split = data.made_by(SPLIT_BYTES)
        return Source.of_bytes(split.operands[0] if split else JOIN_BYTES([asarray(buffer).ravel().ir], [TEXT])[0])


class OpenFile(Model):
    """What `open` and `BytesIO` give."""

    def hand_over(self) -> Source:
        """The rest of it, for a reader that leaves the position anywhere."""
        raise NotImplementedError("handing a file that was opened as text to a binary reader")
