"""Each batching rule against running the rows one by one."""

import numpy as np
import pytest
from handmade import assert_same, build, compiled

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT
from np2tf.ir.verify import verify
from np2tf.passes.batching import add_batch_axis

TABLE = np.arange(12.0).reshape(4, 3) % 5
SHIFT = ops.Kernel("tf.roll({0}, 1, -1)", core=1)
ONE_SAMPLE = ops.Kernel("tf.unique(tf.reshape({0}, [-1]))[0]")


def column(x):
    return ops.take(x, 0, axis=1)


def rows_of(x):
    """In-range indices that depend on the data."""
    return ops.argsort(column(x))


def doubled_until(x, n):
    loop = ops.LoopBuilder(ops.ENDLESS, x.shape[0] < n * 3)
    grown = loop.carry(x, [0])
    with current().inside(loop.scope):
        longer = ops.concat([grown, grown + 1])
        loop.finish_body(longer.shape[0] < n * 3, [longer], [ops.reduce("sum", grown)])
    return loop.close()


def guarded(x, n):
    def arm(case):
        if case:
            ops.check(n < x.shape[0], "only rows that took the branch may fail")
        return [ops.take(x, n) if case else ops.reduce("sum", x, [0])]

    return ops.branch(n < x.shape[0], arm)


def heavy(x):
    """Costly enough to be partitioned."""
    return x + ops.reduce("max", ops.broadcast(ops.reshape(x, [1, *x.shape]), [3000, *x.shape]), [0])


def scanned(count, x, step):
    carries, stacks = ops.scan(count, [x], lambda i, c: ([c[0] * 2 + ops.cast(i, FLOAT)], step(i, c[0])))
    return [*carries, *stacks]


# x is [k, 3] with 1 <= k <= 4, and 1 <= n <= 4 differs by row.
RULES = {
    "elementwise": lambda x, n, key: [ops.select(x > 1, x * ops.cast(n, FLOAT), ops.take(x, 0))],
    "reduce": lambda x, n, key: [ops.reduce(op, x - 9, a) for op in ("sum", "max", "mean") for a in ([0], [1], None)],
    "cumulative": lambda x, n, key: [ops.cumulative("sum", x, 0), ops.cumulative("max", x, 1)],
    "order": lambda x, n, key: [rows_of(x), ops.argsort(x), ops.arg_extreme("max", -column(x))],
    "search": lambda x, n, key: [
        ops.searchsorted(ops.take(column(x), rows_of(x)), x + ops.cast(n, FLOAT), "right"),
        ops.searchsorted(ops.as_value(np.arange(4.0)), x),
    ],
    "einsum": lambda x, n, key: [
        ops.einsum(x, x, "ij", "ik", "jk"),
        ops.einsum(x, ops.as_value(TABLE), "ij", "kj", "ik"),
    ],
    "slice": lambda x, n, key: [
        ops.slice_axis(x, 1, n % 2, 2),
        ops.slice_axis(x, 1, 0, n % 3, 2),
        ops.slice_axis(x, 0, n % x.shape[0], x.shape[0] - n % x.shape[0]),
        ops.slice_axis(x, 0, 1, x.shape[0] - 1),
    ],
    "reverse": lambda x, n, key: [ops.reverse(x, 0), ops.reverse(x, 1)],
    "take": lambda x, n, key: [
        ops.take(x, rows_of(x)),
        ops.take(x, n % 3, axis=1),
        ops.take(x, rows_of(x), n % 3),
        ops.take(x, (ops.argsort(x) + n) % 3, axis=1, batch=1),
        ops.take(x, ops.iota(n) % 3, axis=1),
    ],
    "scatter": lambda x, n, key: [
        ops.scatter(x, [rows_of(x)], x * 2),
        ops.scatter(x, [ops.iota(n) % x.shape[0], n % 3], ops.as_value(1.0), "add"),
    ],
    "nonzero": lambda x, n, key: [ops.nonzero(column(x) > ops.cast(n, FLOAT))],
    "reshape": lambda x, n, key: [
        ops.reshape(x, [x.shape[0] * 3]),
        ops.reshape(x, [3, x.shape[0]]),
        ops.reshape(ops.transpose(x, [1, 0]), [x.shape[0] * 3]),
        ops.reshape(x, [1, x.shape[0], 1, 3]),
    ],
    "broadcast": lambda x, n, key: [ops.broadcast(x, [n, *x.shape]), ops.broadcast(ops.take(x, 0), [n, 3])],
    "join": lambda x, n, key: [ops.stack([x, x * ops.cast(n, FLOAT)], 1), ops.concat([x, ops.as_value(TABLE), x])],
    "pad": lambda x, n, key: [
        ops.pad(x, [(n, 1), (0, 2)]),
        ops.pad(x, [(0, 1), (1, 0)], ops.cast(n, FLOAT)),
        ops.fit(x, [n, 2]),
    ],
    "kernel": lambda x, n, key: [*SHIFT([x], [(FLOAT, x.shape)]), *ONE_SAMPLE([x], [(FLOAT, [None])])],
    "draw": lambda x, n, key: [
        ops.draw(ops.NORMAL, key, [0], [], [], x.shape),
        ops.draw(ops.INTEGERS, key, [1], [], [ops.as_value(0), n * 100], [n]),
    ],
    "select": lambda x, n, key: ops.branch(n % 3, lambda case: [ops.concat([x] * (case + 1))], 3),
    "partition": lambda x, n, key: ops.branch(n > 2, lambda case: [heavy(x) if case else ops.concat([x, x])]),
    "nested": lambda x, n, key: ops.branch(
        n > 1, lambda case: ops.branch(n > 3, lambda inner: [heavy(x) if inner else -x]) if case else [x]
    ),
    "kernel in an arm": lambda x, n, key: ops.branch(
        n > 2, lambda case: ONE_SAMPLE([x], [(FLOAT, [None])]) if case else [column(x)]
    ),
    "untaken arm": lambda x, n, key: guarded(x, n),
    "scan": lambda x, n, key: scanned(3, x, lambda i, c: [c, ops.draw(ops.UNIFORM, key, [0, 1], [i], [], [])]),
    "uneven scan": lambda x, n, key: scanned(n - 1, x, lambda i, c: [c, ops.cast(ops.reduce("sum", c), INT)]),
    "while": lambda x, n, key: doubled_until(x, n),
    "call": lambda x, n, key: ops.call(lambda: [ops.concat([x, x]), x * ops.cast(n, FLOAT)], "helper"),
}
OPERANDS = {
    "mapped": lambda x, k: x,
    "unmapped": lambda x, k: ops.as_value(TABLE),
    "ragged": lambda x, k: ops.slice_axis(x, 0, 0, k),
}
X = np.random.default_rng(0).integers(0, 6, (4, 4, 3)).astype(float)
K, N, SEEDS = np.array([2, 4, 1, 3]), np.array([4, 1, 3, 2]), np.array([5, 6, 7, 8])


def padded_stack(parts):
    shape = np.max([part.shape for part in parts], axis=0).astype(int)
    return np.stack([np.pad(x, [(0, n) for n in shape - x.shape]) if x.shape else x for x in map(np.asarray, parts)])


@pytest.mark.parametrize("operand", OPERANDS)
@pytest.mark.parametrize("rule", RULES)
def test_a_batch_equals_its_rows(rule, operand):
    def body(x, k, n, key):
        return RULES[rule](OPERANDS[operand](x, k), n, key)

    program = build(body, ("float64", [4, 3]), ("int64", []), ("int64", []))
    batch_program = add_batch_axis(program, padded=True)
    verify(batch_program.body)
    single, batch = compiled(program), compiled(batch_program)
    rows = [single(x, k, n, seed=seed) for x, k, n, seed in zip(X, K, N, SEEDS)]
    for size in (4, 3, 1):
        found = batch(X[:size], K[:size], N[:size], seed=SEEDS[:size])
        assert_same(found, [padded_stack(parts) for parts in zip(*rows[:size])], 1e-14)
    empty = batch(X[:0], K[:0], N[:0], seed=SEEDS[:0])
    assert [(len(x), x.ndim, x.dtype) for x in empty] == [(0, x.ndim + 1, x.dtype) for x in rows[0]]
