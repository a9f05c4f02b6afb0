"""`np2tf.check`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from np2tf import trees
from np2tf.api.arguments import unwrapped
from np2tf.checking.examples import arguments_from
from np2tf.checking.replay import leeway_for
from np2tf.checking.report import CheckFailed, Report
from np2tf.checking.session import Code, Effort, run_check
from np2tf.checking.subject import Subject
from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.project.mistakes import bad_input


def check(
    function: Callable[..., Any],
    examples: Any,
    *,
    count: int = 100,
    seed: int = 0,
    tolerance: float | None = None,
    non_finite: bool = False,
) -> Report:
    """Compare a function with its TensorFlow code, per sample and batched, on the same inputs and the same draws.

    `examples` is a Dataset, arrays with one row for each sample (one, a tuple or a dict), a list of samples, a
    Hypothesis strategy, or types such as `("uint8[H,W,3]", "int:0..9")`. `tolerance` is the error allowed, as a share
    of a result's scale. `non_finite` puts NaN and infinity into inputs that are made from types.

    Returns the report if the two are equal. Otherwise raises AssertionError, whose `report` says what differs, or why
    nothing could be checked.
    """
    if count < 1 or not 0 <= seed <= 2**32 or not (tolerance is None or 0 <= tolerance <= 1):
        raise bad_input("`count` must be positive, `seed` from 0 to 2**32, and `tolerance` from 0 to 1")
    function, options = unwrapped(function)
    arguments = arguments_from(examples, count, seed)
    subject = Subject(function, trees.map_leaves(lambda leaf: leaf.spec, arguments), {}, options)
    compiled = compile_function(function, subject.args, {}, options)
    source = render_module([compiled], formatted=False, general=False)
    code, leeway = Code(compiled.name, source, lambda: load(source)), leeway_for(compiled, options, tolerance)
    report = run_check(subject, trees.leaves(arguments), code, leeway, Effort(count, seed, non_finite))
    if not report:
        report.replay = f"np2tf.check({compiled.name}, ..., count={count}, seed={seed})"
        raise CheckFailed(report)
    return report
