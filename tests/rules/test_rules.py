"""Every rule against the real function, on each of its `uses`.

Each use runs in a graph, per sample and batched, and every third is fused by XLA. Every fifth gets a second case,
which may be empty or ragged. NP2TF_EXAMPLES=5, or more, makes it thorough, with XLA on them all.
Select with -k: the ids are module-function-number.
"""

import os
import re

import pytest

from np2tf.testing import uses_of
from np2tf.testing.cases import variables_in

EXAMPLES = int(os.environ.get("NP2TF_EXAMPLES", "0"))
MODULES = {f"Image{part}": f"PIL.Image{part}" for part in ("", "Chops", "Draw", "Enhance", "Filter", "Ops")}
TESTED_ELSEWHERE = re.compile(r"random|rng|\.rvs\(|\b(open|load|loadtxt|imread|read_file|fromfile)\(")
USES = [each for each in uses_of(modules=MODULES) if not TESTED_ELSEWHERE.search(each.use)]

# The shape of a real sample, by the highest rank among a use's variables.
REAL_SHAPES = {
    r"cv2\.|Image|ndimage\.|skimage\.|tf\.image\.": {2: (224, 301), 3: (40, 48, 36)},
    r"signal\.|fft\.|librosa\.": {1: (16_000,), 2: (6, 3000)},
}

pytestmark = pytest.mark.filterwarnings("ignore:The recursion limit")  # the compiler raises it


@pytest.mark.parametrize("each", USES, ids=str)
def test_use(each):
    empty = not re.search(r"cv2|Image|skimage|librosa", each.use)  # OpenCV then gives None, or ends the process
    each.check(xla=bool(EXAMPLES) or each.falls_in(3), examples=EXAMPLES or 1 + each.falls_in(5), empty=empty)


def _real_cases():
    """The first use of each image or signal rule. One that repeats its input is already long."""
    for each in USES:
        rank = max((len(variable.symbols) for variable in variables_in(each.use)), default=0)
        for pattern, shapes in REAL_SHAPES.items():
            is_chosen = (EXAMPLES or each.use == each.rule.uses[0]) and "tile" not in each.use
            if is_chosen and re.search(pattern, each.use) and rank in shapes:
                yield pytest.param(each, shapes[rank], id=str(each))


@pytest.mark.parametrize(("each", "shape"), list(_real_cases()))
def test_at_a_real_size(each, shape):
    each.check_at(shape)
