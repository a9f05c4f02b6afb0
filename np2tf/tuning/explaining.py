"""`np2tf.explain`: the user's source, with what became of each line."""

from __future__ import annotations

import ast
import linecache
import os
from collections.abc import Iterator, Sequence
from typing import Any

from np2tf.checking.code import compiled_for
from np2tf.checking.inputs import Leaf
from np2tf.checking.subject import Subject
from np2tf.compiler import Compiled
from np2tf.errors import ConversionError, Span
from np2tf.tuning import blockers, samples
from np2tf.tuning.fates import fates, syntax_of

_WIDEST_SOURCE = 80


class Text(str):
    """Shows as it prints, in a notebook too."""

    def __repr__(self) -> str:
        return str(self)


def explain(function: Any, examples: Any = None) -> str:
    """The source of a function, with what each line becomes in `pipeline`. `examples` are as for `np2tf.check`.

    For a function that is refused, it says how much of the time the lines in the way take.
    """
    subject, leaves = samples.given(function, examples)
    try:
        return Text(annotated(compiled_for(subject)[0]))
    except ConversionError as error:
        return Text(f"{error}\n\n{outlook(subject, leaves, error)}")


def outlook(subject: Subject, leaves: Sequence[Leaf], error: ConversionError) -> str:
    spans = [each.span for each in (error, *error.others) if each.span]
    shares = blockers.shares_of_time(subject, samples.samples_of(subject, leaves), spans)
    if shares is None:
        return "The original does not run on these inputs, so it could not be timed."
    lines = [f"{share:4.0%} of the time: {_quoted(span)}" for span, share in zip(spans, shares)]
    gain = 1 / max(min(sum(shares), 1.0), 0.01)
    return "\n".join([*lines, f"With that left in Python, the best gain to hope for is {gain:.1f}x."])


def _quoted(span: Span) -> str:
    return f"{os.path.basename(span.file)}:{span.line}: {linecache.getline(span.file, span.line).strip()}"


def annotated(compiled: Compiled) -> str:
    first, second = compiled.stages()
    found, parts = fates(compiled, first, second), []
    for file in dict.fromkeys(file for file, _ in found):
        own = {line: texts for (other, line), texts in found.items() if other == file}
        parts += [f"{os.path.basename(file)}:", *_listing(file, own)]
    stages = [f"per sample, since {_why_per_sample(compiled)}"] * bool(first) + ["per batch"] * bool(second)
    return "\n".join([*parts, f"pipeline: {'; then '.join(stages)}", *(f"note: {note}" for note in compiled.notes)])


def _why_per_sample(compiled: Compiled) -> str:
    body = compiled.sample.body
    for node in body.walk():
        if not getattr(node.primitive, "takes_batches", True) and (span := node.origin.span):
            return f"line {span.line} takes one sample at a time"
    if not all(param.is_static for param in body.params):
        return "the inputs' sizes are not fixed"
    return "a sample is large enough to be worth a call of its own"


def _listing(file: str, fates: dict[int, list[str]]) -> Iterator[str]:
    """Each function that has a line with a fate."""
    source = linecache.getlines(file)
    kinds = (ast.FunctionDef, ast.Lambda)
    functions = [node for node in ast.walk(syntax_of(file)) if isinstance(node, kinds)]
    reached = [node for node in functions if any(node.lineno <= line <= (node.end_lineno or 0) for line in fates)]
    shown = sorted({line for node in reached for line in range(node.lineno, (node.end_lineno or 0) + 1)})
    computing = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.If, ast.For, ast.While)
    idle = {node.lineno for function in reached for node in ast.walk(function) if isinstance(node, computing)}
    texts = {line: source[line - 1].rstrip().expandtabs(4) for line in shown}
    width = min(max(map(len, texts.values()), default=0), _WIDEST_SOURCE)
    for line, text in texts.items():
        fate = "; ".join(fates.get(line, ())) or ("constant, or no work of its own" if line in idle else "")
        yield f"{line:4} | {text:{width}}  # {fate}" if fate else f"{line:4} | {text}".rstrip()
