"""How long the generated code is beside its source, and how well its variables are named.

    python benchmarks/readability.py [RECIPE ...] [--keep FOLDER]

Each recipe is converted alone, with `--helpers`. Its source is the entry point and the functions that it reaches. The
code for one sample is the generated function and those in the same file that it reaches. Blank lines and
comments count.
"""

import argparse
import ast
import re
import shutil
import statistics
import tempfile
from pathlib import Path

from click.testing import CliRunner

from np2tf.cli import main as np2tf

RECIPES = Path(__file__).with_name("recipes")
INPUTS = {
    "imagenet_opencv": ["path=string"],
    "imagenet_pillow": ["path=string"],
    "resized_crop": ["image=uint8[375,500,3]"],
    "segmentation": ["image=uint8[512,512,3]", "mask=uint8[512,512]"],
    "detection": ["image=uint8[640,640,3]", "boxes=float32[20,4]"],
    "two_views": ["image=uint8[256,256,3]"],
    "noise_and_erase": ["image=uint8[256,256,3]"],
    "log_mel": ["wave=float32[160000]"],
    "volume_patch": ["volume=float32[128,128,128]", "labels=uint8[128,128,128]"],
    "point_cloud": ["points=float32[16384,3]"],
    "ecg": ["leads=float32[12,5000]"],
}


def reached_lines(source, name):
    """Of the function, and of the functions and classes in the same file that it reaches."""
    definitions = {node.name: node for node in ast.parse(source).body if hasattr(node, "name")}
    reached, pending = set(), [name]
    while pending:
        if (found := pending.pop()) in definitions and found not in reached:
            reached.add(found)
            pending += [node.id for node in ast.walk(definitions[found]) if isinstance(node, ast.Name)]
    nodes = map(definitions.get, reached)
    return sum(node.end_lineno - node.lineno + 1 + len(node.decorator_list) for node in nodes)


def numbered_share(source):
    """Of the parameters and assigned names, each counted once for each top-level function."""
    names = []
    for function in (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)):
        parts = list(ast.walk(function))
        stored = {node.id for node in parts if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        names += stored | {node.arg for node in parts if isinstance(node, ast.arg)}
    return sum(bool(re.search(r"_\d+$", name)) for name in names) / len(names)


def measure(file, name, inputs, folder):
    """The ratio of lines for one sample, that for the whole file, and the share of numbered names."""
    output = folder / f"{name}_tf.py"
    options = [f"--input={text}" for text in inputs] + [f"--output={output}", f"--helpers={folder / 'helpers.py'}"]
    result = CliRunner().invoke(np2tf, ["convert", f"{file}:{name}", *options], catch_exceptions=False)
    if result.exit_code:
        raise SystemExit(result.output)
    source, generated = reached_lines(file.read_text(), name), output.read_text()
    return reached_lines(generated, name) / source, len(generated.splitlines()) / source, numbered_share(generated)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipes", nargs="*", default=list(INPUTS))
    parser.add_argument("--keep", type=Path, help="copy the generated files to this folder")
    options = parser.parse_args()
    print(f"{'recipe':18}{'one sample':>12}{'whole file':>12}{'numbered':>10}")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in options.recipes:
            rows.append(row := measure(RECIPES / "recipes.py", name, INPUTS[name], Path(folder)))
            print(f"{name:18}{row[0]:11.1f}×{row[1]:11.1f}×{row[2]:10.0%}", flush=True)
        if options.keep:
            shutil.copytree(folder, options.keep, dirs_exist_ok=True)
    sample, whole, numbered = zip(*rows)
    means = [statistics.geometric_mean(ratios) for ratios in (sample, whole)]
    print(f"{'geometric mean':18}{means[0]:11.1f}×{means[1]:11.1f}×{statistics.mean(numbered):10.0%} (plain mean)")


if __name__ == "__main__":
    main()
