"""csv.reader, on files without quoted fields."""

from __future__ import annotations

import csv
from typing import Any

from np2tf.ruleapi import lists, python, require, rule, to_ir
from np2tf_rules.builtins.splitting import split
from np2tf_rules.builtins.strings import contains, substituted


@rule(csv.reader, limits="no field is quoted", always=True)
def reader(iterable: object, *, delimiter: str = ",") -> object:
    def row(line: object) -> Any:
        require(~to_ir(contains(line, '"')), "a graph does not read quoted fields", NotImplementedError)
        text = substituted(line, r"[\r\n]+$")
        return python.either(text, lambda: python.adopt(split(text, delimiter)), lists.List)

    return python.mapped(row, iterable)
