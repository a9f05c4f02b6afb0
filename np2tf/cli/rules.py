"""`np2tf rules`."""

from __future__ import annotations

import difflib
import re
import textwrap
from typing import TYPE_CHECKING

import click

from np2tf.cli import report

if TYPE_CHECKING:
    from np2tf.catalog import Entry


@click.command("rules", short_help="Show which library functions convert, and their limits.")
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print everything as a Markdown page.")
def command(name: str | None, markdown: bool) -> None:
    """List the functions that work on run-time values, or describe NAME.

    NAME is a function, such as `clip` or `np.linalg.norm`, or a namespace, such as `numpy.fft`.
    """
    if markdown and name is not None:
        raise click.UsageError("--markdown prints every rule, so it takes no NAME")
    from np2tf import catalog

    if markdown:
        click.echo(catalog.page(), nl=False)
        return
    wanted = re.sub(r"^tensorflow\b", "tf", re.sub(r"^np\b", "numpy", (name or "").strip().removesuffix("()")))
    groups = {space: group for space, group in catalog.by_namespace() if not wanted or _matches(space, wanted)}
    for space, group in groups.items():
        report.say(f"{space} ({len(group)})")
        report.say("", textwrap.indent(textwrap.fill(" ".join(entry.member for entry in group), 96), "  "), "")
    if wanted and not _describe(wanted, found=bool(groups)):
        close = difflib.get_close_matches(wanted.rpartition(".")[2], {e.member for e in catalog.entries().values()})
        hint = f"did you mean {' or '.join(close)}?" if close else "`np2tf rules` lists those that have one"
        report.say("error:", f"no rule for `{name}`; {hint}", "bold red", problem=True)
        raise SystemExit(1)


def _matches(name: str, wanted: str) -> bool:
    return f".{name}".endswith(f".{wanted}")


def _describe(wanted: str, found: bool) -> bool:
    """Print all that is known of the name, and say whether there was anything."""
    from np2tf import catalog
    from np2tf.removed import REPLACEMENTS

    supported = [entry for name, entry in catalog.entries().items() if _matches(name, wanted)]
    for entry in supported:
        _show(entry)
    if found or supported:
        return True
    removed = {f"numpy.{old}": f"NumPy removed it. Write `{new}`." for old, new in REPLACEMENTS.items()}
    explained = {name: why for name, why in (removed | catalog.reasons()).items() if _matches(name, wanted)}
    for name, why in explained.items():
        report.say(name, f"has no rule. {why}")
    return bool(explained)


def _show(entry: Entry) -> None:
    report.say(entry.name, entry.parameters)
    if entry.rule.limits:
        report.say("  limits:", entry.rule.limits, "yellow")
    if entry.rule.tolerance:
        report.say("  tolerance:", f"{entry.rule.tolerance:g} of the result's range", "yellow")
    for use in entry.rule.uses:
        report.say("  tested as:", use, "dim")
