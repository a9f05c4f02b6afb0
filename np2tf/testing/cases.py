"""The language of a rule's `uses`, and the Hypothesis strategy for their variables.

A variable is <family><rank>[suffix]. Variables share their trailing sizes, and a family shares its dtype. A letter as
suffix gives a variable its own dtype, and `_` gives it its own sizes too.
"""

from __future__ import annotations

import ast
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

from np2tf.ir.core import Constant, DType
from np2tf.signature import Kind, Spec

INTEGERS = ["uint8", "int64", "int32", "int16", "int8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64", "float16"]
NUMBERS = [*INTEGERS, *FLOATS, *FLOATS[:2] * 2]
FAMILIES = {
    "a": [*NUMBERS, "bool"],
    "n": NUMBERS,
    "i": INTEGERS,
    "f": FLOATS,
    "d": FLOATS[:2],  # finite and moderate
    "p": FLOATS[:2],  # positive
    "m": FLOATS[:2],  # square, well-conditioned matrices
    "c": ["complex64", "complex128"],
    "b": ["bool"],
    "u": ["uint8"],
    "k": ["int64"],  # -2..2
    "s": ["int64"],  # 0..4
    "t": ["float64"],  # 0..1
    "x": ["float64"],  # a Python float
    "j": ["int64"],  # a Python int in 0..4
}
_VARIABLE = re.compile(rf"[{''.join(FAMILIES)}]\d[a-z]?_*")
_RANGES = {"k": (-2, 2), "s": (0, 4), "j": (0, 4), "b": (0, 1), "u": (0, 255)}
_SIZES = [5, 4, 3, 2, 6]
_SPECIAL_FLOATS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, 1000.5]


@dataclass(frozen=True)
class Variable:
    name: str

    @property
    def family(self) -> str:
        return self.name[0]

    @property
    def symbols(self) -> tuple[str, ...]:
        own = self.name[2:] if self.name.endswith("_") else ""
        axes = [max(axis - 1, 0) if self.family == "m" and axis < 2 else axis for axis in range(int(self.name[1]))]
        return tuple(f"N{axis}{own}" for axis in reversed(axes))

    @property
    def dtype_key(self) -> str:
        return self.family + self.name[2:]


@dataclass(frozen=True)
class Case:
    """Types and values for the variables of one use."""

    variables: tuple[Variable, ...]
    dtypes: dict[str, str]
    sizes: dict[str, int]
    seed: int
    extreme: bool  # with NaN, infinities and the ends of the integer ranges
    static: bool  # whether the compiler is told the sizes
    ragged: str  # a size that is cut to a different length in each row, if any

    def fixed(self) -> Case:
        return replace(self, static=True, ragged="")

    def specs(self) -> list[Spec]:
        return [
            Spec(
                np.dtype(self.dtypes[variable.dtype_key]),
                tuple(self.sizes[symbol] if self.static else symbol for symbol in variable.symbols),
                Kind.PYTHON if variable.family in "xj" and not variable.symbols else Kind.ARRAY,
            )
            for variable in self.variables
        ]

    def row(self, number: int) -> list[object]:
        """New arguments for one sample; the same values every time."""
        random, arguments = np.random.default_rng([self.seed, number]), []
        for variable, spec in zip(self.variables, self.specs()):
            shape = tuple(self.sizes[symbol] for symbol in variable.symbols)
            array = np.asarray(_values(variable.family, spec.dtype, shape, random, self.extreme)).astype(spec.dtype)
            arguments.append(array if shape else array.item() if spec.kind is Kind.PYTHON else array[()])
        return arguments


def _values(family: str, dtype: DType, shape: tuple[int, ...], random: np.random.Generator, extreme: bool) -> Constant:
    if family in _RANGES or dtype.kind == "b":
        return random.integers(*_RANGES.get(family, (0, 1)), shape, endpoint=True)
    if family == "t":
        return np.where(extreme & (random.random(shape) < 0.3), random.integers(0, 3, shape) / 2, random.random(shape))
    if family == "p":
        return random.uniform(0.1, 6, shape)
    if family == "m":
        return random.uniform(-1, 1, shape) + np.eye(shape[-1]) * (shape[-1] + 1)
    if family == "c":
        return _values("d", np.dtype(float), (*shape, 2), random, extreme) @ [1, 1j]
    special: Sequence[float] | Constant
    if dtype.kind == "f":
        whole = random.integers(-8, 9, shape) / 2  # so that there are ties
        ordinary = np.where(random.random(shape) < 0.4, whole, random.normal(0, 3, shape))
        special = _SPECIAL_FLOATS if family in "anf" else [0.0, 1.0]
    else:
        limits = np.iinfo(dtype)
        ordinary = random.integers(max(limits.min, -9), 13, shape, dtype)
        special = np.array([limits.min, limits.max, limits.max // 2 + 1, limits.max - 1, 0, 100], dtype)
    return np.where(extreme & (random.random(shape) < 0.3), random.choice(special, shape), ordinary)


def is_variable(name: str) -> bool:
    return bool(_VARIABLE.fullmatch(name))


def variables_in(use: str) -> tuple[Variable, ...]:
    names = {node.id for node in ast.walk(ast.parse(use)) if isinstance(node, ast.Name)}
    return tuple(map(Variable, sorted(filter(is_variable, names))))


def _case(use: str, salt: int, choose: Callable[[Sequence[Any]], Any], empty: bool = False) -> Case:
    """`choose` picks from a sequence. The first options differ from use to use, but no array is empty in them."""
    variables = variables_in(use)
    turn = zlib.crc32(f"{use}{salt}".encode())

    def turned(options: Sequence[object], step: int) -> list[object]:
        start = (turn + step) % len(options)
        return [*options[start:], *options[:start]]

    smallest = [1, 0] if empty else [1]
    keys = sorted({variable.dtype_key for variable in variables})
    symbols = sorted({symbol for variable in variables for symbol in variable.symbols})
    return Case(
        variables,
        dtypes={key: choose(turned(FAMILIES[key[0]], 5 * step)) for step, key in enumerate(keys)},
        sizes={symbol: choose([*turned(_SIZES, step), *smallest]) for step, symbol in enumerate(symbols)},
        seed=turn + choose(range(1000)),
        extreme=choose(turned([False, True, True], turn >> 8)),
        static=choose(turned([True, False], turn >> 16)),
        ragged=choose(["", "", "", *symbols[:3]]),
    )


def plainest_case(use: str, salt: int) -> Case:
    """What `cases` gives first, and shrinks towards."""
    return _case(use, salt, lambda options: options[0])


@st.composite
def cases(draw: st.DrawFn, use: str, salt: int, empty: bool) -> Case:
    return _case(use, salt, lambda options: draw(st.sampled_from(options)), empty)
