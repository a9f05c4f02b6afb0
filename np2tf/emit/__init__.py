"""Writes IR as a standalone TensorFlow module."""

from np2tf.emit.boundary import seed_parameter
from np2tf.emit.pipeline import Pipeline
from np2tf.emit.source import load, render

__all__ = ["Pipeline", "load", "render", "seed_parameter"]
