"""Real recipes as a reviewer sees them, with `--helpers`. Set NP2TF_UPDATE_SNAPSHOTS=1 to rewrite the files."""

import ast
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from np2tf.cli import main

SNAPSHOTS = Path(__file__).with_name("snapshots")
RECIPES = Path(__file__).parents[2] / "benchmarks" / "recipes" / "recipes.py"
INPUTS = {
    "resized_crop": ["image=uint8[375,500,3]"],
    "segmentation": ["image=uint8[512,512,3]", "mask=uint8[512,512]"],
    "point_cloud": ["points=float32[16384,3]"],
}


def code_for_one_sample(source, name):
    """It comes first, and ends where the batch function begins."""
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    start, end = (functions[each].decorator_list[0].lineno - 1 for each in (name, f"{name}_batch"))
    return "\n".join(source.split("\n")[start:end]).rstrip() + "\n"


@pytest.mark.parametrize("name", INPUTS)
def test_recipe(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RECIPES, tmp_path)
    named = [f"recipes.py:{name}", *(f"--input={text}" for text in INPUTS[name]), "--no-jit"]
    for command in (["convert", "--helpers=helpers.py"], ["check", "--against=recipes_tf.py", "--count=2"]):
        result = CliRunner().invoke(main, [*command, *named], catch_exceptions=False)
        assert result.exit_code == 0, result.output
    code, snapshot = code_for_one_sample(Path("recipes_tf.py").read_text(), name), SNAPSHOTS / f"{name}.txt"
    if os.environ.get("NP2TF_UPDATE_SNAPSHOTS"):
        snapshot.write_text(code)
    assert code == snapshot.read_text()
