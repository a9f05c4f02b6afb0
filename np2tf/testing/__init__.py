"""Tests rules against the real library, on the `uses` that they declare.

@pytest.mark.parametrize("use", np2tf.testing.uses_of("tinyaudio"), ids=str)
def test_rule(use):
    use.check()
"""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from unittest import mock

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from np2tf.staging import dispatch
from np2tf.staging.registry import Rule, Use, all_rules, library_of
from np2tf.testing.cases import Case, cases, plainest_case
from np2tf.testing.comparison import Leeway
from np2tf.testing.trials import Mode, Trial

__all__ = ["RuleUse", "uses_of"]

_SALTS = range(60)
_MODES = [Mode.EAGER] * 3 + [Mode.GRAPH] * 4 + [Mode.XLA]


@dataclass(frozen=True)
class RuleUse:
    """One use of one rule. `modules` maps the names in it to modules; any other name is imported as it is."""

    rule: Rule
    use: Use
    modules: Mapping[str, str]

    def __str__(self) -> str:
        name = getattr(self.rule.targets[0], "__name__", self.rule.lowering.__name__)
        return f"{self.rule.lowering.__module__.rpartition('.')[2]}-{name}-{self.rule.uses.index(self.use)}"

    def check(self, *, xla: bool = True, examples: int = 1, empty: bool = True) -> None:
        """Assert that it compiles, and agrees with the library in a graph, for one sample and for a batch.

        With `xla`, all of the batch that can be fused is. Further `examples` have other dtypes and sizes, which may
        differ by row, or be 0 if `empty`.
        """
        salt, first = self._first_case(fusable=xla)
        with mock.patch.object(dispatch, "apply_rule", wraps=dispatch.apply_rule) as applied:
            self._trial(first).run(Mode.XLA if xla else Mode.GRAPH)
        is_reached = any(call.args[0] is self.rule for call in applied.call_args_list)
        assert is_reached or self.use != self.rule.uses[0], f"`{self.use}` never reaches the rule"
        if (xla or first.static) and not self.use.fixed_sizes:
            self._trial(dataclasses.replace(first, static=False)).compiled()

        @seed(str(self.use))
        @settings(
            max_examples=examples,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
        )
        @given(cases(self.use, salt, empty), st.sampled_from(_MODES))
        def compare(case: Case, mode: Mode) -> None:
            if case != plainest_case(self.use, salt):
                self._trial(case).run(mode)

        if examples > 1:
            compare()

    def check_at(self, shape: Sequence[int]) -> None:
        """Assert the same at a real size, compiled as it would be for a user. The arrays' last axes get these sizes."""
        _, case = self._first_case(fusable=True)
        sizes = {f"N{axis}": size for axis, size in enumerate(reversed(shape))}
        large = dataclasses.replace(case, sizes={**case.sizes, **sizes}, static=True, extreme=False)
        self._trial(large).run(Mode.GRAPH)

    def _trial(self, case: Case) -> Trial:
        target = self.rule.targets[0]
        tolerance = self.rule.tolerance if self.use.tolerance is None else self.use.tolerance
        leeway = Leeway(tolerance, is_elementwise=isinstance(target, np.ufunc) and target.signature is None)
        return Trial(self.use, case.fixed() if self.use.fixed_sizes else case, leeway, self.rule.view, self.modules)

    def _first_case(self, fusable: bool) -> tuple[int, Case]:
        """One that the library accepts."""
        for avoided in ("float16", "") if fusable else ("",):  # XLA is never given half floats
            for salt in _SALTS:
                case = plainest_case(self.use, salt)
                if avoided not in case.dtypes.values() and not (error := self._trial(case).real_error()):
                    return salt, case
        raise AssertionError(f"`{self.use}` always raises: {error!r}")

    def falls_in(self, share: int) -> bool:
        """True for about one use in `share`, and always the same ones. It spreads costly checks over many rules."""
        return zlib.crc32(self.use.encode()) % share == 0


def uses_of(*libraries: str, modules: Mapping[str, str] | None = None) -> list[RuleUse]:
    """The uses of the rules for these top-level packages, or for all that are installed."""
    names = {"np": "numpy", "tf": "tensorflow", **(modules or {})}
    rules = [rule for rule in all_rules(libraries) if not libraries or library_of(rule.targets[0]) in libraries]
    return [RuleUse(rule, use, names) for rule in rules for use in rule.uses]
