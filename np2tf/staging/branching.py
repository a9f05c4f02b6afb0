"""Run-time branches: each arm runs on its own fork of the heap, and the forks are merged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.ir.builder import Scope, is_visible
from np2tf.ir.core import BOOL, INT, Value, now
from np2tf.ir.linear import linear
from np2tf.staging import merging
from np2tf.staging.array import Array
from np2tf.staging.checks import located
from np2tf.staging.decisions import MOST_CANDIDATES, Undecided, is_any_reachable
from np2tf.staging.heap import checkpoint, undo
from np2tf.staging.limits import spend
from np2tf.staging.messages import pieces_of
from np2tf.staging.objects import DEAD
from np2tf.staging.stage import Raised, as_raised, note, stage

MOST_VARIANTS = 4 * MOST_CANDIDATES  # times that one operation is compiled


def either(condition: object, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
    """The condition is a constant, a scalar Array or a bool Value."""
    if isinstance(condition, Array):
        condition = stage().semantics.truth(condition)
    if isinstance(condition, Value):
        return branch(condition, lambda case: yes() if case else no(), 2)
    return yes() if condition else no()


def branch(selector: Value, arm: Callable[[int], Any], cases: int, is_reachable: bool = True) -> Any:
    """The merged result of `arm(k)`, where the selector is k. An arm that fails is warned of, if `is_reachable`."""
    state = stage()
    selector = state.builder.resolve(selector)
    if selector.const is not None:
        return arm(int(selector.const))
    if cases > 2 and all(atom in state.tracing.unrollable for atom, _ in linear(selector).terms):
        raise ConversionError(Code.LOOP, "each iteration does something of its own", "shorten the loop")
    spend(cases)
    rewind = checkpoint()
    horizon, mark, first_ordinal = now(), len(state.heap.journal), state.numbering.ordinal
    last_ordinal = first_ordinal
    states, results = [], []
    failures: dict[int, Raised] = {}
    for case in (1, 0) if selector.dtype == BOOL else range(cases):  # in the order of the source
        state.numbering.ordinal = first_ordinal  # only one arm runs, so they can share numbers
        with state.builder.inside(ops.arm(selector, case)) as scope:
            try:
                results.append(arm(case))
            except Raised as raised:
                failures[case] = raised
                results.append(DEAD)
            finally:
                states.append(merging.State(scope, undo(mark)))
        last_ordinal = max(last_ordinal, state.numbering.ordinal)
    state.numbering.ordinal = last_ordinal
    if selector.dtype == BOOL:
        states, results = states[::-1], results[::-1]
    if len(failures) == cases:
        first = next(iter(failures.values()))
        first.is_exact, first.is_certain = False, all(failure.is_certain for failure in failures.values())
        raise first
    for case, failure in failures.items():
        if not _fail_showing_values(selector, case, states, failure):
            fail_if(ops.is_case(selector, case), failure, is_reachable)
    survivors = [case for case in range(cases) if case not in failures]
    if len(survivors) == 1:
        _splice(states[survivors[0]])
        return results[survivors[0]]
    merger = merging.ArmMerger([states[case] for case in survivors], horizon)
    heap, result = merger.heap(), merger.value([results[case] for case in survivors])
    if merger.makers:
        rewind()
        for make in merger.makers:
            make()
        return branch(selector, arm, cases, is_reachable)
    if failures:
        numbers = [ops.as_value(survivors.index(case) if case in survivors else 0) for case in range(cases)]
        selector = ops.pick(selector, numbers)
    binding = _joined(selector, merger)
    heap.build(binding)
    return result.build(binding)


def fail_if(condition: Value, raised: Raised, warns: bool = True) -> None:
    builder = stage().builder
    with builder.at(raised.origin or builder.origin):
        if warns and not raised.is_deliberate and not isinstance(raised.error, (UnboundLocalError, KeyError)):
            note(f"if this is reached at run time, it fails with {raised}", warning=True)
        ops.check(~condition, located(str(raised)))


def _fail_showing_values(selector: Value, case: int, states: Sequence[merging.State], raised: Raised) -> bool:
    """If the message mentions run-time values, the arm that computes them is kept, and ends in a failing check."""
    builder, scope = stage().builder, states[case].scope
    assert isinstance(scope, Scope)
    pieces = [piece for text in raised.error.args if isinstance(text, str) for piece in pieces_of(text)]
    shown = [piece for piece in pieces if isinstance(piece, Value)]
    with builder.at(raised.origin or builder.origin):
        with builder.inside(scope):
            if not shown or not all(map(is_visible, shown)):
                return False
            texts = [None if isinstance(piece, Value) else piece for piece in pieces]
            ops.check(False, located(str(raised)), [f"{type(raised.error).__name__}: ", *texts, located("")], shown)
        ops.switch(selector, [scope if other == case else ops.arm(selector, other) for other in range(len(states))])
        ops.assume(ops.is_case(selector, case), False)
    return True


def _joined(selector: Value, merger: merging.Merger) -> merging.Binding:
    scopes = []
    for position, state in enumerate(merger.states):
        assert state.scope is not None
        with state.entered():
            state.scope.region.results = [column.value(position) for column in merger.columns]
        scopes.append(state.scope)
    return merging.Binding(ops.switch(selector, scopes))


def _splice(state: merging.State) -> None:
    """Every other arm fails, so this one's code needs no branch."""
    inner, outer = state.scope, stage().builder.scope
    assert isinstance(inner, Scope)
    for node in inner.region.nodes:
        for output in node.outputs:
            for value in (output, *output.shape):
                if isinstance(value, Value) and value.scope is inner:
                    value.scope = outer
    outer.region.nodes += inner.region.nodes
    outer.known.update(inner.known)
    for key, bounds in inner.facts.items():
        outer.facts[key] = (*outer.facts.get(key, ()), *bounds)
    for cell, content in state.changes.items():
        cell.replace(content)


def settle(operation: Callable[[], Any]) -> Any:
    """Run one operation. Where it needs a constant that is only known at run time, run it for each candidate."""
    state, attempts = stage(), 0

    def attempt(is_first: bool = False) -> Any:
        nonlocal attempts
        attempts += 1
        if attempts > MOST_VARIANTS:
            raise ConversionError(
                Code.VARIANTS,
                "this has to be compiled for too many combinations of types or constants",
                "give the branches before it the same dtypes, or choose among fewer values",
            )
        mark, ordinal = len(state.heap.journal), state.numbering.ordinal
        try:
            return operation()
        except Undecided as found:
            value, candidates, call = found.value, found.candidates, found.call
        except (ConversionError, Raised, RecursionError, MemoryError):
            raise
        except Exception as error:
            raise as_raised(error) from error
        undo(mark)
        state.numbering.ordinal = ordinal
        is_reachable = is_first and is_any_reachable(value)  # a second decision may follow from the first

        def given(case: int) -> Any:
            ops.assume(value, candidates[case])
            return attempt()

        with state.builder.library_call(*call) if call else nullcontext():  # the user wrote one call, and no branch
            if value.dtype == BOOL:
                return branch(value, lambda _: attempt(), 2, is_reachable)
            return branch(_position(value, candidates), given, len(candidates), is_reachable)

    return attempt(is_first=True)


def _position(value: Value, candidates: Sequence[object]) -> Value:
    low, high = stage().builder.interval(value)
    if value.dtype.kind in "iu" and list(candidates) == list(
        range(int(low), int(min(high, low + len(candidates))) + 1)
    ):
        return ops.subtract(ops.cast(value, INT), int(low))
    if len(candidates) == 2:
        return ops.equal(value, candidates[1])
    position = ops.as_value(0)
    for case, candidate in enumerate(candidates[1:], 1):
        position = ops.select(ops.equal(value, candidate), case, position)
    return position
