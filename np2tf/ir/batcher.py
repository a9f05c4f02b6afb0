"""Adds a leading axis to a region: the one transform behind vectorised loops and batch functions.

A value is *mapped* when it differs by row, and then has the leading axis. A size that is mapped makes its axis
*ragged*: the buffer has that size's `extent`, and what lies past a row's own length is undefined. Rows that are
not `active` still compute, on undefined values, so nothing that they do may fail or be seen.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import INT, Node, Size, Value
from np2tf.ir.cost import LARGEST_STATIC_EXTENT


class Batcher(Cloner):
    def __init__(self, count: Size, may_partition: bool = False, wants_static: bool = False) -> None:
        super().__init__()
        self.count = as_size(count)
        self.may_partition = may_partition  # not for a loop, whose result will be batched again
        self.wants_static = wants_static  # so that XLA can take the result
        self.is_chunk = False
        self.active: Value | None = None
        self.extents: dict[Value, Size] = {}
        self._parent: Batcher | None = None
        self._rows: Value | None = None

    def nested(self, active: Value | None = None, rows: Value | None = None) -> Batcher:
        """For an inner region, which only the `active` rows run, or which sees only the given `rows`."""
        inner = Batcher(self.count if rows is None else rows.shape[0], self.may_partition, self.wants_static)
        inner.is_chunk = self.is_chunk
        inner._parent, inner._rows, inner.extents = self, rows, dict(self.extents)
        if rows is None:
            inner.active = self.active if active is None else self.and_active(active)
        return inner

    def and_active(self, condition: Value) -> Value:
        return condition if self.active is None else ops.bitwise_and(self.active, condition)

    @property
    def is_speculative(self) -> bool:
        """Whether code here may run although no row would have reached it."""
        return self.active is not None or self._rows is not None or bool(self._parent and self._parent.is_speculative)

    @property
    def _has_all_samples(self) -> bool:
        """Whether the leading axis is the batch itself, and not a loop's trips or some of the rows."""
        return self.may_partition if self._parent is None else self._rows is None and self._parent._has_all_samples

    def any_active(self) -> Value:
        return ops.greater(self.count, 0) if self.active is None else ops.reduce("any", self.active)

    def _find(self, old: Value) -> Value:
        """The value as its nearest batcher knows it, without selecting rows."""
        if old in self.values or self._parent is None:
            return super().get(old)
        return self._parent._find(old)

    def get(self, old: Value) -> Value:
        if old in self.values or self._parent is None:
            return super().get(old)
        new = self._parent.get(old)
        if self._rows is None or new.ndim == old.ndim:
            return new
        if self.is_chunk:  # XLA cannot gather from an empty batch, even in a loop that never runs
            new = ops.fit(new, (ops.maximum(new.shape[0], 1), *new.shape[1:]))
        return ops.take(new, self._rows)

    def mapped(self, old: Size) -> bool:
        return isinstance(old, Value) and self._find(old).ndim > old.ndim

    def is_ragged(self, old: Value) -> bool:
        return any(map(self.mapped, old.shape))

    def lifted(self, old: Value) -> Value:
        """The value with a leading axis, whether or not it differs by row."""
        new = self.get(old)
        return new if new.ndim > old.ndim else ops.broadcast(new, (self.count, *new.shape))

    def length(self, size: Size, trailing: int = 0) -> Value:
        """A size's true value, ready to broadcast against buffers with `trailing` axes after the leading one."""
        new = ops.as_value(self.size(size))
        return ops.reshape(new, (*new.shape, *[1] * trailing)) if new.shape else new

    def extent(self, size: Size) -> Size:
        if not isinstance(size, Value) or not self.mapped(size):
            return as_size(self.size(size))
        if size not in self.extents:
            lengths = self.get(size)
            bound = min(size.interval[1], lengths.interval[1])
            if bound <= LARGEST_STATIC_EXTENT:
                self.extents[size] = max(int(bound), 1)
            else:
                lengths = lengths if self.active is None else ops.select(self.active, lengths, 0)
                self.extents[size] = as_size(ops.maximum(ops.reduce("max", lengths), 1))
        return self.extents[size]

    def static_extent(self, size: Size) -> int | None:
        """What `extent` will be, if that is a number. The size need not have been computed yet."""
        if not isinstance(size, Value):
            return size
        bound = size.interval[1]
        return max(int(bound), 1) if bound <= LARGEST_STATIC_EXTENT else None

    def extents_of(self, shape: Iterable[Size]) -> list[Size]:
        return [self.extent(size) for size in shape]

    def positions(self, size: Size, axis: int, ndim: int) -> Value:
        """0, 1, 2 ... along one of the `ndim` axes after the leading one."""
        extent = self.extent(size)
        return ops.along(ops.iota(extent), axis, ndim)

    def valid(self, shape: Sequence[Size], axes: Iterable[int] | None = None) -> Value:
        """A mask, broadcastable to the buffer, of what is not padding along `axes`."""
        mask = ops.as_value(True)
        for axis in range(len(shape)) if axes is None else axes:
            if self.mapped(shape[axis]):
                mask &= self.positions(shape[axis], axis, len(shape)) < self.length(shape[axis], len(shape))
        return mask

    def live(self, shape: Sequence[Size], axes: Iterable[int] | None = None) -> Value:
        """Like `valid`, and also false in rows that are not active."""
        mask = self.valid(shape, axes)
        return mask if self.active is None else mask & ops.reshape(self.active, (self.count, *[1] * len(shape)))

    def filled(self, old: Value, fill: object, axes: Iterable[int]) -> Value:
        """The buffer with its padding along `axes` set to `fill`."""
        return ops.select(self.valid(old.shape, axes), self.get(old), ops.as_value(fill, old.dtype))

    def aligned(self, old: Value, shape: Sequence[Size]) -> Value:
        """An operand, ready to broadcast against the buffer of a result of the given shape."""
        new = self.get(old)
        for axis in range(-old.ndim, 0):
            have, want = old.shape[axis], shape[axis]
            if have != want and have != 1 and (self.mapped(have) or self.mapped(want)):
                new = self._stretched(new, axis, have, want, len(shape), old.ndim)
        if new.ndim == old.ndim:
            return new
        return ops.reshape(new, (new.shape[0], *[1] * (len(shape) - old.ndim), *new.shape[1:]))

    def _stretched(self, new: Value, axis: int, have: Size, want: Size, ndim: int, own_ndim: int) -> Value:
        """Sizes that were not proved equal: in each row they are, or else the operand's is 1."""
        is_one = ops.equal(self.length(have), 1)
        self.check(is_one | ops.equal(self.length(have), self.length(want)), 0, "ValueError: shapes do not broadcast")
        shape = list(new.shape)
        shape[axis] = self.extent(want)
        fitted = ops.fit(new, shape)
        shape[axis] = 1
        return ops.select(ops.equal(self.length(have, own_ndim), 1), ops.fit(new, shape), fitted)

    def check(
        self, ok: Value, ndim: int, message: str, pieces: Sequence[str | None] = (), shown: Sequence[Value] = ()
    ) -> None:
        """Fail where `ok`, which had `ndim` axes before batching, is false in an active row."""
        if ok.ndim == ndim:
            ops.check(ok | ~self.any_active(), message)
        else:
            ops.check(ok | ~self.live([1] * ndim), message, pieces, shown, by_row=self._has_all_samples)

    def convert(self, node: Node) -> Sequence[Value]:
        primitive = node.primitive
        guarded = primitive.can_fail and (self.is_speculative or primitive.effect)
        if not any(map(self.mapped, node.inputs)) and not guarded and not (node.regions and self._may_skip(node)):
            return primitive.rebuild(_Unmapped(self), node)
        return primitive.batch(self, node)

    def _may_skip(self, node: Node) -> bool:
        """Whether a region that is the same for all rows could fail or spin when there is no row to run it."""
        return self.is_speculative or (node.has_effect and self.builder.interval(self.count)[0] < 1)

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            with self.builder.at(node.origin):
                outputs = self.convert(node)
                for old, new in zip(node.outputs, outputs):
                    self.define(old, new)
                for old, new in zip(node.outputs, outputs):
                    if new.ndim > old.ndim or self.is_ragged(old):
                        self.define(old, self.fitted(self.lifted(old), old.shape))

    def fitted(self, new: Value, shape: Sequence[Size]) -> Value:
        return ops.fit(new, (self.count, *self.extents_of(shape)))

    def row_loop(self, node: Node, reason: str = "TensorFlow does this for one sample at a time") -> list[Value]:
        """For a node with no batch form: run it on each active row in turn, cut to that row's own sizes."""
        self.builder.remark(f"a loop over the samples, because {reason}")
        rows = None if self.active is None else ops.nonzero(self.active)
        owned = [s for v in node.outputs for a, s in enumerate(v.shape) if isinstance(s, Value) and s.size_of == (v, a)]

        def body(position: Value, _: list[Value]) -> tuple[list[Value], list[Value]]:
            row = _Row(self, position if rows is None else ops.take(rows, position))
            row.run([node])
            return [], [row.get(value) for value in (*owned, *node.outputs)]

        _, stacked = ops.scan(self.count if rows is None else rows.shape[0], [], body)
        if self.active is not None:
            place = ops.maximum(ops.cumulative("sum", ops.cast(self.active, INT), 0) - 1, 0)
            stacked = [ops.take(ops.fit(part, (self.count, *part.shape[1:])), place) for part in stacked]
        self.values.update(zip(owned, stacked))
        return stacked[len(owned) :]


class _Unmapped(Cloner):
    """Copies a node that is the same for every row."""

    def __init__(self, batcher: Batcher) -> None:
        super().__init__()
        self._batcher = batcher

    def get(self, old: Value) -> Value:
        return self.values[old] if old in self.values else self._batcher.get(old)


class _Row(_Unmapped):
    """Copies a node for one row."""

    def __init__(self, batcher: Batcher, row: Value) -> None:
        super().__init__(batcher)
        self._row = row

    def get(self, old: Value) -> Value:
        new = super().get(old)
        return new if new.ndim == old.ndim else row_of(new, self._row, [self.size(size) for size in old.shape])


def row_of(buffer: Value, row: Value, shape: Sequence[Size]) -> Value:
    """One row of a padded buffer, cut to its own shape."""
    result = ops.take(buffer, row)
    for axis, size in enumerate(shape):
        result = ops.slice_axis(result, axis, 0, size)
    return result
