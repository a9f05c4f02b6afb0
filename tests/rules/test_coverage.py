"""What is supported is counted, documented and explained."""

from pathlib import Path

import numpy as np
import pytest
from helpers import agrees, generate

from np2tf import catalog
from np2tf.errors import Code, ConversionError
from np2tf.removed import REPLACEMENTS

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"


def test_every_public_numpy_name_has_a_tested_rule_or_a_reason():
    tested = {name for name, entry in catalog.entries().items() if entry.rule.uses}
    assert sorted(catalog.numpy_names().keys() - tested - catalog.reasons().keys()) == []


def test_at_least_330_numpy_functions_are_tested():
    assert len(catalog.tested_numpy_functions()) >= 330


def test_the_page_is_current():
    page, advice = PAGE.read_text(encoding="utf-8"), "run: np2tf rules --markdown > docs/rules.md"
    if catalog.versions() in page:
        assert page == catalog.page(), advice
    else:  # other versions have a few other names, but the same limits
        assert [name for name, entry in catalog.entries().items() if entry.rule.limits not in page] == [], advice


def test_the_replacements_for_removed_names_exist():
    for replacement in REPLACEMENTS.values():
        if replacement.startswith("np."):
            assert hasattr(np, replacement.split(".")[1].partition("(")[0])


def _casts(x):
    return x.astype(np.float)


def _spans(x):
    return x.ptp()


def _fills_sometimes(x):
    return x * np.NaN if x[0] > 0 else x


@pytest.mark.parametrize(
    ("function", "advice"), [(_casts, "float"), (_spans, "np.ptp(a)"), (_fills_sometimes, "np.nan")]
)
def test_a_removed_name_is_refused_with_its_replacement(function, advice):
    with pytest.raises(ConversionError) as caught:
        generate(function, np.ones(3))
    assert (caught.value.code, caught.value.help) == (Code.REMOVED, f"write `{advice}`")
    assert caught.value.span.line == function.__code__.co_firstlineno + 1


def test_code_may_probe_for_a_removed_name():
    def total(x):
        return np.product(x) if hasattr(np, "product") else getattr(np, "cumproduct", np.prod)(x)

    agrees(total, np.arange(1.0, 4))
