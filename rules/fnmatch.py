"""Shell patterns on run-time names."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Any

from np2tf.ruleapi import Library, Static, call, decided, rule
from np2tf_rules.builtins.strings import is_str
from np2tf_rules.os.paths import as_path

Library("fnmatch", pure={"fnmatch": "filter fnmatch fnmatchcase translate"})

_LIMITS = "a constant pattern"
_TOKEN = re.compile(r"\[(?:!|(?!!))(?:\]|(?!\]))[^\]]*\]|.", re.S)  # a `]` straight after `[` or `[!` is a member


@rule(fnmatch.fnmatchcase, limits=_LIMITS)
def matches_case(name: object, pat: Static) -> Any:
    """Each token is translated alone, since Python joins stars with look-around, which RE2 lacks."""
    if is_str(name) != isinstance(pat, str):
        raise TypeError("the name and the pattern must both be str, or both be bytes")
    tokens = _TOKEN.findall(pat if isinstance(pat, str) else pat.decode("latin-1"))
    pattern = "".join(fnmatch.translate(token).removeprefix("(?s:").rpartition(")")[0] for token in tokens)
    found = call(re.fullmatch, pattern if isinstance(pat, str) else pattern.encode("latin-1"), name, re.S)
    return decided(found) is not None


@rule(fnmatch.fnmatch, limits=f"{_LIMITS}; POSIX")
def matches(name: object, pat: Static) -> Any:
    if os.name != "posix":
        raise NotImplementedError("fnmatch on Windows, where it ignores case; use fnmatchcase")
    return matches_case(as_path(name), pat)
