"""Find types for the untyped arguments by compiling with one guess after another."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from np2tf.errors import Code, ConversionError, NeedsType

MAX_FAILED_TRIALS = 48
_CAUSED_BY_TYPES = {
    *(Code.ALWAYS_RAISES, Code.DTYPE, Code.ARGUMENT, Code.NEEDS_CONSTANT),
    *(Code.VARIANTS, Code.LOOP, Code.RESULT, Code.NO_RULE),
}
Result = TypeVar("Result")
Choice = dict[str, int]  # for each argument that needs a type, the position of its guess


def search(
    attempt: Callable[[dict[str, Any]], Result], guesses: Mapping[str, Sequence[Any]]
) -> tuple[dict[str, Any], Result | ConversionError]:
    """The first guesses that compile, or else those that got furthest, and how that trial ended.

    An argument gets a type only once the compiler asks for one. After a refusal, one guess at a time is changed,
    and a change that moves the refusal further down the function is followed up first.
    """

    def values(choice: Choice) -> dict[str, Any]:
        return {name: guesses[name][choice[name]] for name in guesses if name in choice}

    def trial(choice: Choice) -> Result | ConversionError:
        while True:
            try:
                return attempt(values(choice))
            except NeedsType as error:
                if error.parameter in choice or error.parameter not in guesses:
                    return error
                choice[error.parameter] = 0
            except ConversionError as error:
                return error

    best: Choice = {}
    outcome = trial(best)
    tried = [best]
    pending: Iterator[Choice] = _neighbours(best, guesses)
    while isinstance(outcome, ConversionError) and outcome.code in _CAUSED_BY_TYPES and len(tried) < MAX_FAILED_TRIALS:
        choice = next((each for each in pending if each not in tried), None)
        if choice is None:
            break
        tried.append(choice)
        result = trial(choice)
        if not isinstance(result, ConversionError) or _progress(result) > _progress(outcome):
            best, outcome, pending = choice, result, itertools.chain(_neighbours(choice, guesses), pending)
    return values(best), outcome


def _neighbours(choice: Choice, guesses: Mapping[str, Sequence[Any]]) -> Iterator[Choice]:
    for position in range(max((len(guesses[name]) for name in choice), default=0)):
        yield from ({**choice, name: position} for name in choice if position < len(guesses[name]))


def _progress(error: ConversionError) -> list[int]:
    return [span.line for span in (*reversed(error.callers), error.span) if span]
