"""The oldest TensorFlow and NumPy that np2tf, and the code that it generates, work on."""

from __future__ import annotations

import re

import numpy as np
import tensorflow as tf


def _require_versions() -> None:
    for name, found, oldest in (("TensorFlow", tf.__version__, "2.18"), ("NumPy", np.__version__, "2.0")):
        if [int(part) for part in re.findall(r"\d+", found)[:2]] < [int(part) for part in oldest.split(".")]:
            message = f"np2tf and its generated code need {name} {oldest} or later, but this is {found}"
            raise ImportError(message, name=name.lower())
