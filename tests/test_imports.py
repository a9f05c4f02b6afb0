"""Modules that call each other import each other, which must work whichever is imported first."""

import subprocess
import sys

_EACH_FIRST = """
import importlib, pathlib, sys
import np2tf
root = pathlib.Path(np2tf.__file__).parent
packages = ("np2tf.staging.", "np2tf.frontend.")
for path in sorted([*root.glob("staging/*.py"), *root.glob("frontend/**/*.py")]):
    for name in [name for name in sys.modules if f"{name}.".startswith(packages)]:
        del sys.modules[name]
    importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"))
"""


def test_any_of_the_evaluators_modules_can_be_imported_first():
    done = subprocess.run([sys.executable, "-c", _EACH_FIRST], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
