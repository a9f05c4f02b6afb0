"""A whole function: its IR, and how the Python arguments and results map onto it."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import Any

from np2tf.errors import Note, Span
from np2tf.ir.core import Constant, DType, Region, Value
from np2tf.signature import Spec


@dataclass(frozen=True)
class Input:
    """A leaf of an argument: `body.params[index]`."""

    index: int
    spec: Spec
    also: tuple[DType, ...] = ()  # narrower integer dtypes that may be widened to the spec's


@dataclass(frozen=True)
class Output:
    """A leaf of the result: `body.results[index]`."""

    index: int


@dataclass
class Program:
    """`arguments` and `result` are trees (see `np2tf.trees`).

    An argument's leaves are `Input`, `Untyped` or constants that were folded in. The result's are `Output`, an
    `Untyped` of the arguments that is passed through, or None. The last parameter of `body` is the key.
    """

    name: str
    doc: str
    signature: inspect.Signature
    arguments: dict[str, Any]
    body: Region
    result: Any
    unused: frozenset[str] = frozenset()  # parameters that the function never reads, which accept anything
    batched: bool = False
    under_xla: bool = False  # whether the caller compiles all of it, with its own `jit_compile`
    may_be_under_xla: bool = False  # whether a caller might, so that the guards must decide when they are traced
    exact: frozenset[int] = frozenset()  # results whose last bits a later stage depends on; see `passes.sensitivity`
    notes: list[Note] = field(default_factory=list)
    remarks: list[tuple[Span, str]] = field(default_factory=list)  # what became of a line, for `explain`
    twin: Program | None = None  # for float64 where this takes float32, or the reverse; one function may serve both
    unrounded: dict[Value, Constant] | None = None  # if it does: the float64 value of each float32 constant
