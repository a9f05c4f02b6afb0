"""The shared module of `--helpers`, on disk: which files use it, how they import it, and fresh copies for `check`."""

from __future__ import annotations

import ast
import json
import keyword
import os
import re
import types
from pathlib import Path

from np2tf.emit.manifest import SHARED_MARK
from np2tf.emit.sharing import share_helpers
from np2tf.project.mistakes import bad_input
from np2tf.project.output import read_generated

_POINTER = "# np2tf: helpers="
_POINTER_LINE = re.compile(rf'(?:# np2tf: format=.*\n)?{_POINTER}("(?:[^"\\\n]|\\["\\]|\\u[0-9a-f]{{4}})*")\n')


def with_shared_helpers(source: str, output: Path, helpers: Path) -> tuple[str, str]:
    """The texts, not yet stamped, of the generated file and of the shared module. Other files keep what they use."""
    shared = read_generated(helpers) or ""
    users = shared_users(shared)
    kept: list[str] = []
    names = {_relative(output, helpers)}
    for user in (helpers.parent / name for name in users or ()):
        text = read_generated(user) or ""
        own = helpers_file(user, text)
        if own and own.resolve() == helpers.resolve() and user.resolve() != output.resolve():
            kept += [alias.name for statement in _helper_imports(_parsed(user, text)) for alias in statement.names]
            names.add(_relative(user, helpers))
    source, shared = share_helpers(source, _module_name(output, helpers), shared if users else "", kept, sorted(names))
    return f"{_POINTER}{json.dumps(_relative(helpers, output))}\n{source}", shared


def shared_users(text: str) -> list[str] | None:
    """The files that a shared module lists, or None if this is not the text of one."""
    try:
        last = ast.parse(text).body[-1]
        if isinstance(last, ast.Assign) and ast.unparse(last.targets[0]) == SHARED_MARK:
            return list(map(str, ast.literal_eval(last.value)))
    except (SyntaxError, ValueError, TypeError, IndexError):
        pass
    return None


def helpers_file(path: Path, text: str) -> Path | None:
    """The shared module that the generated file with this text imports, if it does not stand alone."""
    match = _POINTER_LINE.match(text)
    return Path(os.path.normpath(path.parent / json.loads(match[1]))) if match else None


def execute(path: Path, text: str, module: types.ModuleType) -> None:
    """Run a file's text in the module. Its shared helpers are read afresh, so that the copy is all its own."""
    tree = ast.parse(text, str(path))
    if helpers := helpers_file(path, text):
        if (shared_text := read_generated(helpers)) is None:
            raise FileNotFoundError(f"its helpers, {helpers}, are missing")
        shared = types.ModuleType(helpers.stem)
        execute(helpers, shared_text, shared)
        for statement in _helper_imports(tree):
            vars(module).update({each.asname or each.name: getattr(shared, each.name) for each in statement.names})
            tree.body.remove(statement)
    exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))


def _helper_imports(tree: ast.Module) -> list[ast.ImportFrom]:
    """A generated file has no other `from` import."""
    return [node for node in tree.body if isinstance(node, ast.ImportFrom)][:1]


def _parsed(path: Path, text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        raise bad_input(
            f"{path} shares these helpers, and is not valid Python", "convert it again, or delete it"
        ) from None


def _relative(path: Path, other: Path) -> str:
    """The way to `path` from the folder of `other`."""
    return Path(os.path.relpath(os.path.abspath(path), os.path.abspath(other.parent))).as_posix()


def _packages(path: Path) -> list[Path]:
    """The packages that hold the file, from the outermost."""
    folder = Path(os.path.abspath(path)).parent
    return [*_packages(folder), folder] if (folder / "__init__.py").is_file() and folder != folder.parent else []


def _module_name(output: Path, helpers: Path) -> str:
    """Relative within one package, and else absolute."""
    theirs, ours = _packages(helpers), _packages(output)
    common = sum(1 for folder in ours if folder in theirs)
    parts = [*(folder.name for folder in theirs[common:]), helpers.stem]
    if helpers.suffix != ".py" or not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
        raise bad_input(f"`import` cannot name {helpers}", "choose a name such as `np2tf_helpers.py` with --helpers")
    return "." * (len(ours) - common + 1 if common else 0) + ".".join(parts)


def needs_search_path(output: Path, helpers: Path) -> Path | None:
    """The folder that must be on `sys.path` for the import, if being able to import `output` does not ensure that."""
    theirs, ours = (([*_packages(path), Path(os.path.abspath(path))])[0].parent for path in (helpers, output))
    return theirs if theirs != ours else None
