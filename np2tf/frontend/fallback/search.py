"""Evaluates a function again and again, with more of it in Python each time, until nothing is refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend.fallback import review
from np2tf.frontend.fallback.plan import Plan, Replan, current
from np2tf.frontend.fallback.review import Captures
from np2tf.ir.program import Program
from np2tf.signature import Options

Attempt: TypeAlias = Callable[[Options, bool], tuple[Program, Captures]]  # its second argument is `careful`

# Without real samples, these are for the user to settle: the types are wrong, or not known.
_ABOUT_TYPES = (Code.ALWAYS_RAISES, Code.NEEDS_TYPE, Code.BAD_INPUT)
# These are in the way whatever the types are.
_CERTAIN = (Code.SYNTAX, Code.NO_RULE, Code.CAPTURED_WRITE, Code.IMPURE, Code.NO_SOURCE, Code.REMOVED)
# Python is no way round these, or may never end.
_HOPELESS = (Code.REMOVED, Code.LIMIT, Code.INTERNAL)
_SHARED = "several steps use one open file or native object"
_VARIES = "it allows for types that the first samples may not show"
_FASTER = "on arrays of uneven size, the library is faster than the graph"


def settled(attempt: Attempt, options: Options, plan: Plan) -> tuple[Program, Captures]:
    current.set(plan)
    hasty: ConversionError | None = None  # the refusal that a careful attempt may get past
    while True:
        plan.restart()
        try:
            program, captures = attempt(options, hasty is not None)
        except Replan:
            continue
        except ConversionError as error:
            if plan.tried_short_loop:
                plan.keeps_short_loops = False
                continue
            if hasty is None and error.code in (Code.ALIAS, Code.LOOP):
                hasty = error
                continue
            is_for_user = error.code in _ABOUT_TYPES and not plan.original and not plan.guesses
            if not options.fallback or plan.whole is not None or isinstance(error, NeedsType) or is_for_user:
                raise (error if options.fallback else hasty or error) from error.__cause__
            plan.take(error)
            hasty = None
            continue
        if plan.regions and plan.whole is None and (tie := review.entanglement(plan, program, captures)):
            plan.whole = [*plan.reasons, tie]
            continue
        may_grow = options.fallback and plan.whole is None
        if plan.whole is None and (sharing := review.sharing_a_handle(plan)):
            spans = [span for each in sharing if each.span and (span := plan.innermost(each.span))]
            if not plan.take_too(spans, _SHARED):
                plan.whole = [*plan.reasons, _SHARED]
            continue
        if may_grow and not options.returns and plan.take_too(review.asking_for_types(plan), _VARIES):
            continue
        if may_grow and plan.take_too(review.slower_in_the_graph(plan, program), _FASTER):
            continue
        if options.workers:
            review.refuse_split_state(plan)
        if note := review.listing(plan, program.name, options.workers):
            program.notes.append(note)
        return program, captures


def add_blockers(error: ConversionError, attempt: Attempt, options: Options, plan: Plan) -> None:
    """Tell a refusal what else is in the way, by going on as the fallback would. `options` have that on."""
    if isinstance(error, NeedsType) or error.code in _HOPELESS or (plan.guesses and error.code in _ABOUT_TYPES):
        return
    try:
        settled(attempt, options, plan)
    except ConversionError:
        pass
    else:
        samples = ", and real samples with examples= (--examples)" if plan.guesses else ""
        part = "part" if plan.whole is None else "all"
        if not plan.guesses or error.code is not Code.RESULT:  # only a run shows what the original returns
            error.remedy = f"pass fallback=True (--fallback){samples}; {part} of it then stays in Python"
    found = [each for each in plan.refusals if each.span and (each.code in _CERTAIN or not plan.guesses)]
    by_line = {(each.span.file, each.span.line): each for each in reversed(found) if each.span}
    by_line.pop((error.span.file, error.span.line) if error.span else ("", 0), None)
    error.others = [by_line[line] for line in sorted(by_line)]
