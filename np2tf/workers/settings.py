"""Switches that a script sets on a library's module. A worker imports the library afresh, and would miss them."""

from __future__ import annotations

import importlib
import sys
from typing import Any

_SWITCHES = {
    "PIL.Image": ["MAX_IMAGE_PIXELS"],
    "PIL.ImageFile": ["LOAD_TRUNCATED_IMAGES", "MAXBLOCK"],
    "PIL.PngImagePlugin": ["MAX_TEXT_CHUNK", "MAX_TEXT_MEMORY"],
}
Switches = list[tuple[str, str, Any]]


def switches() -> Switches:
    loaded = (module for module in _SWITCHES if module in sys.modules)
    return [(module, name, getattr(sys.modules[module], name)) for module in loaded for name in _SWITCHES[module]]


def set_switches(found: Switches) -> None:
    for module, name, value in found:
        setattr(importlib.import_module(module), name, value)
