"""pathlib, on run-time strings."""

from __future__ import annotations

import functools
import operator
import pathlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from np2tf.ruleapi import Array, Library, Model, Static, lists, python, require, rule, to_ir
from np2tf_rules.builtins.splitting import split
from np2tf_rules.builtins.strings import concatenated, is_str, length, matches, selected, substituted
from np2tf_rules.io.streams import open_file
from np2tf_rules.os import folders
from np2tf_rules.os.links import resolved
from np2tf_rules.os.paths import POSIX, WINDOWS, Flavour, as_path

_Method = TypeVar("_Method", bound=Callable[..., Any])
_CLASSES = (pathlib.PurePath, pathlib.PurePosixPath, pathlib.PureWindowsPath, pathlib.Path, type(pathlib.Path()))
_SUFFIX = r"^(\.*[^.]\C*)(\.[^.]*)$" if sys.version_info >= (3, 14) else r"^(\C+)(\.[^.]+)$"
LIBRARY = Library("pathlib")


def _folded(method: _Method) -> _Method:
    """On constants, the real path answers."""

    @functools.wraps(method)
    def either(self: Path, *args: object) -> Any:
        try:
            real, given = python.to_native((self, args))
        except python.NotConstant:
            return method(self, *args)
        member = getattr(real, method.__name__)
        return python.adopt(member(*given) if callable(member) else member)

    return either  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Path(Model):
    """`_text` is what `str` gives."""

    _text: Any
    _kind: type

    @property
    def stands_for(self) -> type:  # type: ignore[override]
        return self._kind

    @property
    def _flavour(self) -> Flavour:
        return WINDOWS if issubclass(self._kind, pathlib.PureWindowsPath) else POSIX

    def __native__(self) -> Any:
        return self._kind(python.to_native(self._text))

    def __fspath__(self) -> Any:
        return self._text

    def _made(self, *parts: object) -> Path:
        texts = list(map(as_path, parts))
        if not all(map(is_str, texts)):
            raise TypeError("argument should be a str or an os.PathLike object, not bytes")
        if not any(isinstance(text, Array) for text in texts):
            return Path(str(self._kind(*texts)), self._kind)
        return Path(self._flavour.tidied(self._flavour.join(*texts)), self._kind)

    def joinpath(self, *others: object) -> Path:
        return self._made(self, *others)

    def __truediv__(self, other: object) -> Path:
        return self._made(self, other)

    def __rtruediv__(self, other: object) -> Path:
        return self._made(other, self)

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Path) or other._flavour is not self._flavour:
            return False
        texts = (self._text, other._text)
        return python.equal(*(text.lower() if self._flavour is WINDOWS else text for text in texts))

    def __sort_key__(self) -> Any:
        """Paths compare part by part."""
        text = self._text.lower() if self._flavour is WINDOWS else self._text
        return text.replace(self._flavour.module.sep, "\0")

    def __bool__(self) -> bool:
        return True

    @property
    @_folded
    def name(self) -> Any:
        return substituted(self._flavour.basename(self._text), r"^\.$")

    @property
    @_folded
    def stem(self) -> Any:
        return substituted(self.name, _SUFFIX, r"\1")

    @property
    @_folded
    def suffix(self) -> Any:
        return selected(matches(self.name, _SUFFIX), substituted(self.name, _SUFFIX, r"\2"), "")

    @property
    @_folded
    def parent(self) -> Path:
        return Path(substituted(self._flavour.dirname(self._text), "^$", "."), self._kind)

    @property
    def parents(self) -> Parents:
        return Parents(self)

    @property
    @_folded
    def anchor(self) -> Any:
        return substituted(self._text, rf"^({self._flavour.drive}[{self._flavour.slashes}]*)\C*$", r"\1")

    @property
    @_folded
    def parts(self) -> Any:
        """A list, since a tuple's length is a constant."""
        sep = self._flavour.module.sep
        rest = substituted(self._text, rf"^\.$|^{self._flavour.drive}[{self._flavour.slashes}]*")
        names = split(rest, sep)
        names = python.get_item(names, slice(python.either(rest, lambda: lists.length(names), lambda: 0)))
        first = python.either(self.anchor, lambda: lists.List([self.anchor]), lists.List)
        return python.binary(operator.add, first, python.adopt(names))

    @_folded
    def as_posix(self) -> Any:
        return self._text.replace("\\", "/") if self._flavour is WINDOWS else self._text

    @_folded
    def with_name(self, name: object) -> Path:
        is_plain = to_ir(matches(name, f"[^{self._flavour.slashes}]+")) & to_ir(name != ".")
        require(is_plain & to_ir(length(self.name) > 0), "the path has an empty name, or the new name is invalid")
        return self._made(self.parent, name)

    @_folded
    def with_stem(self, stem: object) -> Path:
        return self.with_name(concatenated(stem, self.suffix))

    @_folded
    def with_suffix(self, suffix: object) -> Path:
        require(matches(suffix, r"(\.\C+)?"), "Invalid suffix")
        return self.with_name(concatenated(self.stem, suffix))

    @_folded
    def relative_to(self, other: object) -> Path:
        if self._flavour is WINDOWS:
            raise NotImplementedError("relative_to of a run-time Windows path")
        start, whole = (substituted(path._text, r"^\.$|([^/])$", r"\1/") for path in (self._made(other), self))
        start = selected(self._made(other)._text == ".", "", start)
        is_below = to_ir(whole.startswith(start)) & to_ir(self._made(other).anchor == self.anchor)
        require(is_below, "the path is not in the subpath of the other")
        return self._made(selected(self._text == ".", "", whole[length(start) :]))

    @_folded
    def is_absolute(self) -> Any:
        return self._flavour.isabs(self._text)

    def absolute(self) -> Path:
        return self._made(self._flavour.anchored(self._text))

    def resolve(self) -> Any:
        return resolved(self._text, self._kind)

    def open(
        self,
        mode: str = "r",
        buffering: int = -1,
        encoding: Static = None,
        errors: Static = None,
        newline: Static = None,
    ) -> Any:
        return open_file(self, mode, buffering, encoding, errors, newline)

    def read_bytes(self) -> Any:
        return self.open("rb").read()

    def read_text(self, encoding: Static = None, errors: Static = None) -> Any:
        return self.open(encoding=encoding, errors=errors).read()

    def exists(self) -> Any:
        return folders.exists(self)

    def is_file(self) -> Any:
        return folders.isfile(self)

    def is_dir(self) -> Any:
        return folders.isdir(self)

    def glob(self, pattern: str) -> Any:
        if "**" in pattern or self._flavour is WINDOWS:
            raise NotImplementedError("a pattern with **, or listing a folder by a Windows path")
        return folders.listing(self, pattern, self.joinpath)

    def iterdir(self) -> Any:
        return folders.listing(self, "*", self.joinpath, must_exist=True)


@dataclass(frozen=True, eq=False)
class Parents(Model):
    _path: Path

    def __getitem__(self, index: int) -> Path:
        if index < 0:
            return python.adopt(python.static(self._path).parents[index])  # type: ignore[no-any-return]
        path = self._path
        for _ in range(index + 1):
            require(length(path.name) > 0, "the path does not have so many parents", IndexError)
            path = path.parent
        return path


@LIBRARY.model(pathlib.PurePath)
def _held(real: pathlib.PurePath) -> Path:
    return Path(str(real), type(real))


def _class_rule(kind: type) -> None:
    @rule(kind, always=True)
    def make(*pathsegments: object) -> Path:
        return _held(kind())._made(*pathsegments)


for _kind in _CLASSES:
    _class_rule(_kind)
