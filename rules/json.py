"""json.loads of a table's cell."""

from __future__ import annotations

import json

from np2tf.ruleapi import rule
from np2tf_rules.builtins.tabled_text import LIMITS, for_each_entry


@rule(json.loads, limits=LIMITS, always=True)
def loads(s: object) -> object:
    return for_each_entry(json.loads, s)
