"""Names and prints the functions of a file: each entry point, and after it those that it is the first to call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from np2tf.emit.boundary import EntryPoint
from np2tf.emit.code import Function, Outlined
from np2tf.emit.merging import invocations, merge_copies
from np2tf.emit.module import Module
from np2tf.emit.printing import Printer, indented
from np2tf.emit.text import docstring_lines, identifier


def print_functions(entry_points: Sequence[EntryPoint], module: Module) -> None:
    """Add them to the module's sections."""
    merge_copies([entry_point.function for entry_point in entry_points])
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
                decorators = [f"@{module.aliases.tf}.function(jit_compile=True, autograph=False)"] * callee.jit
                header = f"def {name}({printer.parameters(callee.function)}):"
                section[place] = "\n".join([*decorators, header, *indented(body)])

    for entry_point in entry_points:
        place = _reserve(module.functions)
        define_callees(entry_point.function)
        module.functions[place] = entry_point.source(Printer(module.aliases, callees))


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
