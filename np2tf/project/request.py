"""What the user asks for, on the command line or in the settings."""

from __future__ import annotations

import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from np2tf.project.inputs import Input
from np2tf.project.mistakes import bad_input
from np2tf.project.source import parse_expression


@dataclass(frozen=True)
class Request:
    file: Path
    expression: str = ""  # gives the callable; empty for every entry point of the file
    name: str = ""  # of the generated function, where the user chose one
    inputs: Mapping[str, Input] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)  # Python expressions
    options: Mapping[str, Any] = field(default_factory=dict)  # only the fields of `Options` that were given
    output: Path | None = None
    helpers: Path | None = None  # the shared module, if the generated file is not to stand alone

    @property
    def destination(self) -> Path:
        return self.output or self.file.with_name(f"{self.file.stem}_tf.py")

    def over(self, base: Request) -> Request:
        """This request, with what it leaves open taken from another."""
        stated = {name.partition(".")[0] for name in (*self.inputs, *self.constants)}
        return replace(
            self,
            expression=self.expression or base.expression,
            name=self.name or base.name,
            inputs={name: given for name, given in base.inputs.items() if name not in self.constants} | {**self.inputs},
            constants={name: text for name, text in base.constants.items() if name not in stated} | {**self.constants},
            options={**base.options, **self.options},
            output=self.output or base.output,
            helpers=self.helpers or base.helpers,
        )


def parse_request(text: str, folder: Path = Path()) -> Request:
    """`FILE`, `FILE:function`, `FILE:Cutout(8)` or `FILE:name=Cutout(8)`."""
    if "\0" in text or not text.strip():
        raise bad_input(f"{text!r} is not a file name")
    # The path may hold colons of its own, as on Windows, and so may the expression.
    match = re.fullmatch(r"(.+?\.pyw?):(?![\\/])(.*)", text, re.S) or re.fullmatch(r"(..+?):([^\\/]*)", text, re.S)
    file, expression = (match[1], match[2].strip()) if match else (text, "")
    name = ""
    if named := re.fullmatch(r"(\w+)\s*=(?!=)\s*(.*)", expression, re.S):
        name, expression = named[1], named[2]
        if not name.isidentifier() or keyword.iskeyword(name):
            raise bad_input(f"`{name}` in `{text}` cannot be the name of a function")
    if (expression or name) and parse_expression(expression) is None:
        help = "write `FILE:function`, or `FILE:'Cutout(8)'` for an instance"
        raise bad_input(f"`{expression}` in `{text}` is not a name or a Python expression", help)
    if not (folder / file).name:
        raise bad_input(f"{file} is a folder", "name a Python file in it")
    return Request(folder / file, expression, name)


def parse_constant(text: str) -> dict[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name.isidentifier() or parse_expression(value) is None:
        raise bad_input(f"`{text}` is not a constant", "write it like `size=224`, `size=(32, 32)` or `mode='edge'`")
    return {name: value}
