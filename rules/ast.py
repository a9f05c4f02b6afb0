"""ast.literal_eval of a table's cell."""

from __future__ import annotations

import ast

from np2tf.ruleapi import rule
from np2tf_rules.builtins.tabled_text import LIMITS, for_each_entry


@rule(ast.literal_eval, limits=LIMITS, always=True)
def literal_eval(node_or_string: object) -> object:
    return for_each_entry(ast.literal_eval, node_or_string)
