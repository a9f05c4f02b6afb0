"""`np2tf.explain`: the user's source, with what became of each line."""

from __future__ import annotations

import ast
import linecache
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from np2tf.checking.inputs import Leaf
from np2tf.checking.subject import Subject
from np2tf.compiler import Compiled, compile_function
from np2tf.errors import ConversionError, Span
from np2tf.ir import ops
from np2tf.ir.core import FLOAT, Node
from np2tf.ir.cost import elements, node_cost
from np2tf.staging.dispatch import REPLACES_NATIVE_CODE
from np2tf.tuning import blockers, samples

_Line = tuple[str, int]
_COSTLY_SHARE, _MOST = 0.05, 0.5  # of all the work
_LARGE = 256  # elements
_WIDEST_SOURCE = 80


class Text(str):
    """Shows as it prints, in a notebook too."""

    def __repr__(self) -> str:
        return str(self)


def explain(function: Any, examples: Any) -> str:
    """The source of a function, with what each line becomes in a batch. `examples` are as for `np2tf.check`.

    For a function that is refused, it says how much of the time the lines in the way take.
    """
    subject, leaves = samples.given(function, examples)
    try:
        return Text(annotated(compile_function(subject.function, subject.args, {}, subject.options)))
    except ConversionError as error:
        return Text(f"{error}\n\n{outlook(subject, leaves, error)}")


def outlook(subject: Subject, leaves: Sequence[Leaf], error: ConversionError) -> str:
    spans = blockers.blocking_lines(subject, error)
    shares = blockers.shares_of_time(subject, samples.samples_of(subject, leaves), spans)
    if shares is None:
        return "The original does not run on these inputs, so it could not be timed."
    lines = [f"{share:4.0%} of the time: {_quoted(span)}" for span, share in zip(spans, shares)]
    gain = 1 / max(min(sum(shares), 1.0), 0.01)
    return "\n".join([*lines, f"With that left in Python, the best gain to hope for is {gain:.1f}x."])


def _quoted(span: Span) -> str:
    return f"{os.path.basename(span.file)}:{span.line}: {linecache.getline(span.file, span.line).strip()}"


def annotated(compiled: Compiled) -> str:
    fates = _fates(compiled)
    parts = []
    for file in dict.fromkeys(file for file, _ in fates):
        own = {line: texts for (other, line), texts in fates.items() if other == file}
        parts += [f"{os.path.basename(file)}:", *_listing(file, own)]
    return "\n".join([*parts, _arrangement(compiled), *(f"note: {note}" for note in compiled.notes)])


def _arrangement(compiled: Compiled) -> str:
    first, second = compiled.stages()
    if first and second:
        last = next(node.origin.span for node in reversed(first.body.nodes) if node.origin.span)
        return f"pipeline: per sample up to line {last.line}, and then per batch"
    return "pipeline: per batch" if second else "pipeline: per sample, since it reads files or its sizes vary"


def _fates(compiled: Compiled) -> dict[_Line, list[str]]:
    body = compiled.sample.body
    by_line: dict[_Line, list[Node]] = defaultdict(list)
    for node in body.walk():
        if span := node.origin.span:
            by_line[span.file, span.line].append(node)
    remarks: dict[_Line, dict[str, None]] = defaultdict(dict)
    for span, text in compiled.batch.remarks:
        remarks[span.file, span.line][text] = None
    total = _work(body.walk()) or 1
    native = {line for line, texts in remarks.items() if REPLACES_NATIVE_CODE in texts}
    native_share = sum(_work(by_line[line]) for line in native) / total
    may_narrow = not any(param.dtype == FLOAT and param.shape for param in body.params)
    fates = {}
    for line in dict.fromkeys((*by_line, *remarks)):
        nodes, texts = by_line[line], [text for text in remarks[line] if text != REPLACES_NATIVE_CODE]
        if not any(node.primitive is ops.LOOP for node in nodes):  # an earlier trace may have been given up
            texts = [text for text in texts if not text.startswith("still a loop")]
        if nodes and all(text == "fused by XLA" for text in texts):
            texts.insert(0, "selected" if any(node.primitive is ops.select for node in nodes) else "vectorised")
        wide = [node for node in nodes if not node.regions and any(map(_is_wide, node.outputs))]
        if may_narrow and (share := _work(wide) / total) >= _COSTLY_SHARE:
            texts.append(f"float64 here is about {share:.0%} of the work; float32=True narrows it")
        if line in native and native_share > _MOST and (share := _work(nodes) / total) >= _COSTLY_SHARE:
            texts.append(
                f"about {share:.0%} of the work, which the library's own code may do faster; try `np2tf bench`"
            )
        fates[line] = texts
    return fates


def _is_wide(value: Any) -> bool:
    return bool(value.dtype == FLOAT and elements(value) >= _LARGE)


def _work(nodes: Iterable[Node]) -> float:
    return sum(node_cost(node) for node in nodes if not node.regions)


def _listing(file: str, fates: dict[int, list[str]]) -> Iterator[str]:
    """Each function that has a line with a fate."""
    source = linecache.getlines(file)
    kinds = (ast.FunctionDef, ast.Lambda)
    functions = [node for node in ast.walk(ast.parse("".join(source))) if isinstance(node, kinds)]
    reached = [node for node in functions if any(node.lineno <= line <= (node.end_lineno or 0) for line in fates)]
    shown = sorted({line for node in reached for line in range(node.lineno, (node.end_lineno or 0) + 1)})
    computing = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.If, ast.For, ast.While)
    idle = {node.lineno for function in reached for node in ast.walk(function) if isinstance(node, computing)}
    texts = {line: source[line - 1].rstrip().expandtabs(4) for line in shown}
    width = min(max(map(len, texts.values()), default=0), _WIDEST_SOURCE)
    for line, text in texts.items():
        fate = "; ".join(fates.get(line, ())) or ("constant, or no work of its own" if line in idle else "")
        yield f"{line:4} | {text:{width}}  # {fate}" if fate else f"{line:4} | {text}".rstrip()
