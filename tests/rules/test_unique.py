"""`np.unique` on arrays that are large enough to be counted."""

import numpy as np
import pytest
from helpers import agrees_on

RNG = np.random.default_rng(0)


def mask_of(*classes, dtype):
    return RNG.choice(np.array(classes, dtype), (48, 48))


@pytest.mark.parametrize(
    ("dtype", "classes"),
    [
        (bool, [(False, True), (True,)]),
        (np.int8, [(-128, 0, 127), (-1, 5, 6)]),
        (np.uint8, [(0, 3, 255), (1, 2, 3)]),
        (np.int64, [(-1, 0, 254), (-1, 0, 255), (-(2**63), 0, 2**63 - 1), (2**63 - 3, 2**63 - 2, 2**63 - 1)]),
    ],
)
def test_classes_are_counted_or_else_sorted(dtype, classes):
    source = agrees_on(lambda x: np.unique(x, True, True, True), [(mask_of(*own, dtype=dtype),) for own in classes])
    assert ("_argsort" in source) == (dtype == np.int64)


def test_a_crop_may_be_empty():
    samples = [(mask_of(7, 9, dtype=np.int32)[:rows],) for rows in (5, 0)]
    agrees_on(lambda x: np.unique(x, return_counts=True), samples, unknown_sizes=True, batch=False)
