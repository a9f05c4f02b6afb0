"""Branches, loops, calls and checks, eagerly, in tf.function and in Dataset.map."""

import numpy as np
import pytest
import tensorflow as tf
from handmade import assert_same, build, compiled, in_graph, in_map

from np2tf.emit import render
from np2tf.errors import ConversionError
from np2tf.frontend.entry import with_deep_stack
from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT

modes = pytest.mark.parametrize("run", [lambda f, *xs: f(*xs), in_graph, in_map], ids=["eager", "graph", "map"])
X = np.arange(5.0)
VECTOR, COUNT = ("float64", ["N"]), ("int64", [])


@modes
def test_arms_may_differ_in_size(run):
    def body(x, k):
        (y,) = ops.branch(k > 1, lambda case: [ops.concat([x, x]) if case else x])
        return ops.branch(k, lambda case: [y * (case + 2.0), ops.reduce("sum", y) + case], 3)

    f = compiled(build(body, VECTOR, COUNT))
    assert_same(run(f, X, np.int64(0)), [X * 2, X.sum()])
    assert_same(run(f, X, np.int64(2)), [np.tile(X, 2) * 4, X.sum() * 2 + 2])


@modes
@pytest.mark.parametrize("pinned", [ops.refined, lambda x: ops.reshape(x, [4])])
def test_an_arm_need_not_fit_the_sizes_that_rule_it_out(run, pinned):
    def body(x):
        (y,) = ops.branch(ops.equal(x.shape[0], 4), lambda case: [pinned(x) * np.arange(4) if case else -x])
        return y, x.shape[0]

    assert_same(run(compiled(build(body, VECTOR)), X), [-X, np.int64(5)])


@modes
def test_loops_stack_and_pad(run):
    def body(x, n):
        (total,), stacks = ops.scan(n, [x], lambda i, c: ([c[0] + x], [c[0], ops.iota(i)]))
        return total, *stacks

    f = compiled(build(body, VECTOR, COUNT))
    assert_same(run(f, X, np.int64(3)), [X * 4, X * [[1], [2], [3]], np.array([[0, 0], [0, 0], [0, 1]])])
    assert_same(run(f, X, np.int64(0)), [X, np.zeros((0, 5)), np.zeros((0, 0), int)])


@modes
def test_a_while_loop_grows_its_carry(run):
    def body(x, n):
        loop = ops.LoopBuilder(ops.ENDLESS, x.shape[0] < n)
        grown = loop.carry(x, [0])
        with current().inside(loop.scope):
            doubled = ops.concat([grown, grown])
            loop.finish_body(doubled.shape[0] < n, [doubled], [ops.reduce("sum", grown)])
        return loop.close()

    f = compiled(build(body, VECTOR, COUNT))
    assert_same(run(f, X, np.int64(11)), [np.int64(2), np.tile(X, 4), np.array([10.0, 20.0])])
    assert_same(run(f, X, np.int64(0)), [np.int64(0), X, np.zeros(0)])


def _check(k):
    ops.check(k < 2, "too 'large'")
    return []


PLACES = {
    "top": _check,
    "cond": lambda k: ops.branch(k > 0, lambda case: _check(k) if case else []),
    "switch": lambda k: ops.branch(k, lambda case: _check(k * k) if case else [], 3),
    "loop": lambda k: ops.scan(k + 1, [], lambda i, _: ([], _check(i))),
    "call": lambda k: ops.call(lambda: _check(k), "verify"),
}


@modes
@pytest.mark.parametrize("place", PLACES)
def test_checks_run_though_nothing_uses_them(run, place):
    f = compiled(build(lambda x, k: (PLACES[place](k), x)[1], VECTOR, COUNT))
    assert_same(run(f, X, np.int64(1)), X)
    with pytest.raises(tf.errors.InvalidArgumentError, match="too .*large"):
        run(f, X, np.int64(2))


@modes
def test_a_check_fails_before_the_op_that_it_guards(run):
    def body(x, k):
        ops.check(k < x.shape[0], "IndexError: ours")
        return ops.take(x, k)

    with pytest.raises(tf.errors.InvalidArgumentError, match="IndexError: ours"):
        run(compiled(build(body, VECTOR, COUNT)), X, np.int64(9))


@modes
def test_a_fused_call(run):
    def body(x, k):
        return ops.call(
            lambda: [ops.slice_axis(x, 0, k, 2), x + ops.cast(ops.iota(x.shape[0]), FLOAT)], "fused", jit=True
        )

    program = build(body, VECTOR, COUNT)
    assert "jit_compile=True" in render([program], formatted=False)
    assert_same(run(compiled(program), X, np.int64(1)), [X[1:3], X * 2])


def test_nesting_past_pythons_limit_is_refused():
    def nested(x, k, depth):
        return ops.branch(ops.equal(k, depth), lambda case: [x] if case or not depth else nested(x * x, k, depth - 1))

    with pytest.raises(ConversionError, match="nested more than"):
        with_deep_stack(lambda: compiled(build(lambda x, k: nested(x * x, k, 110), VECTOR, COUNT)))
