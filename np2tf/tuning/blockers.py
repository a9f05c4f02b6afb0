"""For a function that is refused: how much of its time the lines in the way take."""

from __future__ import annotations

import contextlib
import io
import sys
import time
from collections.abc import Sequence
from types import FrameType
from typing import Any

from np2tf.checking.subject import Sample, Subject
from np2tf.errors import Span

_SECONDS = 1.0


def shares_of_time(subject: Subject, samples: Sequence[Sample], spans: Sequence[Span]) -> list[float] | None:
    """Each line's share, with all that it calls. None if the original does not run on the samples."""
    spent = dict.fromkeys(((span.file, span.line) for span in spans), 0.0)
    entered: dict[FrameType, tuple[tuple[str, int], float]] = {}
    files = {file for file, _ in spent}

    def trace(frame: FrameType, event: str, _: Any) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        if frame in entered:
            line, start = entered.pop(frame)
            spent[line] += time.perf_counter() - start
        if event == "line" and (line := (frame.f_code.co_filename, frame.f_lineno)) in spent:
            entered[frame] = line, time.perf_counter()
        return trace

    total, earlier = 0.0, sys.gettrace()
    for position, sample in enumerate([samples[0], *samples]):
        args, kwargs = subject.arguments(sample)
        start = time.perf_counter()
        sys.settrace(trace if position else None)  # the first call may import or fill a cache
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                subject.function(*args, **kwargs)
        except Exception:
            return None
        finally:
            sys.settrace(earlier)
        total += (time.perf_counter() - start) * bool(position)
        if total > _SECONDS:
            break
    return [min(seconds / total, 1.0) for seconds in spent.values()]
