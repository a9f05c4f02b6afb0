"""Numbers from run-time text. Underscores and other scripts' digits fail at run time."""

from __future__ import annotations

import numpy

from np2tf.ruleapi import FLOAT, INT, STRING, Array, DType, Value, lists, ops, require, to_ir, wrap
from np2tf_rules.builtins.strings import matches, spelled, stripped

INTEGER = r"[+-]?0*\d{1,18}"
REAL = r"(?i)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)"


def run_time_text(value: object) -> Value | None:
    """An array or nested lists as one tensor of strings, if they hold run-time strings."""
    return to_ir(value, STRING) if _has_text(value) else None


def _has_text(value: object) -> bool:
    if isinstance(value, Array):
        return bool(value.dtype == STRING)
    if not isinstance(value, (lists.List, list, tuple)):
        return False
    entries = lists.entries_of(value)
    if entries and isinstance(entries[0], lists.Maybe):
        return _has_text(entries[0].item)
    return bool(entries) and (_has_text(entries[0]) or _has_text(lists.sample_of(lists.List(entries[:1]))))


def parsed(text: Value, dtype: DType, problem: str = "the text") -> Value:
    """`int` or `float` of each element, as that dtype."""
    if dtype.kind not in "iuf":
        raise NotImplementedError(f"making {dtype} from run-time text")
    pattern, wide = (REAL, FLOAT) if dtype.kind == "f" else (INTEGER, INT)
    bare = stripped(wrap(text), None, True, True)
    require(matches(bare, pattern), f"{problem} is not a plain decimal {'integer' if wide == INT else 'number'}")
    # The check may hold in the rows that take a branch only.
    number = f"tf.where(tf.strings.regex_full_match({{0}}, {spelled(pattern)}), {{0}}, '0')"
    number = f"tf.strings.regex_replace({number}, '(?i)^[+]|inity', '')"  # which TensorFlow 2.18 does not read
    (values,) = ops.Kernel(f"tf.strings.to_number({number}, tf.{wide.name})", core=0)(
        [to_ir(bare)], [(wide, text.shape)]
    )
    if wide == INT and dtype != INT:
        low, high = numpy.iinfo(dtype).min, min(numpy.iinfo(dtype).max, numpy.iinfo(INT).max)
        require((values >= low) & (values <= high), f"an integer is out of bounds for {dtype}", OverflowError)
    return ops.cast(values, dtype)
