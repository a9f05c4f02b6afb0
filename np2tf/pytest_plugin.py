"""`pytest --np2tf`: one test for each function listed under [tool.np2tf]. Without the flag, nothing is imported."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from np2tf.project.targets import Refusal, Target, Unit


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--np2tf", action="store_true", help="check each function listed under [tool.np2tf]")


@pytest.hookimpl(tryfirst=True)  # so that -k selects among these too
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("np2tf"):
        collector = _Settings.from_parent(session, name="np2tf", nodeid="np2tf")
        items += session.genitems(collector)


class _Settings(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        from np2tf.errors import ConversionError
        from np2tf.project.settings import find_settings
        from np2tf.project.targets import resolve

        try:
            units = list(resolve(find_settings(self.config.rootpath).targets))
        except ConversionError as error:
            raise self.CollectError(str(error)) from None
        if not units:
            raise self.CollectError("--np2tf: no `targets` are listed under [tool.np2tf] in pyproject.toml")
        for unit in units:
            entries: list[Target | Refusal] = [*unit.targets, *unit.refusals]
            for entry in entries:
                name = f"{unit.file.name}:{entry.name}".rstrip(":")
                yield _Check.from_parent(self, name=name, unit=unit, entry=entry)


class _Check(pytest.Item):
    def __init__(self, *, unit: Unit, entry: Target | Refusal, **others: Any) -> None:
        super().__init__(**others)
        self.unit, self.entry = unit, entry

    def runtest(self) -> None:
        from np2tf.checking.files import check_target, committed_file, refused
        from np2tf.checking.session import Effort
        from np2tf.project.targets import Refusal

        if isinstance(self.entry, Refusal):
            report = refused(self.unit, self.entry)
        else:
            report = check_target(self.unit, self.entry, committed_file(self.unit), Effort())
        if not report:
            pytest.fail(str(report), pytrace=False)

    def reportinfo(self) -> tuple[Any, int | None, str]:
        return self.unit.file.resolve(), None, self.name
