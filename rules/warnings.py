"""Warnings are dropped."""

from __future__ import annotations

import warnings

from np2tf.ruleapi import python, rule
from np2tf_rules.builtins.objects import dropped

rule(warnings.warn, limits="dropped", raw=True)(dropped)


@rule(warnings.simplefilter, warnings.filterwarnings, raw=True)
def set_filter(action: str, *args: object, **kwargs: object) -> None:
    if action == "error":
        raise NotImplementedError("turning warnings into errors")


@rule(warnings.catch_warnings, always=True)
def catch_warnings() -> object:
    return python.Transparent()
