"""Which rule serves which function."""

from __future__ import annotations

import importlib.util
import inspect
import pkgutil
import sys
import threading
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

import numpy as np

Lowering = TypeVar("Lowering", bound=Callable[..., Any])

ALWAYS_LOADED = ("builtins", "numpy", "math", "random", "itertools", "functools")
_rules: dict[Any, Rule] = {}
_loaded: set[str] = set()
_lock = threading.RLock()


class Use(str):
    """One of a rule's `uses`, where it needs more than its text.

    tolerance: in place of the rule's own, which is for its least exact calls.
    fixed_sizes: this call is refused where sizes are only known at run time.
    """

    tolerance: float | None
    fixed_sizes: bool

    def __new__(cls, text: str, *, tolerance: float | None = None, fixed_sizes: bool = False) -> Use:
        use = super().__new__(cls, text)
        use.tolerance, use.fixed_sizes = tolerance, fixed_sizes
        return use


@dataclass(frozen=True, eq=False)
class Rule:
    """See `rule`."""

    targets: tuple[Any, ...]
    lowering: Callable[..., Any]
    uses: tuple[Use, ...] = ()
    limits: str = ""
    tolerance: float = 0
    view: bool = False
    always: bool = False
    raw: bool = False
    contiguous: bool = False
    interpreted: bool = False  # a user's rule, compiled like the user's other code
    draws: bool = False
    watched: Callable[..., Any] | None = None
    exact_if: Callable[[Mapping[str, Any]], bool] | None = None

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.lowering)

    def tolerance_for(self, args: Sequence[object], kwargs: Mapping[str, Any]) -> float:
        if self.exact_if is None:
            return self.tolerance
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return 0 if self.exact_if(bound.arguments) else self.tolerance


def register(found: Rule) -> None:
    for target in found.targets:
        earlier = _rules.get(rule_key(target))
        if found.interpreted or earlier is None or not earlier.interpreted:  # built-in rules load late, and give way
            _rules[rule_key(target)] = found


def rule(
    *targets: object,
    uses: str | Sequence[str] = (),
    limits: str = "",
    tolerance: float = 0,
    view: bool = False,
    always: bool = False,
    raw: bool = False,
    contiguous: bool = False,
    draws: bool = False,
    watched: Callable[..., Any] | None = None,
    exact_if: Callable[[Mapping[str, Any]], bool] | None = None,
) -> Callable[[Lowering], Lowering]:
    """Declare the decorated function to be how calls of `targets` are compiled.

    Its signature is the target's. An argument that it does not list is refused. A parameter annotated `Array` is
    converted as by `np.asarray`; `int`, `float`, `bool`, `str` or `Static` is made a constant; and
    `Annotated[T, Converter(f)]` goes through `f`. With `| None`, None stays None. Any other arrives as it is, with
    lists and dicts as plain ones. An argument that the rule writes to and returns, as `out` is, stays the same array.

    uses: one-line calls that `np2tf.testing` compares with the real function. Each may be a `Use`.
    limits: what is not supported, for the docs.
    tolerance: how far the result may be from the real one, as a share of its range, if more than rounding.
    exact_if: given a real call's arguments by name, whether it needs none of that tolerance.
    view: the result may share memory with an argument. Other rules' results are copied, which costs nothing.
    always: use the rule even when every argument is a constant, where the real function would otherwise run.
    raw: lists, dicts and choices arrive as the evaluator holds them, so that they can be changed or passed through.
    contiguous: the result is in C order whenever the arguments are, unless an `Order` parameter is "F".
    draws: it is random. `check` then calls it on real values, in the target's place, and `draw` replays a recording.
    watched: for a target that draws inside itself. `check` calls `watched(watch, *args, **kwargs)` in its place, which
        runs the real library with `watch(f)` around each function whose draws and rounding `check` must see.
    """

    def declare(lowering: Lowering) -> Lowering:
        examples = tuple(
            use if isinstance(use, Use) else Use(use) for use in ([uses] if isinstance(uses, str) else uses)
        )
        forced = always or view or raw or draws
        traits = {"view": view, "always": forced, "raw": raw, "contiguous": contiguous, "draws": draws}
        register(Rule(targets, lowering, examples, limits, tolerance, watched=watched, exact_if=exact_if, **traits))
        return lowering

    return declare


def rule_key(target: object) -> Any:
    return target if type(target).__hash__ is not None and not isinstance(target, tuple) else id(target)


@cache
def _libraries() -> dict[str, list[str]]:
    """A rule package's modules and subpackages are named after the libraries that they serve."""
    found: dict[str, list[str]] = {}
    for entry in entry_points(group="np2tf.rules"):
        package = importlib.import_module(entry.module)
        for module in pkgutil.iter_modules(getattr(package, "__path__", ())):
            found.setdefault(module.name, []).append(f"{entry.module}.{module.name}")
    return found


def load(libraries: Iterable[str]) -> None:
    for library in libraries:
        if library in _loaded:
            continue
        with _lock:
            for name in _libraries().get(library, ()):
                package = importlib.import_module(name)
                for module in pkgutil.walk_packages(getattr(package, "__path__", ()), f"{name}."):
                    importlib.import_module(module.name)
            _loaded.add(library)


def library_of(function: object) -> str:
    """The top-level package that a callable comes from."""
    owner = getattr(function, "__objclass__", function)
    module = getattr(owner, "__module__", None)
    if module is None:  # C functions and ufuncs may not say
        receiver = getattr(function, "__self__", None)
        is_free = receiver is None and isinstance(function, (types.BuiltinFunctionType, np.ufunc))
        module = (is_free and _exporter(function)) or type(function if receiver is None else receiver).__module__
    root = str(module).partition(".")[0]
    return "os" if root in ("posix", "nt", "posixpath", "ntpath", "genericpath") else root.lstrip("_")


@lru_cache(1024)
def _exporter(function: Callable[..., Any]) -> str | None:
    """The first module to be imported, of a library with rules, that has the function."""
    modules = ((name, module) for name, module in list(sys.modules.items()) if name.partition(".")[0] in _libraries())
    return next((name for name, module in modules if vars(module).get(function.__name__) is function), None)


def find_rule(function: object) -> Rule | None:
    load((*ALWAYS_LOADED, library_of(function)))
    try:
        return _rules.get(rule_key(function))
    except TypeError:  # a tuple or dataclass with an unhashable member
        return None


def catch_all(library: str) -> Rule | None:
    """The rule whose target is the library's name. It gets any call that has no other, with the function first."""
    return _rules.get(library)


def all_rules(libraries: Iterable[str] = ()) -> list[Rule]:
    """Every rule that is loaded, once those for these libraries are; by default, for all that are installed."""
    load(libraries or (name for name in _libraries() if importlib.util.find_spec(name)))
    return list(dict.fromkeys(_rules.values()))
