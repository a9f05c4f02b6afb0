"""Compile NumPy data augmentation, unedited, to TensorFlow graph code."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from np2tf.errors import ConversionError

if TYPE_CHECKING:
    from np2tf.api.auto import auto
    from np2tf.api.layer import layer
    from np2tf.api.pipeline import pipeline
    from np2tf.api.rule import rule
    from np2tf.checking.api import check
    from np2tf.checking.preview import preview
    from np2tf.in_python import python
    from np2tf.tuning.allocator import keep_memory
    from np2tf.tuning.benchmarking import bench
    from np2tf.tuning.explaining import explain

__all__ = [
    "ConversionError",
    "auto",
    "bench",
    "check",
    "explain",
    "keep_memory",
    "layer",
    "pipeline",
    "preview",
    "python",
    "rule",
]

# Loaded on first use, so that importing np2tf costs nothing.
_HOMES = {
    "auto": "np2tf.api.auto",
    "bench": "np2tf.tuning.benchmarking",
    "check": "np2tf.checking.api",
    "explain": "np2tf.tuning.explaining",
    "keep_memory": "np2tf.tuning.allocator",
    "layer": "np2tf.api.layer",
    "pipeline": "np2tf.api.pipeline",
    "preview": "np2tf.checking.preview",
    "python": "np2tf.in_python",
    "rule": "np2tf.api.rule",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'np2tf' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
