"""What a check found."""

from __future__ import annotations

import enum
import os
from dataclasses import asdict, dataclass, field
from typing import Any


class Verdict(enum.Enum):
    """The values are the command's exit codes."""

    EQUAL = 0
    DIFFERENT = 1
    UNCHECKED = 2

    def __str__(self) -> str:
        return ("equal", "different", "could not check")[self.value]


@dataclass(frozen=True)
class Unreached:
    file: str
    line: int
    test: str
    outcome: bool

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}: `{self.test}` was never {str(self.outcome).lower()}"


@dataclass
class Report:
    """True if the two sides are equal."""

    name: str
    verdict: Verdict = Verdict.UNCHECKED
    method: str = ""
    reason: str = ""  # the difference, or why there is no answer
    file: str = ""
    line: int = 0
    examples: int = 0  # on which the two sides were compared
    raised: int = 0  # further examples, on which the original raised
    first_error: str = ""
    borderline: int = 0  # examples that were within rounding of a cast or a comparison
    largest_error: float = 0
    ways: list[str] = field(default_factory=list)  # in which the TensorFlow code was run
    fixed_sizes: list[str] = field(default_factory=list)  # at which a type with unknown sizes was checked too
    not_run: list[str] = field(default_factory=list)  # ways and sizes that were left out, and why
    unreached: list[Unreached] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)  # of the shrunk failure
    draws: list[str] = field(default_factory=list)
    replay: str = ""

    def __bool__(self) -> bool:
        return self.verdict is Verdict.EQUAL

    def __str__(self) -> str:
        return f"{self.verdict}: {self.details()}"

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        """How a notebook shows it."""
        printer.text(str(self))

    def details(self) -> str:
        if self:
            lines = [f"{self.name}: {self.examples} examples, {self.method}; largest error {self.largest_error:.2g}"]
        else:
            lines = [f"{self.name}: {self.reason}", *([f"compared: {self.method}"] if self.examples else [])]
        lines += [f"input: {name} = {value}" for name, value in self.inputs.items()]
        lines += [f"draw: {draw}" for draw in self.draws]
        if self.raised:
            lines.append(f"the original raised on {self.raised} more, first {self.first_error}")
        if self.borderline and self:
            lines.append(f"{self.borderline} of them differ by no more than the original's own rounding can explain")
        if self:
            lines += [f"run: {'; '.join(self.ways)}"] * bool(self.ways)
            lines += [f"and at fixed sizes: {sizes}" for sizes in self.fixed_sizes]
        lines += [f"not run: {what}" for what in self.not_run]
        lines += [f"not reached: {branch}" for branch in self.unreached]
        return "\n  ".join([*lines, *([f"replay: {self.replay}"] if self.replay else [])])

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict.name.lower()}


class CheckFailed(AssertionError):
    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        self.report = report
