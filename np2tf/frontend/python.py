"""The evaluator's own operations, for the rules of Python's builtins. They take and give values as it holds them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from np2tf.errors import ConversionError
from np2tf.frontend.attributes import Super, formats_itself, get_attribute, set_attribute, special_method, type_of
from np2tf.frontend.calls import invoke
from np2tf.frontend.iterables import Indexed, Iterator, Stream, drive, for_each, indexed, source_of, to_list, unpack
from np2tf.frontend.protocols import Message, binary, equal, mention, negated, truth, unary
from np2tf.frontend.subscripts import contains, get_item, look_up, position_among, set_item
from np2tf.staging import lists
from np2tf.staging.branching import branch, either, settle
from np2tf.staging.conversion import with_one_number
from np2tf.staging.decisions import Choice, decided
from np2tf.staging.heap import CAPTURED, Ref
from np2tf.staging.limits import too_large
from np2tf.staging.native import NotConstant, adopt, same_tuple, static, to_native
from np2tf.staging.objects import UNBOUND, Dict, DictView, Instance, Model
from np2tf.staging.stage import Raised

# fmt: off
__all__ = [
    "UNBOUND", "Dict", "DictView", "Indexed", "Instance", "Iterator", "Message", "NotConstant", "Raised", "Stream",
    "Super", "Transparent", "adopt", "as_captured", "binary", "branch", "captured_write", "contains", "drive", "either",
    "equal", "for_any_variant", "for_each", "formats_itself", "get_attribute", "get_item", "holds_text", "indexed",
    "invoke", "look_up", "mapped", "mention", "negated", "position_among", "same_tuple", "set_attribute", "set_item",
    "settle", "source_of", "special_method", "static", "to_list", "to_native", "too_large", "truth", "type_of", "unary",
    "unordered", "unpack", "with_one_number",
]
# fmt: on
_Ref = TypeVar("_Ref", bound=Ref)


@dataclass(frozen=True, eq=False)
class Transparent(Model):
    """A context manager that changes no result, so that `with` just runs its body."""

    is_transparent = True


def for_any_variant(make: Callable[..., Any]) -> Callable[..., Any]:
    """For the rule of an iterator. Iterators cannot be merged, so if an argument has variants, the loop is split."""

    @functools.wraps(make)
    def deferred(*args: object, **kwargs: object) -> Any:
        if not any(isinstance(arg, Choice) for arg in args):
            return make(*args, **kwargs)
        return Iterator(Stream(lambda take: settle(lambda: for_each(make(*map(decided, args), **kwargs), take))))

    return deferred


def mapped(function: Callable[[Any], Any], iterable: object) -> Iterator:
    source = source_of(iterable)
    if isinstance(source, Stream):
        return Iterator(Stream(lambda consumer: source.push(lambda item: consumer(function(item)))))
    return Iterator(Indexed(source.count, lambda index: function(source.at(index)), source.is_uniform, runs_code=True))


def unordered(iterable: object) -> Any:
    """For a consumer to which order makes no difference, and which may therefore take a set of run-time values."""
    method = special_method(iterable, "__unordered__") if isinstance(iterable, Model) else None
    return method() if method else iterable


def as_captured(holder: _Ref, writable: bool = False) -> _Ref:
    """A box, a dict or an instance in the model of a captured object: it is older than any branch that first meets it.

    Make it `writable` only if no call reads what an earlier call wrote.
    """
    holder.cell.born, holder.cell.refusal = -1, None if writable else CAPTURED
    return holder


def captured_write() -> ConversionError:
    return ConversionError(*CAPTURED)


def holds_text(value: object) -> bool:
    """Whether it is a constant string, or a sequence that starts with one."""
    while isinstance(value, (tuple, list, lists.List)):
        entries = value.cell.read() if isinstance(value, lists.List) else value
        value = entries[0] if entries else None
    return isinstance(value, (str, bytes)) or getattr(getattr(value, "dtype", None), "kind", "") in ("U", "S")
