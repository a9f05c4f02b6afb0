"""`np2tf.check`."""

from __future__ import annotations

from typing import Any

from np2tf.checking import progress
from np2tf.checking.code import in_memory
from np2tf.checking.examples import given
from np2tf.checking.judging import leeway_for
from np2tf.checking.report import CheckFailed, Report
from np2tf.checking.session import Effort, run_check
from np2tf.project.mistakes import bad_input


def check(
    function: Any,
    examples: Any = None,
    *,
    count: int = 100,
    seed: int = 0,
    tolerance: float | None = None,
    non_finite: bool = False,
    float32: bool | None = None,
    jit: bool | None = None,
    fallback: bool | None = None,
    returns: dict[str, Any] | None = None,
) -> Report:
    """Compare a function with its TensorFlow code, on the same inputs and draws: per sample, batched and in `pipeline`.

    `examples` is any source that `np2tf.pipeline` takes, a Hypothesis strategy, or types such as
    `("uint8[H,W,3]", "int:0..9")`. An object with `__len__` and `__getitem__` may be given alone. `tolerance` is the
    error allowed, as a share of a result's scale. `non_finite` puts NaN and infinity into inputs that are made from
    types. The other options are those of `np2tf.auto`.

    Returns the report if the two are equal. Otherwise raises AssertionError, whose `report` says what differs, or why
    nothing could be checked.
    """
    if count < 1 or not 0 <= seed <= 2**32 or not (tolerance is None or 0 <= tolerance <= 1):
        raise bad_input("`count` must be positive, `seed` from 0 to 2**32, and `tolerance` from 0 to 1")
    options = {"float32": float32, "jit": jit, "fallback": fallback, "returns": returns}
    subject, leaves = given(function, examples, count, seed, **options)
    code, compiled = in_memory(subject)
    leeway = leeway_for(compiled, subject.options, tolerance)
    with progress.shown(code.name, count) as advance:
        report = run_check(subject, leaves, code, leeway, Effort(count, seed, non_finite, advance))
    if not report:
        report.replay = f"np2tf.check({compiled.name}, ..., count={count}, seed={seed})"
        raise CheckFailed(report)
    return report
