"""A third party's rule package: the one that docs/extending.md walks through."""

import importlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees, assert_same, generate

import np2tf
from np2tf.roles import roles_in
from np2tf.ruleapi import Array, Box, Converter, Library, Model, Use, rule
from np2tf.testing import uses_of

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
WAVE = np.linspace(-2, 2, 9)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    for name, source in re.findall(r"```python\n# (\S+\.py)\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(source)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        importlib.import_module("audio_rules.tinyaudio")
        yield folder


@pytest.fixture
def library(tmp_path, monkeypatch, request):
    """A new one for each test, since what is declared of a library lasts."""
    name = re.sub(r"\W", "_", f"library_{request.node.name}")
    (tmp_path / f"{name}.py").write_text('__version__ = "3.0"\n\ndef twice(x):\n    return x * 2\n')
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(name)


def test_the_pages_own_test_passes(folder):
    test = importlib.import_module("test_audio_rules").test_rule
    uses = test.pytestmark[0].args[1]
    assert len(uses) == 2
    for use in uses:
        test(use)


def test_the_pages_library_converts(folder):
    tinyaudio = sys.modules["tinyaudio"]
    limit = tinyaudio.Limiter(0.5)

    def augment(wave):
        return limit(tinyaudio.preemphasis(wave)) * tinyaudio.decibels_to_gain(-6), tinyaudio.Limiter(1)(wave)

    converted = np2tf.auto(augment)
    for limit.ceiling in (0.5, 0.1):
        assert_same(converted(tf.constant(WAVE)), augment(WAVE))
    with pytest.raises(np2tf.ConversionError, match="no rule for `tinyaudio.decibels_to_gain`"):
        generate(lambda wave: tinyaudio.decibels_to_gain(wave), WAVE)


@pytest.mark.parametrize("probe", [None, lambda: False, lambda: 1 / 0, lambda: True], ids=["no", "fail", "raise", "ok"])
def test_an_untested_version_is_probed_or_refused(library, probe, request):
    Library(library.__name__, tested="<3", probe=probe)
    rule(library.twice)(lambda x: x + x)
    if request.node.callspec.id == "ok":
        agrees(lambda x: library.twice(x), WAVE)
    else:
        with pytest.raises(np2tf.ConversionError, match="3.0 .* the versions that np2tf was tested with"):
            generate(lambda x: library.twice(x), WAVE)


def test_listed_source_is_interpreted(library):
    Library(library.__name__, interpreted={library.__name__: "twice"})
    agrees(lambda x: library.twice(x), WAVE)


def test_a_librarys_dataset_gives_batches(library):
    library.Batches = type("Batches", (), {"__module__": library.__name__})
    Library(library.__name__, batches={library.__name__: "Batches"})

    class Pairs(library.Batches):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return WAVE[2 * index : 2 * index + 2]

    assert_same(next(iter(np2tf.pipeline(Pairs()))), WAVE[:2])


def test_annotations_convert_as_objects_too(library):
    @rule(library.twice)
    def twice(x: Array | None, unused: Annotated[int, Converter(len)] = 0):
        assert isinstance(x, Array) and unused == 3
        return x * 2

    assert_same(generate(lambda x: library.twice([x, x], "abc"), WAVE)[0].f(WAVE), 2 * np.stack([WAVE, WAVE]))


def test_a_model_is_entered_and_left(library):
    @dataclass(frozen=True, eq=False)
    class Depth(Model):
        level: Box

        def __enter__(self):
            self.level.set(self.level.get() + 1)
            return self.level.get()

        def __exit__(self, *error):
            self.level.set(self.level.get() - 1)

    def nested(x):
        depth = library.twice(x)
        with depth, depth as inner:
            pass
        with depth as outer:
            return x * inner + outer

    rule(library.twice, view=True)(lambda x: Depth(Box(0)))
    assert_same(generate(nested, WAVE)[0].f(WAVE), WAVE * 2 + 1)


def test_the_rule_test_finds_what_is_wrong(library):
    text = f"{library.__name__}.twice(d1)"
    rule(library.twice, uses=[text, Use(f"+{text}", tolerance=0)], tolerance=0.1)(lambda x: x * 2.01)
    loose, exact = uses_of(library.__name__)
    loose.check(xla=False)
    with pytest.raises(AssertionError, match="Not equal"):
        exact.check(xla=False)
    rule(library.twice, uses=[text, Use(f"+{text}", fixed_sizes=True)])(lambda x: x.reshape(len(x)) * 2)
    undeclared, declared = uses_of(library.__name__)
    declared.check(xla=False)
    with pytest.raises(AssertionError, match="fixed_sizes=True"):
        undeclared.check(xla=False)


def test_roles_are_read_without_running_the_package(tmp_path):
    file = tmp_path / "__init__.py"
    file.write_text('import not_installed\nROLES: dict = {"numerical": "tinyaudio other", "opaque": "other"}\n')
    assert set(roles_in(file)) == {("numerical", "tinyaudio"), ("numerical", "other"), ("opaque", "other")}
    for wrong in ('{"numeric": "a"}', '{"opaque": ["a"]}', "dict(opaque='a')"):
        file.write_text(f"ROLES = {wrong}")
        with pytest.raises(ValueError, match="ROLES"):
            list(roles_in(file))
