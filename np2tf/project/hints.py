"""What each way of using a value says about the parameter that it came from."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from np2tf.project.names import argument, keyword_value, last_name

_NEEDS = {
    "string": "read_file decode_jpeg decode_png decode_image decode_raw decode_wav decode parse_single_example "
    "parse_tensor imread open load fromfile frombuffer endswith startswith",
    "int": "one_hot to_categorical bincount range binomial",
    "uint8": "unpackbits LUT equalizeHist fromarray",
}
_DTYPE_NEEDED = {name: dtype for dtype, names in _NEEDS.items() for name in names.split()}
_SAME_VALUES = re.compile(
    "(as(contiguous)?)?array|(deep)?copy|numpy|dict|flip(lr|ud|_left_right|_up_down)?|rot90|roll|pad|sort|transpose"
    "|swapaxes|moveaxis|convert_to_tensor|identity|crop_to_bounding_box"
)
_SAME_RANK = re.compile(
    "astype|cast|float32|float64|uint8|clip|abs|sqrt|log|log1p|exp|square|power|round|rint|floor|ceil|(max|min)imum"
    "|isnan|nan_to_num|(zeros|ones|empty|full)_like|cumsum|diff|resize|warpAffine|binomial|poisson"
)
_TAKES_AXIS_SECOND = {"mean", "std", "var", "sum", "max", "min", "median", "argmax", "argmin", "flip", "cumsum"}
_LEAST_RANK = {"len": 1, "fliplr": 2, "rot90": 2, "warpAffine": 2, "cvtColor": 3, "bincount": 1, "unpackbits": 1}
_TAKES_SCALARS = {"range", "int", "float", "randint", "randrange", "uniform"}
_TENSOR_METHODS = {"numpy", "set_shape", "get_shape"}


@dataclass
class Usage:
    names: list[str]  # its own, then those that helpers give it
    rank: int | None = None
    least_rank: int = 0
    scalar: bool = False
    dtype: str = ""  # what some use needs
    pixels: bool = False  # it is scaled or clipped by 255
    declared: str = ""  # the dtype in `Tout` at its position
    needs_tensor: bool = False
    meets_tensorflow: bool = False
    needs_array: bool = False
    members: dict[str, Usage] = field(default_factory=dict)
    added_keys: set[str] = field(default_factory=set)  # stored before they are read, so no members of the input


@dataclass(frozen=True, eq=False)
class Derived:
    """A value made from a parameter."""

    usage: Usage
    added_axes: int | None = 0  # None once the ranks are unrelated
    same_dtype: bool = True
    converted: bool = False  # to an ndarray, whatever it was before

    def has_rank(self, rank: int) -> None:
        if self.added_axes is not None and self.usage.rank is None and rank >= self.added_axes:
            self.usage.rank = rank - self.added_axes

    def has_axes(self, count: int) -> None:
        if self.added_axes is not None:
            self.usage.least_rank = max(self.usage.least_rank, count - self.added_axes)

    def needs(self, dtype: str) -> None:
        if self.same_dtype:
            self.usage.dtype = self.usage.dtype or dtype

    def adding(self, axes: int | None) -> Derived:
        return replace(self, added_axes=None if axes is None or self.added_axes is None else self.added_axes + axes)

    def element(self) -> Derived:
        self.has_axes(1)
        return self.adding(-1)

    def member(self, key: str) -> Derived | None:
        if key in self.usage.added_keys:
            return None
        return Derived(self.usage.members.setdefault(key, Usage([key])))


@dataclass(frozen=True, eq=False)
class Shape:
    of: Derived


def elementwise(value: object) -> Derived | None:
    return replace(value, same_dtype=False) if isinstance(value, Derived) else None


def used_as_scalar(value: object) -> None:
    if isinstance(value, Derived) and value.added_axes == 0:
        value.usage.scalar = True


def used_as_index(index: object) -> None:
    for part in index if isinstance(index, tuple) else (index,):
        if isinstance(part, Derived):
            part.needs("int")


def combined(left: object, right: object, node: ast.BinOp) -> Derived | None:
    operands = [value for value in (left, right) if isinstance(value, Derived)]
    for value in operands:
        if isinstance(node.op, ast.LShift | ast.RShift | ast.BitAnd | ast.BitXor):
            value.needs("int")
        elif isinstance(node.op, ast.Div) and _number(node.right) in (255, 127.5):
            value.usage.pixels = True
    return elementwise(operands[0]) if operands else None


def updated_in_place(target: object, node: ast.AugAssign) -> None:
    """NumPy refuses to divide an integer array in place."""
    is_float = isinstance(node.op, ast.Div) or isinstance(_number(node.value), float)
    if isinstance(target, Derived) and is_float and not target.usage.meets_tensorflow:
        target.needs("float32")


def wrapped(tensors: Sequence[object], declared: ast.expr | None) -> None:
    listed = declared.elts if isinstance(declared, ast.List | ast.Tuple) else [declared] if declared else []
    for value, dtype in zip(tensors, listed):
        if isinstance(value, Derived) and value.same_dtype:
            value.usage.declared = value.usage.declared or last_name(dtype)
    for value in tensors:
        if isinstance(value, Derived):
            value.usage.needs_tensor |= not value.converted


def indexed(base: Derived | Shape, index: ast.expr) -> Derived | None:
    if isinstance(base, Shape):
        if isinstance(index, ast.Slice):
            base.of.has_axes(int(max(abs(_number(index.upper) or 0), abs(_number(index.lower) or 0))))
        else:
            _has_axis(base.of, index)
        return None
    parts = index.elts if isinstance(index, ast.Tuple) else [index]
    spelt = [ast.unparse(part).rpartition(".newaxis")[1] or ast.unparse(part) for part in parts]
    added = sum(text in ("None", ".newaxis") for text in spelt)
    used = len(parts) - added - spelt.count("...")
    base.has_axes(used + ("..." in spelt and used > 0))
    sliced, numbers = sum(isinstance(part, ast.Slice) for part in parts), sum(_number(p) is not None for p in parts)
    return base.adding(added - numbers if used == sliced + numbers else None)


def passed_to(name: str, package: str, values: Sequence[object], call: ast.Call) -> object:
    """A library call. For a method, `package` is "method" and the first value is the receiver."""
    derived = [value for value in values if isinstance(value, Derived)]
    for value in derived:
        if name in _TAKES_SCALARS:
            used_as_scalar(value)
        if package == "tensorflow":
            value.usage.meets_tensorflow |= not value.converted
    if name == "einsum" and isinstance(subscripts := argument(call, 0), ast.Constant):
        for operand, axes in zip(values[1:], str(subscripts.value).partition("->")[0].split(",")):
            if isinstance(operand, Derived) and "." not in axes:
                operand.has_rank(len(axes.strip()))
    if not values or not isinstance(first := values[0], Derived):
        return None
    second = argument(call, 0 if package == "method" else 1)
    if package == "method" and not first.converted:
        first.usage.needs_tensor |= name in _TENSOR_METHODS
        first.usage.needs_array |= name not in _TENSOR_METHODS
    if name in _DTYPE_NEEDED:
        first.needs(_DTYPE_NEEDED[name])
    if name == "clip" and 255 in map(_number, call.args):
        first.usage.pixels = True
    first.has_axes(_LEAST_RANK.get(name, 0))
    if name not in ("stack", "expand_dims", "one_hot"):
        _has_axis(first, keyword_value(call, "axis") or (second if name in _TAKES_AXIS_SECOND else None))
    if name in ("transpose", "pad", "set_shape", "ensure_shape") and isinstance(second, ast.Tuple | ast.List):
        if name != "pad" or all(isinstance(part, ast.Tuple | ast.List) for part in second.elts):
            first.has_rank(len(second.elts))
    elif name == "transpose" and package == "method" and len(call.args) > 1:
        first.has_rank(len(call.args))
    if name == "shape":
        return Shape(first)
    result = replace(first, converted=first.converted or package != "tensorflow")
    changes_dtype = keyword_value(call, "dtype") or (name.endswith("array") and second)
    if _SAME_VALUES.fullmatch(name):
        return elementwise(result) if changes_dtype else result
    return elementwise(result) if _SAME_RANK.fullmatch(name) else None


def _has_axis(value: Derived, axis: ast.expr | None) -> None:
    for part in axis.elts if isinstance(axis, ast.Tuple) else [axis]:
        if isinstance(number := _number(part), int):
            value.has_axes(number + 1 if number >= 0 else -number)


def _number(node: ast.expr | None) -> float | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return None if (number := _number(node.operand)) is None else -number
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, int | float) else None
