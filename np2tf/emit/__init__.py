"""Writes IR as a standalone TensorFlow module."""

from np2tf.emit.boundary import seed_parameter
from np2tf.emit.pipeline import Pipeline
from np2tf.emit.source import load, render
from np2tf.runtime.versions import _require_versions

_require_versions()  # whatever compiles, or defines a rule, imports this package first

__all__ = ["Pipeline", "load", "render", "seed_parameter"]
