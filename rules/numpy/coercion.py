"""Forms of np.asarray that also check something, and an old name of np.vstack."""

from __future__ import annotations

import numpy

from np2tf.ruleapi import Static, np, require, rule

_C_ORDER = {"C", "C_CONTIGUOUS", "CONTIGUOUS"}
_ALWAYS_MET = {"A", "ALIGNED", "E", "ENSUREARRAY"}


@rule(numpy.asarray_chkfinite, uses=["np.asarray_chkfinite(a2)", "np.asarray_chkfinite(f1, float)"], view=True)
def asarray_chkfinite(a: object, dtype: Static = None) -> object:
    array = np.asarray(a, dtype)
    require(np.isfinite(array), "array must not contain infs or NaNs")
    return array


@rule(
    numpy.require,
    uses=["np.require(a2)", "np.require(u2[:, ::-1], np.float32, ['C', 'A'])"],
    limits="only the requirements 'C', 'A' and 'E'",
    view=True,
)
def require_layout(a: object, dtype: Static = None, requirements: Static = None) -> object:
    wanted = {flag.upper() for flag in requirements or ()}
    if others := wanted - _C_ORDER - _ALWAYS_MET:
        raise NotImplementedError(f"the requirement {min(others)!r}")
    array = np.asarray(a, dtype)
    return np.ascontiguousarray(array) if wanted & _C_ORDER and array.ndim else array


if hasattr(numpy, "row_stack"):

    @rule(numpy.row_stack, uses="np.row_stack([n1, n2])")
    def row_stack(tup: object, **options: object) -> object:
        return np.vstack(tup, **options)
