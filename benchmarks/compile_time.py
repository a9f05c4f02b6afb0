"""Compile time against the length of a function, and on chains of random `if`s with early returns.

    python benchmarks/compile_time.py

Times are processor seconds. "compile" runs from the function to the source of its sample and batch code, and "trace"
loads that source and traces both.
"""

import runpy
import tempfile
import textwrap
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.signature import Spec

SHAPE = (32, 32, 3)
USUAL = """\
if np.random.rand() < 0.5:
    x = x[:, ::-1]
x = np.pad(x, ((4, 4), (4, 4), (0, 0)), mode="reflect")
top, left = np.random.randint(0, 9, 2)
x = x[top : top + 32, left : left + 32].copy()
for _ in range(np.random.randint(1, 4)):
    row = np.random.randint(32)
    x[row : row + 4] = {0}
x = np.clip(x * np.random.uniform(0.8, 1.2), 0, 1).astype(np.float32)
x = x - x.mean()
"""
EARLY_RETURN = """\
if np.random.rand() < 0.1:
    return x + {0}
x = x * 0.5 + {0}
"""


def measure(block, repeats):
    body = textwrap.indent("".join(map(block.format, range(repeats))), "    ")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "augment.py")
        path.write_text(f"import numpy as np\ndef augment(x):\n{body}    return x\n")
        function = runpy.run_path(str(path))["augment"]
        began = time.process_time()
        source = render_module([compile_function(function, (Spec(np.dtype("float32"), SHAPE),), {})], "", False, False)
    compiled = time.process_time()
    module = load(source)
    for generated, shape in ((module.augment, SHAPE), (module.augment_batch, (None, *SHAPE))):
        tf.function(generated, autograph=False).get_concrete_function(tf.TensorSpec(shape))
    return body.count("\n"), compiled - began, time.process_time() - compiled


def main():
    measure(USUAL, 1)  # loads the rules
    print(f"{'function':24}{'lines':>6}{'compile':>9}{'trace':>7}")
    for name, block, counts in (("usual", USUAL, (2, 6, 20)), ("early returns", EARLY_RETURN, (3, 10, 30))):
        for count in counts:
            lines, compiling, tracing = measure(block, count)
            print(f"{f'{name} x {count}':24}{lines:6}{compiling:9.2f}{tracing:7.2f}", flush=True)


if __name__ == "__main__":
    main()
