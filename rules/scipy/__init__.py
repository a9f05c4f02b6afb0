"""Rules for SciPy. They are loaded when compiled code first reaches one of its functions."""

from np2tf.ruleapi import Library
from np2tf_rules.scipy.pure import PURE

LIBRARY = Library(
    "scipy", pure=PURE, inexact={"scipy.*": "*"}, native=True, tested=">=1.13,<2", namespaces=["scipy.special"]
)
