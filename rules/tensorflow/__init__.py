"""TensorFlow calls in the user's code."""

from np2tf.ruleapi import Library

_PARTS = ("image", "io", "linalg", "math", "nn", "random", "strings")
_REDUCTIONS = "reduce_euclidean_norm reduce_logsumexp reduce_mean reduce_prod reduce_std reduce_sum reduce_variance"

LIBRARY = Library(
    "tensorflow",
    data={"tensorflow": "DType"},
    inexact={"tensorflow.*": _REDUCTIONS},
    batches={"tensorflow.python.keras.*": "Sequence"},
    live=True,
    namespaces=["tensorflow", *(f"tensorflow.{name}" for name in _PARTS)],
)
