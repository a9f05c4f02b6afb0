"""The rules by their public names: what `np2tf rules` shows, and the page that it writes."""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from np2tf.staging.libraries import namespaces
from np2tf.staging.registry import Rule, all_rules, library_of, rule_key
from np2tf_rules.numpy.reasons import REASONS

NUMPY_NAMESPACES = {
    "numpy": np,
    "numpy.linalg": np.linalg,
    "numpy.fft": np.fft,
    "numpy.lib.stride_tricks": np.lib.stride_tricks,
}
_PAGE_INTRODUCTION = """\
These functions work on run-time values. Most other functions of these libraries that neither draw nor have a side
effect work on constants, and run at compile time. `np2tf rules NAME` shows the arguments that one takes; any other
argument is refused.

Three limits hold throughout. TensorFlow treats subnormal floats as zero. Complex numbers with infinite parts may give
other infinities or NaN than in NumPy. Beside a large reduction under XLA, `exp` and `expm1` overflow early, from about
88.4 in float32 and 709.4 in float64, where NumPy's do from 88.7 and 709.8."""


@dataclass(frozen=True)
class Entry:
    name: str
    target: Any
    rule: Rule

    @property
    def namespace(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def member(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def parameters(self) -> str:
        """Its signature, without annotations, and with `...` for a default that is not a literal."""
        bare = [
            parameter.replace(
                annotation=parameter.empty, default=... if type(parameter.default) is object else parameter.default
            )
            for parameter in self.rule.signature.parameters.values()
        ]
        return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")


def _public(module: Any) -> list[str]:
    return [name for name in getattr(module, "__all__", None) or dir(module) if not name.startswith("_")]


def numpy_names() -> dict[str, Any]:
    return {
        f"{home}.{name}": getattr(module, name) for home, module in NUMPY_NAMESPACES.items() for name in _public(module)
    }


def _own_name(target: Any) -> str:
    """The name that it gives itself, without the private modules on the way."""
    if library_of(target) == "tensorflow":
        exported = getattr(target, "_tf_api_names", None) or [getattr(target, "__qualname__", "")]
        return f"tf.{exported[0]}".replace("_EagerTensorBase", "Tensor")
    if exported := getattr(target, "_api_export_path", None):  # Keras
        return str(exported if isinstance(exported, str) else exported[0])
    if getattr(target, "__module__", "") == "posixpath":
        return f"os.path.{target.__name__}"
    owner = getattr(target, "__objclass__", target)
    modules = str(getattr(owner, "__module__", None) or "").split(".")[1:]
    path = [library_of(target), *itertools.takewhile(lambda part: not part.startswith("_"), modules)]
    return ".".join([*path, getattr(target, "__qualname__", type(target).__name__)]).replace(".mtrand", "")


@functools.cache
def entries() -> dict[str, Entry]:
    """Every name that has a rule, aliases too."""
    packages = {entry.module.partition(".")[0] for entry in entry_points(group="np2tf.rules")}
    installed = [rule for rule in all_rules() if library_of(rule.lowering) in packages]
    targets = {rule_key(target): (target, rule) for rule in installed for target in rule.targets}
    members = numpy_names()
    for home in namespaces():
        root, *path = home.split(".")
        if root in sys.modules:
            module = functools.reduce(getattr, path, sys.modules[root])
            members |= {f"{home.replace('tensorflow', 'tf')}.{name}": getattr(module, name) for name in _public(module)}
    found, named = {}, set()
    for name, member in members.items():
        indexer = None if isinstance(member, (type, dict, tuple)) else getattr(type(member), "__getitem__", None)
        for key in (rule_key(member), rule_key(indexer)):  # np.r_ and np.mgrid are used by subscript
            if key in targets and (callable(member) or "index_tricks" in type(member).__module__):
                found[name] = Entry(name, *targets[key])
                named.add(key)
        owner = type(getattr(member, "__self__", None))
        if inspect.isroutine(member) and (method := getattr(owner, member.__name__, None)) in targets:
            found.setdefault(name, Entry(name, *targets[method]))  # np.random.rand is a method of a hidden generator
    for key, (target, rule) in targets.items():
        name = _own_name(target)
        if key not in named and "<" not in name and library_of(target) not in ("np2tf", "np2tf_rules"):
            found.setdefault(name, Entry(name, target, rule))
    return dict(sorted(found.items(), key=lambda item: (item[1].namespace, item[0])))


def reasons() -> dict[str, str]:
    """For the public NumPy names that have no tested rule."""
    listed = {f"numpy.{name}": reason for reason, names in REASONS.items() for name in names.split()}
    return {name: reason for name, reason in listed.items() if not (name in entries() and entries()[name].rule.uses)}


def tested_numpy_functions() -> list[str]:
    """Neither methods, nor random functions, nor types."""
    supported = (entry for entry in entries().values() if entry.namespace in NUMPY_NAMESPACES and entry.rule.uses)
    return [entry.name for entry in supported if not isinstance(entry.target, type)]


def by_namespace() -> Iterator[tuple[str, list[Entry]]]:
    for namespace, group in itertools.groupby(entries().values(), lambda entry: entry.namespace):
        yield namespace, list(group)


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(heading: str, texts: dict[str, str]) -> str:
    """One row for each distinct text."""
    rows = [
        f"| {_listed(name for name in texts if texts[name] == text)} | {text.replace('|', '&#124;')} |"
        for text in dict.fromkeys(texts.values())
    ]
    return "\n".join([f"| name | {heading} |", "| --- | --- |", *rows])


def versions() -> str:
    """What the page depends on."""
    return (
        f"Python {sys.version_info.major}.{sys.version_info.minor} and NumPy {'.'.join(np.__version__.split('.')[:2])}"
    )


def page() -> str:
    """docs/rules.md."""
    parts = [
        "# Supported functions",
        _PAGE_INTRODUCTION,
        f"{len(tested_numpy_functions())} public NumPy functions are tested against NumPy, not counting methods, types"
        f" or random functions.\n`np2tf rules --markdown > docs/rules.md` wrote this page, with {versions()}.",
    ]
    for namespace, group in by_namespace():
        parts += [f"## {namespace}", textwrap.fill(_listed(entry.member for entry in group), 120)]
        if limits := {entry.member: entry.rule.limits for entry in group if entry.rule.limits}:
            parts.append(_table("limits", limits))
    without = {name.removeprefix("numpy."): reason for name, reason in reasons().items()}
    return "\n\n".join([*parts, "## Other NumPy names", _table("reason", without)]) + "\n"
