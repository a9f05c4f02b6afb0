"""Variables: a call's own, those of the calls around it, and what a real function has captured."""

from __future__ import annotations

import enum
import types
from dataclasses import dataclass
from typing import Any

from np2tf.errors import ConversionError
from np2tf.frontend.scopes import Names
from np2tf.frontend.source import Definition
from np2tf.staging.array import Array
from np2tf.staging.branching import settle
from np2tf.staging.decisions import Choice
from np2tf.staging.dispatch import call
from np2tf.staging.heap import CAPTURED, FLOW
from np2tf.staging.native import capture
from np2tf.staging.objects import DEAD, UNBOUND, Staged, Table
from np2tf.staging.stage import Raised

PARENT, NAMES, RESULT = "<parent>", "<names>", "<result>"


class Flow(enum.IntEnum):
    """How the last statement ended. In a frame it is a Python int, so branches merge it like any other."""

    NORMAL = 0
    CONTINUE = 1
    BREAK = 2
    RETURN = 3


class Frame(Table):
    __slots__ = ()

    def __init__(self, parent: Frame | types.FunctionType, names: Names, values: dict[str, Any]) -> None:
        super().__init__({PARENT: parent, NAMES: names, FLOW: 0, RESULT: DEAD, **values})

    def owner(self, name: str) -> Frame | types.FunctionType:
        frame: Any = self
        while isinstance(frame, Frame) and name not in (content := frame.cell.read())[NAMES]:
            frame = content[PARENT]
        return frame  # type: ignore[no-any-return]

    @property
    def function(self) -> Any:
        """The real function that all this runs in."""
        found = self.owner("")
        assert not isinstance(found, Frame)
        return found

    def load(self, name: str) -> Any:
        owner = self.owner(name)
        if not isinstance(owner, Frame):
            return load_captured(owner, name)
        value = owner.cell.read(name).get(name, UNBOUND)
        assert value is not DEAD, f"`{name}` was thought to be dead"
        value = value.narrowed() if isinstance(value, Choice) else value
        if value is UNBOUND:
            raise Raised(UnboundLocalError(f"`{name}` is not set here"))
        if isinstance(value, Choice) and any(variant is UNBOUND for variant in value.variants):
            value = settle(lambda: _bound(name, value.decided()))
            owner.set(name, value)
        return value

    def store(self, name: str, value: object) -> None:
        owner = self.owner(name)
        if not isinstance(owner, Frame):
            raise ConversionError(*CAPTURED)
        owner.set(name, value)

    def keep_only(self, *needed: Names) -> None:
        """Drop the other variables, so that branches and loops need not merge them."""
        content = self.cell.read()
        dead = [name for name in content[NAMES].difference(*needed) if content.get(name, DEAD) is not DEAD]
        if dead:
            self.cell.write({**content, **dict.fromkeys(dead, DEAD)})


def _bound(name: str, value: object) -> Any:
    if value is UNBOUND:
        raise Raised(UnboundLocalError(f"`{name}` is not set here"))
    return value


def load_captured(function: Any, name: str) -> Any:
    def read() -> Any:
        if name in function.__code__.co_freevars and function.__closure__:
            return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
        found = function.__globals__
        return found[name] if name in found else function.__builtins__[name]

    try:
        value = capture(read)
    except (KeyError, ValueError):
        raise Raised(NameError(f"name {name!r} is not defined")) from None
    if isinstance(value, Array):
        value.label(name)
    return value


@dataclass(frozen=True, eq=False)
class Closure(Staged):
    """A function or lambda defined while compiling."""

    definition: Definition
    frame: Frame
    defaults: tuple[tuple[str, Any], ...]

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return call(self, *args, **kwargs)
