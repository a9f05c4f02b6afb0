"""Names and prints the functions of a file: each entry point, and after it those that it is the first to call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from np2tf.emit.boundary import EntryPoint
from np2tf.emit.code import Function, Invocation, Outlined, walk_function
from np2tf.emit.merging import invocations, merge_copies
from np2tf.emit.module import Module
from np2tf.emit.printing import Printer, indented
from np2tf.emit.text import docstring_lines, identifier

_WORTH_A_GRAPH = 80  # expressions that would be traced again; making a graph costs about as much as 50


def print_functions(entry_points: Sequence[EntryPoint], module: Module) -> None:
    """Add them to the module's sections."""
    merge_copies([entry_point.function for entry_point in entry_points])
    traced_once = {callee for entry_point in entry_points for callee in _worth_tracing_once(entry_point.function)}
    callees: dict[Outlined, tuple[str, Printer]] = {}

    def define_callees(caller: Function) -> None:
        for callee in (call.callee for call in invocations(caller)):
            if callee not in callees:
                name, printer = module.claim(_names(callee)), Printer(module.aliases, callees, not callee.is_library)
                callees[callee] = name, printer
                section = module.library_calls if callee.is_library else module.functions
                place = _reserve(section)
                define_callees(callee.function)
                body = [*docstring_lines(callee.doc), *printer.body(callee.function)]
                if callee.function.statements and body[-1] == "return ()":  # it only checks
                    body.pop()
                decorator = f"@{module.aliases.tf}.function({'jit_compile=True, ' * callee.jit}autograph=False)"
                decorators = [decorator] * (callee.jit or callee in traced_once)
                header = f"def {name}({printer.parameters(callee.function)}):"
                section[place] = "\n".join([*decorators, header, *indented(body)])

    for entry_point in entry_points:
        place = _reserve(module.functions)
        define_callees(entry_point.function)
        module.functions[place] = entry_point.source(Printer(module.aliases, callees))


def _worth_tracing_once(entry_point: Function) -> set[Outlined]:
    """Long functions that fused code calls again and again. Each op that is traced delays the first batch."""

    def calls(function: Function) -> Iterator[Invocation]:
        for call in invocations(function):
            yield call
            yield from calls(call.callee.function)

    made = list(calls(entry_point))
    unfit = {call.callee for call in made if call.keywords or not call.callee.may_be_graph}
    return {
        callee
        for callee, count in Counter(call.callee for call in made).items()
        if callee not in unfit and (count - 1) * sum(1 for _ in walk_function(callee.function)) >= _WORTH_A_GRAPH
    }


def _reserve(section: list[str]) -> int:
    """A caller stands before its callees, but is printed after them, once their parameters have names."""
    section.append("")
    return len(section) - 1


def _names(callee: Outlined) -> Iterator[str]:
    """Functions of one name that differ are told apart by what they give, or else by what they take."""
    function = callee.function
    variables = [*callee.results, *function.params]
    details = [variable.hints[0].lower() for variable in sorted(variables, key=lambda variable: not variable.kept)]
    suffix = "" if callee.jit and callee.suffix == "_fused" else callee.suffix
    for detail in ["", *(detail for detail in details if detail.partition("_")[0] not in function.hint)]:
        yield f"_{identifier(f'{function.hint}_{detail}')}{suffix}"
