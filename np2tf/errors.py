"""Refusals and notes: a stable code, the user's line, and a next step."""

from __future__ import annotations

import enum
import linecache
from dataclasses import dataclass


class Code(enum.Enum):
    """Why something is refused. Codes are never reused; docs/diagnostics.md explains each."""

    SYNTAX = "NT001"
    NO_RULE = "NT002"
    ARGUMENT = "NT003"
    NEEDS_CONSTANT = "NT004"
    ALWAYS_RAISES = "NT005"
    CAPTURED_WRITE = "NT006"
    ALIAS = "NT007"
    VARIANTS = "NT008"
    RESULT = "NT009"
    NO_SOURCE = "NT010"
    NEEDS_TYPE = "NT011"
    IMPURE = "NT012"
    LIMIT = "NT013"
    LOOP = "NT014"
    DTYPE = "NT015"
    REMOVED = "NT016"
    BAD_INPUT = "NT017"
    RAGGED_BATCH = "NT018"
    INTERNAL = "NT019"


@dataclass(frozen=True)
class Span:
    """A range of the user's source. Lines count from 1 and columns from 0."""

    file: str
    line: int
    column: int = 0
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column + 1}"

    def underlined(self) -> str:
        text = linecache.getline(self.file, self.line).rstrip()
        if not text:
            return ""
        end = self.end_column if self.end_line == self.line else len(text)
        lead = len(text[: self.column].expandtabs(4))
        gutter = str(self.line)
        return f"{gutter} | {text.expandtabs(4)}\n{' ' * len(gutter)} | {' ' * lead}{'^' * max(end - self.column, 1)}"


@dataclass(frozen=True)
class Note:
    """Something that converts, but that the user should hear about."""

    message: str
    span: Span | None = None
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.span.file}:{self.span.line}: {self.message}" if self.span else self.message


class ConversionError(Exception):
    """np2tf cannot match what the code does, and says where and why."""

    ag_pass_through = True  # or AutoGraph rewraps the error in its own frames
    _keras_call_info_injected = True  # or a Keras layer turns it into a RuntimeError that has only its code

    def __init__(self, code: Code, message: str, help: str = "", span: Span | None = None) -> None:
        super().__init__(code, message, help, span)
        self.code, self.message, self.help, self.span = code, message, help, span
        self.callers: list[Span] = []  # innermost first
        self.others: list[ConversionError] = []  # what else is in the way, further on in the function
        self.remedy = ""  # the one change that would make all of it run

    def __str__(self) -> str:
        lines = [f"{self.code.value} {self.message}"]
        if self.span:
            lines += [f" --> {self.span}", self.span.underlined()]
        for caller in self.callers:
            text = linecache.getline(caller.file, caller.line).strip()
            lines.append(f"called from {caller.file}:{caller.line}: {text}")
        lines.append(self.help and f"help: {self.help}")
        lines += [
            f"also {other.code.value} {other.message}\n --> {other.span}\n{other.span.underlined()}"
            for other in self.others
            if other.span
        ]
        lines.append(self.remedy and f"to run it as it is: {self.remedy}")
        return "\n".join(filter(None, lines))


class NeedsType(ConversionError):
    """The function computes with an argument whose type was not given."""

    def __init__(self, parameter: str) -> None:
        super().__init__(
            Code.NEEDS_TYPE,
            f"the type of `{parameter}` is not known",
            f"state it, for example with --input '{parameter}=float32[N,3]'",
        )
        self.parameter = parameter
