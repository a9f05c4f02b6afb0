"""Describes Python's standard library, and other libraries whose source must not be taken for the user's own."""

from np2tf.ruleapi import Library

_IMMUTABLE = ("str", "bytes", "int", "float", "complex", "frozenset", "range", "slice")

Library(
    "builtins",
    pure={
        "builtins": """abs all any bin bool bytes chr complex dict divmod float format frozenset hex int len list max
            min oct ord pow range repr round set slice sorted str sum tuple""",
        "builtins.set": "difference intersection isdisjoint issubset issuperset symmetric_difference union",
        **{f"builtins.{kind}": "*" for kind in _IMMUTABLE},
    },
    data={"builtins.*": "*"},
)
Library("array", data={"array": "array"})
Library("bisect", pure={"bisect": "bisect_left bisect_right"})
Library("collections", data={"collections.*": "*"})
Library("decimal", pure={"decimal": "Decimal", "decimal.Decimal": "*"})
Library("fractions", pure={"fractions": "Fraction", "fractions.Fraction": "*"})
Library(
    "operator",
    pure={
        "operator": """abs add and_ concat contains countOf eq floordiv ge getitem gt iadd iconcat ifloordiv ilshift
            imatmul imod imul index indexOf inv invert ipow irshift is_ is_not itemgetter itruediv le length_hint lshift
            lt matmul mod mul ne neg not_ or_ pos pow rshift sub truediv truth xor""",
        "operator.itemgetter": "__call__",
    },
)
Library("os", volatile=True)
Library("pathlib", data={"pathlib.*": "*"}, volatile=True)
Library(
    "re",
    pure={"re": "compile escape findall fullmatch match search split sub subn", "re.Match": "*", "re.Pattern": "*"},
)
Library(
    "statistics",
    pure={"statistics": "*", "statistics.NormalDist": "cdf from_samples inv_cdf overlap pdf quantiles zscore"},
)
Library("math", pure={"math": "*"}, namespaces=["math"])
Library("random", live=True, namespaces=["random"])
Library("string", pure={"string": "Template capwords", "string.Template": "safe_substitute substitute"})
Library(
    "struct", pure={"struct": "Struct calcsize pack unpack unpack_from", "struct.Struct": "pack unpack unpack_from"}
)

for _name in ("cmath", "colorsys"):
    Library(_name, pure={_name: "*"})
for _name in ("datetime", "glob", "io", "secrets", "socket", "subprocess", "time", "uuid"):
    Library(_name, volatile=True)
for _name in ("logging", "multiprocessing"):
    Library(_name, live=True)
for _name in ("keras", "tf_keras"):
    Library(_name, live=True, batches={f"{_name}.*": "PyDataset Sequence"})

for _name in ("h5py", "imgaug", "jax", "numba", "torch", "torchvision"):
    Library(_name)
