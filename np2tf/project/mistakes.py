"""Errors in what the user typed or named, as opposed to code that cannot be converted."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from np2tf.errors import Code, ConversionError, Span


def bad_input(message: str, help: str = "", span: Span | None = None) -> ConversionError:
    return ConversionError(Code.BAD_INPUT, message, help, span)


def suggestion(word: str, known: Iterable[str]) -> str:
    """The nearest right spelling, or else the choices."""
    choices = list(dict.fromkeys(known))
    if nearest := difflib.get_close_matches(word, choices, 1) or difflib.get_close_matches(word.lower(), choices, 1):
        return f"did you mean `{nearest[0]}`?"
    return f"choose from {', '.join(choices)}" if choices else ""


def describe(error: BaseException) -> str:
    first_line = next(iter(str(error).splitlines()), "")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


@contextmanager
def internal_errors(debug: bool, expected: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn a fault of np2tf's own into a refusal, unless its traceback was asked for."""
    try:
        yield
    except Exception as error:
        if debug or isinstance(error, (ConversionError, *expected)):
            raise
        if isinstance(error, ImportError) and error.name in ("tensorflow", "numpy"):  # missing, or too old
            raise bad_input(str(error), f"run `pip install --upgrade {error.name}`") from error
        help = "this is a bug in np2tf; run again with --debug, and report the traceback"
        raise ConversionError(Code.INTERNAL, f"np2tf failed with {describe(error)}", help) from error
