"""`np2tf.preview`: the original's results and the converted ones on the same draws, as a page that stands alone."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from np2tf.checking.code import Code, in_memory
from np2tf.checking.comparison import Leeway, Pair, distance, pairs
from np2tf.checking.examples import given, require_no_made_up_text
from np2tf.checking.inputs import Inputs, Leaf
from np2tf.checking.judging import Trial, leeway_for
from np2tf.checking.pictures import Kind, View, caption
from np2tf.checking.replay import Replayer
from np2tf.checking.subject import Case, Difference, Subject
from np2tf.project.mistakes import bad_input
from np2tf.project.output import read_generated, write_atomically

_HEAD = '<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="np2tf preview">\n'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
.np2tf { font: 14px/1.4 system-ui, sans-serif; max-width: 1200px; margin: auto }
.np2tf section { border-top: 1px solid #8886; padding: 4px 0 12px }
.np2tf h3 { font-size: 15px; margin: 8px 0; overflow-wrap: anywhere }
.np2tf .row { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 12px; align-items: start }
.np2tf .results { grid-column: span 3; display: grid; grid-template-columns: subgrid; gap: 12px; align-items: start }
.np2tf figure { margin: 0 0 8px }
.np2tf figcaption { font-size: 12px; opacity: .75; overflow-wrap: anywhere }
.np2tf img { width: 100%; max-height: 320px; object-fit: contain; object-position: left; image-rendering: pixelated }
.np2tf svg { width: 100%; background: #8881 }
.np2tf polyline { fill: none; stroke: #27b; vector-effect: non-scaling-stroke }
.np2tf pre { margin: 0; padding: 6px; background: #8881; white-space: pre-wrap; overflow-wrap: anywhere }
.np2tf .equal { color: #284 } .np2tf .different { color: #d33 }
"""


@dataclass(frozen=True)
class Preview:
    """Shows itself in a notebook."""

    title: str
    body: str

    def _repr_html_(self) -> str:
        return f'<style>{_STYLE}</style>\n<div class="np2tf">\n{self.body}\n</div>\n'

    def __repr__(self) -> str:
        return f"<preview of {self.title}; `.save(path)` writes it as a page>"

    @property
    def html(self) -> str:
        policy = f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        return f"{_HEAD}{policy}\n<title>np2tf: {escape(self.title)}</title>\n{self._repr_html_()}"

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Replaces an earlier preview, but no other file without `force`."""
        if not force:
            require_replaceable(Path(path))
        write_atomically(Path(path), self.html.encode(errors="backslashreplace"))


def require_replaceable(path: Path) -> None:
    if not (read_generated(path) or _HEAD).startswith(_HEAD):
        raise bad_input(f"{path} exists, and is not a preview", "name another file, or replace it with --force")


def preview(function: Any, examples: Any = None, *, count: int = 8, seed: int = 0, **options: Any) -> Preview:
    """A few examples, with the original's results, the converted ones on the same draws, and their difference.

    `examples` and the options `float32`, `jit`, `fallback` and `returns` are as for `np2tf.check`. A notebook shows
    the result; elsewhere, its `save(path)` writes one HTML file.
    """
    if count < 1 or not 0 <= seed <= 2**32:
        raise bad_input("`count` must be positive, and `seed` from 0 to 2**32")
    subject, leaves = given(function, examples, count, seed, **options)
    code, compiled = in_memory(subject)
    return preview_of(subject, leaves, code, leeway_for(compiled, subject.options), count, seed)


def preview_of(subject: Subject, leaves: Sequence[Leaf], code: Code, leeway: Leeway, count: int, seed: int) -> Preview:
    require_no_made_up_text(subject, leaves)
    replayer, inputs = Replayer(subject, code, leeway, with_batches=False), Inputs(leaves, seed)
    inputs.choose_sizes(lambda sample: replayer.original.alone(sample).error is None)
    seeds = np.random.default_rng(seed).integers(2**62, size=count).tolist()
    cases = [Case(sample, own) for sample, own in zip(inputs.samples(count), seeds)]
    shown: dict[Case, Trial] = {}
    for trial in replayer.trials(cases):  # the last side is the nearest to what `pipeline` runs
        if trial.case not in shown or not shown[trial.case].difference:
            shown[trial.case] = trial
    if not any(trial.draws for trial in shown.values()):  # an example that came round again shows nothing new
        cases = cases[: int(min(count, inputs.count))]
    sections = [_section(number, shown[case], subject, leeway) for number, case in enumerate(cases, 1)]
    note = "The original and its TensorFlow code, on the same inputs and random draws."
    note += " What stays in Python draws by itself, so it may differ." * leeway.has_python
    return Preview(code.name, "\n".join([f"<h2>{escape(code.name)}</h2>", f"<p>{note}</p>", *sections]))


def _section(number: int, trial: Trial, subject: Subject, leeway: Leeway) -> str:
    if trial.difference:
        verdict = f'<span class="different">different: {escape(trial.difference)}</span>'
    elif error := trial.run.error:
        verdict = escape(f"the original raises {type(error).__name__}: {error}")
    else:
        verdict = f'<span class="equal">equal</span>, {escape(str(trial.side))}'
    inputs = [_figure(name, array, View.of(array)) for name, array in zip(subject.names, trial.case.sample)]
    results = [figure for pair in _results(trial, leeway) for figure in _compared(pair)]
    row = f'<div class="row"><div>{"".join(inputs)}</div><div class="results">{"".join(results)}</div></div>'
    return f"<section><h3>Example {number}: {verdict}</h3>{row}</section>"


def _results(trial: Trial, leeway: Leeway) -> list[Pair]:
    """None where the two cannot be laid side by side, which the verdict then explains."""
    try:
        return [] if trial.failure or trial.run.error else list(pairs(trial.run.result, trial.got, leeway))
    except Difference:
        return []


def _compared(pair: Pair) -> Iterator[str]:
    view, name = View.of(pair.wanted), pair.path.removeprefix("the ")
    yield _figure(f"original {name}", pair.wanted, view)
    yield _figure("converted", pair.got, view)
    gap = np.asarray(pair.wanted != pair.got if pair.got.dtype.hasobject else distance(pair.wanted, pair.got))
    if not gap.any():
        yield "<figure><pre>identical</pre><figcaption>difference</figcaption></figure>"
    else:
        largest = float(gap[np.isfinite(gap)].max(initial=0))
        picture = View(view.kind if view.kind in (Kind.VALUES, Kind.WAVEFORM) else Kind.IMAGE, 0, largest).html(gap)
        text = f"difference, magnified: {np.count_nonzero(gap)} of {gap.size} values, by at most {largest:.2g}"
        yield f"<figure>{picture}<figcaption>{text}</figcaption></figure>"


def _figure(name: str, array: NDArray[Any], view: View) -> str:
    return f"<figure>{view.html(array)}<figcaption>{escape(f'{name}: {caption(array)}')}</figcaption></figure>"
