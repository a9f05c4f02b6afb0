"""How refusals and notes reach a running program."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from np2tf.errors import ConversionError, Note

_P = ParamSpec("_P")
_R = TypeVar("_R")


def without_our_frames(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A refusal names the user's line, and the compiler's own frames would only bury that."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        try:
            return function(*args, **kwargs)
        except ConversionError as error:
            if os.environ.get("NP2TF_TRACEBACK"):
                raise
            raise error.with_traceback(None) from None

    call.autograph_info__ = None  # type: ignore[attr-defined]  # the mark that do_not_convert leaves
    return call


def show(notes: Iterable[Note], shown: set[Note]) -> None:
    for note in notes:
        if note not in shown:
            shown.add(note)
            file, line = (note.span.file, note.span.line) if note.span else _users_line()
            warnings.warn_explicit(f"np2tf: {note.message}", UserWarning, file, line)


def _users_line() -> tuple[str, int]:
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in ("np2tf", "tensorflow"):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def is_inside_python_op() -> bool:
    """Whether TensorFlow called back into Python to get here."""
    frame = sys._getframe().f_back if "tensorflow" in sys.modules else None
    while frame and frame.f_globals.get("__name__") != "tensorflow.python.ops.script_ops":
        frame = frame.f_back
    return frame is not None
