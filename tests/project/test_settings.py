import codecs
from pathlib import Path

import pytest

from np2tf.errors import ConversionError
from np2tf.project.request import Request, parse_request
from np2tf.project.settings import find_settings

SETTINGS = """
[tool.np2tf]
float32 = true

[[tool.np2tf.targets]]
source = "src/a.py:crop"
inputs = { sample.image = "uint8[H,W,3]", label = "int" }
constants = { size = [8, 8], mode = "edge" }
jit = false

[[tool.np2tf.targets]]
source = "src/a.py:small=Cutout(8)"
output = "src/small_tf.py"
"""


def test_targets_are_relative_to_the_settings(write, monkeypatch):
    write("pyproject.toml", codecs.BOM_UTF8 + SETTINGS.replace("\n", "\r\n").encode())
    monkeypatch.chdir(write("docs/pyproject.toml", "[project]").parent)
    crop, small = find_settings(Path()).targets
    assert (crop.file, crop.destination) == (Path("../src/a.py"), Path("../src/a_tf.py"))
    assert {name: str(given.spec) for name, given in crop.inputs.items()} == {
        "sample.image": "uint8[H,W,3]",
        "label": "int",
    }
    assert {name: eval(text) for name, text in crop.constants.items()} == {"size": (8, 8), "mode": "edge"}
    assert crop.options == {"float32": True, "jit": False}
    assert (small.name, small.expression, small.destination) == ("small", "Cutout(8)", Path("../src/small_tf.py"))


def test_the_command_line_wins_and_the_settings_fill_in(write):
    write("pyproject.toml", SETTINGS)
    settings = find_settings(Path())
    (crop,) = settings.complete(Request(Path("src/a.py"), "crop", constants={"label": "3"}, options={"jit": True}))
    assert list(crop.inputs) == ["sample.image"] and crop.constants["label"] == "3"
    assert crop.options == {"float32": True, "jit": True}
    assert [each.expression for each in settings.complete(parse_request("src/a.py"))] == ["crop", "Cutout(8)"]
    assert [each.expression for each in settings.complete(parse_request("src/a.py:small"))] == ["Cutout(8)"]
    assert settings.complete(parse_request("b.py")) == [Request(Path("b.py"), options={"float32": True})]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tool.np2tf]\nflaot32 = true", "did you mean `float32`"),
        ("[tool.np2tf]\njit = 'no'", "must be true or false"),
        ("[tool.np2tf]\noutput = 'a.py'", "put it under"),
        ("[tools.np2tf]\njit = false", r"did you mean `\[tool.np2tf\]`"),
        ("[[tool.np2tf.targets]]\nsource = 'a.py'\ninput = {}", "did you mean `inputs`"),
        ("[[tool.np2tf.targets]]\noutput = 'a.py'", "no `source`"),
        ("[[tool.np2tf.targets]]\nsource = 'a.py'\ninputs = {x = 'flot32'}", "did you mean `float32`"),
        ("[tool.np2tf]\ntargets = [3]", "must be a table"),
        ("[tool.np2tf", "not valid TOML"),
    ],
)
def test_mistakes_name_the_file(write, text, cause):
    write("pyproject.toml", text)
    with pytest.raises(ConversionError, match=cause) as caught:
        find_settings(Path())
    assert caught.value.message.startswith("pyproject.toml")
