"""Where draws come from. `Source()` gives fresh ones, for any library's rules to build on."""

from __future__ import annotations

import math
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, KEY, draw, is_compiling, np, ops, replay, require, to_ir, to_size, wrap
from np2tf_rules.numpy.random import kernels, poisson
from np2tf_rules.numpy.random.values import Shape, is_constant, numbers

LOG_GAMMA = ops.Sampler(kernels._log_gamma, FLOAT, cost=150, fusable=False, fusable_if_few=True)
POISSON = ops.Sampler(poisson._poisson, INT, (0, 2**63 - 1), cost=60)
BINOMIAL = ops.Sampler(kernels._binomial, INT, cost=300, fusable=False)
HYPERGEOMETRIC = ops.Sampler(kernels._hypergeometric, INT, cost=3000, fusable=False)
ZIPF = ops.Sampler(kernels._zipf, INT, cost=150, fusable=False)
VON_MISES = ops.Sampler(kernels._von_mises, FLOAT, (-math.pi, math.pi), cost=150, fusable=False)
WIDE_INTEGERS = ops.Sampler(kernels._wide_integers, KEY, cost=40, fusable=False)
SHUFFLE_SEED = ops.Sampler(kernels._shuffle_seed, INT)


class _Shuffle(ops.Kernel):
    def interval(self, node: Any) -> tuple[float, float]:
        return 0, node.operands[1].interval[1] - 1


_SHUFFLED = _Shuffle("{_shuffled}({0}, {1})", (kernels._shuffled,))
_LONG = 2048  # from here, a shuffle for each sample beats sorting a whole batch of keys
_NO_BOUND = 1 << 24
_WIDEST_UNBIASED = 2**48
_FEW, _SOME, _TOO_MANY_TO_SORT = 3, 64, 100_000


class Source:
    """Each method gives a NumPy scalar for the shape (), else an array. Sizes may be run-time ints."""

    legacy = True  # whether it stands for a RandomState rather than a Generator

    def sample(self, sampler: ops.Sampler, shape: Shape, *parameters: object, marks: object = ()) -> Any:
        return draw(sampler, parameters, shape, self.next_stream(), marks)

    def next_stream(self) -> Any:
        return None

    def uniform(self, shape: Shape = (), marks: object = ()) -> Any:
        """float64 in [0, 1)."""
        return self.sample(ops.UNIFORM, shape, marks=marks)

    def uniform_as(self, dtype: Any, shape: Shape = ()) -> Any:
        """In [0, 1) in any float dtype, where a plain cast could round up to 1."""
        if dtype == FLOAT:
            return self.uniform(shape)
        steps = 2.0 ** (numpy.finfo(dtype).nmant + 1)
        return numbers(np.floor(self.uniform(shape) * steps) * (1 / steps), dtype)

    def normal(self, shape: Shape = ()) -> Any:
        return self.sample(ops.NORMAL, shape)

    def exponential(self, shape: Shape = ()) -> Any:
        return -np.log1p(-self.uniform(shape))

    def gamma(self, alpha: object, shape: Shape = ()) -> Any:
        return np.exp(self.sample(LOG_GAMMA, shape, alpha))

    def beta(self, a: object, b: object, shape: Shape = ()) -> Any:
        first, second = self.sample(LOG_GAMMA, shape, a), self.sample(LOG_GAMMA, shape, b)
        return 1 / (1 + np.exp(second - first))

    def binomial(self, n: Any, p: object, shape: Shape = ()) -> Any:
        if _uses(ops.UNIFORM, is_constant(n) and not n.ndim and n == 1):
            return numbers(self.uniform(shape, marks=p) < p, INT) * n
        return np.clip(self.sample(BINOMIAL, shape, numbers(n, FLOAT), p), 0, n)

    def integers(self, low: Any, high: Any, shape: Shape = ()) -> Any:
        """int64 in [low, high), which the caller has checked is not empty. Python ints may span all of uint64."""
        are_ints = isinstance(low, (int, numpy.integer)) and isinstance(high, (int, numpy.integer))
        if _uses(WIDE_INTEGERS, are_ints and (int(high) - int(low) > _WIDEST_UNBIASED or int(high) >= 2**63)):
            offset = self.sample(WIDE_INTEGERS, shape, KEY.type(int(high) - int(low) - 1))
            return numbers(np.add(offset, KEY.type(int(low) % 2**64)), INT)
        return self.sample(ops.INTEGERS, shape, numbers(low, INT), numbers(high, INT))

    def permutation(self, count: Any, least: Any = 0) -> Any:
        """`least` is how many are wanted, which tells how long a permutation of unknown size is likely to be."""
        if not _uses(SHUFFLE_SEED, is_compiling() and _is_long(count, least)):
            return np.argsort(self.uniform((count,)), kind="stable")
        seed = self.sample(SHUFFLE_SEED, (2,))
        if not is_compiling():
            return kernels._shuffled(seed, int(count)).numpy()
        (order,) = _SHUFFLED([to_ir(seed), to_ir(count, INT)], [(INT, [to_size(count)])])
        return wrap(order)

    def distinct(self, population: Any, count: Any) -> Any:
        """`count` different positions below `population`, in random order."""
        most = _SOME if is_constant(population) and population > _TOO_MANY_TO_SORT else _FEW
        if not _uses(ops.INTEGERS, is_constant(count) and count <= most):
            return self.permutation(population, count)[np.arange(count)]
        # Each draw is a rank among the positions that are left. Putting the earlier ones back shifts the later ones.
        order = numpy.arange(int(count))
        ranks = self.integers(0, population - numbers(order), (len(order),))
        for earlier in order[-2::-1]:
            ranks = ranks + ((ranks >= ranks[earlier]) & numbers(order > earlier))
        return np.minimum(ranks, population - 1)

    def weighted(self, totals: Any, shape: Shape = ()) -> Any:
        """Positions drawn in proportion to weights, given as their running totals."""
        shares = totals / totals[-1]
        found = np.searchsorted(shares, self.uniform(shape, marks=shares), side="right")
        return np.clip(found, 0, totals.shape[0] - 1)

    def choice(self, population: Any, shape: Shape = (), replace: bool = True, p: Any = None) -> Any:
        """Positions below `population`, as np.random.choice draws them."""
        if replace:
            return self.integers(0, population, shape) if p is None else self.weighted(np.cumsum(p), shape)
        count = math.prod(shape)
        require(count <= population, "cannot take a larger sample than the population without replacement")
        if p is None:
            positions = self.distinct(population, count)
        else:
            require(np.sum(p > 0) >= count, "fewer non-zero entries in p than size")
            arrivals = np.where(p > 0, self.exponential((population,)) / p, numpy.inf)
            positions = np.argsort(arrivals, kind="stable")[np.arange(count)]
        return np.reshape(positions, shape) if shape else positions[0]


def _is_long(count: Any, least: Any) -> bool:
    (fewest, most), (wanted, _) = (to_ir(number).interval for number in (count, least))
    return fewest >= _LONG or 2 * _LONG <= most < _NO_BOUND or (fewest < most and 2 * wanted >= _LONG)


def _uses(sampler: ops.Sampler, suits: Any) -> bool:
    """Whether to take a form that suits certain constants. In a replay all is constant, so the recording says."""
    recorded = None if is_compiling() else replay().upcoming()[0]
    return bool(suits) if recorded is None else recorded == repr(sampler)
