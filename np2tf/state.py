"""The mutable state that a function can reach from outside itself: to watch it, and to put it back."""

from __future__ import annotations

import collections
import contextlib
import copy
import functools
import io
import operator
import os
import random
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.roles import has_role

Generator = np.random.BitGenerator | np.random.RandomState | random.Random

_STANDARD = sysconfig.get_paths()["stdlib"]
_MOST_OBJECTS = 100_000
_MOST_BYTES = 64 << 20  # of arrays that are copied
_DEEPEST_IN_LIBRARY = 8
_ATOMS = (type(None), bool, int, float, complex, str, bytes, os.PathLike, np.generic)
_PLAIN = (*_ATOMS, np.ndarray, tuple, list, dict)


def is_own_file(file: str | None) -> bool:
    """Whether code is the user's, as opposed to installed."""
    return file is not None and "-packages" not in file and not file.startswith((_STANDARD, "<frozen"))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in ("np2tf", "np2tf_rules")


def is_own_module(name: str) -> bool:
    if _is_ours(name) or name in sys.builtin_module_names:
        return False
    return is_own_file(getattr(sys.modules.get(name), "__file__", None) or name)


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_in(constant)


def with_constant(code: types.CodeType, placeholder: str, value: object) -> types.CodeType:
    """Puts an object where the code has this string, so that the user's globals need no new name."""

    def replaced(constant: Any) -> Any:
        if isinstance(constant, types.CodeType):
            return with_constant(constant, placeholder, value)
        return value if isinstance(constant, str) and constant == placeholder else constant

    return code.replace(co_consts=tuple(map(replaced, code.co_consts)))


def generator_state(generator: Generator) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.state if isinstance(generator, np.random.BitGenerator) else generator.get_state(legacy=False)


def set_generator_state(generator: Generator, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = state
    else:
        generator.set_state(state)


def reseed(generators: Iterable[Generator], seed: int) -> None:
    """Give each a stream of its own, which follows from a 64-bit seed."""
    for number, generator in enumerate(generators):
        words = [seed & 0xFFFFFFFF, seed >> 32, number]
        if isinstance(generator, random.Random):
            generator.seed(seed + ((number + 1) << 64))
        elif isinstance(generator, np.random.BitGenerator):
            generator.state = type(generator)(words).state
        else:
            generator.seed(words)


@dataclass(frozen=True)
class _Place:
    """Something whose members can be replaced: a container, an object's attributes, or a function's variables."""

    label: Callable[[Any], str]  # of a member, by its key
    read: Callable[[], dict[Any, Any]]
    write: Callable[[dict[Any, Any]], None]
    is_own: bool  # no library's object lies on the way to it
    holder: Any


@dataclass(frozen=True)
class Change:
    name: str
    is_own: bool
    holder: Any  # the object that changed


class State:
    """All that can be found from `roots`, which map names to objects."""

    def __init__(self, roots: dict[str, Any]) -> None:
        self.generators: list[Generator] = [np.random.mtrand._rand, random._inst]
        self.arrays: list[tuple[str, np.ndarray[Any, Any], bool]] = []
        self.codes: list[types.CodeType] = []  # the user's own
        self.modules: set[str] = set()  # the libraries that those name
        self.integers: set[int] = set()  # constants and settings
        self._places: list[_Place] = []
        self._files: list[io.IOBase] = []
        seen: dict[int, Any] = {id(generator): generator for generator in self.generators}
        self.objects = seen  # by id
        pending = collections.deque((name, thing, 0) for name, thing in roots.items())
        while pending and len(seen) < _MOST_OBJECTS:
            name, thing, depth = pending.popleft()
            if type(thing) is int:
                self.integers.add(thing)
            elif not isinstance(thing, _ATOMS) and id(thing) not in seen and depth <= _DEEPEST_IN_LIBRARY:
                seen[id(thing)] = thing
                pending.extend(self._entered(name, thing, depth))

    def _entered(self, name: str, thing: Any, depth: int) -> Iterator[tuple[str, Any, int]]:
        """Note what can change in it, and give its members. `depth` counts the steps inside libraries' objects."""
        kind, deeper = type(thing), depth + bool(depth)
        if isinstance(thing, np.random.Generator):
            yield name, thing.bit_generator, depth
        elif isinstance(thing, Generator):
            self.generators += [] if isinstance(thing, random.SystemRandom) else [thing]
        elif isinstance(thing, np.ndarray):
            self.arrays.append((name, thing, not depth))
        elif isinstance(thing, io.IOBase):
            self._files += [] if depth else [thing]
        elif isinstance(thing, types.FunctionType):
            yield from self._of_function(thing, depth)
        elif isinstance(thing, (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)):
            yield from (
                (name.rpartition(".")[0] or name, part, depth) for part in _parts(thing, "__self__", "__func__")
            )
        elif isinstance(thing, (functools.partial, staticmethod, classmethod, property)):
            yield from ((name, part, depth) for part in _parts(thing, "func", "args", "keywords", "__func__", "fget"))
        elif isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__.partition(".")[0])
        elif isinstance(thing, type):
            if is_own_module(thing.__module__):
                yield from self._held(_attributes(thing.__name__, thing, True), 0)
                yield from ((name, base, 0) for base in thing.__bases__)
        else:
            if isinstance(thing, (tuple, list, dict)):
                self.integers.add(len(thing))
            if isinstance(thing, (tuple, frozenset)):
                yield from ((f"{name}[{key}]", member, deeper) for key, member in enumerate(thing))
            elif isinstance(thing, (dict, list, set, collections.deque)):
                yield from self._held(_container(name, thing, not depth), deeper)
            is_own = is_own_module(str(kind.__module__))
            if is_own or (kind.__dictoffset__ and not has_role(str(kind.__module__).partition(".")[0], "opaque")):
                yield from self._held(_attributes(name, thing, is_own), 0 if is_own else depth + 1)
                yield name, kind, depth
            elif callable(thing):  # a tf.function, say
                yield from ((name, part, depth) for part in _parts(thing, "__wrapped__"))

    def _held(self, place: _Place, depth: int) -> Iterator[tuple[str, Any, int]]:
        self._places.append(place)
        members = place.read()
        is_data = len(members) > 64  # whose numbers are no settings
        for key, member in members.items():
            if not (is_data and isinstance(member, _ATOMS)):
                yield place.label(key), member, depth

    def _of_function(self, function: types.FunctionType, depth: int) -> Iterator[tuple[str, Any, int]]:
        is_own = is_own_file(function.__code__.co_filename) and not _is_ours(str(function.__globals__.get("__name__")))
        yield from self._held(_cells(function, is_own), 0 if is_own else depth + 1)
        if not is_own:
            self.modules.add(str(function.__module__).partition(".")[0])
            return
        codes = list(codes_in(function.__code__))
        names = sorted({name for code in codes for name in code.co_names})
        self.codes += codes
        constants = [constant for code in codes for constant in code.co_consts]
        yield from (("a default", each, 0) for each in (*(function.__defaults__ or ()), *constants))
        yield from ((name, each, 0) for name, each in (function.__kwdefaults__ or {}).items())
        spaces = [("", function.__globals__)]
        for prefix, space in spaces:  # `config.size` leads into another module of the user's
            yield from self._held(_variables(prefix, space, names), 0)
            for name in names:
                module = space.get(name)
                is_new = isinstance(module, types.ModuleType) and all(vars(module) is not seen for _, seen in spaces)
                if is_new and is_own_module(module.__name__):  # type: ignore[union-attr]
                    spaces.append((f"{prefix}{name}.", vars(module)))

    def watch(self) -> Callable[[], list[Change]]:
        """Gives a function that tells what has changed since now, apart from generators."""
        places, arrays, files = self._saved()

        def changes() -> list[Change]:
            found = [Change(at.label(key), at.is_own, at.holder) for at, old in places for key in _changed(at, old)]
            found += [Change(name, own, array) for name, array, own, old in arrays if array.tobytes() != old.tobytes()]
            found += [
                Change(str(getattr(file, "name", "an open file")), True, file) for file, at in files if _at(file) != at
            ]
            found += [Change(name, own, None) for name, own, told, old in iterators if told() != old]
            return found

        iterators = [
            (place.label(key), place.is_own, told := functools.partial(_progress, member), told())
            for place, members in places
            for key, member in members.items()
            if _is_iterator(member)
        ]
        return changes

    def _saved(self) -> tuple[list[tuple[_Place, dict[Any, Any]]], list[Any], list[tuple[io.IOBase, int | None]]]:
        arrays, room = [], _MOST_BYTES
        for name, array, is_own in sorted(self.arrays, key=lambda each: each[1].nbytes):
            if array.flags.writeable and not isinstance(array, np.memmap) and (room := room - array.nbytes) > 0:
                arrays.append((name, array, is_own, np.array(array)))
        return [(place, place.read()) for place in self._places], arrays, [(file, _at(file)) for file in self._files]

    @contextlib.contextmanager
    def preserved(self) -> Iterator[None]:
        """Afterwards all generators, and the user's own objects, are as they were.

        So are a library's, unless more than plain data changed in them: part of their state is then out of sight.
        """
        generators = [(generator, generator_state(generator)) for generator in self.generators]
        places, arrays, files = self._saved()
        try:
            for place, members in places:  # an iterator cannot be wound back, so a copy stands in for it
                if copies := {key: _copied(member) for key, member in members.items() if _is_iterator(member)}:
                    place.write({**members, **copies})
            yield
        finally:
            for generator, state in generators:
                set_generator_state(generator, state)
            changed = [(place, members, keys) for place, members in places if (keys := _changed(place, members))]
            is_plain = all(
                isinstance(members.get(key), _PLAIN) and isinstance(place.read().get(key), _PLAIN)
                for place, members, keys in changed
                for key in keys
                if not place.is_own and not _is_iterator(members.get(key))
            )
            for place, members, _ in changed:
                if place.is_own or is_plain:
                    place.write(members)
            for _, array, is_own, old in arrays:
                if (is_own or is_plain) and array.tobytes() != old.tobytes():
                    array[...] = old
            for file, position in files:
                if position is not None and file.readable() and _at(file) not in (None, position):
                    file.seek(position)


def _parts(thing: Any, *names: str) -> list[Any]:
    return [getattr(thing, name, None) for name in names]


def _changed(place: _Place, before: dict[Any, Any]) -> list[Any]:
    def is_same(old: Any, new: Any) -> bool:
        return old is new or (type(old) is type(new) and isinstance(old, _ATOMS) and bool(old == new))

    now = place.read()
    if list(now) == list(before) and all(map(operator.is_, now.values(), before.values())):
        return []
    return [key for key in {**before, **now} if not is_same(before.get(key, _at), now.get(key, _at))]


def _at(file: io.IOBase) -> int | None:
    try:
        return file.tell()
    except (OSError, ValueError):  # a pipe, or closed
        return None


def _is_iterator(thing: Any) -> bool:
    return hasattr(type(thing), "__next__") and type(thing).__module__ in ("builtins", "itertools")


def _copied(iterator: Any) -> Any:
    try:
        return copy.deepcopy(iterator) if type(iterator).__module__ == "itertools" else copy.copy(iterator)
    except TypeError:  # a running generator
        return iterator


def _progress(iterator: Any) -> str:
    """Text that changes as an iterator advances."""
    if frame := getattr(iterator, "gi_frame", None):
        return repr((frame.f_lasti, [id(value) for value in frame.f_locals.values()]))
    ahead = _copied(iterator)
    return repr((operator.length_hint(iterator), ahead is iterator or next(ahead, None)))


def _container(name: str, thing: Any, is_own: bool) -> _Place:
    def write(members: dict[Any, Any]) -> None:
        thing.clear()
        if isinstance(thing, dict):
            for key, member in members.items():
                thing[key] = member
        else:
            (thing.update if isinstance(thing, set) else thing.extend)(members.values())

    if isinstance(thing, dict):
        return _Place(lambda key: f"{name}[{key!r}]", lambda: dict(thing), write, is_own, thing)
    return _Place(lambda _: name, lambda: dict(enumerate(thing)), write, is_own, thing)


def _attributes(name: str, thing: Any, is_own: bool) -> _Place:
    base: Any = type if isinstance(thing, type) else object
    slots = [key for kind in type(thing).__mro__ for key, slot in vars(kind).items() if type(slot) is _SLOT]
    slots = slots if is_own and base is object else []

    def read() -> dict[str, Any]:
        own = base.__getattribute__(thing, "__dict__") if type(thing).__dictoffset__ else {}
        return {**own, **{key: getattr(thing, key) for key in slots if hasattr(thing, key)}}

    def write(members: dict[str, Any]) -> None:
        now = read()
        for key in now.keys() - members.keys():
            base.__delattr__(thing, key)
        for key, member in members.items():
            if key not in now or now[key] is not member:
                base.__setattr__(thing, key, member)

    return _Place(lambda key: f"{name}.{key}", read, write, is_own, thing)


_SLOT = types.MemberDescriptorType


def _variables(prefix: str, space: dict[str, Any], names: list[str]) -> _Place:
    def write(members: dict[str, Any]) -> None:
        for name in set(names) - members.keys():
            space.pop(name, None)
        space.update(members)

    def read() -> dict[str, Any]:
        return {name: space[name] for name in names if name in space}

    return _Place(lambda name: f"{prefix}{name}", read, write, True, space)


def _cells(function: types.FunctionType, is_own: bool) -> _Place:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))

    def write(members: dict[str, Any]) -> None:
        for name, member in members.items():
            cells[name].cell_contents = member

    def read() -> dict[str, Any]:
        found = {}
        for name, cell in cells.items():
            with contextlib.suppress(ValueError):  # not set yet
                found[name] = cell.cell_contents
        return found

    return _Place(str, read, write, is_own, function)
