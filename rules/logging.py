"""Logging is dropped."""

from __future__ import annotations

import logging

from np2tf.ruleapi import rule
from np2tf_rules.builtins.objects import dropped

_LEVELS = ("debug", "info", "warning", "error", "critical", "exception", "log")

rule(*(getattr(home, level) for home in (logging, logging.Logger) for level in _LEVELS), limits="dropped", raw=True)(
    dropped
)


@rule(logging.getLogger, always=True)
def get_logger(name: str | None = None) -> logging.Logger:
    return logging.getLogger(name)
