"""Any other TensorFlow code: an op, a runtime helper, or a call that the user wrote."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from np2tf.ir.builder import current
from np2tf.ir.core import DType, Node, Size, Value
from np2tf.ir.ops.elementwise import as_value
from np2tf.ir.primitive import Emitter, Primitive, Type

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher

Measure: TypeAlias = tuple[int, ...] | int  # the shape of an array, or the value of a number
_Layout = tuple[tuple[DType, tuple[bool, ...]], ...]  # for each output, which of its sizes are operands


@dataclass(frozen=True, repr=False)
class Kernel(Primitive):
    """`spelling` is a format string: `{0}`, `{1}` are the inputs, and `{name}` is the helper with that `__name__`.

    With several outputs it gives a sequence. `core` is None if the code takes one sample only, which makes a batch a
    loop over the rows. Otherwise it works on that many trailing axes, and takes any leading axes that its inputs and
    outputs share. The last `shared` inputs have no leading axes, and must be the same in every row.
    """

    spelling: str
    helpers: tuple[Callable[..., Any], ...] = ()
    core: int | None = None
    shared: int = 0
    can_fail: bool = False  # on undefined values: padding, or a row that did not take this branch
    fusable: bool = False  # never a Fourier transform: XLA's can deadlock when several run at once
    effect: bool = False
    cost: float = 20
    runs_python: bool = False
    seen: tuple[tuple[Measure, ...], ...] = ()  # for each output, in each real sample

    dispatches, is_inlined = 20, True

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.spelling.partition("(")[0].strip("{_}")

    @property
    def takes_batches(self) -> bool:
        return self.core is not None

    def __call__(self, inputs: Sequence[Value], outputs: Sequence[Type]) -> tuple[Value, ...]:
        """A size of None in `outputs` is one that only the result can tell."""
        layout = tuple((dtype, tuple(size is not None for size in shape)) for dtype, shape in outputs)
        sizes = [as_value(size) for _, shape in outputs for size in shape if size is not None]
        return current().bind(self, [*inputs, *sizes], {"inputs": len(inputs), "layout": layout})

    def infer(self, *operands: Value, inputs: int, layout: _Layout) -> list[Type]:
        sizes = iter(operands[inputs:])
        return [(dtype, [next(sizes) if known else None for known in shape]) for dtype, shape in layout]

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        inputs = node.operands[: node.attrs["inputs"]]
        own, shared = inputs[: len(inputs) - self.shared], inputs[len(inputs) - self.shared :]
        values = [*own, *node.outputs]
        undefined = batcher.active is not None or any(map(batcher.is_ragged, values))
        if self.core is None:
            return batcher.row_loop(node)
        if self.can_fail and undefined:
            return batcher.row_loop(node, "it could fail on those that skip this branch, or on padding")
        if not all(all(s) for _, s in node.attrs["layout"]):
            return batcher.row_loop(node, "the size of its result depends on the data")
        worked: list[Size] = [size for value in values for size in value.shape[max(value.ndim - self.core, 0) :]]
        if any(map(batcher.mapped, [*worked, *shared])):
            return batcher.row_loop(node, "its sizes or settings differ between them")
        outputs = [(value.dtype, [batcher.count, *batcher.extents_of(value.shape)]) for value in node.outputs]
        return self([*map(batcher.lifted, own), *map(batcher.get, shared)], outputs)

    def emit(self, emitter: Emitter, node: Node) -> str:
        helpers = {function.__name__: emitter.helper(function) for function in self.helpers}
        return self.spelling.format(*map(emitter.tensor, node.operands[: node.attrs["inputs"]]), **helpers)
