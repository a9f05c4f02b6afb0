"""Names that older code uses and that NumPy has since removed, with what to write in their place."""

from __future__ import annotations

import inspect

import numpy as np

from np2tf.errors import Code, ConversionError

_REPLACED_BY = {
    "int": "int",
    "float": "float",
    "complex": "complex",
    "object": "object",
    "str": "str unicode",
    "np.bool_": "bool8",
    "np.intp": "int0",
    "np.uintp": "uint0",
    "np.float64": "float_",
    "np.complex64": "singlecomplex",
    "np.complex128": "complex_ cfloat",
    "np.longdouble": "longfloat",
    "np.clongdouble": "longcomplex clongfloat",
    "np.bytes_": "string_ bytes0",
    "np.str_": "unicode_ str0",
    "np.nan": "NaN NAN",
    "np.inf": "Inf Infinity infty PINF",
    "-np.inf": "NINF",
    "0.0": "PZERO",
    "-0.0": "NZERO",
    "np.all": "alltrue",
    "np.any": "sometrue",
    "np.prod": "product",
    "np.cumprod": "cumproduct",
    "np.round": "round_",
    "np.trapezoid": "trapz",
    "np.isin": "in1d",
    "np.vstack": "row_stack",
    "np.sort(a, axis=0)": "msort",
    "np.asarray(a, dtype=float)": "asfarray",
    "np.asarray(a, dtype)": "cast",
    "np.asmatrix": "mat",
    "np.ndim": "rank",
    "np.result_type": "find_common_type",
    "np.issubdtype": "issubsctype",
    "np.pad": "lib.pad",
    "np.exceptions.AxisError": "AxisError",
    "np.exceptions.RankWarning": "RankWarning",
    "np.exceptions.ComplexWarning": "ComplexWarning",
    "np.exceptions.VisibleDeprecationWarning": "VisibleDeprecationWarning",
    "math": "math",
    "len(a)": "alen",
    "a.item()": "asscalar",
    "np.ptp(a)": "ndarray.ptp",
    "a[index] = value": "ndarray.itemset",
    "a.tobytes()": "ndarray.tostring",
    "a.view(a.dtype.newbyteorder())": "ndarray.newbyteorder",
}
REPLACEMENTS = {old: new for new, names in _REPLACED_BY.items() for old in names.split()}


def refuse_if_removed(owner: object, name: str) -> None:
    """Refuse an attribute that `owner`, a part of NumPy, used to have."""
    prefix = "" if owner is np else "lib." if owner is np.lib else "ndarray." if owner is np.ndarray else None
    if prefix is not None and prefix + name in REPLACEMENTS and name not in _working_names(owner):
        message = f"`np.{prefix}{name}` does not exist in NumPy {np.__version__}, so the original fails here too"
        raise ConversionError(Code.REMOVED, message, f"write `{REPLACEMENTS[prefix + name]}`")


def _working_names(owner: object) -> set[str]:
    """Without asking for the attribute, which warns. Some removed methods linger as descriptors that only raise."""
    return {name for name, member in vars(owner).items() if not inspect.isgetsetdescriptor(member)}
