"""Point a script's call sites at the generated functions, and leave every other byte as it is."""

from __future__ import annotations

import ast
import keyword
from collections.abc import Iterator
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from np2tf.errors import Note, Span
from np2tf.project.call_sites import WRAPPERS, Site, generated_name
from np2tf.project.entry_points import Outline
from np2tf.project.mistakes import bad_input
from np2tf.project.names import dotted, parameters
from np2tf.project.targets import Target, Unit
from np2tf.signature import Spec

Range = tuple[int, int, int, int]


class _CannotRewrite(Exception):
    pass


def rewritten(unit: Unit, outline: Outline) -> tuple[bytes, list[Note]]:
    """The new source, and a note for each site that has to be changed by hand."""
    source, edits, notes = outline.source, dict[Range, str](), list[Note]()
    originals = outline.reached_from(*(target.entry.handover.expression for target in unit.targets))
    first_use = len(source.tree.body)
    for target in unit.targets:
        for site in _open_sites(target, outline, originals):
            try:
                node, text = _replacement(site, target, outline)
            except _CannotRewrite as reason:
                message = f"not rewritten, because {reason}; call `{outline.generated}.{target.name}` here"
                notes.append(Note(message, source.span(site.call), warning=True))
            else:
                edits[_range(source.span(node))] = text
                first_use = min(first_use, source.tree.body.index(site.statement))
    if not edits:
        return source.data, notes
    _check_importable(unit, outline)
    module = cst.parse_module(source.data)
    if module.bytes != source.data:
        raise bad_input(f"{unit.file} has whitespace that a rewrite would change", "change the call sites by hand")
    module = MetadataWrapper(module).visit(_Replace(edits))
    if outline.generated not in outline.imports.targets:
        module = _with_import(module, outline, first_use)
    return module.bytes, notes


def _open_sites(target: Target, outline: Outline, originals: set[ast.AST]) -> Iterator[Site]:
    """The sites that still run the original, outside the originals themselves, which stay the source of truth."""
    for site in target.entry.sites:
        done = site.via == "auto" or generated_name(site.reference, outline.imports, outline.generated)
        if not (done or target.entry.is_tensorflow or site.statement in originals):
            is_auto = site.via == "map" and target.entry.handover.expression in outline.decorated()
            yield from [] if is_auto else [site]


def _replacement(site: Site, target: Target, outline: Outline) -> tuple[ast.expr, str]:
    function = f"{outline.generated}.{target.name}"
    if site.via not in WRAPPERS:
        return site.reference, function
    if not site.only_forwards:
        raise _CannotRewrite("the wrapped function does more than pass its arguments on")
    if not site.results:
        raise _CannotRewrite("`Tout` does not spell out its dtypes")
    result = target.compiled.result
    is_sequence = isinstance(result, tuple | list)
    leaves = list(result) if is_sequence else [result]
    if len(leaves) != len(site.results) or any(isinstance(leaf, dict | tuple | list) for leaf in leaves):
        raise _CannotRewrite("`Tout` does not match what the function returns")
    passed = [outline.source.text_of(value) for value in site.positional]
    passed += [f"{each.arg + '=' if each.arg else '**'}{outline.source.text_of(each.value)}" for each in site.keywords]
    call = f"{function}({', '.join(passed)})"
    if not all(map(_has_dtype, leaves, site.results)):
        if not (tf := dotted(site.call.func)[0] if len(dotted(site.call.func)) > 1 else ""):
            raise _CannotRewrite("the result needs a cast to `Tout`")
        dtypes = ", ".join(f"{tf}.{name}" for name in site.results)
        call = f"tuple(map({tf}.cast, {call}, [{dtypes}]))" if is_sequence else f"{tf}.cast({call}, {dtypes})"
    if is_sequence or not site.results_are_listed:
        return site.call, call if site.results_are_listed or not is_sequence else f"{call}[0]"
    for node in ast.walk(site.statement):
        if isinstance(node, ast.Subscript) and node.value is site.call and ast.unparse(node.slice) == "0":
            return node, call
    return site.call, f"[{call}]"


def _has_dtype(leaf: object, name: str) -> bool:
    """An argument that is only passed through has no type here, and keeps the one that the dataset gives it."""
    if not isinstance(leaf, Spec):
        return not isinstance(leaf, int | float)
    return name == "string" or leaf.dtype.name == name


def _check_importable(unit: Unit, outline: Outline) -> None:
    name = outline.generated
    help = f"choose a name such as `{unit.file.with_name('augment_tf.py')}` with -o"
    if unit.output.resolve().parent != unit.file.resolve().parent:
        raise bad_input(f"--rewrite needs {unit.output} to be in the same folder as {unit.file}", help)
    if not name.isidentifier() or keyword.iskeyword(name) or unit.output.suffix != ".py":
        raise bad_input(f"{unit.file} could not import {unit.output} by that name", help)
    for node in ast.walk(outline.source.tree):
        stored = isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load)
        is_parameter = isinstance(node, ast.FunctionDef | ast.Lambda) and name in parameters(node)
        if stored or is_parameter or name in outline.bindings:
            raise bad_input(f"{unit.file} already uses the name `{name}`", help)


def _with_import(module: cst.Module, outline: Outline, first_use: int) -> cst.Module:
    """Add the import to the first run of imports, in the way that the file imports its own package."""
    before = outline.source.tree.body[:first_use]
    is_import = [isinstance(node, ast.Import | ast.ImportFrom) for node in before]
    has_docstring = ast.get_docstring(outline.source.tree) is not None
    count = is_import.index(True) if any(is_import) else int(has_docstring)
    while count < len(before) and is_import[count]:
        count += 1
    # Statements joined by semicolons are one line to libcst.
    position = 0
    while count > 0:
        line = module.body[position]
        count -= len(line.body) if isinstance(line, cst.SimpleStatementLine) else 1
        position += 1
    statement = cst.parse_statement(_import_text(outline))
    return module.with_changes(body=[*module.body[:position], statement, *module.body[position:]])


def _import_text(outline: Outline) -> str:
    if any(name.startswith(".") for name in (*outline.imports.targets.values(), *outline.imports.starred)):
        return f"from . import {outline.generated}"
    packages: list[str] = []
    for folder in outline.source.path.resolve().parents:
        if not (folder / "__init__.py").is_file():
            break
        packages.insert(0, folder.name)
    if packages and any(name.partition(".")[0] == packages[0] for name in outline.imports.targets.values()):
        return f"from {'.'.join(packages)} import {outline.generated}"
    return f"import {outline.generated}"


def _range(span: Span) -> Range:
    return span.line, span.column, span.end_line, span.end_column


class _Replace(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, edits: dict[Range, str]) -> None:
        self.edits = edits

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if isinstance(original_node, cst.BaseExpression):
            found = self.get_metadata(PositionProvider, original_node)
            if text := self.edits.pop((found.start.line, found.start.column, found.end.line, found.end.column), None):
                new: Any = cst.parse_expression(text)
                updated_node = new.with_changes(lpar=original_node.lpar, rpar=original_node.rpar)
        return updated_node
