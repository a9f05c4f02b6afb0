"""Choose the top-level statements that some names depend on, and tell which of them must not be run."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from np2tf.project.effects import PARAMETER, Call, Effects, FunctionEffects, Place
from np2tf.project.names import declares_rule, last_name
from np2tf.project.program import Module, Program, Statement
from np2tf.roles import has_role

Location = tuple[Module, Place]
Stream = str | tuple[Module, str]  # of random numbers: a library's global one, or a generator's variable
GLOBAL_STREAMS = ("numpy.random", "random")
CONSTRUCTORS = ("__init__", "__post_init__")

_TRAINING = re.compile(
    r"fit(_generator)?|train_on_batch|GradientTape|apply_gradients|backward|from_tensor_slices|TFRecordDataset"
)
_COMMAND_LINE = re.compile(r"parse_(known_|intermixed_)?args|getopt|docopt")
_GENERATORS = {"default_rng", "RandomState", "Generator", "Random"}


@dataclass
class Reach:
    """What code does, the user's functions that it calls included."""

    writes: set[Location] = field(default_factory=set)
    called: set[FunctionEffects] = field(default_factory=set)
    draws: set[Stream] = field(default_factory=set)
    seeds: set[Stream] = field(default_factory=set)
    hazard: str = ""  # why it is never run


class Plan:
    def __init__(self, program: Program, roots: Iterable[Statement]) -> None:
        self.program = program
        self.homes = {
            function: statement.module for statement in program.statements for function in statement.effects.functions
        }
        self.by_name: defaultdict[str, list[FunctionEffects]] = defaultdict(list)
        for function in self.homes:
            self.by_name[function.name].append(function)
        self.binders: defaultdict[tuple[Module, str], list[Statement]] = defaultdict(list)
        for statement in program.statements:
            for name in statement.effects.binds:
                self.binders[statement.module, name].append(statement)
        self.generators = dict(self._generators())
        self.summaries: dict[FunctionEffects, Reach] = {}
        self.reach = {statement: self._statement_reach(statement) for statement in program.statements}
        self.writers: defaultdict[tuple[Module, str], list[Statement]] = defaultdict(list)
        for statement, reach in self.reach.items():
            for module, place in reach.writes:
                self.writers[module, place[0]].append(statement)
        self.chosen: set[Statement] = set()
        self.needed: set[tuple[Module, str, int | None]] = set()
        pending = [*roots, *(each for each in program.statements if _extends_path(each) or _declares_rule(each))]
        while pending:
            if (statement := pending.pop()) not in self.chosen:
                self.chosen.add(statement)
                pending += [] if self.reach[statement].hazard else self._dependencies(statement)

    def stray_writers(self) -> Iterator[tuple[Module, FunctionEffects, set[Location]]]:
        """The functions that no top-level statement is seen to call, and what each writes."""
        called = set().union(*(reach.called for reach in self.reach.values()))
        for function, module in self.homes.items():
            if function not in called:
                yield module, function, self._summary(function).writes

    def _dependencies(self, statement: Statement) -> Iterator[Statement]:
        module, effects, reach = statement.module, statement.effects, self.reach[statement]
        for place in effects.reads:
            yield from self._need(module, place, statement.order)
        for place in effects.later_reads:
            yield from self._need(module, place, None)
        if not isinstance(statement.node, ast.Import | ast.ImportFrom):
            for name in effects.binds & module.links.keys():  # a whole `try` runs, so all of its imports must work
                yield from (found for at in module.links[name] if at[1] for found in self._need(*at, None))
        for stream in reach.draws:  # a seeded draw depends on every draw since the seed
            earlier = []
            for other in reversed(self.program.statements[: statement.order]):
                if stream in self.reach[other].draws | self.reach[other].seeds:
                    earlier.append(other)
                if stream in self.reach[other].seeds:
                    yield from earlier
                    break

    def _need(self, home: Module, place: Place, before: int | None) -> Iterator[Statement]:
        """The statements that give a place its value at one statement, or at any time."""
        for module, (name, *_) in self._variables(home, place):
            until = before if module is home else None
            if (module, name, until) in self.needed:
                continue
            self.needed.add((module, name, until))
            binders = [*self.binders[module, name], *self.binders[module, "*"]]
            first, last = 0, len(self.program.statements)
            if until is not None:
                sure = [binder.order for binder in binders if name in binder.surely_binds]
                first = max((order for order in sure if order < until), default=first)
                last = min((order for order in sure if order >= until), default=last)
            for binder in binders:
                if first <= binder.order and (until is None or binder.order < until):
                    yield binder
            # A later change counts too: whatever read the object may still hold it.
            for writer in self.writers[module, name]:
                if first <= writer.order <= last or writer.module is not module:
                    yield writer
            if module.starred:
                yield from (binder for starred in module.starred for binder in self.binders[starred, "__all__"])

    def _variables(self, home: Module, place: Place) -> Iterator[Location]:
        for module, rest in self.program.resolve(home, place):
            if rest:
                yield module, rest
            else:  # a whole module is handed on, so any of its names may be used
                for name in {name for statement in module.statements for name in statement.effects.binds}:
                    yield from (found for found in self.program.resolve(module, (name,)) if found[1])

    def _generators(self) -> Iterator[tuple[tuple[Module, str], Statement]]:
        for statement in self.program.statements:
            value = getattr(statement.node, "value", None)
            if isinstance(value, ast.Call) and last_name(value.func) in _GENERATORS:
                yield from (((statement.module, name), statement) for name in statement.effects.binds)

    def _statement_reach(self, statement: Statement) -> Reach:
        reach = self._reach(statement.module, statement.effects)
        for name in statement.effects.binds:
            if self.generators.get((statement.module, name)) is statement and _has_seed(statement.node):
                reach.seeds.add((statement.module, name))
        if statement.guarded:
            reach.hazard = "stands under `if __name__ == '__main__'`"
        elif not statement.module.certain and any(module is not statement.module for module, _ in reach.writes):
            reach.hazard = "is in a module that is not always imported"
        return reach

    def _summary(self, function: FunctionEffects) -> Reach:
        if function not in self.summaries:
            self.summaries[function] = Reach()  # what a recursive call sees
            self.summaries[function] = self._reach(self.homes[function], function.effects)
        return self.summaries[function]

    def _reach(self, module: Module, effects: Effects) -> Reach:
        reach = Reach()
        for place in effects.writes:
            reach.writes |= self._written(module, place)
        for place in effects.reads:
            if module.imports.qualified(place).startswith("sys.argv"):
                reach.hazard = "reads the command line"
            variables = {(home, rest[0]) for home, rest in self.program.resolve(module, place) if rest}
            reach.draws |= variables & self.generators.keys()
        for call in effects.calls:
            self._note_library_call(module, call, reach)
            for function, receiver in self._callees(module, call):
                inner = self._summary(function)
                reach.called |= {function, *inner.called}
                reach.draws |= inner.draws
                reach.seeds |= inner.seeds
                reach.hazard = reach.hazard or inner.hazard
                for home, place in inner.writes:
                    if place[0] != PARAMETER:
                        reach.writes.add((home, place))
                        continue
                    for passed in _passed(call, function, receiver, place[1]):
                        reach.writes |= self._written(module, (*passed, *place[2:6]))
        return reach

    def _written(self, module: Module, place: Place) -> set[Location]:
        if place[0] == PARAMETER or len(place) == 1:
            return {(module, place)}
        if place[0] in module.imports.modules and place[0] not in module.links:
            is_environment = module.imports.qualified(place).startswith("os.environ")
            return {(module, place)} if is_environment else set()  # `np.add(...)` changes no `np`
        return {found for found in self.program.resolve(module, place) if found[1]}

    def _note_library_call(self, module: Module, call: Call, reach: Reach) -> None:
        stream = module.imports.qualified(call.callee).rpartition(".")[0]
        if _TRAINING.fullmatch(call.name) and not has_role(module.imports.package(call.callee), "numerical"):
            reach.hazard = f"trains or feeds a model (`{call.name}`)"
        elif _COMMAND_LINE.fullmatch(call.name) or call.callee == ("input",):
            reach.hazard = "reads the command line"
        elif call.name == "set_random_seed":
            reach.seeds.update(GLOBAL_STREAMS)
        elif stream in GLOBAL_STREAMS and call.name not in _GENERATORS:
            (reach.seeds if call.name == "seed" and call.arguments else reach.draws).add(stream)

    def _callees(self, module: Module, call: Call) -> Iterator[tuple[FunctionEffects, frozenset[Place] | None]]:
        """The user's functions that a call may run, each with its `self` if it has one. Methods go by name."""
        if call.callee and call.callee[0] in module.imports.targets and call.callee[0] not in module.links:
            return
        definitions = [
            binder
            for home, place in (self.program.resolve(module, call.callee) if call.callee else ())
            if len(place) == 1
            for binder in self.binders[home, place[0]]
        ]
        for definition in definitions:
            if isinstance(definition.node, ast.ClassDef):
                yield from ((function, frozenset()) for function in self._constructors(definition, set()))
            else:
                yield from ((function, None) for function in definition.effects.functions if not function.owner)
        if not any(isinstance(definition.node, ast.ClassDef | ast.FunctionDef) for definition in definitions):
            if call.name == "__init__":  # through `super()`, which `_constructors` covers
                return
            name = "__call__" if definitions else call.name
            yield from ((function, call.receiver) for function in self.by_name.get(name, ()) if function.owner)

    def _constructors(self, definition: Statement, seen: set[Statement]) -> Iterator[FunctionEffects]:
        seen.add(definition)
        yield from (each for each in definition.effects.functions if each.name in CONSTRUCTORS)
        for base in definition.effects.reads:
            for home, place in self.program.resolve(definition.module, base):
                for parent in self.binders[home, place[0]] if place else ():
                    if isinstance(parent.node, ast.ClassDef) and parent not in seen:
                        yield from self._constructors(parent, seen)


def _passed(call: Call, function: FunctionEffects, receiver: frozenset[Place] | None, name: str) -> frozenset[Place]:
    position = function.parameters.index(name) - (receiver is not None)
    if receiver is not None and position < 0:
        return receiver
    return frozenset().union(*(places for key, places in call.arguments if key in (position, name)))


def _has_seed(node: ast.stmt) -> bool:
    """Whether every call in `default_rng(PCG64(7))` has an argument other than None."""
    calls = [part for part in ast.walk(node) if isinstance(part, ast.Call)]
    given = [[*call.args, *(keyword.value for keyword in call.keywords)] for call in calls]
    return all(values and ast.unparse(values[0]) != "None" for values in given)


def _declares_rule(statement: Statement) -> bool:
    return declares_rule(statement.node, statement.module.imports)


def _extends_path(statement: Statement) -> bool:
    calls = (statement.module.imports.qualified(call.callee) for call in statement.effects.calls)
    return not statement.guarded and any(name.startswith("sys.path.") for name in calls)
