"""Rules for scikit-learn."""

from np2tf.ruleapi import Library

LIBRARY = Library("sklearn", inexact={"sklearn.*": "*"}, shuffles={"sklearn.utils": "shuffle"}, tested=">=1.5,<1.10")
