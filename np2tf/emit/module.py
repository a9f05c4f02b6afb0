"""The globals of a generated file: its imports, tables, helpers and functions, each defined once."""

from __future__ import annotations

import builtins
import re
import sys
import types
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from np2tf.emit import constants, tables
from np2tf.emit.helpers import helper_source
from np2tf.emit.manifest import MANIFEST
from np2tf.emit.templates import Aliases
from np2tf.emit.text import best_name, identifier
from np2tf.ir.core import Constant, Formula

_LIBRARIES = {"numpy": "np", "tensorflow": "tf"}
_STRING_OR_LIBRARY = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![\w.])(?:tf|np)(?=\.)""")
OWN_NAME = "\2"  # stands for a definition's name until it has one


class Module:
    """Each section is a list of definitions, as text."""

    def __init__(self, functions: Iterable[str], parameters: Iterable[str]) -> None:
        self._functions = set(functions)
        self._taken = {*self._functions, *parameters}
        self.aliases = Aliases(*(self.claim([alias]) for alias in Aliases._fields))
        self._names: dict[Hashable, str] = {}
        self._listed: dict[str, str] = {}
        self._imports: list[str] = []
        self.users_tables: set[str] = set()  # the names of those that the user's code names
        self.functions: list[str] = []  # the user's
        self.library_calls: list[str] = []
        self.helper_constants: list[str] = []
        self.helpers: list[str] = []
        self.tables: list[str] = []

    def claim(self, candidates: Iterable[str]) -> str:
        self._taken.add(name := best_name(candidates, self._taken))
        return name

    def aliased(self, text: str) -> str:
        """Code that says `tf` and `np`, for a file in which the user has taken those names."""
        if self.aliases == Aliases():
            return text
        return _STRING_OR_LIBRARY.sub(lambda match: self.aliases._asdict().get(match[0], match[0]), text)

    def define(self, section: list[str], hint: str, definition: str, key: Hashable = None) -> str:
        """The name of a global, given its definition in terms of `OWN_NAME`. Those with one `key` are the same."""
        key = key or definition
        if key not in self._names:
            name = self._names[key] = self.claim([f"_{identifier(hint)}"])
            section.append(definition.replace(OWN_NAME, name))
        return self._names[key]

    def table(self, array: Constant, name: str, fallback: str = "table", formula: Formula | None = None) -> str:
        """`name` is the user's, if they gave it one."""
        key = (array.dtype, array.shape, tuple(array.flat) if array.dtype.hasobject else array.tobytes())
        if key not in self._names:
            sized = f"{name or fallback}_{'x'.join(map(str, array.shape))}"
            hints = (name or fallback, f"{name or fallback}_{array.dtype.name}", sized)
            hint = best_name((f"_{identifier(hint).upper()}" for hint in hints), self._taken)
            definition = f"{OWN_NAME} = {self.aliased(tables.numpy_array(array, self.imported, formula))}"
            self.define(self.tables, hint, definition, key)
        if name or array.dtype.hasobject:
            self.users_tables.add(self._names[key])
        return self._names[key]

    def imported(self, module: str) -> str:
        if module in _LIBRARIES:
            return self.aliases[self.aliases._fields.index(_LIBRARIES[module])]
        if module.partition(".")[0] not in sys.stdlib_module_names:
            raise TypeError(f"generated code cannot import {module}")
        if ("import", module) not in self._names:
            name = self._names["import", module] = self.claim([module.rpartition(".")[2]])
            self._imports.append(f"import {module}" if name == module else f"import {module} as {name}")
        return self._names["import", module]

    def helper(self, function: Callable[..., object], listed: bool = False) -> str:
        """Its name here. One that is `listed` can be found through the manifest."""
        if function not in self._names:
            source, own = helper_source(function), identifier(function.__name__, "helper")
            home = identifier(function.__module__.rpartition(".")[2])
            name = self._names[function] = self.claim([f"_{own}", f"_{own}_of_{home}"])
            self.helpers.append(source.spelled(name, self._reference))
        if listed:
            self._listed[function.__name__.lstrip("_")] = self._names[function]
        return self._names[function]

    def _reference(self, name: str, value: object) -> str:
        """How this file spells a global that a helper uses."""
        if value is vars(builtins).get(name, self):
            return f"{self.imported('builtins')}.{name}" if name in self._functions else name
        if isinstance(value, types.ModuleType):
            return self.imported(value.__name__)
        text = tables.numpy_array(value, self.imported) if isinstance(value, np.ndarray) else constants.literal(value)
        if text is not None:
            return self.define(self.helper_constants, name, f"{OWN_NAME} = {self.aliased(text)}", (name, text))
        home, own = getattr(value, "__module__", None) or "", getattr(value, "__name__", name)
        if callable(value) and home.partition(".")[0] in sys.stdlib_module_names:
            return f"{self.imported(home)}.{own}"
        if isinstance(value, types.FunctionType):
            return self.helper(value)
        raise TypeError(f"a helper uses `{name}`, which cannot be copied into generated code")

    @property
    def imports(self) -> list[str]:
        return [*sorted(self._imports), *(f"import {name} as {self.imported(name)}" for name in _LIBRARIES)]

    @property
    def manifest(self) -> list[str]:
        entries = ", ".join(f"{role}={name}" for role, name in self._listed.items())
        return [f"{MANIFEST} = {self._reference('dict', dict)}({entries})"] if entries else []


def file_text(docstring: str, imports: Sequence[str], definitions: Sequence[str]) -> str:
    """Imports of the standard library come first, then TensorFlow and NumPy, and then any other."""

    def group(line: str) -> int:
        return 2 if line.startswith("from ") else int(line.split()[1] in _LIBRARIES)

    groups = ("\n".join(line for line in imports if group(line) == number) for number in range(3))
    text = "\n\n".join(filter(None, [docstring, *groups]))
    was_function = True
    for definition in definitions:
        is_function = definition.startswith(("def ", "@", "class "))
        text += ("\n\n\n" if is_function or was_function else "\n") + definition
        was_function = is_function
    return f"{text}\n"
