"""`[tool.np2tf]` in pyproject.toml."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from np2tf.errors import ConversionError
from np2tf.project.inputs import Input, parse_input
from np2tf.project.mistakes import bad_input, suggestion
from np2tf.project.request import Request, parse_constant, parse_request

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_OPTION_KEYS: dict[str, type] = {"float32": bool, "jit": bool, "fallback": bool, "layer": bool, "returns": dict}
_SHARED_KEYS = {"helpers": str, **_OPTION_KEYS}  # at the top, these are defaults for every target
_TOP_KEYS: dict[str, type] = {"targets": list, **_SHARED_KEYS}
_TARGET_KEYS: dict[str, type] = {"source": str, "inputs": dict, "constants": dict, "output": str, **_SHARED_KEYS}
_TOML_TYPES = {bool: "true or false", list: "a list", str: "a string", dict: "a table"}


@dataclass(frozen=True)
class Settings:
    options: Mapping[str, bool] = field(default_factory=dict)
    targets: tuple[Request, ...] = ()
    helpers: Path | None = None

    def complete(self, request: Request) -> list[Request]:
        """A request from the command line, filled in from the targets that it names."""
        listed = [target for target in self.targets if target.file.resolve() == request.file.resolve()]
        if request.expression:
            named = [target for target in listed if request.expression in (target.expression, target.name)]
            if named:
                return [replace(request, expression="").over(target) for target in named]
            listed = [target for target in listed if not target.expression]
        defaults = Request(request.file, options=self.options, helpers=self.helpers)
        return [request.over(target) for target in listed or [defaults]]


def find_settings(start: Path) -> Settings:
    """The settings of the nearest pyproject.toml that has any, in this folder or above it."""
    for folder in (start.resolve(), *start.resolve().parents):
        if (folder / "pyproject.toml").is_file():
            path = Path(os.path.relpath(folder / "pyproject.toml"))
            try:
                if (table := _read_table(path)) is not None:
                    return _settings(table, path.parent)
            except ConversionError as error:
                raise bad_input(f"{path}: {error.message}", error.help) from None
    return Settings()


def _read_table(path: Path) -> object:
    try:
        data = path.read_bytes()
        if b"np2tf" not in data.replace(b"\0", b"").lower():
            return None
        document = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise bad_input(f"it cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise bad_input("it is not UTF-8", "save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise bad_input(f"it is not valid TOML: {error}") from None
    for outer, tables in document.items():
        for inner in tables if isinstance(tables, dict) and outer.lower() in ("tool", "tools") else ():
            if inner.lower() == "np2tf" and (outer, inner) != ("tool", "np2tf"):
                raise bad_input(f"[{outer}.{inner}] is not read", "did you mean `[tool.np2tf]`?")
    tools = document.get("tool")
    return tools.get("np2tf") if isinstance(tools, dict) else None


def _settings(table: object, folder: Path) -> Settings:
    checked = _checked(table, _TOP_KEYS, "[tool.np2tf]")
    defaults = Settings(_options(checked), helpers=folder / checked["helpers"] if "helpers" in checked else None)
    return replace(defaults, targets=tuple(_target(target, folder, defaults) for target in checked.get("targets", ())))


def _target(table: object, folder: Path, defaults: Settings) -> Request:
    checked = _checked({"source": table} if isinstance(table, str) else table, _TARGET_KEYS, "[[tool.np2tf.targets]]")
    if "source" not in checked:
        raise bad_input("a target has no `source`", 'add one, like `source = "augment.py:augment"`')
    constants: dict[str, str] = {}
    for name, value in checked.get("constants", {}).items():
        constants |= parse_constant(f"{name}={_literal(value)}")
    return replace(
        parse_request(checked["source"], folder),
        inputs=dict(_inputs(checked.get("inputs", {}), "", folder)),
        constants=constants,
        options={**defaults.options, **_options(checked)},
        output=folder / checked["output"] if "output" in checked else None,
        helpers=folder / checked["helpers"] if "helpers" in checked else defaults.helpers,
    )


def _checked(table: object, keys: Mapping[str, type], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise bad_input(f"{where} must be a table, not {table!r}")
    for key, value in table.items():
        if key not in keys:
            help = "put it under [[tool.np2tf.targets]]" if key in _TARGET_KEYS else suggestion(key, keys)
            raise bad_input(f"`{key}` is not a setting of {where}", help)
        if not isinstance(value, keys[key]):
            raise bad_input(f"`{key}` in {where} must be {_TOML_TYPES[keys[key]]}, not {value!r}")
    return table


def _options(table: Mapping[str, Any]) -> dict[str, bool]:
    return {key: table[key] for key in _OPTION_KEYS if key in table}


def _inputs(table: Mapping[str, object], prefix: str, folder: Path) -> Iterable[tuple[str, Input]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _inputs(value, f"{prefix}{name}.", folder)
        elif isinstance(value, str):
            yield from parse_input(f"{prefix}{name}={value}", folder).items()
        else:
            raise bad_input(f"the input `{prefix}{name}` must be a string, not {value!r}", 'like "uint8[H,W,3]"')


def _literal(value: object) -> str:
    """A TOML value as Python. An array becomes a tuple, which sizes and axes need."""
    if isinstance(value, list):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_literal(item)}' for key, item in value.items())}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, int | float | str):
        return repr(value)
    raise bad_input(f"the constant {value} is a date or a time", "put it in quotes")
