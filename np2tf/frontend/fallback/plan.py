"""Which statements run in Python. The plan only ever grows, from one evaluation of a function to the next."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from np2tf.errors import Code, ConversionError, Span
from np2tf.frontend.fallback.syntax import Lines, statements_of
from np2tf.samples.probes import start_of
from np2tf.samples.runs import Original
from np2tf.state import is_own_file

if TYPE_CHECKING:
    from np2tf.frontend.fallback.trials import Trials

_RAISES = "the graph would fail where Python does not"


class Replan(BaseException):
    """The plan has grown. Not an Exception, so that nothing between a region and the entry point handles it."""


class CannotCross(Exception):
    """Something that a graph cannot hold would have to enter or leave a region."""

    def __init__(self, reason: str, variable: str | None = None, enters: bool = False) -> None:
        super().__init__(reason)
        self.variable, self.enters = variable, enters


@dataclass(frozen=True)
class Region:
    """One that is in the program."""

    span: Span | None
    reasons: list[str]  # empty if the user asked for just this
    trials: Trials | None
    per_sample: float  # how often it runs


@dataclass(eq=False)
class Plan:
    original: Original | None = None  # there is none without real samples
    guesses: bool = False  # nothing may be run, and the types are guessed: only to find what else is in the way
    lines: dict[Lines, list[str]] = field(default_factory=dict)  # with the reasons
    whole: list[str] | None = None  # the reasons, if the whole function is one region
    refusals: list[ConversionError] = field(default_factory=list)
    cache: dict[Any, Any] = field(default_factory=dict)
    keeps_short_loops: bool = True  # until something is refused that unrolling them may allow
    # Of the evaluation under way:
    tried_short_loop: bool = False
    regions: list[Region] = field(default_factory=list)
    visited: dict[Span, Span | None] = field(default_factory=dict)  # each statement, and the one that called it
    real: list[tuple[Any, Any]] = field(default_factory=list)  # each constant argument, and how it is held

    def restart(self) -> None:
        self.regions, self.visited, self.real, self.tried_short_loop = [], {}, [], False

    @property
    def reasons(self) -> list[str]:
        found = (*self.lines.values(), *(region.reasons for region in self.regions))
        return list(dict.fromkeys(reason for each in found for reason in each))

    def cached(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self.cache:
            self.cache[key] = make()
        return self.cache[key]

    def statement(self, span: Span) -> Lines | None:
        """None outside the user's own source."""
        if not is_own_file(span.file):
            return None
        found = self.cached(span.file, lambda: statements_of(span.file, "".join(linecache.getlines(span.file))))
        return found.get(start_of(span))  # type: ignore[no-any-return]

    def region_of(self, statement: Lines) -> Lines | None:
        return next((lines for lines in self.lines if lines.holds(statement)), None)

    def take(self, refusal: ConversionError) -> None:
        """Put the statement that was refused in Python, or more if it is there already."""
        spans = (self.innermost(span) for span in (refusal.span, *refusal.callers) if span)
        span = next((span for span in spans if span and self.statement(span)), None)
        statement, reasons = (
            self.statement(span) if span else None,
            [_RAISES if refusal.code is Code.ALWAYS_RAISES else refusal.message],
        )
        region = statement and self.region_of(statement)
        if not region:
            self.refusals.append(refusal)
        self._add(
            region.outward() if region else statement, span, [*self.lines[region], *reasons] if region else reasons
        )

    def take_too(self, spans: list[Span], reason: str) -> bool:
        """Put these statements in Python, with all between them and a region. Gives whether any was not there yet."""
        found = [(span, lines) for span in spans if (lines := self.statement(span)) and not self.region_of(lines)]
        leading = [(lines, each.reasons) for each in self.regions for lines in self.leading_to(each.span)]
        for span, lines in found:
            near = [(each, reasons) for each, reasons in leading if each.block is lines.block] + [(lines, [reason])]
            if not self.region_of(lines):
                across = Lines(lines.block, min(each.start for each, _ in near), max(each.stop for each, _ in near))
                self._add(across, span, [text for _, reasons in near for text in reasons])
        return bool(found)

    def leading_to(self, span: Span | None) -> Iterator[Lines]:
        """The statement at a place, then the one that called its function, and so on outwards."""
        for _ in self.visited:  # a recursive function is its own caller
            if span is None or (span := self.innermost(span)) is None:
                return
            if lines := self.statement(span):
                yield lines
            span = self.visited[span]

    def grow(self, region: Lines, span: Span, problem: CannotCross) -> NoReturn:
        """`span` is that of the region's first statement."""
        name = problem.variable
        grown = region.outward() if name is None else region.back_to(name) if problem.enters else region.on_to(name)
        self._add(None if name is None and region.returns else grown, span, self.lines[region])
        raise Replan

    def _add(self, lines: Lines | None, inner: Span | None, reasons: list[str]) -> None:
        """With no lines, the statement that called the function which holds `inner`."""
        lines = lines and lines.self_contained()
        callers = self.leading_to(self.visited.get(inner) if inner else None)
        lines = lines or next(filter(None, map(Lines.self_contained, callers)), None)
        if lines is None or self.region_of(lines):
            self.whole = list(dict.fromkeys([*self.reasons, *reasons]))
            return
        for other in list(self.lines):
            if joined := lines.joined(other):
                lines, reasons = joined, [*self.lines.pop(other), *reasons]
        if lines.self_contained() != lines:
            self._add(lines, inner, reasons)
        else:
            self.lines[lines] = list(dict.fromkeys(reasons))

    def innermost(self, span: Span) -> Span | None:
        def holds(outer: Span) -> bool:
            start = span.line, span.column
            return outer.file == span.file and (outer.line, outer.column) <= start < (outer.end_line, outer.end_column)

        return max(filter(holds, self.visited), key=start_of, default=None)


current: ContextVar[Plan] = ContextVar("np2tf plan")
