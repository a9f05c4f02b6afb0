"""os.path on run-time strings, as on POSIX."""

from __future__ import annotations

import os
import posixpath
from typing import Any

from np2tf.ruleapi import Array, rule
from np2tf_rules.builtins.strings import concatenated, decode, is_str, is_text, matches, selected, substituted


@rule(os.fspath)
def as_path(path: Any) -> Any:
    """A string, run-time or constant."""
    if not is_text(path):
        return os.fspath(path)
    if isinstance(path, Array) and path.ndim:
        raise TypeError("expected one path, not an array of them")
    return path


@rule(os.fsdecode)
def fsdecode(filename: Any) -> Any:
    path = as_path(filename)
    return path if is_str(path) else decode(path)


@rule(posixpath.join)
def join(a: Any, *p: Any) -> Any:
    path = as_path(a)
    for part in map(as_path, p):
        is_constant = not isinstance(path, Array)
        folder = posixpath.join(path, path[:0]) if is_constant else substituted(path, "([^/])$", r"\1/")
        joined = concatenated(folder, part)
        if isinstance(part, Array):
            path = selected(matches(part, r"/\C*"), part, joined)
        else:
            path = part if posixpath.isabs(part) else joined
    return path


@rule(posixpath.basename)
def basename(p: Any) -> Any:
    return substituted(as_path(p), r"^\C*/")


@rule(posixpath.dirname)
def dirname(p: Any) -> Any:
    return substituted(substituted(as_path(p), r"^(\C*/)?\C*$", r"\1"), "([^/])/+$", r"\1")


@rule(posixpath.split)
def split(p: Any) -> Any:
    return dirname(p), basename(p)


@rule(posixpath.splitext)
def splitext(p: Any) -> Any:
    path, pattern = as_path(p), r"^((?:\C*/)?\.*[^./][^/]*)(\.[^./]*)$"
    return substituted(path, pattern, r"\1"), selected(matches(path, pattern), substituted(path, pattern, r"\2"), b"")
