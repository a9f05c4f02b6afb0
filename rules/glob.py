"""glob.glob of a run-time pattern."""

from __future__ import annotations

import glob
import os

from np2tf.ruleapi import call, require, rule
from np2tf_rules.builtins.strings import is_str, matches
from np2tf_rules.os.folders import ONLY_SORTED, listing


@rule(glob.glob, limits=f"wildcards in the last part only; {ONLY_SORTED}", always=True)
def matching(pathname: object) -> object:
    if not is_str(pathname):
        raise NotImplementedError("a pattern that is not a str")
    folder, pattern = call(os.path.split, pathname)
    require(matches(folder, r"[^*?[]*"), "a graph only matches the last part of a path", NotImplementedError)
    return listing(folder, pattern, lambda name: call(os.path.join, folder, name), hides_dots=True)
