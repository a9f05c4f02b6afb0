"""Messages for the terminal. Results go to standard output, and problems to standard error."""

from __future__ import annotations

import re
import shlex
import sys
import traceback
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from np2tf.errors import ConversionError, Note

if TYPE_CHECKING:
    from np2tf.project.targets import Unit

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(label: str, text: str = "", style: str = "bold", *, problem: bool = False) -> None:
    """One message, with its label in `style`. The text may be the user's: it is never read as markup."""
    from rich.console import Console
    from rich.text import Text

    console = Console(file=sys.stderr if problem else sys.stdout, soft_wrap=True, highlight=False)
    shown = (_CONTROL.sub("?", part).encode(console.encoding, "backslashreplace") for part in (label, text))
    head, rest = (part.decode(console.encoding) for part in shown)
    console.print(Text.assemble((head, style), " " if head and rest else "", rest))


def error(failure: ConversionError, about: str = "", debug: bool = False) -> None:
    if debug:
        traceback.print_exception(failure)
    say(f"cannot convert {about}:" if about else "error:", str(failure), "bold red", problem=True)


def notes(found: Iterable[Note]) -> None:
    for note in dict.fromkeys(found):
        say("warning:" if note.warning else "note:", str(note), "yellow" if note.warning else "cyan", problem=True)


def assumed(inferred: Mapping[str, Any]) -> None:
    if inferred:
        say("note:", f"assumed {assumptions(inferred)}", "cyan", problem=True)


def assumptions(assumed: Mapping[str, Any]) -> str:
    """Inferred types, as the options that would state them."""
    from np2tf.signature import Spec

    return " ".join(
        f"--input {shlex.quote(f'{name}={value}')}"
        if isinstance(value, Spec)
        else f"--const {shlex.quote(f'{name}={value!r}')}"
        for name, value in assumed.items()
    )


def problems(unit: Unit, debug: bool = False) -> None:
    """A file's own notes, and all of its refusals."""
    notes(unit.notes)
    for refusal in unit.refusals:
        error(refusal.error, refusal.name and f"`{refusal.name}` in {unit.file}", debug)
        if refusal.assumed:
            advice = "state any that is wrong, or fix a parameter with --const"
            notes([Note(f"this assumed {assumptions(refusal.assumed)}; {advice}")])
