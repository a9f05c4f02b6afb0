"""Arrays at the top level of a generated file: by an expression that gives the same bits, or else stored compactly."""

from __future__ import annotations

import ast
import base64
import textwrap
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from np2tf.emit.constants import identical, listing, nested, number
from np2tf.errors import Note
from np2tf.ir.core import Constant, Formula
from np2tf.ir.program import Program

_CHUNK = 108  # characters on a line
_MOST_LISTED_LINES = 6  # a longer listing is compressed: nobody would read it
_MOST_LISTED = 400  # elements; more cannot fit those lines
_MOST_SQUEEZED = 1 << 17  # bytes; past this, compressing quickly matters more
_FEWEST_TEXTS = 8
_LEAST_NAMED_DATA, _LEAST_DATA = 1 << 12, 1 << 18  # bytes; a table without a name is mostly a rule's own
_MOST_STORED_EXACTLY = 1 << 13  # bytes; a larger table is computed even if that rounds as the machine does
_FORMULA_SPREAD = 4  # the formatter fills about a quarter of each line of a long formula
_SEPARATOR = b"\0"


def compiled_in(program: Program) -> list[Note]:
    """A note for each table that looks like the user's data, which the generated code will not read again."""
    notes = {}
    for node in program.body.walk():
        for value in node.operands:
            array = value.const
            if array is None or not all(array.strides) or value in notes or value.formula:
                continue
            is_large = array.nbytes >= (_LEAST_NAMED_DATA if value.name else _LEAST_DATA)
            if array.size >= _FEWEST_TEXTS if array.dtype.hasobject else is_large:
                what = f"{array.size:,} strings" if array.dtype.hasobject else f"{array.dtype}{list(array.shape)}"
                name = f"`{value.name}` ({what})" if value.name else f"a table ({what})"
                notes[value] = Note(f"{name} is compiled in; convert again when it changes", node.origin.span)
    return list(notes.values())


def numpy_array(array: Constant, imported: Callable[[str], str], formula: Formula | None = None) -> str:
    """`imported` gives the file's name for a module of the standard library."""
    if not array.size:
        return f"np.zeros({array.shape}, {array.dtype.str!r})"
    if array.size <= _MOST_LISTED and len(listing(array)) <= _CHUNK - 20:
        return listing(array)
    if array.dtype.kind in "iuf" or array.dtype == bool:
        with np.errstate(all="ignore"):
            for text, values in _guesses(array):
                if identical(np.broadcast_to(values.astype(array.dtype), array.shape), array):
                    text = text if values.dtype == array.dtype else f"({text}).astype(np.{array.dtype.name})"
                    return text if values.shape == array.shape else f"np.broadcast_to({text}, {array.shape})"
    computed = _by_formula(array, formula) if formula else None
    if computed and (len(computed) <= _CHUNK or array.nbytes > _MOST_STORED_EXACTLY):
        return computed
    stored = _stored(array, imported)
    return computed if computed and _FORMULA_SPREAD * len(computed) < len(stored) else stored


def _stored(array: Constant, imported: Callable[[str], str]) -> str:
    is_joinable = not array.dtype.hasobject or all(
        type(text) is bytes and _SEPARATOR not in text for text in array.flat
    )
    if array.size <= _MOST_LISTED or not is_joinable:
        lines = _wrapped(array)
        if len(lines) <= _MOST_LISTED_LINES or not is_joinable:  # the formatter would give each number a line
            dtype = "object" if array.dtype.hasobject else f"np.{array.dtype.name}"
            return "\n    ".join(["np.array([", *lines]) + f"\n], {dtype})  # fmt: skip"
    return _compressed(array, imported)


def _by_formula(array: Constant, formula: Formula) -> str | None:
    """The formula's text, if it gives this array, or one that only repeats this array along some axes."""
    if array.dtype.kind not in "biuf" or not (formula.is_exact or array.nbytes > _MOST_STORED_EXACTLY):
        return None
    try:
        with np.errstate(all="ignore"):
            text, values = formula.text, np.asarray(eval(formula.text, {"np": np, "__builtins__": {}}))
    except (ArithmeticError, IndexError, NameError, TypeError, ValueError):  # it holds `inf`, say
        return None
    if values.shape != array.shape and values.ndim == array.ndim:
        text += f"[{', '.join(':1' if size == 1 else ':' for size in array.shape)}]"
        values = values[tuple(slice(1 if size == 1 else None) for size in array.shape)]
    if (values.dtype, values.shape) != (array.dtype, array.shape) or not identical(values, array):
        return None
    if not formula.is_exact:  # the code around it may rely on its bounds
        if not np.isfinite(array).all():
            return None
        text = f"np.clip({text}, {number(array.min())}, {number(array.max())})"
    return ast.unparse(ast.parse(text))


def _guesses(array: Constant) -> Iterator[tuple[str, Constant]]:
    """Each with its values. They use only arithmetic that gives the same table on every machine."""
    if array.dtype == bool and array.any():  # what a write to a window leaves
        spans = [(int(places.min()), int(places.max()) + 1) for places in array.nonzero()]
        box = tuple(stop - start for start, stop in spans)
        widths = [(start, size - stop) for (start, stop), size in zip(spans, array.shape)]
        yield f"np.pad(np.ones({box}, bool), {widths})", np.pad(np.ones(box, bool), widths)
    if array.ndim == 1 and array.dtype == np.float32:  # too narrow to show the last bit of a float64 cosine
        for window in (np.hanning, np.hamming):
            yield f"np.{window.__name__}({array.size})", window(array.size)
            yield f"np.{window.__name__}({array.size + 1})[:-1]", window(array.size + 1)[:-1]
    if array.ndim == 2:
        yield f"np.eye{array.shape}", np.eye(*array.shape)
        yield f"np.tri{array.shape}", np.tri(*array.shape)
    if array.ndim > 2 and len(array) == array.ndim - 1:
        yield f"np.indices({array.shape[1:]})", np.indices(array.shape[1:])
    corner = array.flat[0].item() + 0
    steps = [array[(0,) * axis + (min(1, size - 1),)].flat[0].item() - corner for axis, size in enumerate(array.shape)]
    if not all(abs(number) < 2**31 for number in (corner, *steps)):
        return
    terms, values = [], np.zeros((), np.int64)
    for axis, (size, step) in enumerate(zip(array.shape, steps)):
        if step:
            later = array.ndim - axis - 1
            positions = f"np.arange({size})" + (f"[:{', None' * later}]" if later else "")
            terms.append(positions if step == 1 else f"{positions} * {step}")
            values = values + np.arange(size).reshape(-1, *[1] * later) * (1 if step == 1 else step)
    if terms:
        yield " + ".join(terms + [str(corner)] * bool(corner)), values + corner if corner else values
    if array.ndim == 1 and array.dtype.kind == "f" and steps[0]:
        size, last = array.size, array[-1]
        divisor = round((size - 1) / (float(last) - corner), 2) if last != corner else 1
        start = round(corner * divisor, 2)
        positions = f"(np.arange({size}) + {start})" if start else f"np.arange({size})"
        yield f"{positions} / {divisor}", (np.arange(size) + start) / divisor
        ends = number(array[0]), number(last)
        if np.isfinite(last):
            yield f"np.linspace({ends[0]}, {ends[1]}, {size})", np.linspace(float(ends[0]), float(ends[1]), size)


def _wrapped(array: Constant) -> list[str]:
    lines = [""]
    for member in (f"{nested(row)}," for row in array):
        if array.ndim > 1 and not array.dtype.hasobject and len(member) > _CHUNK:
            lines += textwrap.wrap(member, _CHUNK, break_on_hyphens=False)
        elif len(lines[-1]) + len(member) < _CHUNK:
            lines[-1] = f"{lines[-1]} {member}".lstrip()
        else:
            lines.append(member)
    return list(filter(None, lines))


def _compressed(array: Constant, imported: Callable[[str], str]) -> str:
    raw = _SEPARATOR.join(array.flat) if array.dtype.hasobject else array.tobytes()
    data = base64.b64encode(zlib.compress(raw, 9 if len(raw) <= _MOST_SQUEEZED else 1))
    chunks = "".join(f'    "{data[start : start + _CHUNK].decode()}"\n' for start in range(0, len(data), _CHUNK))
    unpacked = f"{imported('zlib')}.decompress({imported('base64')}.b64decode(\n{chunks}))"
    flat = (
        f"np.array({unpacked}.split({_SEPARATOR!r}), object)"
        if array.dtype.hasobject
        else f"np.frombuffer({unpacked}, {array.dtype.str!r})"
    )
    return f"{flat}{f'.reshape{array.shape}' if array.ndim > 1 else ''}  # fmt: skip"
