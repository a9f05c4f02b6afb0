"""What rule packages say of libraries for code that must not import them: script analysis, and worker processes.

A rule package gives it as a literal `ROLES` in its top-level file, which is parsed and not run.
"""

from __future__ import annotations

import ast
import functools
import importlib.util
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, get_args

Role = Literal["numerical", "in_place", "opaque"]


def has_role(package: str | None, role: Role) -> bool:
    """Whether any rule package gives this top-level package the role."""
    return (role, package) in _declared()


@functools.cache
def _declared() -> frozenset[tuple[str, str]]:
    specs = (importlib.util.find_spec(entry.module) for entry in entry_points(group="np2tf.rules"))
    files = (Path(spec.origin) for spec in specs if spec and spec.origin and spec.origin.endswith(".py"))
    return frozenset(pair for file in files for pair in roles_in(file))


def roles_in(file: Path) -> Iterator[tuple[str, str]]:
    """Each role that the file declares, with each package that has it."""
    for statement in ast.parse(file.read_bytes()).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name("ROLES")], value=value)
                | ast.AnnAssign(target=ast.Name("ROLES"), value=ast.expr() as value)
            ):
                try:
                    roles = ast.literal_eval(value)
                    pairs = [(role, package) for role, packages in roles.items() for package in packages.split()]
                except (ValueError, AttributeError):
                    raise ValueError(f"{file}: ROLES must be a literal dict of strings") from None
                if unknown := roles.keys() - get_args(Role):
                    raise ValueError(f"{file}: ROLES has {sorted(unknown)}, but the roles are {get_args(Role)}")
                yield from pairs
