"""Asking the file system at run time: whether a path exists, and what a folder holds."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import BOOL, STRING, Kind, Value, python, require, rule, to_ir, wrap
from np2tf_rules.builtins.strings import as_list, matches
from np2tf_rules.io.byte_kernels import _expect
from np2tf_rules.io.lookahead import is_sorted_at_once
from np2tf_rules.io.sources import path_of, run_helper
from np2tf_rules.os.paths import as_path

ONLY_SORTED = "the system lists a folder in an order of its own, so sort the result at once"
_BY_READING = "an empty folder or file is an error if its path has `*`, `?` or `[`, or (except on Linux) is relative"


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


def _is_folder(path: tf.Tensor) -> tf.Tensor:
    """An empty folder is listed like a file. But a file URL keeps a slash at its end, which only a folder may have.

    Relative paths need Linux for that, and no path may look like a pattern. Otherwise only reading tells them apart.
    """

    def by_url() -> tf.Tensor:
        return tf.size(tf.io.matching_files("file://" + rooted + "/")) > 0

    def after_reading() -> tf.Tensor:
        with _expect(tf.strings.length(tf.io.read_file(path)) > 0, path, "a graph cannot tell if this is a folder"):
            return tf.identity(False)

    def by_items() -> tf.Tensor:
        is_there = (path != "") & _exists(path)
        has_items = is_there & (tf.size(_matching(tf.where(is_there, path, "missing") + "/", "*")) > 0)
        return tf.cond(is_there & ~has_items, after_reading, lambda: has_items)

    here = "/proc/self/cwd/" if os.path.isdir("/proc/self/cwd") else ""
    rooted = tf.strings.regex_replace(path, "^[^/]", here + r"\0")
    return tf.cond(tf.strings.regex_full_match(rooted, r"/[^*?[\\]*"), by_url, by_items)


def _is_file(path: tf.Tensor) -> tf.Tensor:
    return ~tf.strings.regex_full_match(path, r"(\C*/\.?)?") & _exists(path) & ~_is_folder(path)


def _is_there(path: tf.Tensor) -> tf.Tensor:
    """TensorFlow drops a slash at the end."""
    has_slash = tf.strings.regex_full_match(path, r"(\C*/\.?)?")
    return tf.cond(has_slash, lambda: _is_folder(path), lambda: _exists(path))


def _names(folder: object, pattern: object, hides_dots: bool = False, must_exist: bool = False) -> Value:
    is_plain = not set(pattern) & set("/\\[") if isinstance(pattern, str) else matches(pattern, r"[^/\\[]*")
    require(is_plain, "a graph only matches * and ? in the last part of a path", NotImplementedError)
    return run_helper(_names_in, [(STRING, [None])], path_of(folder), to_ir(pattern), hides_dots, must_exist)[0]


def listing(folder: object, pattern: object, each: Callable[[Any], Any], **options: bool) -> Any:
    """`each` of the names that match. A graph has them in sorted order, so the code must not depend on any other."""
    names = _names(folder, pattern, **options)
    if not is_sorted_at_once():
        raise NotImplementedError(ONLY_SORTED)
    return python.to_list(python.mapped(each, as_list(names, "")))


def _asked(question: Callable[..., Any], path: object) -> Any:
    return wrap(run_helper(question, [(BOOL, [])], path_of(path))[0], Kind.PYTHON)


@rule(os.path.exists, always=True)
def exists(path: object) -> object:
    return _asked(_is_there, path)


@rule(os.path.isfile, limits=_BY_READING, always=True)
def isfile(path: object) -> object:
    return _asked(_is_file, path)


@rule(os.path.isdir, limits=_BY_READING, always=True)
def isdir(path: object) -> object:
    return _asked(_is_folder, path)


@rule(os.listdir, limits=ONLY_SORTED, always=True)
def listdir(path: object) -> object:
    if python.type_of(as_path(path)) is not str:
        raise NotImplementedError("listing a folder whose name is bytes; decode it first")
    return listing(path, "*", lambda name: name, must_exist=True)
