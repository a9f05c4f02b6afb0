"""A file and the user's modules that it imports, as one list of top-level statements in the order Python runs them."""

from __future__ import annotations

import ast
import copy
import importlib.util
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from np2tf.errors import ConversionError
from np2tf.project.effects import Effects, Place, Scanner
from np2tf.project.names import Imports, bound_name, is_main_guard, own_nodes
from np2tf.project.source import Source, read_source


@dataclass(eq=False)
class Module:
    path: Path  # a folder's `__init__.py` need not exist
    imports: Imports
    error: ConversionError | None = None
    statements: list[Statement] = field(default_factory=list)
    # A name imported from the user's own code: its module, and its name there unless it is that module.
    links: defaultdict[str, list[tuple[Module, Place]]] = field(default_factory=lambda: defaultdict(list))
    starred: list[Module] = field(default_factory=list)
    certain: bool = True  # whether it is imported whenever the file is


@dataclass(eq=False)
class Statement:
    module: Module
    node: ast.stmt
    order: int
    effects: Effects
    surely_binds: set[str]
    guarded: bool = False  # under `if __name__ == "__main__"`


class Program:
    def __init__(self, source: Source) -> None:
        self.modules: dict[Path, Module] = {}
        self.statements: list[Statement] = []
        folder = top = source.path.resolve().parent
        while (top / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        self.roots = list(dict.fromkeys((top, folder, Path.cwd())))
        self.main = self._add(source, certain=True)

    def append(self, module: Module, node: ast.stmt, scanner: Scanner, guarded: bool = False) -> Statement:
        effects, assigned = scanner.scan(node)
        if any(call.callee in (("globals",), ("exec",)) for call in effects.calls):
            effects.binds.add("*")  # any name at all, like a star import
        statement = Statement(module, node, len(self.statements), effects, set() if guarded else assigned, guarded)
        module.statements.append(statement)
        self.statements.append(statement)
        return statement

    def find(self, importer: Module, name: str, level: int = 0) -> list[Path]:
        """The files that an import goes through, outermost first; none unless they are the user's own."""
        parts = name.split(".") if name else []
        if level:
            base = importer.path.resolve().parents[min(level, len(importer.path.resolve().parents)) - 1]
            found = _walk(base, parts)
            return [base / "__init__.py", *found] if len(found) == len(parts) else []
        if parts[0] == "np2tf" or parts[0] in sys.builtin_module_names:
            return []
        for root in self.roots:
            if len(found := _walk(root, parts)) == len(parts):
                shadows_installed = root == self.roots[0] and found[0].is_file()
                if shadows_installed or not _is_installed(parts[0]):
                    return found
        return []

    def resolve(self, module: Module, place: Place, seen: frozenset[object] = frozenset()) -> set[tuple[Module, Place]]:
        """The place itself, and the same place in each module that it was imported from."""
        found = {(module, place)}
        if not place or (module, place[0]) in seen:
            return found
        links = [*module.links.get(place[0], ()), *((starred, place[:1]) for starred in module.starred)]
        if submodule := self.submodule(module, place[0]):
            links.append((submodule, ()))
        for origin, start in links:
            found |= self.resolve(origin, (*start, *place[1:]), seen | {(module, place[0])})
        return found

    def submodule(self, package: Module, name: str) -> Module | None:
        if package.path.name != "__init__.py":
            return None
        folder = package.path.resolve().parent
        return self.modules.get(folder / name / "__init__.py") or self.modules.get(folder / f"{name}.py")

    def _add(self, source: Source, certain: bool) -> Module:
        is_main = not self.modules
        module = self.modules[source.path.resolve()] = Module(source.path, Imports(source.tree), certain=certain)
        scanner = Scanner(module.imports)
        for node, guarded in _top_level(source.tree.body):
            if guarded and not is_main:
                continue
            for part in (node, *own_nodes(ast.Module([node], []))):
                if isinstance(part, ast.Import | ast.ImportFrom):
                    self._link(module, part, certain and part is node)
            self.append(module, node, scanner, guarded)
        for inner in ast.walk(source.tree):
            if isinstance(inner, ast.Import | ast.ImportFrom):
                self._link(module, inner, certain=False)
        return module

    def _open(self, path: Path, certain: bool) -> Module:
        key = path.resolve()
        if key not in self.modules:
            shown = Path(os.path.relpath(key)) if key.is_relative_to(Path.cwd()) else key
            try:
                self._add(read_source(shown) if key.is_file() else Source(shown, b"", ast.Module([], [])), certain)
            except ConversionError as error:
                self.modules[key] = Module(shown, Imports(ast.Module([], [])), error)
        return self.modules[key]

    def _link(self, module: Module, node: ast.Import | ast.ImportFrom, certain: bool) -> None:
        for alias in node.names:
            name, level = (alias.name, 0) if isinstance(node, ast.Import) else (node.module or "", node.level)
            chain = [self._open(path, certain) for path in self.find(module, name, level)]
            if not chain:
                continue
            if isinstance(node, ast.Import):
                module.links[bound_name(alias)].append((chain[-1 if alias.asname else 0], ()))
            elif alias.name == "*":
                module.starred.append(chain[-1])
            else:
                module.links[bound_name(alias)].append((chain[-1], (alias.name,)))
                if chain[-1].path.name == "__init__.py":
                    for path in _walk(chain[-1].path.parent, [alias.name]):
                        self._open(path, certain)


def _top_level(body: list[ast.stmt]) -> Iterator[tuple[ast.stmt, bool]]:
    """Each statement and whether it is guarded. `import a, b` is split, since only one may be needed."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single, False
        else:
            yield node, is_main_guard(node)


def _walk(folder: Path, parts: list[str]) -> list[Path]:
    found: list[Path] = []
    for part in parts:
        package, file = folder / part / "__init__.py", folder / f"{part}.py"
        if file.is_file() and not package.is_file():
            return [*found, file]
        if not package.parent.is_dir():
            break
        found.append(package)
        folder = package.parent
    return found


def _is_installed(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except (ImportError, ValueError):
        return True
