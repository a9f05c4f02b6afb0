"""Evaluate expressions in a user's file, running only the top-level statements that they depend on."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import functools
import io
import itertools
import linecache
import operator
import os
import pickle
import random
import signal
import sys
import threading
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from np2tf.project.effects import PARAMETER, Scanner
from np2tf.project.mistakes import describe
from np2tf.project.objects import changed_objects, contents, has_member
from np2tf.project.plan import CONSTRUCTORS, Location, Plan, Stream
from np2tf.project.program import Module, Program, Statement
from np2tf.project.source import Source
from np2tf.signature import Unavailable

MAX_STATEMENT_SECONDS = 30  # of processor time
_serial = itertools.count()


class _Stop(BaseException):
    """Ends a statement in a way that the user's `except Exception` does not swallow."""


def evaluate(source: Source, expressions: Sequence[str]) -> list[Any]:
    """The value of each expression at the end of the file, or `Unavailable`."""
    program = Program(source)
    scanner = Scanner(program.main.imports)
    names = {text: f"<{text}>" for text in expressions}
    roots = {}
    for text, name in names.items():
        node = ast.Assign([ast.Name(name, ast.Store())], ast.parse(text, mode="eval").body, lineno=1, col_offset=0)
        linecache.cache[name] = (len(text), None, f"{text}\n".splitlines(keepends=True), name)  # it may hold a lambda
        roots[program.append(program.main, ast.fix_missing_locations(node), scanner)] = name
    namespace = _Run(Plan(program, roots), roots).finish()
    values = {text: namespace.pop(name) for text, name in names.items()}
    return [values[text] for text in expressions]


class _Builtins(dict[str, Any]):
    """Python looks here for a global that is not bound, which is how a use of a withheld name is seen."""

    on_missing: Callable[[str], None]

    def __missing__(self, name: str) -> NoReturn:
        self.on_missing(name)
        raise KeyError(name)


class _Run:
    def __init__(self, plan: Plan, roots: dict[Statement, str]) -> None:
        self.plan, self.program, self.roots = plan, plan.program, roots
        self.withheld: dict[Module, dict[str, str]] = {module: {} for module in self.program.modules.values()}
        self.live = {module: self._create(module) for module in self.withheld}
        self.seeded: set[Stream] = set()
        self.stopped = ""
        self.search_path = [*sys.path, *map(str, self.program.roots)]

    def finish(self) -> dict[str, Any]:
        with _contained(), _searching(self.search_path):
            for statement in sorted(self.plan.chosen - self.roots.keys(), key=lambda statement: statement.order):
                self._run(statement)
            self._withhold_stray_writes()
            for statement in self.roots:
                self._run(statement)
            self._withhold_stray_writes()
        for module, reasons in self.withheld.items():
            for name, reason in reasons.items():
                vars(self.live[module]).setdefault(name, Unavailable(reason))
        return vars(self.live[self.program.main])

    def _create(self, module: Module) -> types.ModuleType:
        # Under a private name, so that a real import of the user's module is never given this partial one.
        live = types.ModuleType(f"_np2tf_loaded_{next(_serial)}_{module.path.stem}")
        sys.modules[live.__name__] = live
        scope = _Builtins(vars(builtins), __import__=lambda *args, **kwargs: self._import(module, *args, **kwargs))
        scope.on_missing = lambda name: self._stop_if_withheld(module, name)

        def missing_attribute(name: str) -> types.ModuleType:
            if submodule := self.program.submodule(module, name):
                return self.live[submodule]
            self._stop_if_withheld(module, name)
            raise AttributeError(f"{module.path} has no `{name}`")

        vars(live).update(__file__=str(module.path.resolve()), __builtins__=scope, __getattr__=missing_attribute)
        return live

    def _stop_if_withheld(self, module: Module, name: str) -> None:
        if name in self.withheld[module]:
            self.stopped = self.withheld[module][name]
            raise _Stop

    def _import(
        self, importer: Module, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> types.ModuleType:
        chain = [self.program.modules.get(path.resolve()) for path in self.program.find(importer, name, level)]
        modules = [module for module in chain if module]
        if not modules or len(modules) < len(chain):
            if level:
                raise ImportError(f"no module `{'.' * level}{name}` beside {importer.path}")
            with _searching(self.search_path):  # an import inside a function happens after the load
                return builtins.__import__(name, globals, locals, fromlist)
        if error := modules[-1].error:
            self.stopped = error.message
            raise ImportError(error.message)
        if fromlist and "*" in fromlist:
            return self._starred(importer, modules[-1])
        return self.live[modules[-1 if fromlist else 0]]

    def _starred(self, importer: Module, origin: Module) -> types.ModuleType:
        """What `from origin import *` gives: the public names that were evaluated, and the withheld ones withheld."""
        namespace, exported = vars(self.live[origin]), types.ModuleType("starred")
        public = [name for name in (*namespace, *self.withheld[origin]) if not name.startswith("_")]
        given = []
        for name in namespace.get("__all__", public):
            if name in namespace:
                given.append(name)
            elif name in self.withheld[origin]:
                self._withhold(importer, name, self.withheld[origin][name])
        vars(exported).update({name: namespace[name] for name in given}, __all__=given)
        return exported

    def _run(self, statement: Statement) -> None:
        reach, module = self.plan.reach[statement], statement.module
        where = "in the name given" if statement in self.roots else f"at {module.path}:{statement.node.lineno}"
        problem = f"{reach.hazard}, and np2tf does not run it" if reach.hazard else self._execute(statement)
        if not problem:
            return
        self.seeded -= reach.draws | reach.seeds
        for name in statement.effects.binds - self._imported_again(statement):
            if name != "*":
                inherited = self.stopped if statement in self.roots and not reach.hazard else ""
                shown = name[1:-1] if statement in self.roots else name
                self._withhold(module, name, inherited or f"`{shown}` is set {where}, by code that {problem}")
        if "*" in statement.effects.binds:
            self._withhold_any(statement, f"may be set {where}, by code that {problem}")
        self._withhold_changed(reach.writes, f"is changed {where}, by code that {problem}")

    def _execute(self, statement: Statement) -> str:
        """Run a statement, and say what is wrong if its effects cannot be relied on."""
        file = self.roots.get(statement, str(statement.module.path))
        flags = __future__.annotations.compiler_flag  # an annotation may name a package that is not installed
        is_import = any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(statement.node))
        before, self.stopped = self._random_states(), ""
        try:
            code = compile(ast.Module([statement.node], []), file, "exec", flags, dont_inherit=True)
            with contextlib.nullcontext() if is_import else _time_limit():
                exec(code, vars(self.live[statement.module]))
        except (Exception, SystemExit, _Stop) as error:
            if not self.stopped:
                return str(error) if isinstance(error, _Stop) else f"fails with {describe(error)}"
        if self.stopped:
            return f"needs what is not known: {self.stopped}"
        self.seeded |= self.plan.reach[statement].seeds
        after = self._random_states()
        drawn = {stream for stream in before if after.get(stream) != before[stream]}
        if drawn - self.seeded and not isinstance(statement.node, ast.Import | ast.ImportFrom):
            return "draws random numbers with no fixed seed, so it differs from run to run"
        return ""

    def _random_states(self) -> dict[Stream, object]:
        states: dict[Stream, object] = {
            "numpy.random": pickle.dumps(np.random.get_state()),
            "random": random.getstate(),
        }
        for stream in self.plan.generators:
            generator = vars(self.live[stream[0]]).get(stream[1])
            if isinstance(generator, np.random.Generator | np.random.RandomState | random.Random):
                states[stream] = pickle.dumps(generator)
        return states

    def _imported_again(self, statement: Statement) -> set[str]:
        """Names that a statement which was not run would only have imported once more."""
        aliases = [node for node in ast.walk(statement.node) if isinstance(node, ast.alias)]
        namespace, imports = vars(self.live[statement.module]), statement.module.imports
        return {
            name
            for alias in (aliases if statement.guarded else ())
            if getattr(namespace.get(name := alias.asname or alias.name), "__name__", None) == alias.name
            and name in imports.targets
        }

    def _withhold(self, module: Module, name: str, reason: str) -> None:
        vars(self.live[module]).pop(name, None)
        vars(self.live[module])["__builtins__"].pop(name, None)
        self.withheld[module][name] = reason

    def _withhold_any(self, statement: Statement, reason: str) -> None:
        """After a failed star import, names that nothing else gives; after `globals()` or `exec`, all data too."""
        module, namespace = statement.module, vars(self.live[statement.module])
        rebinds = any(call.callee in (("globals",), ("exec",)) for call in statement.effects.calls)
        for name in {name for home, name, _ in self.plan.needed if home is module}:
            if name in namespace:
                if rebinds and not callable(namespace[name]) and not isinstance(namespace[name], types.ModuleType):
                    self._withhold(module, name, f"`{name}` {reason}")
            elif not hasattr(builtins, name) and name not in self.withheld[module]:
                self._withhold(module, name, f"`{name}` {reason}")

    def _withhold_stray_writes(self) -> None:
        for module, function, writes in self.plan.stray_writers():
            reason = f"is changed by `{function.name}` ({module.path}:{function.line}), which may run at any time"
            self._withhold_changed([at for at in writes if at[1][0] != PARAMETER], reason)
            # A callback that was handed an object changes it as `self.augment.strength`: go by the last name.
            for step in {place[-1] for _, place in writes if place[:2] == (PARAMETER, "self") and len(place) > 3}:
                if function.name not in CONSTRUCTORS:
                    self._withhold_holders(functools.partial(has_member, step=step), f"`{step}` {reason}")

    def _withhold_changed(self, writes: Iterable[Location], reason: str) -> None:
        changed: list[tuple[str, list[object]]] = []
        for module, (name, *steps) in sorted(writes, key=lambda location: location[1]):
            if not steps:
                self._withhold(module, name, f"`{name}` {reason}")
            elif name in vars(self.live[module]):
                changed.append((name, changed_objects(vars(self.live[module])[name], tuple(steps[:-1]))))
        for name, objects in changed:
            for found in objects:
                self._withhold_holders(functools.partial(operator.is_, found), f"`{name}` {reason}")

    def _withhold_holders(self, is_changed: Callable[[object], bool], reason: str) -> None:
        own = {live.__name__ for live in self.live.values()}
        for module, live in self.live.items():
            for name, value in list(vars(live).items()):
                if not name.startswith("__") and any(map(is_changed, contents(value, own))):
                    self._withhold(module, name, reason)


@contextlib.contextmanager
def _searching(path: list[str]) -> Iterator[None]:
    outer, sys.path = sys.path, path
    try:
        yield
    finally:
        sys.path = outer


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """Keep the user's output, warnings, environment and seeds from outliving the load."""
    environment = os.environ.copy()
    numpy_state, python_state = np.random.get_state(), random.getstate()
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        np.random.set_state(numpy_state)
        random.setstate(python_state)


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> NoReturn:
        raise _Stop(f"runs for longer than the limit of {MAX_STATEMENT_SECONDS} s")

    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_STATEMENT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
