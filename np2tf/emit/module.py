"""The globals of a generated file: its imports, tables, helpers and outlined functions, each defined once."""

from __future__ import annotations

import builtins
import re
import sys
import types
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from np2tf.emit import constants
from np2tf.emit.helpers import helper_source
from np2tf.emit.text import free_name, identifier

_LIBRARIES = {"numpy": "np", "tensorflow": "tf"}
_STRING_OR_LIBRARY = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![\w.])(?:tf|np)(?=\.)""")
OWN_NAME = "\2"  # stands for a definition's name until it has one


class Module:
    def __init__(self, functions: Iterable[str], parameters: Iterable[str]) -> None:
        self._functions = set(functions)
        self._taken = {*self._functions, *parameters}
        self.aliases = {alias: self._claim(alias) for alias in _LIBRARIES.values()}
        self._names: dict[Hashable, str] = {}
        self._imports: list[str] = []
        self.outlined: list[str] = []
        self.tables: list[str] = []
        self.helpers: list[str] = []

    def _claim(self, wanted: str) -> str:
        self._taken.add(name := free_name(wanted, self._taken))
        return name

    def aliased(self, text: str) -> str:
        """Code that says `tf` and `np`, for a file in which the user has taken those names."""
        if all(alias == name for alias, name in self.aliases.items()):
            return text
        return _STRING_OR_LIBRARY.sub(lambda match: self.aliases.get(match[0], match[0]), text)

    def define(self, section: list[str], hint: str, definition: str, key: Hashable = None) -> str:
        """The name of a global, given its definition in terms of `OWN_NAME`. Those with one `key` are the same."""
        key = key or definition
        if key not in self._names:
            name = self._names[key] = self._claim(f"_{identifier(hint)}")
            section.append(definition.replace(OWN_NAME, name))
        return self._names[key]

    def table(self, array: np.ndarray[Any, Any], hint: str) -> str:
        key = (array.dtype, array.shape, tuple(array.flat) if array.dtype.hasobject else array.tobytes())
        if key not in self._names:
            definition = f"{OWN_NAME} = {self.aliased(constants.numpy_array(array, self.imported))}"
            self.define(self.tables, hint.upper(), definition, key)
        return self._names[key]

    def imported(self, module: str) -> str:
        if module in _LIBRARIES:
            return self.aliases[_LIBRARIES[module]]
        if module.partition(".")[0] not in sys.stdlib_module_names:
            raise TypeError(f"generated code cannot import {module}")
        if ("import", module) not in self._names:
            name = self._names["import", module] = self._claim(module.rpartition(".")[2])
            self._imports.append(f"import {module}" if name == module else f"import {module} as {name}")
        return self._names["import", module]

    def helper(self, function: Callable[..., Any]) -> str:
        if function not in self._names:
            source = helper_source(function)
            name = self._names[function] = self._claim(f"_{identifier(function.__name__, 'helper')}")
            self.helpers.append(source.spelled(name, self._reference))
        return self._names[function]

    def _reference(self, name: str, value: Any) -> str:
        """How this file spells a global that a helper uses."""
        if value is vars(builtins).get(name, self):
            return f"{self.imported('builtins')}.{name}" if name in self._functions else name
        if isinstance(value, types.ModuleType):
            return self.imported(value.__name__)
        if isinstance(value, np.ndarray):
            return self.table(value, name)
        if (text := constants.literal(value)) is not None:
            return self.define(self.tables, name, f"{OWN_NAME} = {self.aliased(text)}")
        home = getattr(value, "__module__", None) or ""
        if callable(value) and home.partition(".")[0] in sys.stdlib_module_names:
            return f"{self.imported(home)}.{value.__name__}"
        if isinstance(value, types.FunctionType):
            return self.helper(value)
        raise TypeError(f"a helper uses `{name}`, which cannot be copied into generated code")

    def text(self, docstring: str, functions: Iterable[str]) -> str:
        body = "\n\n\n".join([*functions, *self.outlined, *filter(None, ["\n".join(self.tables)]), *self.helpers])
        used = {name: self.aliases[alias] for name, alias in _LIBRARIES.items() if f"{self.aliases[alias]}." in body}
        imports = ["\n".join(sorted(self._imports)), "\n".join(f"import {name} as {used[name]}" for name in used)]
        return "\n\n".join(filter(None, [docstring, *imports])) + f"\n\n\n{body}\n"
