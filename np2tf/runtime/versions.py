"""The oldest TensorFlow and NumPy that np2tf, and the code that it generates, work on."""

from __future__ import annotations

import re

import numpy as np
import tensorflow as tf


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def _require_versions() -> None:
    for name, found, oldest in (("TensorFlow", tf.__version__, "2.18"), ("NumPy", np.__version__, "2.0")):
        if _release(found) < _release(oldest):
            message = f"np2tf and its generated code need {name} {oldest} or later, but this is {found}"
            raise ImportError(message, name=name.lower())
