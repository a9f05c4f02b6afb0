"""Every rule against the real function, on each of its `uses`.

Each use gets one case, and every fifth gets a second, which may be empty, ragged, traced or fused.
NP2TF_EXAMPLES=5, or more, makes it thorough. Select with -k: the ids are module-function-number.
"""

import os
import re
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st
from rule_trials import real_error, try_case
from rule_uses import cases, plainest_case

from np2tf.staging import dispatch
from np2tf.staging.registry import all_rules

EXAMPLES = int(os.environ.get("NP2TF_EXAMPLES", "0"))
MODES = ["eager"] * (3 if EXAMPLES else 5) + ["graph", "graph", "xla"]  # tracing and XLA cost far more
TESTED_ELSEWHERE = re.compile(r"random|rng|\.rvs\(|\b(open|load|loadtxt|imread|read_file|fromfile)\(")


def _uses():
    for rule in all_rules():
        module = rule.lowering.__module__.rpartition(".")[2]
        name = getattr(rule.targets[0], "__name__", rule.lowering.__name__)
        for number, use in enumerate(rule.uses):
            if not TESTED_ELSEWHERE.search(use):
                yield pytest.param(rule, use, id=f"{module}-{name}-{number}")


@pytest.fixture
def applied(monkeypatch):
    """The rules that the compiler has applied."""
    seen, apply_rule = set(), dispatch.apply_rule
    monkeypatch.setattr(dispatch, "apply_rule", lambda rule, *others: seen.add(rule) or apply_rule(rule, *others))
    return seen


@pytest.mark.filterwarnings("ignore:The recursion limit")  # the compiler raises it
@pytest.mark.parametrize(("rule", "use"), list(_uses()))
def test_use(rule, use, applied):
    salt = next((salt for salt in range(60) if not real_error(use, plainest_case(use, salt))), None)
    assert salt is not None, f"`{use}` always raises: {real_error(use, plainest_case(use, 0))!r}"

    @seed(use)
    @settings(
        max_examples=EXAMPLES or 1 + (zlib.crc32(use.encode()) % 5 == 0),
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(cases(use, salt), st.sampled_from(MODES))
    def compare(case, mode):
        note(f"use: {use}")
        elementwise = isinstance(rule.targets[0], np.ufunc) and rule.targets[0].signature is None
        try_case(use, case, mode, tolerance=rule.tolerance, view=rule.view, elementwise=elementwise)

    compare()
    assert rule in applied or use != rule.uses[0], f"`{use}` never reaches the rule"
