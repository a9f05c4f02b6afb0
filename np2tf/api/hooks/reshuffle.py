"""A dataset's hooks as what a graph can do: the same rows in every epoch, in a new uniform order."""

from __future__ import annotations

import collections
import contextlib
import dis
import inspect
import itertools
import pickle
import types
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from np2tf.api.hooks.orders import Batches, NotAReshuffle, Rows, Varying, is_array, is_table
from np2tf.api.hooks.tracer import HOOKS, Tracer
from np2tf.errors import Code, ConversionError, Note
from np2tf.staging.libraries import is_users
from np2tf.state import codes_in

_ADVICE = "pass fallback=True to run it in Python once in each epoch, or make it only shuffle"


@dataclass(frozen=True)
class Group:
    """Attributes that are shuffled in step. `first` is their order in the first epoch, unless that is random too."""

    members: dict[str, Rows]
    first: NDArray[np.int64] | None

    @property
    def count(self) -> int:
        return len(next(iter(self.members.values())).base)


@dataclass(frozen=True)
class Reshuffle:
    groups: Sequence[Group] = ()
    varying: Sequence[str] = ()  # attributes that change in another way, and so must not be read
    in_place: Sequence[Any] = ()  # the user's own objects that the hooks would shuffle
    notes: Sequence[Note] = ()
    batch_sizes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # of members that are cut into batches

    def refuse_alias(self, value: object) -> None:
        """For what an item reads by another way than the object's own attributes."""
        if any(value is moved for moved in self.in_place):
            message = "the dataset's hook shuffles in place something that its items also read under another name"
            raise ConversionError(Code.CAPTURED_WRITE, message, _ADVICE)


def hooks_of(dataset: object) -> list[str]:
    return [name for name in HOOKS if is_users(getattr(type(dataset), name, len))]


def changed_by_hooks(dataset: object) -> set[str]:
    """The attributes that may change. Unless the hooks only shuffle, all they assign, and any rows they name."""
    with contextlib.suppress(ConversionError):
        found = reshuffle_of(dataset)
        return {*found.varying, *(name for group in found.groups for name in group.members)}
    steps = [step for code in _hook_codes(dataset) for step in dis.get_instructions(code)]
    own = getattr(dataset, "__dict__", {})
    rows = {name for name, value in own.items() if isinstance(value, list) or is_array(value) or is_table(value)}
    named = {step.argval for step in steps if step.opname == "LOAD_ATTR"}
    return {step.argval for step in steps if step.opname in ("STORE_ATTR", "STORE_GLOBAL")} | (named & rows)


def _hook_codes(dataset: object) -> list[types.CodeType]:
    """The code of the hooks, and of the methods that they name, in all the object's classes."""
    names, codes = hooks_of(dataset), []
    for name in names:
        for method in (vars(kind).get(name) for kind in type(dataset).__mro__):
            if isinstance(method, types.FunctionType) and is_users(method):
                codes += (own := list(codes_in(inspect.unwrap(method).__code__)))
                names += {named for code in own for named in code.co_names} - set(names)
    return codes


def reshuffle_of(dataset: object) -> Reshuffle:
    """Follows the hooks through three epochs. If the last two hold the same rows, so will all that come after."""
    if not hooks_of(dataset):
        return Reshuffle()
    tracer, epochs = Tracer(dataset), []
    try:
        for hooks in (HOOKS[1:], HOOKS, HOOKS):
            for hook in hooks:
                tracer.run(hook)
            epochs.append({name: _as_it_is_now(value) for name, value in tracer.attributes.items()})
        sizes = {name: value.sizes for name, value in epochs[-1].items() if isinstance(value, Batches)}
        groups, varying = _settled(*({name: _uncut(x, sizes.get(name)) for name, x in e.items()} for e in epochs))
        _refuse_views(epochs[-1], tracer.shuffler.shuffled_in_place)
    except Exception as error:  # whatever the stand-ins cannot do, the hook is no plain shuffle
        message = f"`{hooks_of(dataset)[0]}` does more here than shuffle, and a graph would never call it"
        raise ConversionError(Code.CAPTURED_WRITE, message, _ADVICE, tracer.span) from error
    return Reshuffle(groups, varying, tracer.shuffler.shuffled_in_place, tracer.notes, sizes)


def _as_it_is_now(value: Any) -> Any:
    if isinstance(value, Batches):
        return replace(value, rows=replace(value.rows))
    return replace(value) if isinstance(value, Rows) else value


def _uncut(value: Any, sizes: tuple[int, ...] | None) -> Any:
    """The rows of an attribute that later epochs cut into batches of these sizes. None if it is not cut like that."""
    if isinstance(value, Batches):
        return value.rows if value.sizes == sizes else None
    if sizes is None:
        return value
    if not isinstance(value, Rows) or value.order or not all(isinstance(run, (list, np.ndarray)) for run in value.base):
        return None
    return Rows(list(itertools.chain.from_iterable(value.base))) if tuple(map(len, value.base)) == sizes else None


def _refuse_views(attributes: dict[str, Any], moved: Sequence[Any]) -> None:
    """Views that are kept in a list or a dict would change with the array that is shuffled."""
    kept = [value.base if isinstance(value, Rows) else value for value in attributes.values()]
    for array in (each for each in moved if isinstance(each, np.ndarray)):
        for holder in (each for each in kept if isinstance(each, (list, tuple, dict))):
            parts = holder.values() if isinstance(holder, dict) else holder
            if any(isinstance(part, np.ndarray) and np.may_share_memory(part, array) for part in parts):
                raise NotAReshuffle


def _settled(first: dict[str, Any], second: dict[str, Any], third: dict[str, Any]) -> tuple[list[Group], list[str]]:
    varying = [name for name, value in third.items() if isinstance(value, Varying)]
    by_order: dict[Hashable, dict[str, Rows]] = collections.defaultdict(dict)
    for name, rows in third.items():
        if isinstance(rows, Rows) and name not in first:
            varying.append(name)
        elif isinstance(rows, Rows):
            by_order[rows.order or name][name] = rows
    groups = []
    for members in by_order.values():
        name, rows = next(iter(members.items()))
        start, again = (_order(members, epoch) for epoch in (first, second))
        if not _is_steady(rows, second[name], again):
            raise NotAReshuffle
        if start is None or not (rows.order or _is_identity(start)):
            varying += members
        elif rows.order:
            groups.append(Group(members, None if first[name].order else start))
    return groups, varying


def _is_steady(rows: Rows, before: Rows, order: NDArray[np.int64] | None) -> bool:
    """A constant seed could give the same order each time, which is no reshuffle."""
    return order is not None and (rows.order != before.order if rows.order else _is_identity(order))


def _is_identity(order: NDArray[np.int64]) -> bool:
    return bool((order == np.arange(len(order))).all())


def _order(members: dict[str, Rows], epoch: dict[str, Any]) -> NDArray[np.int64] | None:
    """For each row that the attributes have in that epoch, its position in `members`. None if the rows differ."""
    pairs = [(rows.base, getattr(epoch[name], "base", None)) for name, rows in members.items()]
    if not all(isinstance(epoch[name], Rows) and len(epoch[name].base) == len(pairs[0][0]) for name in members):
        return None
    if all(ours is theirs for ours, theirs in pairs):
        return np.arange(len(pairs[0][0]))
    positions: dict[Hashable, collections.deque[int]] = collections.defaultdict(collections.deque)
    for position, key in enumerate(zip(*(_keys(ours) for ours, _ in pairs))):
        positions[key].append(position)
    try:
        return np.array([positions[key].popleft() for key in zip(*(_keys(theirs) for _, theirs in pairs))], np.int64)
    except IndexError:
        return None


def _keys(sequence: Any) -> list[Hashable]:
    """Equal for equal rows, in a list or in an array."""
    if is_table(sequence):
        return list(map(repr, sequence.to_numpy(object).tolist()))
    rows = (row.item() if isinstance(row, np.generic) else row for row in sequence)
    return [row if isinstance(row, (str, int)) else pickle.dumps(row) for row in rows]
