"""Generated subscripts, read and assigned, against NumPy: per sample and batched, errors included."""

import dataclasses
import os

import numpy as np
import pytest
from helpers import agrees
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from np2tf.testing.cases import plainest_case
from np2tf.testing.trials import Mode, Trial

EXAMPLES = int(os.environ.get("NP2TF_EXAMPLES", "2")) * 10
seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)

# Variables are as in rules' uses: k is in -2..2 and j is in 0..4.
ENDS = ["", "", "", "1", "-1", "-2", "7", "k0", "j0", "-j0", "k0b * 3", "j0 + 2"]
STEPS = ["", "", "", "", "-1", "2", "-2", "k0c", "j0c + 1", "k0c | 1"]
INTEGERS = ["0", "-1", "1", "k0", "k0b", "j0"]
ARRAYS = ["[0, -1, 0]", "[k0, 0, k0]", "k1_", "k1_ // 2", "k1_[:, None]", "k0 // 2 + [[0], [0]]"]
MOVES = [".T", "[::-1]", "[1:]", "[..., ::2]", "[:j0]", "[:, k0:]", ".swapaxes(0, 1)", "[:, ::-1, :-1]"]


def subscript(random, advanced):
    """For `y`, which has three axes. A mask is made from it, so that the sizes fit."""
    items, axis, count = [], 0, random.randint(1, 3)
    while axis < count:
        kind = random.choice(["slice", "slice", "slice", "integer", *["array", "array", "mask"] * advanced])
        width = min(random.randint(1, 3), 3 - axis) if kind == "mask" else 1
        if kind == "mask":
            items.append(f"y.sum({tuple(other for other in range(3) if not axis <= other < axis + width)}) % 3 > 0")
        elif kind == "slice":
            items.append(":".join(map(random.choice, (ENDS, ENDS, STEPS))))
        else:
            items.append(random.choice(ARRAYS if kind == "array" else INTEGERS))
        axis += width
    for extra in ("None", "..."):
        if random.random() < 0.25:
            items.insert(random.randint(0, len(items)), extra)
    return ", ".join(items)


def some_view(random):
    return "".join(random.choices(MOVES, k=random.randint(0, 2)))


def compare(random, statements):
    """The statements set `result`."""
    use = f"None; {statements}"
    case = plainest_case(use, random.randrange(100))
    sizes = {symbol: random.choice([size] * 14 + [1, 0]) for symbol, size in case.sizes.items()}
    case = dataclasses.replace(case, sizes=sizes, static=random.random() < 0.5, ragged=random.choice(["", "", *sizes]))
    note(f"{statements}\n{case}")
    Trial(use, case, view=True).run(Mode.EAGER)


@pytest.mark.parametrize("advanced", [False, True])
@seeded
@given(st.randoms(use_true_random=True))
def test_reading(advanced, random):
    compare(random, f"y = u3{some_view(random)}; result = y[{subscript(random, advanced)}]")


def test_index_arrays_with_a_slice_between_put_their_axes_first():
    agrees(lambda x, rows: x[rows[:, None], :, [0, 2]], np.arange(60).reshape(4, 5, 3), np.array([3, 0, 1]))


@pytest.mark.parametrize("advanced", [False, True])
@seeded
@given(st.randoms(use_true_random=True))
def test_assignment_through_views(advanced, random):
    key = subscript(random, advanced)
    overlapping = [f"np.flip(y[{key}])", f"y[::-1][{key}]", f"y[{key}] // 2"]
    counted = f"np.arange(y[{key}].size, dtype=np.uint8).reshape(y[{key}].shape)"
    assignment = f"y[{key}] {random.choice(['=', '=', '+='])} {random.choice(['j0', counted, *overlapping])}"
    compare(random, f"base = u3.copy(); y = base{some_view(random)}; {assignment}; result = base, y")
