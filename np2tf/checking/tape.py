"""Serves recorded draws to the original, in order, and compares their arguments."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.checking.recording import MOST_DRAWS, Draw
from np2tf.checking.rounding import Nudger
from np2tf.checking.subject import Difference
from np2tf.ir import ops

_PARAMETER_TOLERANCE = 1e-4
_MOST_UNRECORDED = 5000


class Endless(BaseException):
    """The original keeps drawing, as a retry loop does on an input where no try can succeed."""


@dataclass(frozen=True, eq=False)
class Served:
    """A draw, cut to its true shape, with the original's call that asked for it."""

    draw: Draw
    call: str
    marks: Any


class Tape:
    """With `strict`, a draw that does not match the recording is a Difference. Otherwise a fresh one is made.

    `nudge` is for draws that have matched once. Each count is then worked out again from its bits, at a rate that is
    off by a rounding error. The original's rate is not compared, as the nudges before it may move a small one far.
    """

    def __init__(
        self,
        draws: Sequence[Draw],
        strict: bool = True,
        audited: collections.Counter[str] | None = None,
        nudge: Nudger | None = None,
    ):
        self.memory: dict[Any, Any] = {}
        self.served: list[Served] = []
        self.call = ""  # the original's call under way
        self._draws, self._strict, self._audited, self._nudge = draws, strict, audited, nudge
        self._spare = np.random.default_rng(0)

    def rewound(self) -> Tape:
        return Tape(self._draws, self._strict, self._audited, self._nudge)

    def _next(self) -> Draw | None:
        return self._draws[len(self.served)] if len(self.served) < len(self._draws) else None

    def upcoming(self) -> tuple[str | None, int | None]:
        draw = self._next()
        return (None, None) if draw is None else (draw.sampler, draw.stream)

    def serve(self, sampler: ops.Sampler, parameters: Sequence[Any], shape: tuple[int, ...], marks: Any) -> Any:
        parameters = [np.broadcast_to(parameter, shape) for parameter in parameters]
        try:
            draw = self._matched(sampler, parameters, shape)
        except Difference:
            if self._strict:
                raise
            if len(self._draws) >= MOST_DRAWS or len(self.served) > len(self._draws) + _MOST_UNRECORDED:
                raise Endless from None
            bits = np.asarray(self._spare.integers(2**64, size=shape, dtype=np.uint64))
            draw = Draw((), repr(sampler), None, tuple(parameters), bits, bits, _sampled(sampler, bits, parameters))
        self.served.append(Served(draw, self.call, marks))
        return draw.values.copy()[()]

    def _matched(self, sampler: ops.Sampler, parameters: Sequence[Any], shape: tuple[int, ...]) -> Draw:
        draw, wanted = self._next(), f"{self.call} draws {described(repr(sampler), parameters, shape)}"
        if draw is None:
            raise Difference(f"{wanted}, but the TensorFlow code makes no such draw")
        problem = Difference(
            f"{wanted}, but the TensorFlow code draws {described(draw.sampler, draw.parameters, draw.values.shape)}"
        )
        fits = draw.values.ndim == len(shape) and all(have >= want for have, want in zip(draw.values.shape, shape))
        if draw.sampler != repr(sampler) or not fits or len(parameters) != len(draw.parameters):
            raise problem
        if draw.values.shape != shape:
            cut = tuple(map(slice, shape))
            parts = {name: getattr(draw, name)[cut] for name in ("natural", "bits", "values")}
            draw = replace(draw, parameters=tuple(parameter[cut] for parameter in draw.parameters), **parts)
        if self._nudge and sampler.dtype.kind == "i" and not all(map(_is_whole, draw.parameters)):
            rates = [x if _is_whole(x) else self._nudge.rate(x) for x in draw.parameters]
            return replace(draw, values=_sampled(sampler, draw.bits, rates))
        if not all(map(_same, parameters, draw.parameters)):
            raise problem
        if self._audited is not None and self._audited[draw.sampler] < (32 if sampler.fusable else 2):
            if not _same(_sampled(sampler, draw.bits, draw.parameters), draw.values):
                raise Difference(f"{wanted}, but the TensorFlow code's `_{draw.sampler}` has another distribution")
            self._audited[draw.sampler] += 1
        return draw

    def finish(self) -> None:
        if self._strict and (draw := self._next()) is not None:
            extra = described(draw.sampler, draw.parameters, draw.values.shape)
            raise Difference(f"the TensorFlow code draws {extra}, but the original makes no such draw")


def _sampled(sampler: ops.Sampler, bits: Any, parameters: Sequence[Any]) -> Any:
    return np.asarray(sampler.function(*map(tf.constant, (bits, *parameters))))


def _is_whole(parameter: Any) -> bool:
    """As a bound or a number of trials is, which no rounding has touched."""
    return bool(np.array_equal(parameter, np.round(parameter)))


def _same(wanted: Any, got: Any) -> bool:
    if wanted.dtype.kind != "f":
        return bool(np.array_equal(wanted, got))
    return bool(np.allclose(got, wanted, rtol=_PARAMETER_TOLERANCE, atol=1e-9, equal_nan=True))


def described(sampler: str, parameters: Sequence[Any], shape: tuple[int, ...]) -> str:
    texts = [summary(p.flat[0] if p.size and (p == p.flat[0]).all() else p) for p in parameters]
    return f"{sampler}({', '.join([*texts, *([f'size={shape}'] if shape else [])])})"


def summary(value: Any) -> str:
    return " ".join(np.array2string(np.asarray(value), threshold=24, edgeitems=2, separator=", ").split())
