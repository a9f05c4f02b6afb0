"""Rules for scikit-image."""

from np2tf.ruleapi import Library

LIBRARY = Library(
    "skimage",
    pure={
        "skimage.morphology": "ball cube diamond disk ellipse footprint_rectangle octagon rectangle square star",
        "skimage.util": "dtype_limits",
    },
    inexact={f"skimage.{part}.*": "*" for part in ("_shared", "color", "exposure", "filters", "transform")},
    native=True,
    tested=">=0.25,<0.27",
)
