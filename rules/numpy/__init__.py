"""Rules for NumPy, one module for each family."""

from np2tf.ruleapi import Library
from np2tf_rules.numpy.pure import PURE

LIBRARY = Library(
    "numpy",
    pure=PURE,
    inexact={"numpy.fft.*": "*", "numpy.linalg.*": "*", "numpy.polynomial.*": "*"},
    namespaces=["numpy.random"],
)
