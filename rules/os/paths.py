"""os.path on run-time strings, for POSIX and for Windows."""

from __future__ import annotations

import ntpath
import os
import posixpath
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import STRING, Array, Model, ops, require, rule, to_ir
from np2tf_rules.builtins.strings import (
    concatenated,
    decode,
    encode,
    is_str,
    is_text,
    like,
    matches,
    selected,
    substituted,
)


def _working_folder() -> tf.Tensor:
    """No op gives it, so it is that of the process which traces the graph."""
    return tf.constant(os.getcwdb())


def _without_returns(path: tf.Tensor) -> tf.Tensor:
    """Drops each `name/..` of a tidy POSIX path, and each `..` at the root."""
    pair = r"(^|/)(?:[^/.][^/]*|\.[^/.][^/]*|\.\.[^/]+)/\.\./|^(/+)\.\./"

    def shortened(_: tf.Tensor, old: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return old, tf.strings.regex_replace(old, pair, r"\1\2")

    closed = tf.strings.regex_replace(path, "([^/])$", r"\1/")
    closed = tf.while_loop(lambda old, new: tf.reduce_any(old != new), shortened, shortened(closed, closed))[1]
    return tf.strings.regex_replace(tf.strings.regex_replace(closed, "([^/])/$", r"\1"), "^$", ".")


def _relative(path: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
    """Both are absolute and normal."""
    own, other = (parts[parts != ""] for parts in (tf.strings.split(path, "/"), tf.strings.split(start, "/")))
    count = tf.minimum(tf.size(own), tf.size(other))
    shared = tf.reduce_sum(tf.math.cumprod(tf.cast(own[:count] == other[:count], tf.int32)))
    steps = tf.concat([tf.fill([tf.size(other) - shared], ".."), own[shared:]], 0)
    return tf.strings.regex_replace(tf.strings.reduce_join(steps, separator="/"), "^$", ".")


_RELATIVE = ops.Kernel("{_relative}({0}, {1})", (_relative,))
_WORKING_FOLDER = ops.Kernel("{_working_folder}()", (_working_folder,))
_WITHOUT_RETURNS = ops.Kernel("{_without_returns}({0})", (_without_returns,), core=0)


@rule(os.fspath)
def as_path(path: Any) -> Any:
    """A string, run-time or constant."""
    if isinstance(path, Model) and hasattr(type(path), "__fspath__"):
        return path.__fspath__()  # type: ignore[attr-defined]
    if not is_text(path):
        return os.fspath(path)
    if isinstance(path, Array) and path.ndim:
        raise TypeError("expected one path, not an array of them")
    return path


@rule(os.fsdecode)
def fsdecode(filename: object) -> object:
    path = as_path(filename)
    return path if is_str(path) else decode(path)


@rule(os.fsencode)
def fsencode(filename: object) -> object:
    return encode(as_path(filename))


@dataclass(frozen=True)
class Flavour:
    """One system's paths. `slashes` is the inside of a character class. The pattern `drive` may match nothing."""

    module: Any
    slashes: str
    drive: str

    def _checked(self, path: object) -> Any:
        path = as_path(path)
        if self.drive:
            is_odd = to_ir(matches(path, r"[\\/]{2}\C*")) & ~to_ir(
                matches(path, r"[\\/]{2}[^\\/?.][^\\/]*[\\/][^\\/]\C*")
            )
            require(~is_odd, "a device path, or a network path without a share", NotImplementedError)
        return path

    @property
    def _sep(self) -> str:
        """As a replacement."""
        return str(self.module.sep).replace("\\", "\\\\")

    def join(self, path: object, *paths: object) -> Any:
        path = as_path(path)
        for part in map(as_path, paths):
            is_constant = not isinstance(path, Array) and not isinstance(part, Array)
            path = self.module.join(path, part) if is_constant else self._joined(path, part)
        return path

    def _joined(self, path: object, part: Any) -> Any:
        slash = f"[{self.slashes}]"
        if not isinstance(path, Array):
            folder = self.module.join(path, "x" if isinstance(path, str) else b"x")[:-1]
        else:
            folder = substituted(self._checked(path), f"([^{self.slashes}])$", rf"\1{self._sep}")
            folder = selected(matches(path, ".:"), path, folder) if self.drive else folder
        joined = concatenated(folder, part)
        if (
            not isinstance(part, Array)
            and self.module.join("x", os.fsdecode(part)) == f"x{self.module.sep}{os.fsdecode(part)}"
        ):
            return joined
        if not self.drive:
            return selected(matches(part, r"/\C*"), part, joined)
        problem = "joining a path that is relative to a drive's own folder"
        require(~to_ir(matches(self._checked(part), r".:([^\\/]\C*)?")), problem, NotImplementedError)
        rooted = concatenated(substituted(path, rf"^({self.drive})\C*$", r"\1"), part)
        joined = selected(matches(part, rf"{slash}\C*"), rooted, joined)
        return selected(matches(part, rf"(.:|{slash}{{2}})\C*"), part, joined)

    def basename(self, p: Any) -> Any:
        return substituted(self._checked(p), rf"^{self.drive}(?:\C*[{self.slashes}])?")

    def dirname(self, p: object) -> Any:
        slash, other = f"[{self.slashes}]", f"[^{self.slashes}]"
        head = substituted(self._checked(p), rf"^({self.drive}(?:\C*{slash})?)\C*$", r"\1")
        is_root = matches(head, f"{self.drive}{slash}*")
        return selected(is_root, head, substituted(head, f"({other}){slash}+$", r"\1"))

    def split(self, p: object) -> tuple[Any, Any]:
        return self.dirname(p), self.basename(p)

    def splitext(self, p: object) -> tuple[Any, Any]:
        path, slashes = as_path(p), self.slashes
        pattern = rf"^((?:\C*[{slashes}])?\.*[^.{slashes}][^{slashes}]*)(\.[^.{slashes}]*)$"
        extension = selected(matches(path, pattern), substituted(path, pattern, r"\2"), b"")
        return substituted(path, pattern, r"\1"), extension

    def tidied(self, path: Any) -> Any:
        """As pathlib writes it: without repeated or final separators, or parts that are a single dot."""
        path, sep = self._checked(path), self._sep
        has_two = matches(path, rf"[{self.slashes}]{{2}}([^{self.slashes}]\C*)?")  # those two are kept
        path = substituted(path, rf"[{self.slashes}](\.?[{self.slashes}])*(\.$)?", sep, everywhere=True)
        path = substituted(path, rf"^({'.:|' if self.drive else ''})\.({sep}|$)", r"\1")
        path = selected(has_two, concatenated(self.module.sep.encode(), path), path)
        is_root = matches(path, f"{self.drive}{sep}+")
        path = selected(is_root, path, substituted(path, f"{sep}$"))
        return substituted(path, "^$", ".")

    def normpath(self, path: object) -> Any:
        path, sep = self.tidied(path), self._sep
        if not self.drive:
            return like(_WITHOUT_RETURNS([to_ir(path)], [(STRING, [])])[0], path)
        goes_up = matches(substituted(path, rf"^(\.\.{sep})*"), rf"\C*{sep}\.\.({sep}\C*)?")
        require(~to_ir(goes_up), "normpath of a path that goes up out of a folder", NotImplementedError)
        return path

    def isabs(self, s: object) -> Any:
        if self.drive:
            raise NotImplementedError("isabs of a run-time Windows path")
        return matches(as_path(s), r"/\C*")

    def anchored(self, path: object) -> Any:
        """Joined to the working folder."""
        if self.drive:
            raise NotImplementedError("making a Windows path absolute, as each drive has a working folder")
        path = as_path(path)
        if not isinstance(path, Array) and self.module.isabs(path):
            return path
        return self.join(like(_WORKING_FOLDER([], [(STRING, [])])[0], path), path)

    def abspath(self, path: Any) -> Any:
        path = self.anchored(path)
        return self.normpath(path) if isinstance(path, Array) else self.module.normpath(path)


POSIX = Flavour(posixpath, "/", "")
WINDOWS = Flavour(ntpath, r"\\/", r"(?:.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)?")

for _flavour in (POSIX, WINDOWS):
    for _name in ("basename", "dirname", "isabs", "join", "normpath", "split", "splitext"):
        rule(getattr(_flavour.module, _name))(getattr(_flavour, _name))

WORKING_FOLDER = "POSIX; the working folder is read when the graph is traced"
rule(posixpath.abspath, limits=WORKING_FOLDER, always=True)(POSIX.abspath)


@rule(os.getcwd, limits=WORKING_FOLDER, always=True)
def getcwd() -> object:
    return like(_WORKING_FOLDER([], [(STRING, [])])[0], "")


@rule(posixpath.relpath, limits=WORKING_FOLDER, always=True)
def relpath(path: object, start: object = None) -> object:
    path = as_path(path)
    require(to_ir(matches(path, r"\C+")) if isinstance(path, Array) else bool(path), "no path specified")
    ends = POSIX.abspath(path), POSIX.abspath("." if start is None else start)
    return like(_RELATIVE(list(map(to_ir, ends)), [(STRING, [])])[0], path)
