"""Each primitive's emitted code against its `fold`, which is NumPy."""

import numpy as np
import pytest
from handmade import assert_same, build, compiled, in_graph

from np2tf.ir import ops
from np2tf.ir.builder import Builder

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
]
ANY, REAL, NUMBER, INTEGER, INEXACT = "biufc", "biuf", "iufc", "iu", "fc"
INDEX = np.array([[2, 0], [1, 1], [0, 2]])


def index(array):
    return ops.as_value(np.asarray(array))


def binary(names, kinds):
    cases = {name: (kinds, getattr(ops, name)) for name in names.split()}
    for name, (_, function) in list(cases.items()):
        cases[f"{name} by a number"] = kinds, lambda x, y, f=function: f(x, 3)
        cases[f"{name} of a number"] = kinds, lambda x, y, f=function: f(3, ops.take(y, 1, 1))
    return cases


def unary(names, kinds):
    return {name: (kinds, lambda x, y, name=name: getattr(ops, name)(x)) for name in names.split()}


def small(x):
    """Without the values on which sums and products depend on their order, or casts on the platform."""
    return ops.select(ops.absolute(x) < 100, x, 1) if x.dtype.kind == "f" else x


CASES = {
    **binary("add multiply equal not_equal", ANY),
    **binary("subtract", NUMBER),
    **binary("divide", "f"),
    **binary("floor_divide remainder power", "iuf"),
    **binary("maximum minimum less less_equal greater greater_equal", REAL),
    **binary("bitwise_and bitwise_or bitwise_xor", "biu"),
    **binary("left_shift right_shift", INTEGER),
    **unary("negative", NUMBER),
    **unary("absolute", ANY),
    **unary("invert", "biu"),
    **unary("floor ceil rint sqrt isnan", "f"),
    **unary("real imag", "c"),
    **unary("argsort", REAL),
    **{f"cast {to}": (ANY, lambda x, y, to=to: ops.cast(small(x), np.dtype(to))) for to in DTYPES},
    **{f"reduce {op}": (ANY, lambda x, y, op=op: ops.reduce(op, small(x), [1])) for op in ("sum", "prod")},
    **{f"reduce {op}": (REAL, lambda x, y, op=op: ops.reduce(op, x, [0])) for op in ("max", "min")},
    **{f"running {op}": (ANY, lambda x, y, op=op: ops.cumulative(op, small(x), 0)) for op in ("sum", "prod")},
    **{f"running {op}": (REAL, lambda x, y, op=op: ops.cumulative(op, x, 1)) for op in ("max", "min")},
    **{f"arg{op}": (REAL, lambda x, y, op=op: ops.arg_extreme(op, x)) for op in ("max", "min")},
    **{
        f"scatter {op}": (kinds, lambda x, y, op=op: scattered(small(x), small(y), op))
        for op, kinds in {"set": ANY, "add": ANY, "max": REAL, "min": REAL}.items()
    },
    "mean": (INEXACT, lambda x, y: ops.reduce("mean", small(x))),
    "not less": (REAL, lambda x, y: ~(x < y)),
    "select": (ANY, lambda x, y: ops.select(ops.equal(x, y), 1, ops.select(ops.equal(x, 0), y, 0))),
    "slice": (ANY, lambda x, y: ops.slice_axis(ops.slice_axis(x, 1, 1, 2, 2), 0, 1, 2)),
    "reverse": (ANY, lambda x, y: ops.reverse(x, 1)),
    "take": (ANY, lambda x, y: ops.take(x, index(INDEX), axis=1)),
    "take points": (ANY, lambda x, y: ops.take(x, index(INDEX), index([3, 1]))),
    "nonzero": (ANY, lambda x, y: ops.nonzero(ops.cast(ops.reshape(x, [12]), np.dtype(bool)))),
    "transpose": (ANY, lambda x, y: ops.transpose(ops.stack([x, y], 1), [2, 0, 1])),
    "concat": (ANY, lambda x, y: ops.concat([x, y], 1)),
    "pad": (ANY, lambda x, y: ops.pad(x, [(1, 0), (0, 2)], ops.take(y, 0, 1))),
    "fill": (ANY, lambda x, y: ops.broadcast(ops.take(y, 0, 1), [2, 2])),
    "broadcast": (ANY, lambda x, y: ops.broadcast(x, [2, 3, 4])),
    "einsum": (ANY, lambda x, y: ops.einsum(small(x), small(y), "ij", "kj", "ik")),
    "matmul": (ANY, lambda x, y: ops.einsum(small(x), ops.transpose(small(y), [1, 0]), "ij", "jk", "ik")),
    "search": (REAL, lambda x, y: ops.searchsorted(ops.take(x, 0, ops.argsort(ops.take(x, 0))), y, "right")),
    "six axes": ("f", lambda x, y: ops.reshape(x, [2, 1, 3, 1, 2, 1]) + ops.reshape(y, [1, 2, 1, 3, 1, 2])),
}


def scattered(x, y, combine):
    return ops.scatter(x, [index([2, 0, 2])], y, combine, np.array([True, False, True]))


def operands(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        x = [1, -7, 0, 2.5, np.inf, 6, np.nan, -0.5, 3, -np.inf, 5, -5]
        y = [0.1, 2, 0, -2, 3, 0.2, 1, np.inf, np.nan, 2, 0, -np.inf]
    else:
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (-9, 9)
        x = np.array([1, -7, 0, 7, 0, 6, 0, -1, 3, 100, 5, 0]).astype(dtype)
        x[4], x[6], x[11] = high, low, low
        y = [3, 2, 0, -2, 3, 0, 1, 8, 70, 7, 5, -1]
    x, y = (np.array(values).astype(dtype).reshape(3, 4) for values in (x, y))
    return (x + 1j * y, y) if dtype.kind == "c" else (x, y)


@pytest.mark.parametrize("dtype", DTYPES)
def test_emitted_code_equals_the_fold(dtype):
    cases = {name: function for name, (kinds, function) in CASES.items() if np.dtype(dtype).kind in kinds}
    x, y = operands(dtype)
    with Builder().building():
        expected = [function(ops.as_value(x), ops.as_value(y)).const for function in cases.values()]
    program = build(lambda x, y: [function(x, y) for function in cases.values()], *[(dtype, [3, 4])] * 2)
    tolerance = 4 * np.finfo(dtype).eps if x.dtype.kind in "fc" else 0
    wrong = []
    for name, found, wanted in zip(cases, in_graph(compiled(program), x, y), expected):
        try:
            assert_same(found, wanted, tolerance)
        except AssertionError:
            wrong.append(f"{name}: {found.numpy().tolist()} instead of {wanted.tolist()}")
    assert not wrong, "\n".join(wrong)
