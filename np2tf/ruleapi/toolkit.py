"""What numerical rules share. Unlike their NumPy namesakes these check nothing, so sizes stay as simple as given.

Wherever a size is taken, it may be a run-time value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import DTypeLike

from np2tf.ir.batcher import Batcher
from np2tf.ir.core import Node
from np2tf.ir.operations.buffers import in_buffer
from np2tf.ir.primitive import Emitter
from np2tf.ruleapi import AnyInt, Array, DType, Kind, Size, Value, asarray, ops, to_ir, to_size, wrap
from np2tf.staging.objects import Deferred as Deferred
from np2tf.staging.text_arrays import require_room as require_room
from np2tf.staging.text_arrays import retyped as retyped
from np2tf.staging.text_kinds import as_encoded as as_encoded
from np2tf.staging.text_kinds import refuse_mixed_texts as refuse_mixed_texts


def axis_index(axis: int, ndim: int) -> int:
    """A negative axis counted from the start. One that is out of range raises as in NumPy."""
    return int(numpy.lib.array_utils.normalize_axis_index(axis, ndim))


def move_axis(x: object, source: int, destination: int) -> Array:
    """np.moveaxis."""
    value = to_ir(x)
    return asarray(wrap(ops.move_axis(value, axis_index(source, value.ndim), axis_index(destination, value.ndim))))


def apply_along(function: Callable[[Array], object], x: object, axis: int) -> Array:
    """Apply a function of the last axis to another one."""
    return move_axis(function(move_axis(x, axis, -1)), -1, axis)


def slice_along(x: object, start: AnyInt | Value, size: AnyInt | Value, axis: int = -1, step: int = 1) -> Array:
    """A slice that is known to be in range, so its size stays as simple as it was given."""
    value = to_ir(x)
    return asarray(wrap(ops.slice_axis(value, axis % value.ndim, to_size(start), to_size(size), step)))


def take_along(x: object, index: object, axis: int = -1) -> Any:
    """np.take, by indices that are known to be in range."""
    value = to_ir(x)
    return wrap(ops.take(value, to_ir(index, numpy.int64), axis=axis % value.ndim))


def pad_along(x: object, before: AnyInt | Value, after: AnyInt | Value, axis: int = -1, fill: object = 0) -> Array:
    """Padded with a constant along one axis."""
    value = to_ir(x)
    widths: list[tuple[Size, Size]] = [(0, 0)] * value.ndim
    widths[axis] = (to_size(before), to_size(after))
    return asarray(wrap(ops.pad(value, widths, to_ir(fill, value.dtype))))


def fit_along(x: object, size: AnyInt | Value, axis: int = -1) -> Array:
    """Cut, or padded with zeros, at the end of one axis."""
    value = to_ir(x)
    return asarray(wrap(ops.fit(value, ops.replaced(value.shape, axis % value.ndim, to_size(size)))))


def reshape_to(x: object, *sizes: AnyInt | Value) -> Any:
    """A reshape that is known to fit."""
    return wrap(ops.reshape(to_ir(x), [to_size(size) for size in sizes]))


def broadcast_sizes(x: object, *sizes: AnyInt | Value) -> Any:
    """A broadcast that is known to fit."""
    return wrap(ops.broadcast(to_ir(x), [to_size(size) for size in sizes]))


def align_to_axis(vector: object, axis: int, ndim: int) -> Any:
    """A vector, ready to broadcast along one of `ndim` axes."""
    return reshape_to(vector, asarray(vector).shape[0], *[1] * (ndim - 1 - axis % ndim))


def index_range(size: AnyInt | Value) -> Array:
    """np.arange of a size."""
    return asarray(wrap(ops.iota(to_size(size))))


def larger_size(a: AnyInt | Value, b: AnyInt | Value) -> AnyInt:
    """The larger of two sizes, with no branch."""
    return _python(ops.maximum(to_size(a), to_size(b)))


def smaller_size(a: AnyInt | Value, b: AnyInt | Value) -> AnyInt:
    """The smaller of two sizes, with no branch."""
    return _python(ops.minimum(to_size(a), to_size(b)))


def _python(size: Value) -> AnyInt:
    number: AnyInt = wrap(size, Kind.PYTHON)
    return number


def constant_of(x: object) -> Any:
    """The real ndarray, if it is a constant, else None."""
    return to_ir(x).const


def inexact_dtype(dtype: DType, least: DTypeLike = numpy.float32) -> DType:
    """The dtype in which numerical routines take this one: integers as float64."""
    return numpy.promote_types(dtype, least) if dtype.kind in "fc" else numpy.dtype(float)


def run_kernel(kernel: ops.Kernel, inputs: Sequence[object], dtype: DTypeLike, shape: Sequence[AnyInt | Value]) -> Any:
    """A kernel with one output."""
    return wrap(kernel([to_ir(x) for x in inputs], [(numpy.dtype(dtype), [to_size(size) for size in shape])])[0])


@dataclass(frozen=True, repr=False)
class PaddingKernel(ops.Kernel):
    """A kernel that needs no loop over rows of different sizes: zeros after its inputs only add to its output's end.

    The inputs' leading axes broadcast. `{shape}` in the spelling is the shape that the one output must have.
    """

    lanes: int = 0  # if set, the first input has this many axes, and the first of them runs over independent lanes

    @property
    def takes_batches(self) -> bool:
        return True

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        old = node.operands[: node.attrs["inputs"]]
        new = [batcher.filled(x, 0, range(x.ndim)) for x in old]
        mapped = [after.ndim > before.ndim for before, after in zip(old, new)]
        dtype, shape = node.output.dtype, [batcher.count, *batcher.extents_of(node.output.shape)]
        if old[0].ndim == self.lanes and mapped[0] and not any(mapped[1:]):  # one large product beats many small ones
            lanes = ops.product(shape[:2])
            (flat,) = self([ops.reshape(new[0], [lanes, *new[0].shape[2:]]), *new[1:]], [(dtype, [lanes, *shape[2:]])])
            return [ops.reshape(flat, shape)]
        return self([x if own else ops.reshape(x, (1, *x.shape)) for x, own in zip(new, mapped)], [(dtype, shape)])

    def emit(self, emitter: Emitter, node: Node) -> str:
        names = {function.__name__: emitter.helper(function) for function in self.helpers}
        inputs = map(emitter.tensor, node.operands[: node.attrs["inputs"]])
        return self.spelling.format(*inputs, shape=emitter.sizes(node.output.shape), **names)


def over_windows(work: Callable[[Array], Any], longer: Array, height: Any, width: Any) -> Array:
    """`work(longer)`, which has this height and width, and each of whose pixels depends only on those near it.

    `work` may be given spare lines.
    """
    roomy = with_spare_lines(longer, height, width)
    if roomy is longer:
        return asarray(work(longer))
    return slice_along(slice_along(asarray(work(roomy)), 0, height, 0), 0, width, 1)


def with_spare_lines(longer: Array, height: Any, width: Any) -> Array:
    """An image of this size and its border. If uneven, it may get more rows and columns, so that XLA can take it."""
    roomy = in_buffer(longer.ir, [to_size(height), to_size(width)])
    return longer if roomy is longer.ir else asarray(wrap(roomy, Kind.ARRAY))


def counts_of(index: object, bins: AnyInt) -> Array:
    """How often each number occurs, as int32, in integers of any shape that are known to be below `bins`."""
    one = ops.as_value(1, numpy.dtype("int32"))
    return asarray(
        wrap(ops.scatter(ops.broadcast(ops.zero(one), [to_size(bins)]), [to_ir(index, numpy.int64)], one, "add"))
    )
