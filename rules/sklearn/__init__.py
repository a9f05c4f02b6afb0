"""Rules for scikit-learn."""

from np2tf.ruleapi import Library

LIBRARY = Library(
    "sklearn",
    pure={"sklearn.preprocessing": "Binarizer MaxAbsScaler MinMaxScaler Normalizer RobustScaler StandardScaler"},
    inexact={"sklearn.*": "*"},
    tested=">=1.5,<1.10",
)
