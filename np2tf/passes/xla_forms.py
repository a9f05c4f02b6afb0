"""Other forms of some operations, which XLA's loops vectorise where the plain ones leave them scalar."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import bind, current
from np2tf.ir.core import BOOL, INT, Node, Shape, Size, Value
from np2tf.ir.cost import elements
from np2tf.passes.short_reductions import unrolled_reduction
from np2tf.passes.stores import STORE

_INT32 = np.dtype("int32")
_FEW = 4  # channels
_LARGE = 4096  # elements in the batch
_LANES = 64  # elements side by side in a folded reduction
_NARROWED = {ops.add, ops.subtract, ops.multiply, ops.maximum, ops.minimum, ops.floor_divide, ops.remainder, ops.select}
_NARROWED |= {ops.absolute, ops.equal, ops.not_equal, ops.less, ops.less_equal, ops.greater, ops.greater_equal}


def faster_form(node: Node, operands: Sequence[Value]) -> Value | None:
    """The node's one output, computed from these operands, or None if the plain form is as good."""
    if node.primitive is ops.PAD:
        return _placed(*operands, shape=node.output.shape)
    if node.regions or len(node.outputs) != 1 or max(map(elements, (node.output, *node.operands))) < _LARGE:
        return None
    if node.primitive is ops.REDUCE:
        unrolled = unrolled_reduction(operands[0], **node.attrs)
        return _folded_reduction(operands[0], **node.attrs) if unrolled is None else unrolled
    if node.primitive in (ops.STACK, ops.CONCAT) and node.attrs["axis"] == node.output.ndim - 1:
        return _interleaved([ops.reshape(x, (*x.shape, 1)) if node.primitive is ops.STACK else x for x in operands])
    if node.primitive is ops.EINSUM:
        return _short_product(operands[0], operands[1], node.attrs["terms"])
    if node.primitive is ops.TAKE and all(map(_fits_32_bits, operands[1:])) and elements(operands[0]) < 2**30:
        return ops.take(operands[0], *map(_narrow, operands[1:]), **node.attrs)
    return _in_32_bits(node, operands)


def _placed(x: Value, fill: Value, *widths: Value, shape: Shape) -> Value | None:
    """Padding by run-time widths to a fixed size. XLA would need the widths as constants."""
    pairs: list[tuple[Size, Size]] = list(zip(widths[::2], widths[1::2]))
    moving = [axis for axis, size in enumerate(shape) if isinstance(size, int) and widths[2 * axis].const is None]
    if not moving:
        return None
    inside = ops.as_value(True)
    for axis in moving:
        position, pairs[axis] = ops.iota(shape[axis]) - pairs[axis][0], (0, 0)
        covered = (position >= 0) & (position < x.shape[axis])
        inside &= ops.reshape(covered, (shape[axis], *[1] * (x.ndim - axis - 1)))
        x = ops.take(x, ops.clamped(position, x.shape[axis]), axis=axis)
    return ops.pad(ops.select(inside, x, fill), pairs, fill)


def _interleaved(parts: Sequence[Value]) -> Value | None:
    """Channels joined by selects. A concatenation would be one pass, and one scalar loop, for each."""
    if len(parts) > _FEW or any(part.shape[-1] != 1 for part in parts):
        return None
    result = parts[0]
    for channel, part in enumerate(parts[1:], 1):
        result = ops.select(ops.as_value(np.arange(len(parts)) == channel), part, result)
    return ops.broadcast(result, (*parts[0].shape[:-1], len(parts)))


def _short_product(a: Value, b: Value, terms: tuple[str, str, str]) -> Value | None:
    """A sum over a few channels, as a colour or rotation matrix needs, is too short for a matrix kernel."""
    summed = [letter for letter in terms[0] if letter not in terms[2]]
    if len(summed) != 1 or [letter for letter in terms[1] if letter not in terms[2]] != summed:
        return None
    count = a.shape[terms[0].index(summed[0])]
    if not isinstance(count, int) or not 0 < count <= _FEW:
        return None

    def factor(x: Value, term: str, position: int) -> Value:
        x, term = ops.take(x, position, axis=term.index(summed[0])), term.replace(summed[0], "")
        sizes = dict(zip(term, x.shape))
        x = ops.transpose(x, [term.index(letter) for letter in terms[2] if letter in term])
        return ops.reshape(x, [sizes.get(letter, 1) for letter in terms[2]])

    return functools.reduce(
        ops.add, (ops.multiply(factor(a, terms[0], k), factor(b, terms[1], k)) for k in range(count))
    )


def _folded_reduction(x: Value, operation: str, axes: tuple[int, ...]) -> Value | None:
    """Over pixels, for each channel: many pixels go side by side first, so that the inner loop is long."""
    first, channels = axes[0], x.shape[-1]
    count = ops.product(x.shape[first:-1])
    if axes != tuple(range(first, x.ndim - 1)) or not isinstance(channels, int) or not isinstance(count, int):
        return None
    group = max((size for size in range(1, _LANES // channels + 1) if count % size == 0), default=1)
    if group < _FEW or count < _FEW * group:
        return None
    step, lead = "sum" if operation == "mean" else operation, x.shape[:first]
    partial = ops.reduce(step, ops.reshape(bind(STORE, x), (*lead, count // group, group * channels)), [first])
    total = ops.reduce(step, ops.reshape(partial, (*lead, group, channels)), [first])
    return total / count if operation == "mean" else total


def _fits_32_bits(value: Value) -> bool:
    low, high = current().interval(value)
    return value.dtype == INT and -(2**31) < low <= high < 2**31


def _narrow(value: Value) -> Value:
    """Most processors have no vector instruction from floats to int64."""
    source = value.made_by(ops.CAST)
    return ops.cast(source.operands[0] if source else value, _INT32)


def _in_32_bits(node: Node, operands: Sequence[Value]) -> Value | None:
    """Arithmetic on positions, in vectors that hold twice as many."""
    numbers = [operand for operand in operands if operand.dtype != BOOL]
    if not numbers or not all(map(_fits_32_bits, numbers)):
        return None
    if node.primitive is ops.CAST:
        return ops.cast(_narrow(operands[0]), node.output.dtype)
    if node.primitive not in _NARROWED or (node.output.dtype != BOOL and not _fits_32_bits(node.output)):
        return None
    result = bind(node.primitive, *(operand if operand.dtype == BOOL else _narrow(operand) for operand in operands))
    return ops.bounded(ops.cast(result, node.output.dtype), node.output.interval)
