"""struct.unpack of run-time bytes."""

from __future__ import annotations

import re
import struct
import sys
from typing import Any

import numpy

from np2tf.ruleapi import require, rule
from np2tf_rules.builtins.strings import item, length
from np2tf_rules.numpy.memory import frombuffer

_KINDS = {**dict.fromkeys("bhilq", "i"), **dict.fromkeys("BHILQ", "u"), **dict.fromkeys("efd", "f")}


@rule(struct.unpack, limits="integers, floats, strings and padding")
def unpack(format: str, buffer: object) -> tuple[Any, ...]:
    require(length(buffer) == struct.calcsize(format), "unpack is given a buffer of another size", struct.error)
    order = format[0] if format[:1] in tuple("@=<>!") else "@"
    is_big = order in ">!" or (order in "@=" and sys.byteorder == "big")
    values: list[Any] = []
    for field in re.finditer(r"(\d*)([^\d\s@=<>!])", format):
        count, code, end = int(field[1] or 1), field[2], struct.calcsize(format[: field.end()])
        if code == "s":
            values.append(item(buffer, slice(end - count, end)))
        elif code in _KINDS:
            dtype = numpy.dtype(f"{'>' if is_big else '<'}{_KINDS[code]}{struct.calcsize(order + code)}")
            numbers = frombuffer(buffer, dtype, count, end - count * dtype.itemsize)
            values += [numbers[position].item() for position in range(count)]
        elif code != "x":
            raise NotImplementedError(f"the code {code!r} in a struct's format")
    return tuple(values)
