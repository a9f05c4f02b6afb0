"""Rules for albumentations. They make the library's draws in the library's order, so that `check` can replay them."""

from np2tf.ruleapi import Library

LIBRARY = Library("albumentations", native=True, reentrant=True, tested="==2.0.8")
