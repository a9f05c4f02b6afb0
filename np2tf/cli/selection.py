"""The arguments and options by which every command is told which functions to work on.

@click.command("name")
@selects_functions(failure=2)
def command(selection: Selection) -> None:
    for unit in selection.units():
        report.problems(unit)
        for target in unit.targets: ...
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from np2tf.cli import report
from np2tf.errors import ConversionError
from np2tf.project.mistakes import bad_input, internal_errors

if TYPE_CHECKING:
    from np2tf.project.request import Request
    from np2tf.project.targets import Unit

_PARAMETERS = (
    click.argument("files", nargs=-1, metavar="[FILE[:NAME]]..."),
    click.option(
        "-i",
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME=TYPE",
        help="A parameter's type, such as 'image=uint8[H,W,3]', label=int:0..49 or x=example.npy.",
    ),
    click.option("--const", "constants", multiple=True, metavar="NAME=VALUE", help="Fix a parameter, as in size=224."),
    click.option("--float32/--no-float32", default=None, help="Compute in float32 what NumPy would widen to float64."),
    click.option("--jit/--no-jit", default=None, help="Fuse with XLA where that is safe (the default)."),
    click.option("--fallback/--no-fallback", default=None, help="Run in Python what cannot be converted."),
    click.option(
        "--returns",
        multiple=True,
        metavar="TEXT=TYPE",
        help="What the line with this text reads or gets, such as 'np.load=float32[N,3]' or np.load=example.npy.",
    ),
    click.option("--debug", is_flag=True, help="Show np2tf's own tracebacks, and TensorFlow's log."),
)
takes_examples = click.option(
    "--examples", multiple=True, metavar="NAME=FILES", help="Real inputs, to learn types from: 'path=data/*.npy'."
)


@dataclass(frozen=True)
class Selection:
    files: tuple[str, ...]
    inputs: tuple[str, ...]
    constants: tuple[str, ...]
    options: Mapping[str, bool]
    debug: bool

    def requests(self, output: Path | None = None, helpers: Path | None = None) -> list[Request]:
        """What was named, completed from `[tool.np2tf]`; with nothing named, all that is listed there."""
        from np2tf.project.inputs import parse_input
        from np2tf.project.request import parse_constant, parse_request
        from np2tf.project.settings import find_settings

        inputs = {name: given for text in self.inputs for name, given in parse_input(text).items()}
        constants = {name: value for text in self.constants for name, value in parse_constant(text).items()}

        def with_flags(request: Request) -> Request:
            return replace(
                request, inputs=inputs, constants=constants, options=self.options, output=output, helpers=helpers
            )

        if self.files:
            named = [with_flags(parse_request(text)) for text in self.files]
            return [complete for each in named for complete in find_settings(each.file.parent).complete(each)]
        if targets := find_settings(Path()).targets:
            return [with_flags(target).over(target) for target in targets]
        raise bad_input("no file is named", "name one, or list `targets` under [tool.np2tf] in pyproject.toml")

    def units(
        self, output: Path | None = None, examples: Sequence[str] = (), helpers: Path | None = None
    ) -> Iterator[Unit]:
        """The functions, loaded, typed and compiled, one generated file at a time."""
        from np2tf.project.targets import resolve

        requests = self.requests(output, helpers)
        if examples:  # reading them loads TensorFlow
            from np2tf.api.examples import COUNT
            from np2tf.checking.files import with_examples

            requests, _ = with_examples(requests, examples, COUNT)
        return resolve(requests, self.debug)


def selects_functions(failure: int = 1) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the shared options as one `Selection`. An error that escapes is shown, and exits `failure`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(files: Any, inputs: Any, constants: Any, debug: bool, **others: Any) -> None:
            flags = {name: others.pop(name) for name in ("float32", "jit", "fallback")}
            options = {name: value for name, value in flags.items() if value is not None}
            if returns := others.pop("returns"):
                if not all("=" in text for text in returns):
                    raise click.BadParameter("write it as TEXT=TYPE", param_hint="--returns")
                options["returns"] = dict(text.rsplit("=", 1) for text in returns)
            try:
                with internal_errors(
                    debug, (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError)
                ):
                    command(Selection(files, inputs, constants, options, debug), **others)
            except ConversionError as error:
                report.error(error, debug=debug)
                raise SystemExit(failure) from None

        return functools.reduce(lambda function, add: add(function), reversed(_PARAMETERS), run)

    return decorate
