"""Rules for librosa."""

from np2tf.ruleapi import Library

Library(
    "librosa",
    pure={
        "librosa.filters": "chroma get_window mel window_sumsquare",
        "librosa.core.convert": "*",
        "librosa.util.utils": "tiny",
    },
    inexact={"librosa.*": "*"},
    tested=">=0.11,<0.12",
)
