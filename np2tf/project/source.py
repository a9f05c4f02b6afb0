"""Read and parse a Python file as Python would, without running it."""

from __future__ import annotations

import ast
import codecs
import io
import linecache
import re
import tokenize
import warnings
from dataclasses import dataclass
from pathlib import Path

from np2tf.errors import Code, ConversionError, Span
from np2tf.project.mistakes import bad_input, suggestion

MAX_FILE_BYTES = 2_000_000
MAX_DEPTH = 200  # of the syntax tree; every later stage recurses over it
_PYTHON_2 = re.compile(r"""^\s*(print|exec)\s+[\w"'>]|^\s*except\s+[\w.]+\s*,|^\s*raise\s+\w+\s*,|<>|\b\d+L\b""")


@dataclass(frozen=True)
class Source:
    path: Path
    data: bytes
    tree: ast.Module

    def span(self, node: ast.stmt | ast.expr) -> Span:
        file = str(self.path)

        def column(line: int, offset: int) -> int:  # `ast` counts UTF-8 bytes
            return len(linecache.getline(file, line).encode()[:offset].decode(errors="ignore"))

        end_line = node.end_lineno or node.lineno
        start, end = column(node.lineno, node.col_offset), column(end_line, node.end_col_offset or 0)
        return Span(file, node.lineno, start, end_line, end)

    def text_of(self, node: ast.expr) -> str:
        """An expression as it is written, if it fits on one line."""
        if getattr(node, "lineno", 0) != getattr(node, "end_lineno", None):
            return ast.unparse(node)
        span = self.span(node)
        return linecache.getline(span.file, span.line)[span.column : span.end_column]


def read_source(path: Path) -> Source:
    data = _read_bytes(path)
    lines = io.StringIO(_decode(path, data), newline=None).readlines()
    # Diagnostics and the compiler read through linecache, and must see this version of the file.
    linecache.cache[str(path)] = (len(data), None, lines, str(path))
    return Source(path, data, _parse(path, "".join(lines)))


def parse_expression(text: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode="eval")
            compile(tree, "<expression>", "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree.body if _depth(tree) <= MAX_DEPTH else None


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise bad_input(f"{path} is a folder", "name a Python file in it")
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        neighbours = sorted(map(str, path.parent.glob("*.py")))[:50]
        raise bad_input(f"{path} does not exist", suggestion(str(path), neighbours)) from None
    except OSError as error:
        raise bad_input(f"{path} cannot be read: {error.strerror}") from None
    if path.suffix == ".ipynb":
        raise bad_input(f"{path} is a notebook", "use `@np2tf.auto` in its cells, or export it as a script")
    if len(data) > MAX_FILE_BYTES:
        message = f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB"
        raise ConversionError(Code.LIMIT, message, "load large tables from a .npy file")
    return data


def _decode(path: Path, data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise bad_input(f"{path} is saved as UTF-16, which Python cannot read", "save it as UTF-8")
    if b"\0" in data:
        raise bad_input(f"{path} is a binary file, not Python source")
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")).readline)
        return data.decode(encoding)
    except (SyntaxError, UnicodeError, LookupError) as error:
        help = "save it as UTF-8, or name its encoding on the first line, as in `# coding: cp1252`"
        raise bad_input(f"{path} cannot be decoded: {getattr(error, 'msg', error)}", help) from None


def _parse(path: Path, text: str) -> ast.Module:
    too_deep = ConversionError(Code.LIMIT, f"{path} nests deeper than the limit of {MAX_DEPTH}", "split the expression")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text, str(path))
            if _depth(tree) > MAX_DEPTH:
                raise too_deep
            compile(tree, str(path), "exec", dont_inherit=True)  # finds what the grammar allows, like a stray `return`
    except SyntaxError as error:
        line, column = error.lineno or 1, max((error.offset or 1) - 1, 0)
        written = linecache.getline(str(path), line)
        help = "this looks like Python 2; port it to Python 3" if _PYTHON_2.search(written) else ""
        if written.lstrip().startswith(("%", "!")):
            help = "this is a notebook command; remove it or comment it out"
        span = Span(str(path), line, column, line, column + 1)
        raise bad_input(f"{path} is not valid Python: {error.msg}", help, span) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    return tree


def _depth(tree: ast.AST) -> int:
    depth, level = 0, [tree]
    while level:
        depth, level = depth + 1, [child for node in level for child in ast.iter_child_nodes(node)]
    return depth
