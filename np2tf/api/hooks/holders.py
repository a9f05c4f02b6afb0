"""How the compiler is given the attributes that change between epochs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from np2tf.api.hooks.orders import is_table
from np2tf.errors import Code, ConversionError
from np2tf.frontend import python
from np2tf.frontend.holders import Holder
from np2tf.ir import ops
from np2tf.staging.array import python_int
from np2tf.staging.columns import Column, read_on_use
from np2tf.staging.decisions import Choice
from np2tf.staging.native import hold


class Reordered(Holder):
    """`model` is a constant list, array or table, with `is_renumbered`. The one member is the order of its rows."""

    def held(self, members: dict[Any, Any]) -> Any:
        (order,), (base, is_renumbered) = members.values(), self.model
        if isinstance(base, (list, tuple, range)):
            return Column(base, hold).taken(order.ir)
        if not is_table(base):
            return python.get_item(hold(base), order)
        table = python.get_item(python.get_attribute(hold(base), "iloc"), order)
        return python.invoke(python.get_attribute(table, "reset_index"), (), {"drop": True}) if is_renumbered else table


class InBatches(Holder):
    """`model` is the sizes of the batches. The one member is all their rows."""

    def held(self, members: dict[Any, Any]) -> Any:
        (rows,), sizes = members.values(), np.array(self.model, np.int64)

        def batch(position: Any) -> Any:
            start, size = (python_int(ops.take(ops.as_value(x), position)) for x in (sizes.cumsum() - sizes, sizes))
            return python.get_item(rows, slice(start, start + size))

        return read_on_use(batch, len(sizes))


@dataclass(frozen=True, eq=False)
class Unsettled(Choice):
    """An attribute whose value in later epochs is unknown. Only using it is refused."""

    name: str

    def possible(self) -> NoReturn:
        message = f"`{self.name}` is changed between epochs by more than a shuffle, and a graph would not see that"
        raise ConversionError(Code.CAPTURED_WRITE, message, "pass fallback=True to run that in Python")
