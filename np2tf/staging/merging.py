"""Joins the states that branches, or a loop's iterations, leave behind.

What is the same in all of them stays as it is. What differs becomes a *column*: one IR value from each state, which
the caller turns into an output of a switch, a carry of a loop, or a stack. A *form* rebuilds the value from those.
"""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.ir.builder import Scope, is_visible
from np2tf.ir.core import BOOL, INT, Size, Value
from np2tf.signature import Kind
from np2tf.staging import conversion, lists
from np2tf.staging.array import Array, Bound, wrap
from np2tf.staging.decisions import Choice
from np2tf.staging.heap import Cell, Ref, Stale
from np2tf.staging.objects import DEAD, UNBOUND, Deferred, Model, Staged, Unordered
from np2tf.staging.purity import IMMUTABLE
from np2tf.staging.stage import stage
from np2tf.staging.views import Window

_PYTHON_NUMBERS = {bool: BOOL, int: INT, float: np.dtype(float), complex: np.dtype(complex)}


@dataclass
class State:
    scope: Scope | None = None
    changes: dict[Cell, Any] = field(default_factory=dict)

    @contextmanager
    def entered(self) -> Iterator[None]:
        now = stage()
        outer, now.heap.overlay = now.heap.overlay, self.changes
        try:
            with now.builder.inside(self.scope) if self.scope else nullcontext():
                yield
        finally:
            now.heap.overlay = outer


@dataclass
class Column:
    values: list[Value | None]  # None where any value will do
    sizes: list[Size | None]  # None where the states differ, or only know it inside

    @property
    def example(self) -> Value:
        return next(value for value in self.values if value is not None)

    def value(self, position: int) -> Value:
        """Call it inside that state."""
        own = self.values[position]
        if own is not None:
            return own
        for other in self.values if None not in self.sizes else ():  # columns that share a size must agree on it
            if other is not None and is_visible(other):
                return other
        return ops.broadcast(ops.zero(self.example), [0 if size is None else size for size in self.sizes])


@dataclass
class Binding:
    """The values that the columns turned into."""

    values: Sequence[Value]
    refusal: tuple[Code, str, str] | None = None  # why what is built from them cannot be written to
    built: dict[int, Any] = field(default_factory=dict)


class Form(NamedTuple):
    signature: Any  # equal for two forms that build alike
    build: Callable[[Binding], Any]
    kept: tuple[object, ...] = ()  # for the items of a list: what they all share, and no column holds


def same(value: object) -> Form:
    return Form(("same", _identity(value)), lambda _: value)


def _identity(value: object) -> Any:
    if isinstance(value, IMMUTABLE) and not isinstance(value, slice):
        return type(value), repr(value) if isinstance(value, (float, complex, np.inexact)) else value
    return id(value)


def _fields(value: object) -> Sequence[Any] | None:
    if isinstance(value, (tuple, list)):
        return value
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, (Staged, Model, Bound)) and dataclasses.is_dataclass(value):
        return [getattr(value, member.name) for member in dataclasses.fields(value)]
    return None


def _with_fields(model: object, members: list[Any]) -> Any:
    if isinstance(model, (tuple, list)):
        return tuple.__new__(type(model), members) if isinstance(model, tuple) else members
    return type(model)(*members)


class Merger:
    """`horizon` is when the states parted. Nothing made since then can be used as it is."""

    def __init__(self, states: Sequence[State], horizon: int, as_data: bool = False, compacts: bool = False) -> None:
        self.states, self.horizon = states, horizon
        self.as_data = as_data  # equal numbers are columns too, so that the form does not depend on their values
        self.compacts = compacts  # lists are merged as stacks, whose form does not depend on their length
        self.columns: list[Column] = []
        self.sources: list[Cell] = []  # what the new cells were made from
        self.kept: list[object] = []  # what is used as it is
        self.first_differs = False  # the first state has a variant that no other has
        self._shared: dict[tuple[int, ...], Form] = {}
        self._roots: list[frozenset[Cell]] = []  # for each new cell

    def each(self, function: Callable[[Any], Any], values: Sequence[object]) -> list[Any]:
        results = []
        for state, value in zip(self.states, values):
            with state.entered() if value is not DEAD else nullcontext():
                results.append(DEAD if value is DEAD else function(value))
        return results

    def heap(self) -> Form:
        """Building it writes the merged contents into the cells that any state changed."""
        changed = dict.fromkeys(cell for state in self.states for cell in state.changes if cell.born < self.horizon)
        forms = {cell: self.value([state.changes.get(cell, cell.content) for state in self.states]) for cell in changed}

        def build(binding: Binding) -> None:
            for cell, form in forms.items():
                cell.replace(form.build(binding))

        return Form([(id(cell), form.signature) for cell, form in forms.items()], build)

    def signature(self, form: Form) -> Any:
        """Aliases are a part of it, since `a, b, c = b, c, d` takes several iterations to make `a` one of `d`."""
        outer = [{root for root in roots if root.born < self.horizon} for roots in self._roots]
        overlaps = [one.isdisjoint(other) for one, other in itertools.combinations(self._roots, 2)]
        return form.signature, [column.sizes for column in self.columns], outer, overlaps

    def is_outer(self, value: object) -> bool:
        if isinstance(value, Array):
            return value.born < self.horizon or (stage().careful and self._is_outer_view(value))
        if isinstance(value, Ref):
            return value.cell.born < self.horizon
        if isinstance(value, Value):
            return value.id < self.horizon
        if isinstance(value, Choice):  # its tag may be an old condition, and its variants new
            return value.tag.const is None and all(map(self.is_outer, (value.tag, *value.variants)))
        if isinstance(value, (dict, lists.Entries)):
            return False
        members = _fields(value)
        return members is None or all(map(self.is_outer, members))

    def _is_outer_view(self, array: Array) -> bool:
        windows = [step for step in array.steps if isinstance(step, Window)]
        used = [part for step in windows for item in step.items if item for part in vars(item).values()]
        others = [part for step in array.steps for part in vars(step).values()]
        outer_cell = array.cell is not None and array.cell.born < self.horizon
        values = [part for part in (*used, *others, *array.dims) if isinstance(part, Value) and part.const is None]
        return outer_cell and all(value.id < self.horizon for value in values)

    def value(self, values: Sequence[object]) -> Form:
        live = [value for value in values if value is not DEAD]
        first = live[0] if live else DEAD
        is_data = self.as_data and not isinstance(first, Choice) and self._variant(first)[0] in ("data", tuple)
        identical = all(value is first or _identity(value) == _identity(first) for value in live)
        if identical and self.is_outer(first) and (not is_data or isinstance(first, Array)):
            self.kept.append(first)
            return same(first)
        if stale := next((value for value in live if isinstance(value, Stale)), None):
            return Form("stale", lambda _: stale)
        groups: dict[Any, list[Any]] = {}
        keys = self.each(self._keys, values)
        for position, (value, own) in enumerate(zip(values, keys)):
            for case, key in () if value is DEAD else own.items():
                variant = value.variants[case] if isinstance(value, Choice) else value
                groups.setdefault(key, [DEAD] * len(values))[position] = variant
        if len(groups) == 1 and not any(isinstance(value, Choice) for value in live):
            return self._alike(values)
        forms = [self.value(members) for members in groups.values()]
        return forms[0] if len(forms) == 1 else self._choice(values, keys, groups, forms)

    def _keys(self, value: object) -> dict[int, Any]:
        """For each case of a value. Cases that were kept apart stay apart, even if they look alike from here."""
        cases = {k: value.variants[k] for k in value.possible()} if isinstance(value, Choice) else {0: value}
        variants = list(map(self._variant, cases.values()))
        seen: dict[Any, Iterator[int]] = collections.defaultdict(itertools.count)
        return {case: (own, next(seen[own])) for case, own in zip(cases, variants)}

    def _choice(
        self, values: Sequence[object], keys: list[Any], groups: dict[Any, list[Any]], forms: list[Form]
    ) -> Form:
        numbers = {key: ops.as_value(k, BOOL if len(groups) == 2 else INT) for k, key in enumerate(groups)}
        for members in groups.values():
            self.first_differs |= members[0] is not UNBOUND and all(member is DEAD for member in members[1:])

        def tag_of(pair: tuple[Any, dict[int, Any]]) -> Value:
            value, own = pair
            some = next(iter(own.values()))
            if len(own) == 1:
                return numbers[some]
            return ops.pick(value.tag, [numbers[own.get(case, some)] for case in range(len(value.variants))])

        tag = self.column(self.each(tag_of, [DEAD if v is DEAD else (v, own) for v, own in zip(values, keys)]))

        def build(binding: Binding) -> Any:
            return Choice(tag.build(binding), tuple(form.build(binding) for form in forms)).narrowed()

        return Form(("choice", tag.signature, [form.signature for form in forms]), build)

    def _variant(self, value: Any) -> tuple[Any, ...]:
        """Values with the same variant merge into one."""
        is_mutable = isinstance(value, (Array, Ref)) and value.cell is not None
        if is_mutable and stage().careful and value.cell not in stage().tracing.carried and self.is_outer(value):
            return "alias", id(value)
        if isinstance(value, Array):
            return "data", value.kind, value.dtype, value.ndim
        if isinstance(value, Ref):
            return "ref", value.variant()
        if isinstance(value, (np.number, np.bool_)):
            return "data", Kind.SCALAR, value.dtype, 0
        if type(value) in _PYTHON_NUMBERS and (type(value) is not int or -(2**63) <= value < 2**63):
            return "data", Kind.PYTHON, _PYTHON_NUMBERS[type(value)], 0
        if isinstance(value, dict):
            return (dict,)
        if isinstance(value, (Value, lists.Entries, lists.Maybe, slice)):
            return (type(value),)
        if isinstance(value, (tuple, list)):
            return type(value), len(value)
        if isinstance(value, Choice):
            return ("choice",)
        members = _fields(value)
        return ("static", _identity(value)) if members is None else (type(value), *map(self._variant, members))

    def _alike(self, values: Sequence[Any]) -> Form:
        first = next(value for value in values if value is not DEAD)
        variant = self._variant(first)
        if isinstance(first, Value):
            return self.column(values)
        if isinstance(first, lists.Entries):
            return lists.merged_entries(self, values)
        if isinstance(first, dict):
            keys = dict.fromkeys(key for value in values if value is not DEAD for key in value)
            forms = {key: self.value([v if v is DEAD else v.get(key, UNBOUND) for v in values]) for key in keys}
            signature: list[Any] = [(key, form.signature) for key, form in forms.items()]
            kind = dict if all(_is_in_order(value, keys) for value in values if value is not DEAD) else Unordered
            return Form((kind, signature), lambda binding: kind({k: form.build(binding) for k, form in forms.items()}))
        if isinstance(first, Ref) or variant[:2] == ("data", Kind.ARRAY):
            return self._mutable(values, first)
        if variant[0] == "data":
            data = self.column(self.each(conversion.to_ir, values))
            return Form((variant[1], data.signature), lambda binding: wrap(data.build(binding), variant[1]))
        columns = zip(*([DEAD] * len(_fields(first) or ()) if v is DEAD else _fields(v) or () for v in values))
        members = list(map(self.value, columns))
        signature = [type(first), *(member.signature for member in members)]
        return Form(signature, lambda binding: _with_fields(first, [member.build(binding) for member in members]))

    def column(self, values: Sequence[Any]) -> Form:
        live = [value for value in values if value is not DEAD]
        axes = zip(*(value.shape for value in live))
        sizes = [first if is_visible(first) and all(s == first for s in rest) else None for first, *rest in axes]
        if len(live) < len(values):  # the other states make up a value, and there its size may be negative
            sizes = [size if size is not None and ops.at_most(0, size) else None for size in sizes]
        number = len(self.columns)
        self.columns.append(Column([None if value is DEAD else value for value in values], sizes))
        return Form((number, live[0].dtype, live[0].ndim), lambda binding: binding.values[number])

    def _mutable(self, values: Sequence[Any], first: Any) -> Form:
        """Different objects merge into a new one, which may be any of them."""
        key = tuple(map(id, values))
        if key in self._shared:
            return self._shared[key]
        if isinstance(first, Ref) and first.variant() is first:
            raise ConversionError(Code.VARIANTS, "which iterator this is depends on a branch", "make it a list first")
        number, live = len(self._shared), [value for value in values if value is not DEAD]
        cells = [value.cell for value in live]
        self.sources += cells
        self._roots.append(frozenset().union(*(cell.roots for cell in cells)))
        contiguous = isinstance(first, Array) and all(value.is_contiguous for value in live)

        def build(binding: Binding) -> Any:
            if number not in binding.built:
                cell = Cell(None, cells, contiguous)
                cell.refusal = binding.refusal or cell.refusal
                if isinstance(first, Ref):
                    binding.built[number] = first.like(cell)
                cell.content = content.build(binding)
                if isinstance(first, Array):
                    typed = cell.content if isinstance(cell.content, Value) else first._value
                    binding.built[number] = Array(typed, cell=cell)
            return binding.built[number]

        self._shared[key] = Form(("again", number), build)
        contents = self.each(_content, values)
        if self.compacts and all(content is DEAD or isinstance(content, lists.Entries) for content in contents):
            contents = self.each(lists.compacted, contents)
        content = self.value(contents)
        return Form(("new", number, contiguous, content.signature), build)


class ArmMerger(Merger):
    """For the arms of a branch. With any of the `makers` called before it, they would leave less to choose between."""

    def __init__(self, states: Sequence[State], horizon: int) -> None:
        super().__init__(states, horizon)
        self.makers: list[Callable[[], object]] = []
        self._holders: list[object] = []  # kept alive, as objects are told apart by their addresses

    def value(self, values: Sequence[object]) -> Form:
        outer = [value for value in values if isinstance(value, Deferred) and self.is_outer(value)]
        others = [value for value in values if value is not DEAD and not isinstance(value, Deferred)]
        if not outer or not others or stage().careful:  # which keeps aliases apart
            return super().value(values)
        held = {id(other): outer[0]._holding(other) for other in others}
        if None in held.values():
            return super().value(values)
        if all(self.each(lambda value: not isinstance(value, Deferred) or value._is_made(), values)):
            self._holders += held.values()
            return super().value([held.get(id(value), value) for value in values])
        for value in outer:
            if maker := value._maker(any(self.each(lambda own: own._is_made(), [value] * len(values)))):
                self.makers.append(maker)
        return super().value(values)


def _is_in_order(content: dict[Any, Any], keys: Iterable[object]) -> bool:
    return not isinstance(content, Unordered) and [key for key in keys if key in content] == list(content)


def _content(holder: Array | Ref) -> Any:
    assert holder.cell is not None
    content = holder.cell.peek()
    return ops.refined(holder.ir) if isinstance(holder, Array) and not isinstance(content, Stale) else content
