"""Makes samples: from real examples, or from types, with the values that tend to tell two programs apart."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import hypothesis
import numpy as np
from hypothesis import strategies

from np2tf.checking.subject import Sample
from np2tf.signature import Spec

Sizes = Mapping[Any, int]  # by symbol, or by (leaf, axis) for a size without a name

_STYLES = (
    "spread",
    "thresholds",
    "spread",
    "ties",
    "ends",
    "spread",
    "bell",
    "thresholds",
    "sparse",
    "constant",
    "ramp",
)
_FLOAT_RANGES = ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0), (-4.0, 4.0))
_WIDE_INTEGER_RANGES = ((0, 9), (0, 1), (0, 4), (0, 99), (-5, 300))  # the type's own ends would be taken for sizes
_LADDER = (8, 3, 16, 1, 32, 2, 48, 64, 128, 256, 512, 1024, 4096, 16000, 48000)
_MOST_ELEMENTS, _MOST_SIZINGS, _MOST_AIMS = 1_000_000, 7, 60
_LARGE = 100_000  # elements of a sample, past which every optimisation is on


@dataclass(frozen=True)
class Leaf:
    """What is known of one run-time argument."""

    spec: Spec
    bounds: tuple[float, float] | None = None
    examples: Sequence[Any] = ()
    is_varied: bool = False  # also make up values like the examples'


def drawn(strategy: strategies.SearchStrategy[Any], count: int, seed: int) -> list[Any]:
    found: list[Any] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategy)
    def collect(example: Any) -> None:
        found.append(example)

    collect()
    return found


class Inputs:
    def __init__(self, leaves: Sequence[Leaf], seed: int, non_finite: bool = False) -> None:
        self._leaves, self._seed, self._non_finite = leaves, seed, non_finite
        self._sizings: list[Sizes] = [{}]
        self._made = 0

    @property
    def count(self) -> float:
        """How many different samples there are."""
        if all(leaf.examples and not leaf.is_varied for leaf in self._leaves):
            return max((len(leaf.examples) for leaf in self._leaves), default=1)
        return math.inf

    def choose_sizes(self, works: Callable[[Sample], bool]) -> None:
        """Find a few small sizes on which the original works. Code often needs a least size, or equal ones."""
        rng, unknown = np.random.default_rng(self._seed), self._unknown_sizes()
        working: list[Sizes] = []
        for base in _LADDER if unknown else ():
            for sizes in ({name: base + int(rng.integers(base + 1)) for name in unknown}, dict.fromkeys(unknown, base)):
                shapes = [self._shape(position, sizes) for position in range(len(self._leaves))]
                is_large = max(map(math.prod, shapes)) > (_MOST_ELEMENTS // 10 if working else _MOST_ELEMENTS)
                if is_large or sizes in working or len(working) == _MOST_SIZINGS:
                    continue
                if any(works(self._sample(sizes, [("spread", k)] * len(shapes), (), 0)) for k in range(3)):
                    working.append(sizes)
                    if base not in (8, 32, 256):
                        break
        self._sizings = working or [dict.fromkeys(unknown, _LADDER[0])]

    def fixed_shapes(self, is_affordable: Callable[[Sample], bool]) -> list[list[tuple[int, ...]]]:
        """Shapes for the leaves, where the types leave sizes open: small ones, and the largest that are affordable."""
        if any(len({example.shape for example in leaf.examples}) > 1 for leaf in self._leaves):
            return []  # a pipeline over these has no fixed size either
        names = self._unknown_sizes()
        small = self._sizings[0]
        large = max(self._sizings, key=lambda sizes: (len(set(sizes.values())) > 1, sum(sizes.values())))

        def sample(sizes: Sizes) -> Sample:
            return self._sample(sizes, [("spread", 0)] * len(self._leaves), (), 0)

        growing = [names, *([name] for name in names if len(names) > 1)]  # sizes that must be equal grow together
        while names and growing and sum(array.size for array in sample(large)) < _LARGE:
            larger = {name: size * 2 if name in growing[0] else size for name, size in large.items()}
            if is_affordable(sample(larger)):
                large, growing = larger, growing if len(growing[0]) > 1 else [*growing[1:], growing[0]]
            else:
                growing = growing[1:]
        found = dict.fromkeys(tuple(array.shape for array in sample(sizes)) for sizes in (small, large))
        return [list(shapes) for shapes in found if list(shapes) != [leaf.spec.shape for leaf in self._leaves]]

    def _unknown_sizes(self) -> list[Any]:
        names = [
            size or (position, axis)
            for position, leaf in enumerate(self._leaves)
            for axis, size in enumerate(leaf.spec.shape)
            if not isinstance(size, int) and not leaf.examples
        ]
        return list(dict.fromkeys(names))

    def _shape(self, position: int, sizes: Sizes) -> tuple[int, ...]:
        if examples := self._leaves[position].examples:
            return tuple(examples[0].shape)
        shape = enumerate(self._leaves[position].spec.shape)
        return tuple(size if isinstance(size, int) else sizes[size or (position, axis)] for axis, size in shape)

    def samples(self, count: int, thresholds: Sequence[float] = ()) -> list[Sample]:
        recipe = strategies.tuples(strategies.sampled_from(_STYLES), strategies.integers(0, 2**32))
        recipes = [[("", 0)] * len(self._leaves)]
        if self.count == math.inf:
            recipes = drawn(strategies.tuples(*[recipe] * len(self._leaves)), count, self._seed * 1000 + self._made)
        numbers = range(self._made, self._made + count)
        self._made += count
        return [
            self._sample(self._sizings[k % len(self._sizings)], recipes[k % len(recipes)], thresholds, k)
            for k in numbers
        ]

    def at_thresholds(self, thresholds: Sequence[float]) -> list[Sample]:
        """Each made-up scalar at each threshold. An array meets them all by chance, but a scalar would not."""
        aims = [
            (position, value)
            for position, leaf in enumerate(self._leaves)
            if not leaf.spec.shape and (leaf.is_varied or not leaf.examples) and not leaf.spec.dtype.hasobject
            for value in dict.fromkeys(_near(thresholds, leaf))
        ][:_MOST_AIMS]
        samples = zip(self.samples(len(aims)) if aims else [], aims)
        return [(*old[:at], np.array(value).astype(old[at].dtype), *old[at + 1 :]) for old, (at, value) in samples]

    def _sample(self, sizes: Sizes, recipes: Sequence[Any], thresholds: Sequence[float], number: int) -> Sample:
        real = {k: leaf.examples[number % len(leaf.examples)] for k, leaf in enumerate(self._leaves) if leaf.examples}
        sizes = dict(sizes)
        for position, example in real.items():
            sizes |= dict(zip(self._leaves[position].spec.shape, example.shape))
        arrays = []
        for position, (leaf, (style, seed)) in enumerate(zip(self._leaves, recipes)):
            if position in real and not (leaf.is_varied and number % 3 and real[position].dtype.kind in "biuf"):
                arrays.append(real[position])
                continue
            rng = np.random.default_rng([self._seed, seed, number, position])
            # Hypothesis favours the simplest recipes, and most faults need plain variety.
            style = style if number % 3 else ("spread", "thresholds")[number % 2]
            arrays.append(self._array(leaf, self._shape(position, sizes), style, rng, thresholds))
        return tuple(arrays)

    def _array(self, leaf: Leaf, shape: tuple[int, ...], style: str, rng: Any, thresholds: Sequence[float]) -> Any:
        dtype = leaf.spec.dtype
        low, high = _range(leaf, rng)
        shares = _shares(style, shape, rng)
        if dtype.kind in "biu":
            values = np.minimum(np.floor(shares * (float(high) - float(low) + 1)) + float(low), float(high))
            array = np.where(values >= float(high), dtype.type(high), values.astype(dtype))
        else:
            values = low * (1 - shares) + high * shares
            imaginary = 1j * rng.uniform(low, high, shape) if dtype.kind == "c" else 0
            array = np.asarray(np.clip(values, low, high) + imaginary).astype(dtype)
        if style == "thresholds" and (near := _near(thresholds, leaf)):
            array = _sprinkled(array, near, 1 / 4 if shape else 1, rng)
        if self._non_finite and dtype.kind in "fc" and rng.random() < 0.5:
            array = _sprinkled(array, [np.nan, np.nan, np.inf, -np.inf], min(2 / max(array.size, 1), 0.5), rng)
        return np.asarray(array, dtype)


def _limits(leaf: Leaf) -> tuple[Any, Any] | None:
    dtype = leaf.spec.dtype
    if leaf.bounds or dtype.kind == "b":
        return leaf.bounds or (0, 1)
    finite = [example[np.isfinite(example)] for example in leaf.examples]
    if finite and finite[0].size:
        return finite[0].min().item(), finite[0].max().item()
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" and dtype.itemsize <= 2 else None


def _range(leaf: Leaf, rng: Any) -> tuple[Any, Any]:
    limits, kind = _limits(leaf), leaf.spec.dtype.kind
    is_stated = leaf.bounds or leaf.examples or kind == "b"
    if limits and (is_stated or rng.random() < 0.8):
        return limits
    ranges = _WIDE_INTEGER_RANGES[: 4 if limits or kind == "u" else 5] if kind in "iu" else _FLOAT_RANGES
    return ranges[rng.integers(len(ranges))]


def _shares(style: str, shape: tuple[int, ...], rng: Any) -> Any:
    """Values from 0 to 1."""
    spread = np.asarray(rng.random(shape))
    if style == "ties":
        return np.floor(spread * 5) / 4
    if style == "ends":
        return np.clip(3 * spread - 1, 0, 1)
    if style == "bell":
        return np.clip(rng.normal(0.5, 0.12, shape), 0, 1)
    if style == "sparse":
        return np.where(rng.random(shape) < 0.1, spread, rng.choice([0, 0.5]))
    if style == "constant":
        return np.full(shape, rng.choice([0, 1, 0.5, rng.integers(8) / 8]))  # whose sums are exact in any order
    return np.sort(spread, axis=None).reshape(shape) if style == "ramp" else spread


def _near(thresholds: Sequence[float], leaf: Leaf) -> list[Any]:
    dtype = leaf.spec.dtype
    low, high = _limits(leaf) or (0 if dtype.kind == "u" else -60000, 60000)
    if dtype.kind in "iu":
        values: list[Any] = [math.floor(value) + step for value in thresholds for step in (0, 0, -1, 1)]
    else:
        values = [value + step * max(abs(value), 1e-3) for value in thresholds for step in (0, 0, -1e-3, 1e-3)]
    return [value for value in values if low <= value <= high and dtype.kind != "b"]


def _sprinkled(array: Any, values: Sequence[Any], share: float, rng: Any) -> Any:
    chosen = rng.choice(np.array(values).astype(array.dtype), array.shape)
    return np.where(rng.random(array.shape) < share, chosen, array)
