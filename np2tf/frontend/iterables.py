"""Iteration: which loops are simply run, which are unrolled, and which are traced once."""

from __future__ import annotations

import collections.abc
import enum
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend import attributes, calls
from np2tf.frontend.lookahead import run_ahead
from np2tf.frontend.short_loops import is_worth_a_loop, kept_as_loop, stacks_uneven_images
from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import BOOL, Size
from np2tf.signature import STRING, Untyped
from np2tf.staging import limits, lists
from np2tf.staging.array import Array, python_int
from np2tf.staging.branching import either, settle
from np2tf.staging.checks import require
from np2tf.staging.conversion import dtype_of, is_scalar, to_ir, to_size
from np2tf.staging.decisions import Choice, decide, decided
from np2tf.staging.heap import Box, Ref, checkpoint, squash
from np2tf.staging.iteration import repeat
from np2tf.staging.native import adopt, capture
from np2tf.staging.object_arrays import ObjectArray
from np2tf.staging.objects import Dict, DictView
from np2tf.staging.purity import refuse_environment
from np2tf.staging.stage import Raised, stage

LONGEST_UNROLL = 1024
_STATIC_STEPS = 40_000  # statements, after which a loop on constants is left to run time
_RESIZED = "a list changes length while it is iterated over"
_SQUASH_EVERY = 64  # iterations
_UNROLLING_HELPS = {Code.NEEDS_CONSTANT, Code.LOOP, Code.VARIANTS, Code.ALIAS, Code.NO_RULE, Code.ARGUMENT}
_UNROLLING_HELPS |= {Code.INTERNAL, Code.SYNTAX}

Consumer: TypeAlias = Callable[[Any], Any]  # takes an item, and gives whether to go on


@dataclass(frozen=True)
class Indexed:
    count: Size | None  # None if it never ends
    at: Callable[[Size], Any]
    is_uniform: bool = True  # its items are alike, so one trace serves them all
    runs_code: bool = False  # making an item may have effects, so none can be passed over


@dataclass(frozen=True)
class Stream:
    """A generator. It runs with its consumer in place of each `yield`, so their effects interleave as in Python."""

    push: Callable[[Consumer], Any]


class _Spent(enum.Enum):
    WHOLLY = enum.auto()
    PARTLY = enum.auto()


class Iterator(Ref):
    """What zip, map or a generator gives: it can be gone through once. Its cell holds how far that has got."""

    __slots__ = ("source",)

    def __init__(self, source: Indexed | Stream) -> None:
        super().__init__(0)
        self.source = source

    def variant(self) -> Any:
        return self

    def remaining(self) -> Indexed | Stream:
        position, source = decided(self.cell.read()), self.source
        if position is _Spent.PARTLY:
            raise ConversionError(Code.LOOP, "this iterator was already partly used", "make it a list, and index that")
        if position is _Spent.WHOLLY:
            return Indexed(0, lambda _: None)
        if isinstance(source, Stream):
            return source
        start = to_size(position)
        count = None if source.count is None else as_size(ops.maximum(source.count - start, 0))
        return replace(source, count=count, at=lambda index: source.at(as_size(index + start)))

    def hand_over(self) -> Indexed | Stream:
        source = self.remaining()
        self.cell.write(_Spent.PARTLY)
        return source

    def advance(self) -> None:
        self.cell.write(self.cell.read() + 1)


class NotStatic(BaseException):
    """A loop that was simply being run has met a run-time value."""


def _look(value: object) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_look, value))
    if isinstance(value, lists.List) and value.cell.refusal:
        return tuple(map(_look, value.cell.read()))
    if is_scalar(value):
        return "number", dtype_of(value).kind in "fc"
    return (value.dtype, value.dims) if isinstance(value, Array) else id(value)


def source_of(iterable: object) -> Indexed | Stream:
    value = decided(iterable)
    if isinstance(value, Iterator):
        return value.hand_over()
    if isinstance(value, Untyped):
        raise NeedsType(value.name)
    if isinstance(value, ObjectArray):  # as they are read: a list of them would lose that one is np.nan itself
        return Indexed(to_size(value.shape[0]), lambda index: settle(lambda: adopt(value[python_int(index)])))
    if method := attributes.special_method(value, "__iter__"):
        return source_of(calls.invoke(method, (), {}))
    if isinstance(value, Array) and value.dtype == STRING and not value.ndim:
        return source_of(calls.invoke(attributes.class_member(value.python_type, "__iter__"), (value,), {}))
    if isinstance(value, (Dict, DictView)):
        return _of_dict(DictView(value, "keys") if isinstance(value, Dict) else value)
    refuse_environment(value)
    is_collection = isinstance(value, (collections.abc.Collection, enum.EnumMeta)) and not isinstance(value, Array)
    if is_collection and not lists.is_sequence(value):
        value = capture(functools.partial(tuple, value))
    if not lists.is_sequence(value):
        if isinstance(value, collections.abc.Iterator):
            message = "this iterator outlives the call, and a graph cannot keep its place between samples"
            raise ConversionError(Code.IMPURE, message, "zip the dataset with those values, and pass them in")
        if not isinstance(value, Array) and attributes.has_any(value, "__iter__", "__getitem__"):
            raise NotImplementedError(f"iterating over {attributes.type_of(value).__name__}")
        raise Raised(TypeError(f"{attributes.type_of(value).__name__!r} object is not iterable"))
    count = lists.length(value)
    is_table = isinstance(count, int) and count > LONGEST_UNROLL
    plain = lists.fixed_items(value) if isinstance(value, (tuple, lists.List)) and not is_table else None
    is_uniform = plain is None or (len(plain) > 4 * cost.FEW_TRIPS and len(set(map(_look, plain))) == 1)

    def at(index: Size) -> Any:
        if isinstance(value, lists.List):
            if isinstance(now := lists.length(value), int) and isinstance(count, int):
                _refuse_if_resized(value, count)
            else:
                require(ops.equal(now, count), _RESIZED, NotImplementedError)
            stage().tracing.iterated.append((value, count))
        return settle(lambda: adopt(lists.item(value, index)))

    return Indexed(count, at, is_uniform)


def _refuse_if_resized(sequence: lists.List, count: Size, going: object = True) -> None:
    if going is False or ops.same_size(length := lists.length(sequence), count):
        return
    if going is True:
        raise ConversionError(Code.LOOP, _RESIZED, "iterate over a copy")
    require(ops.equal(length, count) | ~to_ir(going, BOOL), _RESIZED, NotImplementedError)  # fine before a `break`


def _of_dict(view: DictView) -> Indexed:
    keys = view.table.ordered_keys()
    content, members = view.table.cell.read(), source_of(adopt(tuple(map(view.member, keys))))
    assert isinstance(members, Indexed)

    def at(index: Size) -> Any:
        if view.table.cell.read() is content:
            return members.at(index)
        return settle(lambda: adopt(view.member(keys[int(decide(ops.as_value(index)))])))

    return Indexed(members.count, at, members.is_uniform)


def for_each(iterable: object, consumer: Consumer) -> Any:
    """Gives whether the consumer never asked to stop."""
    if isinstance(iterable, Choice):
        return settle(lambda: for_each(iterable.decided(), consumer))
    going = settle(lambda: drive(source_of(iterable), consumer))
    if isinstance(iterable, Iterator) and going is True:
        iterable.cell.write(_Spent.WHOLLY)
    return going


def drive(source: Indexed | Stream, consumer: Consumer) -> Any:
    going = Box(True)

    def consume(item: object) -> Any:
        going.set(more := consumer(item))
        return more

    def step(index: Size) -> Any:
        assert isinstance(source, Indexed)
        iterated = stage().tracing.iterated
        mark, item = len(iterated), source.at(index)
        sources, iterated[mark:] = iterated[mark:], []
        more = consume(item)
        for sequence, count in sources:  # one that grows in the last iteration would make the loop go on
            _refuse_if_resized(sequence, count, more)
        return more

    if isinstance(source, Stream):
        source.push(consume)
    else:
        loop(source.count, step, is_uniform=source.is_uniform)
    return going.get()


def loop(count: Size | None, step: Callable[[Size], Any], going: object = True, is_uniform: bool = True) -> None:
    """Call `step(i)` for i below `count`, while the last call gave true."""
    most_unrolled = cost.FEW_TRIPS if is_uniform and not stage().careful else LONGEST_UNROLL
    if isinstance(count, int) and count <= most_unrolled:
        if is_uniform and going is True and count > 1 and not stage().careful:
            _short_loop(count, step)
        else:
            _unroll(range(count), step, going)
        return
    done, going = _run_on_constants(count, step, going)
    if going is False or done == count:
        return
    left = None if count is None else as_size(count - done)
    can_unroll = left is None and going is True or (isinstance(left, int) and left <= LONGEST_UNROLL)
    rewind, nodes = checkpoint(), stage().builder.scope.region.nodes
    before = len(nodes)

    def as_loop() -> None:
        repeat(left, lambda index: step(as_size(index + done)), going, unrollable=can_unroll and left is not None)

    try:
        as_loop()
    except ConversionError as error:
        if not can_unroll or error.code not in _UNROLLING_HELPS:
            raise
        rewind()
        stage().builder.remark(f"unrolled: {error.message}")
        if left is not None:
            _unroll(range(done, done + int(left)), step, going)  # type: ignore[arg-type]
            return
        for index in range(done, done + LONGEST_UNROLL):
            if (going := step(index)) is not True:
                break
        if going is not False:
            raise
    else:
        if isinstance(left, int) and stacks_uneven_images(nodes[before:], left):
            rewind()
            try:
                _unroll(range(done, done + left), step, going)
            except ConversionError:
                rewind()
                as_loop()


def _short_loop(count: int, step: Callable[[Size], Any]) -> None:
    """Unrolled, unless its first iteration shows that it is worth keeping as a loop."""
    rewind, nodes = checkpoint(), stage().builder.scope.region.nodes
    before = len(nodes)
    going = _unroll(range(1), step, True)
    if going is not True or not is_worth_a_loop(nodes[before:]):
        _unroll(range(1, count), step, going)
        return
    rewind()
    if not kept_as_loop(count, step):
        _unroll(range(count), step, True)


def _unroll(indices: range, step: Callable[[Size], Any], going: object) -> object:
    """Gives whether to go on."""
    for index in indices:
        if going is False:
            break
        limits.spend()
        going = either(going, lambda index=index: step(index), lambda: False)  # type: ignore[misc]
    return going


def _run_on_constants(count: Size | None, step: Callable[[Size], Any], going: object) -> tuple[int, Any]:
    """Run iterations for as long as they compute on constants only. Gives how many did, and whether to go on."""
    state, done = stage(), 0
    outer, last_step = state.tracing.static_until, state.steps + _STATIC_STEPS
    if not isinstance(count, int) and count is not None:
        return 0, going
    mark = len(state.heap.journal)
    while going is True and done != count:
        if state.steps > last_step:
            if count is not None:
                break
            message = f"this loop on constants has not ended after {done} iterations"
            raise ConversionError(Code.LIMIT, message, "give it a way out, or run it outside the function")
        limits.spend()
        if done % _SQUASH_EVERY == _SQUASH_EVERY - 1:
            squash(mark)
        rewind, made = checkpoint(), state.builder.made
        state.tracing.static_until = made if outer is None else outer
        try:
            more = step(done)
            if state.builder.made > made or not isinstance(more, bool):
                raise NotStatic
        except NotStatic:
            if outer is not None:
                raise
            rewind()
            break
        finally:
            state.tracing.static_until = outer
        done, going = done + 1, more
    return done, going


def to_list(iterable: object) -> Any:
    """`list(iterable)`."""
    if isinstance(iterable, Choice):
        return settle(lambda: to_list(iterable.decided()))
    if isinstance(iterable, (lists.List, tuple)):
        return lists.List(lists.entries_of(iterable))
    if isinstance(iterable, (Dict, DictView)):
        view = DictView(iterable, "keys") if isinstance(iterable, Dict) else iterable
        return lists.List(map(view.member, view.table.ordered_keys()))
    result = lists.List()

    def append(item: object) -> bool:
        result.append(item)
        return True

    for_each(iterable, append)
    return result


def unpack(iterable: object) -> list[Any]:
    """Every item. Their number has to be a constant, or one of a few."""
    value = decided(iterable)
    return [adopt(item) for item in lists.items(value if lists.is_sequence(value) else decided(to_list(value)))]


def transposed(records: object) -> tuple[lists.List, ...] | None:
    """`zip(*records)` for tuples that a loop made, however many, with a list for each field. None for all else."""
    records = decided(records)
    if not isinstance(records, lists.List) or not isinstance(first := lists.sample_of(records), tuple):
        return None
    count = lists.length(records)
    require(ops.greater(count, 0), "there are no items, so zip(*items) gives no columns")
    return tuple(lists.tabulated(count, lambda at, k=k: lists.item(records, at)[k]) for k in range(len(first)))  # type: ignore[misc]


def indexed(iterable: object) -> Indexed:
    """A generator is run to its end first."""
    source = source_of(iterable)
    if isinstance(source, Indexed):
        return source
    items, check = run_ahead(source.push)
    found = indexed(items)

    def at(index: Size) -> Any:
        check()
        return found.at(index)

    return Indexed(found.count, at, found.is_uniform)
