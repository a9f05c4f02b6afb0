"""How a constant array was computed, as NumPy source, so that a generated file need not store it.

A formula is only a claim. The emitter evaluates it, and uses it if that gives the same bits.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from np2tf.ir.core import Constant, Formula, Value

_LONGEST = 800  # characters
_MOST_LISTED = 9  # elements

_SYMBOLS = {
    "add": "+", "subtract": "-", "multiply": "*", "divide": "/", "floor_divide": "//", "remainder": "%",
    "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!=",
    "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^",
}  # fmt: skip
_EXACT_NAMES = """
    arange linspace indices eye tri tril triu ones zeros full outer tile repeat roll flip pad diff cumsum stack
    concatenate hstack vstack dstack column_stack array asarray where clip minimum maximum absolute negative invert
    square sqrt floor ceil rint round sign
"""
# Their last bits depend on the machine. The others round as IEEE 754 says.
_INEXACT_NAMES = "exp exp2 log log2 log10 log1p sin cos tanh hypot power sinc hanning hamming blackman kaiser logspace"
_EXACT, _INEXACT = frozenset(_EXACT_NAMES.split()), frozenset(_INEXACT_NAMES.split())
_STEPS = frozenset(["floor", "ceil", "rint", "round", "sign", "floor_divide", "remainder"])


class _Unknown(Exception):
    pass


class _Spelling:
    """Spells the parts of one formula, and notes whether all were exact."""

    def __init__(self) -> None:
        self.is_exact = True

    def __call__(self, part: Any) -> str:
        if isinstance(part, Value):
            if part.formula is None:
                return self(part.const)
            self.is_exact &= part.formula.is_exact
            return part.formula.text
        if isinstance(part, (np.ndarray, np.generic)) and part.size <= _MOST_LISTED and part.dtype.kind in "biuf":
            dtype = f"np.{part.dtype.name}"
            return f"np.array({part.tolist()}, {dtype})" if part.shape else f"{dtype}({part})"
        if isinstance(part, (list, tuple)):
            members = "".join(f"{self(member)}, " for member in part)
            return f"[{members}]" if isinstance(part, list) else f"({members})"
        if isinstance(part, np.dtype) or (isinstance(part, type) and issubclass(part, (np.number, int, float))):
            return f"np.{np.dtype(part).name}"
        if part is None or type(part) in (bool, int, float, str):
            return f"({part!r})"
        raise _Unknown

    def call(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        if name in _SYMBOLS and not kwargs:
            return f"({f' {_SYMBOLS[name]} '.join(map(self, args))})"
        if name == "power" and not kwargs and type(args[1]) in (int, float) and args[1] == 2:
            return f"({self(args[0])} ** 2)"
        if name == "astype":
            return f"{self(args[0])}.astype({self(np.dtype(args[1] if args[1:] else kwargs['dtype']))})"
        if name not in _EXACT | _INEXACT:
            raise _Unknown
        self.is_exact &= name in _EXACT
        return f"np.{name}({', '.join([*map(self, args), *(f'{key}={self(part)}' for key, part in kwargs.items())])})"

    def fold(self, name: str, operands: Sequence[Value], attrs: Mapping[str, Any], result: Constant) -> str:
        if name == "cast":
            return self.call("astype", [operands[0], result.dtype], {})
        if name in ("reshape", "broadcast"):
            x = self(operands[0])
            return f"{x}.reshape{result.shape}" if name == "reshape" else f"np.broadcast_to({x}, {result.shape})"
        if name == "transpose":
            return f"{self(operands[0])}.transpose{attrs['axes']}"
        if name == "slice":
            start, size, step = int(operands[1].interval[0]), result.shape[attrs["axis"]], attrs["step"]
            window = f"{start or ''}:{start + size * step}{f':{step}' * (step != 1)}"
            return f"{self(operands[0])}[{':, ' * attrs['axis']}{window}]"
        if name == "take" and len(operands) == 2:
            return f"{self(operands[0])}[{':, ' * attrs['axis']}{self(operands[1])}]"
        if name in ("stack", "concat"):
            return self.call("stack" if name == "stack" else "concatenate", [list(operands)], attrs)
        # A scalar has the dtype of the array beside it, so it can be a plain number.
        parts = [x.const.item() if x.const is not None and not x.shape else x for x in operands]
        return self.call({"iota": "arange", "select": "where", "reverse": "flip"}.get(name, name), parts, attrs)

    def record(self, result: Value, name: str, text: str) -> None:
        """A last bit that may differ must not go on to decide a whole step."""
        if len(text) <= _LONGEST and (self.is_exact or (result.dtype.kind == "f" and name not in _STEPS)):
            result.formula = Formula(text, self.is_exact)


def _wants_formula(result: Value) -> bool:
    return result.formula is None and result.const is not None and result.const.size > _MOST_LISTED


def note_fold(result: Value, name: str, operands: Sequence[Value], attrs: Mapping[str, Any]) -> None:
    """The primitive of this name gave the result, from constants."""
    if _wants_formula(result) and result.const is not None:
        spelling = _Spelling()
        try:
            spelling.record(result, name, spelling.fold(name, operands, attrs, result.const))
        except _Unknown:
            return


def note_call(result: Value, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """NumPy's function of this name gave the result. An array among the arguments is a constant Value."""
    if _wants_formula(result):
        spelling = _Spelling()
        try:
            spelling.record(result, name, spelling.call(name, args, kwargs))
        except _Unknown:
            return


def note_grid(result: Value, axis: int, line: Value) -> None:
    """The result has the elements of `line` along one axis, and repeats them along any other."""
    if _wants_formula(result) and line.formula is not None:
        shape = tuple(size if k == axis else 1 for k, size in enumerate(result.shape))
        text = f"{line.formula.text}.reshape{shape}"
        text = text if shape == result.shape else f"np.broadcast_to({text}, {result.shape})"
        result.formula = Formula(text, line.formula.is_exact)
