"""The operator module."""

from __future__ import annotations

import functools
import operator
from typing import Any

from np2tf.ruleapi import Bound, python, rule

_BINARY = "add sub mul truediv floordiv mod pow matmul lshift rshift and_ or_ xor lt le gt ge eq ne"


def _operator_rule(function: object, apply: Any) -> None:
    @rule(function, raw=True)
    def operate(*operands: Any) -> object:
        return apply(*operands)


for _name in _BINARY.split():
    _operator_rule(getattr(operator, _name), functools.partial(python.binary, getattr(operator, _name)))
for _name in ("neg", "pos", "invert", "abs"):
    _operator_rule(getattr(operator, _name), functools.partial(python.unary, getattr(operator, _name)))
_operator_rule(operator.getitem, python.get_item)
_operator_rule(operator.contains, python.contains)
_operator_rule(operator.not_, lambda value: python.negated(python.truth(value)))


@rule(operator.itemgetter, raw=True)
def itemgetter(*keys: object) -> object:
    return Bound(_get_items, (keys,))


def _get_items(keys: Any, container: Any) -> Any:
    found = tuple(python.get_item(container, key) for key in keys)
    return found if len(found) > 1 else found[0]


rule(_get_items, raw=True)(_get_items)


@rule(operator.itemgetter.__call__, raw=True)
def call_itemgetter(self: object, container: object) -> object:
    return _get_items(self.__reduce__()[1], container)
