"""What `pipeline` makes of each line, in the words of the line's author."""

from __future__ import annotations

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from np2tf.compiler import Compiled
from np2tf.ir import ops
from np2tf.ir.core import FLOAT, Node, Value
from np2tf.ir.cost import elements, node_cost
from np2tf.ir.program import Program
from np2tf.staging.dispatch import REPLACES_NATIVE_CODE

Line = tuple[str, int]
_COSTLY_SHARE, _MOST = 0.05, 0.5  # of all the work
_LARGE = 256  # elements
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ABOUT_LOOPS = ("still a loop", "vectorised", "unrolled")
_SAID_OTHERWISE = (*_ABOUT_LOOPS, "a loop that runs", REPLACES_NATIVE_CODE)
_ABOUT_BRANCHES = ("selected", "partitioned")


@dataclass
class _Facts:
    """What is known of one line."""

    syntax: list[ast.AST] = field(default_factory=list)  # that starts on it
    nodes: list[Node] = field(default_factory=list)  # in the function for one sample
    remarks: dict[str, None] = field(default_factory=dict)  # of the passes
    stages: dict[str, None] = field(default_factory=dict)

    def written(self, *kinds: type[ast.AST]) -> ast.AST | None:
        return next((node for node in self.syntax if isinstance(node, kinds)), None)


def syntax_of(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))


def fates(compiled: Compiled, first: Program | None, second: Program | None) -> dict[Line, list[str]]:
    """`first` is the stage for each sample, and `second` the one for each batch."""
    body, lines = compiled.sample.body, defaultdict[Line, _Facts](_Facts)
    for line, node in _placed(body.walk()):
        lines[line].nodes.append(node)
    for program, stage in ((compiled.sample, ""), (first, "per sample"), (second, "per batch")):
        for span, text in program.remarks if program else ():
            lines[span.file, span.line].remarks[text] = None
        for line, _ in _placed(program.body.walk() if program and stage else ()):
            lines[line].stages[stage] = None
    for file in {file for file, _ in lines}:
        for syntax in ast.walk(syntax_of(file)):
            if (line := (file, getattr(syntax, "lineno", 0))) in lines:
                lines[line].syntax.append(syntax)

    total = _work(body.walk()) or 1
    native_share = sum(_work(facts.nodes) for facts in lines.values() if REPLACES_NATIVE_CODE in facts.remarks) / total
    may_narrow = not any(param.dtype == FLOAT and param.shape for param in body.params)
    found = {}
    for line, facts in lines.items():
        texts = found[line] = [*_where(facts), *_loop(facts), *_others(facts)]
        wide = [node for node in facts.nodes if any(map(_is_wide, node.outputs))]
        if may_narrow and (share := _work(wide) / total) >= _COSTLY_SHARE:
            texts.append(f"float64 here is about {share:.0%} of the work; float32=True narrows it")
        is_native = REPLACES_NATIVE_CODE in facts.remarks and native_share > _MOST
        if is_native and (share := _work(facts.nodes) / total) >= _COSTLY_SHARE:
            texts.append(
                f"about {share:.0%} of the work, which the library's own code may do faster; try `np2tf bench`"
            )
    return found


def _placed(nodes: Iterable[Node]) -> Iterator[tuple[Line, Node]]:
    return (((span.file, span.line), node) for node in nodes if (span := node.origin.span))


def _where(facts: _Facts) -> Iterator[str]:
    if any(getattr(node.primitive, "runs_python", False) for node in facts.nodes):
        yield "stays in Python"
    elif facts.stages:
        yield " and ".join(facts.stages)
    elif facts.nodes:
        yield "folded into the lines around it"


def _loop(facts: _Facts) -> Iterator[str]:
    """The passes also remark on loops inside a library's function, by names that the user never wrote."""
    loops, written = [node for node in facts.nodes if node.primitive is ops.LOOP], facts.written(*_LOOPS)
    remarks = [text for text in facts.remarks if text.startswith(_ABOUT_LOOPS)]
    if written is None:
        yield from ["a loop inside the call, whose algorithm goes step by step"] * bool(loops)
    elif any(map(ops.can_stop_early, loops)):
        yield f"still a loop: {_what_ends(written)}"
        yield from ["a batch waits for its slowest sample"] * ("per batch" in facts.stages)
    elif loops and (chunked := [text for text in remarks if text.startswith("vectorised, ")]):
        yield chunked[-1]
    else:  # a trace that was given up leaves its remark too
        yield from [text for text in remarks if loops or not text.startswith("still a loop")][-1:]


def _what_ends(loop: ast.AST) -> str:
    jumps = [node for node in ast.walk(loop) if isinstance(node, (ast.Break, ast.Return))]
    if jumps:
        return f"the `{type(jumps[0]).__name__.lower()}` on line {jumps[0].lineno} can end it, by run-time values"
    if isinstance(loop, ast.While):
        return f"`{ast.unparse(loop.test)}` depends on what each iteration computes"
    return "it can stop early"


def _others(facts: _Facts) -> Sequence[str]:
    is_branch = facts.written(ast.If, ast.IfExp, ast.Match, ast.BoolOp) is not None
    texts = [text for text in facts.remarks if not text.startswith(_SAID_OTHERWISE)]
    return [text for text in texts if is_branch or not text.startswith(_ABOUT_BRANCHES)]


def _is_wide(value: Value) -> bool:
    return bool(value.dtype == FLOAT and elements(value) >= _LARGE)


def _work(nodes: Iterable[Node]) -> float:
    return sum(node_cost(node) for node in nodes if not node.regions)
