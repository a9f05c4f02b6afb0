"""The patterns of a `match` statement."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from np2tf.frontend import attributes, protocols
from np2tf.frontend.expressions import Expressions, unsupported
from np2tf.staging import lists
from np2tf.staging.branching import either, settle
from np2tf.staging.decisions import decided
from np2tf.staging.native import static
from np2tf.staging.objects import UNBOUND, Dict

_MATCH_THEMSELVES = (bool, int, float, str, bytes, tuple, list, dict)


def matches(scope: Expressions, pattern: object, subject: object) -> Any:
    """Whether the subject fits. Binds the pattern's names on the way."""
    return settle(lambda: _matches(scope, pattern, subject))


def _all(tests: Sequence[Callable[[], Any]]) -> Any:
    return either(tests[0](), lambda: _all(tests[1:]), lambda: False) if tests else True


def _matches(scope: Expressions, pattern: object, subject: object) -> Any:
    def each(pairs: Any) -> Any:
        return _all([functools.partial(matches, scope, inner, part) for inner, part in pairs])

    if isinstance(pattern, cst.MatchValue):
        return protocols.truth(protocols.binary(operator.eq, subject, scope.evaluate(pattern.value)))
    if isinstance(pattern, cst.MatchSingleton):
        return protocols.identical(subject, scope.evaluate(pattern.value))
    if isinstance(pattern, (cst.MatchAs, cst.MatchStar)):
        if pattern.name:
            scope.assign(pattern.name, subject)
        return each([(pattern.pattern, subject)] if isinstance(pattern, cst.MatchAs) and pattern.pattern else [])
    if isinstance(pattern, cst.MatchOr):
        misses = [lambda p=option.pattern: protocols.negated(matches(scope, p, subject)) for option in pattern.patterns]
        return protocols.negated(_all(misses))
    subject = decided(subject)
    if isinstance(pattern, cst.MatchSequence):
        return isinstance(subject, (tuple, lists.List)) and _sequence(pattern, lists.items(subject), each)
    if isinstance(pattern, cst.MatchMapping) and not pattern.rest:
        if not isinstance(subject, Dict):
            return False
        found = [(element.pattern, subject.get(static(scope.evaluate(element.key)))) for element in pattern.elements]
        return all(value is not UNBOUND for _, value in found) and each(found)
    if isinstance(pattern, cst.MatchClass):
        kind = scope.evaluate(pattern.cls)
        if not issubclass(attributes.type_of(subject), kind):
            return False
        if kind in _MATCH_THEMSELVES:
            return each((element.value, subject) for element in pattern.patterns)
        named = [*zip((element.value for element in pattern.patterns), getattr(kind, "__match_args__", ()))]
        named += [(keyword.pattern, keyword.key.value) for keyword in pattern.kwds]
        return each((inner, attributes.get_attribute(subject, name)) for inner, name in named)
    raise unsupported("this pattern")


def _sequence(pattern: Any, items: list[Any], each: Callable[[Any], Any]) -> Any:
    inner = [getattr(element, "value", element) for element in pattern.patterns]
    star = next((k for k, element in enumerate(inner) if isinstance(element, cst.MatchStar)), None)
    if star is not None and len(items) >= len(inner) - 1:
        end = len(items) - (len(inner) - star - 1)
        items = [*items[:star], lists.List(items[star:end]), *items[end:]]
    return len(items) == len(inner) and each(zip(inner, items))
