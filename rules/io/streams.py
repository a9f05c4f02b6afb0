"""`open` and `BytesIO`, for reading."""

from __future__ import annotations

import builtins
import codecs
import io
import locale
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import tensorflow as tf

from np2tf.ruleapi import (
    INT,
    STRING,
    Box,
    Kind,
    Static,
    Value,
    cond,
    decided,
    ops,
    python_int,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.builtins.splitting import lines_of
from np2tf_rules.builtins.strings import applied, is_text, like, matches, substituted
from np2tf_rules.io.buffers import Buffer, SavedBytes
from np2tf_rules.io.byte_kernels import _byte_count, _expect, _part
from np2tf_rules.io.sources import TEXT, OpenFile, Source, run_helper

_ENCODINGS = {"utf-8": "UTF-8", "utf-8-sig": "UTF-8", "ascii": "US-ASCII", "iso8859-1": "ISO-8859-1"}


def _decoded_text(contents: tf.Tensor, name: tf.Tensor, encoding: str) -> tf.Tensor:
    """As UTF-8."""
    text = tf.strings.unicode_transcode(contents, encoding, "UTF-8", errors="ignore")
    with _expect(encoding == "ISO-8859-1" or tf.equal(text, contents), name, f"it is not text in {encoding}"):
        return tf.identity(text)


def _file_size(contents: tf.Tensor, name: tf.Tensor) -> tf.Tensor:
    size = _byte_count(contents)
    with _expect(tf.equal(tf.strings.substr(contents, size, tf.ones_like(size)), ""), name, "it has 4 GiB or more"):
        return tf.identity(size)


def _ended() -> NoReturn:
    raise StopIteration("the file has no more lines")


@dataclass(frozen=True, eq=False)
class _Stream(OpenFile):
    _source: Source
    _data: Any  # all of it, as str or bytes
    _position: Box  # in bytes; None once a reader or a loop has left it anywhere

    is_transparent = True

    def _at(self) -> Any:
        if (position := decided(self._position.get())) is None:
            raise NotImplementedError("reading on in a file after a loop or a library has read from it")
        return position

    def _rest(self, size: object = -1) -> Any:
        start, size = to_ir(self._at(), INT), to_ir(size, INT)
        if start.const == 0 and size.const == -1:
            return self._data
        start = ops.minimum(start, self._size())
        return like(run_helper(_part, [TEXT], to_ir(self._data), start, size)[0], self._data)

    def _size(self) -> Value:
        return run_helper(_file_size, [(INT, [])], to_ir(self._data), self._source.name)[0]

    def _taken(self, part: object) -> Any:
        self._position.set(self._at() + python_int(run_helper(_byte_count, [(INT, [])], to_ir(part))[0]))
        return part

    def readline(self) -> Any:
        return self._taken(substituted(self._rest(), r"\n\C*", "\n"))

    def readlines(self) -> Any:
        return lines_of(self._taken(self._rest()))

    def __iter__(self) -> Any:
        lines = self.readlines()
        self._position.set(None)
        return lines

    def __next__(self, at_end: Callable[[], Any] = _ended) -> Any:
        line = self.readline()
        return cond(line, lambda: line, at_end)

    def close(self) -> None:
        pass


@dataclass(frozen=True, eq=False)
class BinaryFile(_Stream):
    stands_for = io.BufferedReader

    def read(self, size: object = -1) -> Any:
        return self._taken(self._rest(-1 if size is None else size))

    def seek(self, offset: Any, whence: int = os.SEEK_SET) -> Any:
        if whence != os.SEEK_SET:
            offset = offset + (self._at() if whence == os.SEEK_CUR else python_int(self._size()))
        require(offset >= 0, "negative seek position")
        self._position.set(python_int(to_ir(offset, INT)))
        return self._at()

    def tell(self) -> Any:
        return self._at()

    def hand_over(self) -> Source:
        rest = to_ir(self._rest())
        self._position.set(None)
        return self._source if rest is self._source.contents else Source(rest, self._source.name, False)


@dataclass(frozen=True, eq=False)
class BytesInMemory(BinaryFile):
    stands_for = io.BytesIO  # type: ignore[assignment]

    def getvalue(self) -> Any:
        return self._data


@dataclass(frozen=True, eq=False)
class TextFile(_Stream):
    stands_for = io.TextIOWrapper

    def read(self) -> Any:
        return self._taken(self._rest())


def text_of(source: Source, encoding: str | None = None, errors: str | None = None, newline: str | None = None) -> Any:
    """What `open(...).read()` gives. The default encoding is that of the machine that converts."""
    name = codecs.lookup(encoding or locale.getpreferredencoding(False)).name
    if name not in _ENCODINGS or errors not in (None, "strict", "ignore", "replace") or newline not in (None, "", "\n"):
        raise NotImplementedError("a graph reads text as UTF-8, ASCII or Latin-1, with the usual line endings")
    if errors in (None, "strict"):
        (value,) = run_helper(_decoded_text, [TEXT], source.contents, source.name, _ENCODINGS[name])
    else:
        value = applied("unicode_transcode", STRING, source.contents, _ENCODINGS[name], "UTF-8", errors=errors)
    text = wrap(value, Kind.PYTHON)
    text = substituted(text, r"^\x{feff}") if name == "utf-8-sig" else text
    if newline == "":
        problem = "a line ends in a carriage return alone; open the file without `newline`"
        require(~to_ir(matches(text, r"\C*\r[^\n]\C*")), problem, NotImplementedError)
    return substituted(text, r"\r\n?", "\n", everywhere=True) if newline is None else text


@rule(builtins.open, limits="for reading; text is UTF-8, ASCII or Latin-1", always=True)
def open_file(
    file: object,
    mode: str = "r",
    buffering: int = -1,
    encoding: Static = None,
    errors: Static = None,
    newline: Static = None,
) -> object:
    if set(mode) not in ({"r"}, {"r", "t"}, {"r", "b"}):
        raise NotImplementedError("opening a file to write to it")
    source = Source.of(file)
    if "b" in mode:
        return BinaryFile(source, wrap(source.contents), Box(0))
    return TextFile(source, text_of(source, encoding, errors, newline), Box(0))


@rule(io.BytesIO, limits="for reading, or for Pillow to save a JPEG to and open it from", always=True)
def in_memory(initial_bytes: object = None) -> object:
    if initial_bytes is None or isinstance(initial_bytes, SavedBytes):
        return Buffer(Box(None if initial_bytes is None else initial_bytes._image))
    source = Source.of_buffer(initial_bytes)
    return BytesInMemory(source, wrap(source.contents), Box(0))


@rule(io.StringIO, limits="for reading", always=True)
def text_in_memory(initial_value: object) -> object:
    if not is_text(initial_value):
        raise TypeError("initial_value must be str")
    return TextFile(Source.of_bytes(to_ir(initial_value)), initial_value, Box(0))
