"""Asking the file system at run time: whether a path exists, and what a folder holds."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import tensorflow as tf

from np2tf.ruleapi import BOOL, STRING, Kind, Model, Value, python, python_int, require, rule, to_ir, wrap
from np2tf_rules.builtins.strings import as_list, matches
from np2tf_rules.io.byte_kernels import _expect
from np2tf_rules.io.sources import path_of, run_helper
from np2tf_rules.os.paths import as_path

ONLY_SORTED = "the system lists a folder in an order of its own, so only `sorted` and `len` can be given the result"


def _matching(path: tf.Tensor, pattern: tf.Tensor | str) -> tf.Tensor:
    """Sorted. Only `pattern`, which follows the path, has wildcards."""
    tidy = tf.strings.regex_replace(path, r"([^:/]/)/+", r"\1")
    return tf.io.matching_files(tf.strings.regex_replace(tidy, r"[*?[]", r"[\0]") + pattern)


def _exists(path: tf.Tensor) -> tf.Tensor:
    return tf.size(_matching(path, "")) > 0


def _names_in(folder: tf.Tensor, pattern: tf.Tensor, hides_dots: bool, must_exist: bool) -> tf.Tensor:
    folder = tf.strings.regex_replace(folder, "^$", ".")
    with _expect(_exists(folder) if must_exist else True, folder, "there is no such folder"):
        found = _matching(tf.identity(folder) + "/", pattern)
    names = tf.strings.regex_replace(found, r"^\C*[\\/]", "")
    is_hidden = tf.strings.regex_full_match(names, r"\.\C*") & ~tf.strings.regex_full_match(pattern, r"\.\C*")
    return names[~is_hidden] if hides_dots else names


@dataclass(frozen=True, eq=False)
class Listing(Model):
    """`_each` makes an item from a name."""

    _names: Value
    _each: Callable[[Any], Any]

    stands_for = list

    @staticmethod
    def of(
        folder: Any, pattern: Any, each: Callable[[Any], Any], hides_dots: bool = False, must_exist: bool = False
    ) -> Listing:
        problem = "a graph only matches * and ? in the last part of a path"
        require(
            matches(pattern, r"[^/\\[]*") if not isinstance(pattern, str) else not set(pattern) & set("/\\["),
            problem,
            NotImplementedError,
        )
        inputs = (path_of(folder), to_ir(pattern))
        return Listing(run_helper(_names_in, [(STRING, [None])], *inputs, hides_dots, must_exist)[0], each)

    def __sorted__(self) -> Any:
        return python.to_list(python.mapped(self._each, as_list(self._names, "")))

    def __len__(self) -> Any:
        return python_int(self._names.shape[0])

    def __iter__(self, *_: Any) -> NoReturn:
        raise NotImplementedError(ONLY_SORTED)

    __getitem__ = __iter__


@rule(os.path.exists, always=True)
def exists(path: Any) -> Any:
    return wrap(run_helper(_exists, [(BOOL, [])], path_of(path))[0], Kind.PYTHON)


@rule(os.path.isfile, limits="an empty folder is taken for a file", always=True)
def isfile(path: Any) -> Any:
    return exists(path) & (Listing.of(path, "*", str).__len__() == 0)


@rule(os.listdir, limits=ONLY_SORTED, always=True)
def listdir(path: Any) -> Listing:
    if python.type_of(as_path(path)) is not str:
        raise NotImplementedError("listing a folder whose name is bytes; decode it first")
    return Listing.of(path, "*", lambda name: name, must_exist=True)
