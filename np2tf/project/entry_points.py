"""Decide which functions of a file to convert."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from np2tf.errors import Note
from np2tf.project.call_sites import WRAPPERS, Site, find_sites, generated_name
from np2tf.project.mistakes import bad_input, suggestion
from np2tf.project.names import (
    Definition,
    Function,
    Imports,
    declares_rule,
    dotted,
    last_name,
    local_names,
    own_nodes,
    parameters,
)
from np2tf.project.program import Program, Statement
from np2tf.project.source import Source, parse_expression
from np2tf.roles import has_role


@dataclass(frozen=True)
class Handover:
    """How a function is handed to tf.data. The generated file keeps it, since `--rewrite` removes the evidence."""

    expression: str
    via: str = ""
    results: tuple[str, ...] = ()  # the dtypes in `Tout`
    tensors: Mapping[str, str] = field(default_factory=dict)  # positions or keywords in `inp`; a literal's dtype


@dataclass(frozen=True)
class Entry:
    name: str
    handover: Handover
    sites: tuple[Site, ...] = ()
    is_tensorflow: bool = False  # found at a `map`, and already free of NumPy


class Outline:
    """The top-level names of a file, and the places where it uses functions on a dataset."""

    def __init__(self, source: Source, generated: str, remembered: Mapping[str, Handover]) -> None:
        if not source.tree.body:
            raise bad_input(f"{source.path} is empty")
        self.source, self.generated, self.remembered = source, generated, remembered
        self.imports = Imports(source.tree)
        main = Program(source).main
        self.own_imports = {name for name in main.links if name != generated}
        self.has_stars = bool(main.starred)
        self.bindings: dict[str, list[ast.stmt]] = {}
        for statement in main.statements:
            for name in statement.effects.binds - self.imports.targets.keys():
                self.bindings.setdefault(name, []).append(statement.node)
        self._uses: dict[ast.AST, set[str]] = {each.node: _globals_used(each) for each in main.statements}
        self.guarded = {statement.node for statement in main.statements if statement.guarded}
        self.sites = find_sites(source.tree, self.imports, generated)
        self.notes: list[Note] = []
        self._passed_over: list[tuple[Site, str]] = []

    def named(self, expression: str, name: str = "") -> Entry:
        if expression in self.remembered and expression not in self.bindings:  # generated code knows only its own name
            name, expression = name or expression, self.remembered[expression].expression
        node = ast.parse(expression, mode="eval").body
        for part in dotted(node.func if isinstance(node, ast.Call) else node)[:1]:
            if part not in (*self.bindings, *self.imports.targets) and not self.imports.starred:
                raise bad_input(f"{self.source.path} defines no `{part}`", suggestion(part, self._callables()))
        if expression in self._dataset_classes():
            name, node = (
                name or _name_for(f"{expression}()"),
                ast.parse(self._instances(expression, True)[0], mode="eval").body,
            )
        entry = self._entry(ast.unparse(node))
        return replace(entry, name=name or entry.name, is_tensorflow=False)

    def discover(self) -> list[Entry]:
        found = [*self.decorated(), *(self._expression(site) for site in self.sites if self._is_entry(site))]
        entries = [self._entry(expression) for expression in sorted(set(found), key=self._position)]
        if all(entry.is_tensorflow for entry in entries):
            entries += [self._entry(name) for name in self._uncalled() if name not in found]
            entries += [self._entry(each) for name in self._dataset_classes() for each in self._instances(name)]
        converted = self.reached_from(*(entry.handover.expression for entry in entries))
        for site, message in self._passed_over:
            if site.statement not in converted:
                self.notes.append(Note(message, self.source.span(site.reference)))
        if not entries:
            classes = [name for name in self._callables() if isinstance(self.bindings[name][-1], ast.ClassDef)]
            example = f"'{classes[-1]}(...)'" if classes else "FUNCTION"
            message = f"{self.source.path} has no function to convert"
            raise bad_input(message, f"name one, as in `{self.source.path}:{example}`")
        return _with_distinct_names(entries)

    def reached_from(self, *expressions: str) -> set[ast.AST]:
        """The expressions, and the top-level statements that define the names they use, and so on."""
        pending: list[ast.AST] = [ast.parse(expression, mode="eval") for expression in expressions]
        reached: set[ast.AST] = set()
        while pending:
            if (node := pending.pop()) not in reached and node not in self.guarded:
                reached.add(node)
                names = self._uses[node] if node in self._uses else _names_in(node)
                pending += [found for name in names for found in self.bindings.get(name, ())]
        return reached

    def _callables(self) -> list[str]:
        return [name for name, nodes in self.bindings.items() if self._is_callable(nodes[-1])]

    def _dataset_classes(self) -> list[str]:
        def methods(node: ast.stmt) -> set[str]:
            if not isinstance(node, ast.ClassDef):
                return set()
            bases = [self.bindings.get(last_name(base), [node])[-1] for base in node.bases]
            inherited = (name for base in bases if base.lineno < node.lineno for name in methods(base))
            return {*(getattr(part, "name", "") for part in node.body), *inherited}

        return [name for name, nodes in self.bindings.items() if methods(nodes[-1]) >= {"__len__", "__getitem__"}]

    def _instances(self, kind: str, or_default: bool = False) -> list[str]:
        """The names that the top level gives to instances of a class; else the calls of it that use only globals."""
        calls = [
            node for node in ast.walk(self.source.tree) if isinstance(node, ast.Call) and dotted(node.func) == (kind,)
        ]
        unguarded = {name: nodes[-1] for name, nodes in self.bindings.items() if nodes[-1] not in self.guarded}
        named = [name for name, node in unguarded.items() if getattr(node, "value", None) in calls]
        functions = [node for node in ast.walk(self.source.tree) if isinstance(node, Function)]
        known = {*unguarded, *self.imports.targets, *vars(builtins)}

        def is_global(call: ast.Call) -> bool:
            local = {name for node in functions if call in ast.walk(node) for name in local_names(node)}
            return _names_in(call) <= known - local

        return named or [ast.unparse(call) for call in calls if is_global(call)] or [f"{kind}()"] * or_default

    def _is_callable(self, node: ast.stmt) -> bool:
        """Whether a statement visibly defines a function, a class or an instance of a class with `__call__`."""
        value = getattr(node, "value", None)
        if isinstance(node, Definition) or isinstance(value, ast.Lambda):
            return True
        if not isinstance(value, ast.Call):
            return False
        made_by = self.bindings.get(last_name(value.func), [node])[-1]
        if isinstance(made_by, ast.ClassDef):
            family = self.reached_from(made_by.name)
            return any(getattr(part, "name", "") == "__call__" for each in family for part in own_nodes(each))
        return last_name(value.func) == "partial"

    def _expression(self, site: Site) -> str:
        name = generated_name(site.reference, self.imports, self.generated)
        if not name:
            return ast.unparse(site.reference)
        if name not in self.remembered and name not in self.bindings:
            name = name.removesuffix("_batch")
        return self.remembered[name].expression if name in self.remembered else name

    def _position(self, expression: str) -> tuple[int, str]:
        names = _names_in(ast.parse(expression, mode="eval"))
        return max((self.bindings[name][0].lineno for name in names if name in self.bindings), default=0), expression

    def _is_entry(self, site: Site) -> bool:
        expression = self._expression(site)
        node = ast.parse(expression, mode="eval").body
        root = next((part.id for part in ast.walk(_callee(node)) if isinstance(part, ast.Name)), "")
        problem = ""
        if last_name(site.call.func) == "auto" and getattr(site.statement, "value", None) is site.call:
            return False  # it is found by the name that it is given
        if site.is_local(site.reference):
            if site.via != "auto":
                problem = "exists only inside a function; move it to the top level, or wrap it in `np2tf.auto`"
        elif root in self.bindings or root in self.own_imports:
            # A wrapper that already calls the generated module has nothing left to convert.
            parts = (part for reached in self.reached_from(expression) for part in ast.walk(reached))
            return not any(generated_name(part, self.imports, self.generated) for part in parts)
        elif root and root not in self.imports.targets and not hasattr(builtins, root):
            if self.has_stars:
                return True
            problem = "is used on a dataset, but this file does not define it"
        if problem:
            self._passed_over.append((site, f"`{expression}` {problem}"))
        return False

    def decorated(self) -> Iterable[str]:
        for name, nodes in self.bindings.items():
            for made_by in getattr(nodes[-1], "decorator_list", [getattr(nodes[-1], "value", None)]):
                if made_by and self.imports.qualified(dotted(_callee(made_by))) == "np2tf.auto":
                    yield name

    def _uncalled(self) -> list[str]:
        """Public functions that are not helpers. A demonstration at the end of a script does not make one a helper."""
        candidates = {
            name: self.bindings[name][-1]
            for name in self._callables()
            if not name.startswith("_")
            and name != "main"
            and _takes_a_sample(self.bindings[name][-1])
            and not declares_rule(self.bindings[name][-1], self.imports)
        }
        users = [node for node in self._uses if node not in self.guarded and not _is_driver(node)]
        library = self.reached_from(*self._callables())
        for nodes in (users, library.intersection(users)):
            used = {name for node in nodes for name in self._uses[node]}
            if uncalled := [name for name in candidates if name not in used]:
                return uncalled
        return []

    def _entry(self, expression: str) -> Entry:
        sites = tuple(site for site in self.sites if self._expression(site) == expression)
        name, handover = _name_for(expression), Handover(expression, sites[0].via if sites else "")
        kept = {key: record for key, record in self.remembered.items() if record.expression == expression}
        if site := next((site for site in sites if site.via in WRAPPERS), None):
            via = site.via if site.only_forwards else "numpy_function"  # as after `lambda x: f(x.numpy())`
            handover = Handover(expression, via, site.results, _tensors(site))
        elif kept and any(generated_name(site.reference, self.imports, self.generated) for site in sites):
            name, handover = next(iter(kept.items()))
        return Entry(name, handover, sites, handover.via == "map" and not self._uses_numpy(expression))

    def _uses_numpy(self, expression: str) -> bool:
        return any(
            (package := self.imports.package(dotted(part))) == "np2tf"
            or has_role(package, "numerical")
            or last_name(part) in (*WRAPPERS, "numpy", *self.own_imports)
            or bool(self.imports.starred)
            for node in self.reached_from(expression)
            for part in ast.walk(node)
        )


def _callee(node: ast.expr) -> ast.expr:
    return node.func if isinstance(node, ast.Call) else node


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}


def _globals_used(statement: Statement) -> set[str]:
    """Recursion is no use."""
    effects = statement.effects
    return {place[0] for place in effects.reads} | ({place[0] for place in effects.later_reads} - effects.binds)


def _takes_a_sample(node: ast.stmt) -> bool:
    if not isinstance(node, Definition):
        return True
    return isinstance(node, ast.FunctionDef) and bool(parameters(node)) and not _is_driver(node)


def _is_driver(node: ast.AST) -> bool:
    """`main`, a test or a bare call, which use an entry point and are not one."""
    name = getattr(node, "name", "")
    return isinstance(node, ast.Expr) or name in ("main", "demo") or name.startswith("test_")


def _tensors(site: Site) -> dict[str, str]:
    def literal_dtype(node: ast.expr) -> str:
        value = node.operand if isinstance(node, ast.UnaryOp) else node
        kind = type(value.value) if isinstance(value, ast.Constant) else None
        return {bool: "bool", int: "int32", float: "float32", str: "string"}.get(kind, "") if kind else ""

    passed = [*enumerate(site.positional), *((each.arg, each.value) for each in site.keywords)]
    return {str(key): literal_dtype(value) for key, value in passed if value in site.tensors}


def _name_for(expression: str) -> str:
    """`grid_mask_apply` for `GridMask().apply`."""
    node, words = parse_expression(expression), []
    if isinstance(node, ast.Name):
        return node.id
    while isinstance(node, ast.Attribute | ast.Call | ast.Subscript):
        words += [node.attr] if isinstance(node, ast.Attribute) else []
        is_partial = isinstance(node, ast.Call) and last_name(node.func) == "partial" and node.args
        node = node.value if not isinstance(node, ast.Call) else node.args[0] if is_partial else node.func
    words.append(node.id if isinstance(node, ast.Name) else "augment")
    joined = "_".join(word.strip("_") for word in reversed(words) if word != "__call__")
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", joined).lower()
    return name if name.isidentifier() and not keyword.iskeyword(name) else "augment"


def _with_distinct_names(entries: list[Entry]) -> list[Entry]:
    distinct: dict[str, Entry] = {}
    for entry in entries:
        choices = (entry.name, *(f"{entry.name}_{number}" for number in range(2, len(entries) + 2)))
        name = next(choice for choice in choices if choice not in distinct)
        distinct[name] = replace(entry, name=name)
    return list(distinct.values())
