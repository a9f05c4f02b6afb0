"""Shows that a long check is alive: as a bar on a terminal, and elsewhere as a line now and then."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

Advance = Callable[[int, str], None]  # takes the examples that were just finished, and what comes next
_SECONDS_BETWEEN_LINES = 15


@contextmanager
def shown(name: str, count: int) -> Iterator[Advance]:
    console, done, last = Console(stderr=True), 0, time.monotonic()
    has_bar = console.is_terminal and not console.is_jupyter
    with Progress(console=console, transient=True, disable=not has_bar, redirect_stdout=False) as bar:
        task = bar.add_task(f"checking {escape(name)}", total=count)

        def advance(examples: int, doing: str) -> None:
            nonlocal done, last
            done += examples
            text = f"checking {name}: {done} examples so far, now {doing}"
            bar.update(task, description=escape(text), completed=done, total=max(count, done + 1))
            if not has_bar and time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                console.print(text, markup=False, highlight=False, soft_wrap=True)

        yield advance
