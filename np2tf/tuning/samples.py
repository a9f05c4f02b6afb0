"""Ordinary inputs to time a function on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from np2tf.checking import examples as checked_examples
from np2tf.checking.inputs import Leaf
from np2tf.checking.subject import Sample, Subject, as_leaf
from np2tf.project.inputs import Input
from np2tf.project.mistakes import bad_input
from np2tf.signature import STRING

COUNT = 64
USUAL_SIZE = 256  # of an axis whose size is not stated


def given(function: Any, examples: Any) -> tuple[Subject, list[Leaf]]:
    return checked_examples.given(function, examples, COUNT)


def stated(subject: Subject, inputs: Mapping[str, Input], real: Mapping[str, Leaf]) -> list[Leaf]:
    """From the command line's types, bounds and examples."""
    leaves = []
    for name, spec in zip(subject.names, subject.specs):
        known = inputs.get(name, Input(spec))
        examples = [] if known.example is None else [as_leaf(known.example)]
        leaves.append(Leaf(spec, known.bounds, real[name].examples if name in real else examples))
    return leaves


def samples_of(subject: Subject, leaves: Sequence[Leaf]) -> list[Sample]:
    rng = np.random.default_rng(0)
    return [tuple(_value(leaf, name, row, rng) for leaf, name in zip(leaves, subject.names)) for row in range(COUNT)]


def _value(leaf: Leaf, name: str, row: int, rng: np.random.Generator) -> Any:
    dtype = leaf.spec.dtype
    if leaf.examples:
        return np.asarray(leaf.examples[row % len(leaf.examples)], dtype)
    if dtype == STRING:
        raise bad_input(f"`{name}` is text, which cannot be made up", f"give real ones: --examples '{name}=data/*'")
    shape = [size if isinstance(size, int) else USUAL_SIZE for size in leaf.spec.shape]
    low, high = leaf.bounds or (0, 255 if dtype == np.uint8 else 1)
    made = rng.uniform(low, high, shape) if dtype.kind in "fc" else rng.integers(int(low), int(high) + 1, shape)
    return np.asarray(made, dtype)
