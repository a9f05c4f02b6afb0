"""Generated code before its variables have names: expressions are text, with a token for each variable."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from np2tf.ir.core import Origin

# `repr` escapes these two characters, so no string of the user's can pass for a token.
TOKEN = re.compile("\0(\\d+)\1")
_TOKEN_WIDTH = 6  # about as long as a name


@dataclass(eq=False)
class Variable:
    token: str
    hint: str
    kept: bool = False  # worth a line of its own, even if it is used once


@dataclass(eq=False)
class Statement:
    targets: list[Variable]
    text: str
    origins: list[Origin] = field(default_factory=list)
    effect: bool = False  # runs even if its targets are unused
    is_check: bool = False
    can_fail: bool = False


@dataclass(eq=False)
class Function:
    """A nested function is called only while the statement that mentions it runs."""

    token: str
    hint: str
    params: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    result: Statement = field(default_factory=lambda: Statement([], "()"))
    is_lambda: bool = False
    free: list[Variable] = field(default_factory=list)  # set by `tidy`, in order of first use

    @property
    def lines(self) -> list[Statement]:
        return [*self.statements, self.result]


class Symbols:
    """What each token stands for."""

    def __init__(self) -> None:
        self._all: list[Variable | Function] = []

    def _token(self) -> str:
        return f"\0{len(self._all):0{_TOKEN_WIDTH - 2}}\1"

    def variable(self, hint: str, kept: bool = False) -> Variable:
        self._all.append(variable := Variable(self._token(), hint, kept))
        return variable

    def function(self, hint: str) -> Function:
        self._all.append(function := Function(self._token(), hint))
        return function

    def mentioned(self, text: str) -> list[Variable | Function]:
        return [self._all[int(number)] for number in TOKEN.findall(text)]

    def functions(self, text: str) -> list[Function]:
        return [symbol for symbol in self.mentioned(text) if isinstance(symbol, Function)]

    def read(self, text: str) -> Iterator[Variable]:
        """The variables that an expression reads, through its nested functions too."""
        for symbol in self.mentioned(text):
            yield from symbol.free if isinstance(symbol, Function) else [symbol]

    def fingerprint(self, function: Function) -> str:
        """The same for two functions that differ only in the names of their variables."""
        numbers: dict[Variable, int] = {}

        def spell(symbol: Variable | Function) -> str:
            if isinstance(symbol, Variable):
                return f"\0{numbers.setdefault(symbol, len(numbers))}\1"
            lines = [tupled([param.token for param in symbol.params])]
            lines += (f"{tupled([target.token for target in line.targets])} = {line.text}" for line in symbol.lines)
            return "{" + self.substituted("\n".join(lines), spell) + "}"

        return spell(function)

    def substituted(self, text: str, spell: Callable[[Variable | Function], str]) -> str:
        return TOKEN.sub(lambda match: spell(self._all[int(match[1])]), text)


def listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(texts)}]"


def tupled(texts: Sequence[str]) -> str:
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def packed(texts: Sequence[str]) -> str:
    """What a function returns: one value alone, or else a tuple."""
    return texts[0] if len(texts) == 1 else tupled(texts)
