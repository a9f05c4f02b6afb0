"""The three kinds of region: one call, a run of statements, and the whole function."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from np2tf import trees
from np2tf.errors import Code, ConversionError, Span
from np2tf.frontend.fallback import plan
from np2tf.frontend.fallback.kernels import emit_region
from np2tf.frontend.fallback.made_up import made_up
from np2tf.frontend.fallback.plan import CannotCross, Region, Replan
from np2tf.frontend.fallback.recipes import Recipe, Statements
from np2tf.frontend.fallback.result_types import Learner, Result, describes, stated_type
from np2tf.frontend.fallback.syntax import Lines
from np2tf.frontend.fallback.trials import Trials, names_of, needs_real_data, run_trials, state_of
from np2tf.frontend.frames import RESULT, Flow, Frame
from np2tf.frontend.scopes import Names, Statement
from np2tf.in_python import mark_of
from np2tf.ir.core import SINGLE, Origin
from np2tf.samples import sites
from np2tf.samples.probes import READ_THEIR_CALLER
from np2tf.samples.runs import Visits
from np2tf.signature import STRING, Kind
from np2tf.staging import stated
from np2tf.staging.branching import settle
from np2tf.staging.checks import located
from np2tf.staging.decisions import decided
from np2tf.staging.dispatch import name_of
from np2tf.staging.heap import FLOW
from np2tf.staging.native import adopt
from np2tf.staging.objects import DEAD, UNBOUND, Instance
from np2tf.staging.stage import stage
from np2tf.state import State, is_own_file

# A region that runs more often for one sample, and is quicker, costs more to reach than to run.
_MOST_VISITS, _SHORT_SECONDS = 8, 500e-6
_OTHER_THREAD = "a dataset calls it from other threads, so connect with check_same_thread=False"
_SEEDING = {"get_state", "set_state", "getstate", "setstate"}


@dataclass
class _Request:
    name: str
    key: str  # by which `returns` would state its type
    reasons: list[str]
    returns: str | None
    visits: Visits | None = None  # of arguments, by position or keyword; None without real samples
    variables: Sequence[str] = ()  # it gives a dict of these
    fixed: bool = False  # it should not grow
    last: bool = False  # it gives the function's result
    unwrapped: list[str] = field(default_factory=list)
    changed_in_place: Sequence[str] = ()  # arguments, if they are lists or dicts


def _keyed(args: tuple[object, ...], kwargs: dict[str, Any], first: int = 0) -> dict[Any, Any]:
    return dict([*enumerate(args, first), *kwargs.items()])


def call_in_python(
    function: object, args: tuple[object, ...], kwargs: dict[str, Any], refusal: ConversionError | None
) -> Any:
    """For a call that has no rule and no source, and else gets the `refusal`; or one that the user keeps in Python."""
    state, current, mark = stage(), plan.current.get(), mark_of(function)
    span = state.builder.origin.span
    reads_frame = getattr(function, "__name__", None) in READ_THEIR_CALLER
    if refusal and (reads_frame or not (state.options.fallback and span and is_own_file(span.file))):
        raise refusal
    arguments, reasons = _keyed(args, kwargs), [refusal.message] if refusal else []
    returns = (mark and mark.returns) or (None if isinstance(function, type) else stated.statement())
    name = name_of(function)
    request = _Request(f"`{name}`", name.rpartition(".")[2], reasons, returns, fixed=bool(mark) or not current.original)
    if current.original:
        calls = current.original.calls_of(function)
        # The evaluator has a method's object, and a partial's arguments, among the call's own.
        seen = [_keyed(call.args, call.kwargs, len(args) - len(call.args)) for call in calls.seen]
        request.visits = Visits(seen, calls.per_sample)
    try:
        result = _region(function, arguments, request)
    except CannotCross as problem:
        if refusal:
            raise refusal from None
        current.take(ConversionError(Code.RESULT, f"{request.name} is kept in Python, and {problem}", span=span))
        raise Replan from None
    if refusal:
        refusal.span = span
        current.refusals.append(refusal)
    return result


def whole_in_python(function: object, args: tuple[object, ...], kwargs: dict[str, Any], name: str) -> Any:
    current, mark = plan.current.get(), mark_of(function)
    returns = (mark and mark.returns) or dict(stage().options.returns).get(name)
    request = _Request(f"`{name}`", name, current.whole or [], returns, fixed=True, last=True)
    if current.original:
        request.visits = Visits([_keyed(*each) for each in current.original.arguments()], 1)
    try:
        return _region(function, _keyed(args, kwargs), request)
    except CannotCross as problem:
        advice = "return arrays of one dtype and rank, in tuples or dicts"
        raise ConversionError(Code.RESULT, f"`{name}` cannot run in a dataset: {problem}", advice) from None


def statement_in_python(frame: Frame, captured: Names, statements: Sequence[Statement]) -> bool:
    """Whether the first of these statements is part of a region. If it is the first there, runs the region."""
    current, origin = plan.current.get(), stage().builder.origin
    assert origin.span is not None
    caller = origin.calls[-1].caller if origin.calls else None
    current.visited[origin.span] = caller.span if caller else None
    own = current.statement(origin.span) if current.lines else None
    if own is None or (lines := current.region_of(own)) is None:
        return False
    if own.start == lines.start:
        live_after = statements[lines.stop - lines.start - 1].live_after | captured
        try:
            with stage().builder.at(Origin(lines.span, origin.comments, origin.calls)):
                _run_lines(lines, frame, live_after, origin.span)
        except CannotCross as problem:
            current.grow(lines, origin.span, problem)
    return True


def _run_lines(lines: Lines, frame: Frame, live_after: Names, first: Span) -> None:
    current, real = plan.current.get(), frame.function
    reads, outputs = lines.variables(live_after)
    owners = {name: owner for name in sorted({*reads, *outputs}) if isinstance(owner := frame.owner(name), Frame)}
    values = {name: owner.cell.read().get(name, UNBOUND) for name, owner in owners.items() if name in reads}
    arguments = {name: frame.load(name) for name, value in values.items() if value is not UNBOUND and value is not DEAD}
    outputs = [name for name in outputs if name in owners]
    if shared := [name for name in lines.variables(owners)[1] if owners[name] is not frame]:
        raise CannotCross(f"it sets `{shared[0]}` of the function around it")
    given = tuple(arguments), tuple(outputs)
    function = current.cached(
        (lines, real, given), lambda: Statements(lines.function(real, *given), lines.source(*given))
    )
    key = linecache.getline(first.file, first.line).strip()
    request = _Request("the Python code", key, current.lines[lines], stated.statement(), variables=outputs)
    request.unwrapped = [name for name in arguments if lines.only_unwraps(name)]
    request.changed_in_place = [name for name in arguments if lines.changes_in_place(name)]
    request.visits = current.original.variables_at(sites.Site(real, first)) if current.original else None
    request.fixed = not current.original

    def run() -> Any:
        try:
            return _region(function, arguments, request)
        except CannotCross as problem:  # `settle` would take it for an error of the original's
            current.grow(lines, first, problem)

    result = settle(run)
    if lines.returns:
        frame.cell.write({**frame.cell.read(), RESULT: result, FLOW: int(Flow.RETURN)})
    for name in outputs:
        frame.store(name, settle(functools.partial(_member, result, name)))


def _member(table: object, name: str) -> Any:
    return decided(table).get(name)


def _region(function: object, arguments: dict[Any, Any], request: _Request) -> Any:
    current, visits = plan.current.get(), request.visits
    recipe = Recipe(function, arguments, visits.seen if visits else [], request.unwrapped, request.last)
    if changed := [name for name in recipe.containers if name in request.changed_in_place]:
        raise CannotCross(f"it changes `{changed[0]}`", changed[0], enters=True)
    trials = None if current.guesses else _trials(recipe, request)
    result = _guessed(recipe, request) if current.guesses else _result_type(recipe, trials, request)
    per_sample = visits.per_sample if visits else 1
    if trials and not request.fixed and per_sample > _MOST_VISITS and trials.seconds < _SHORT_SECONDS:
        raise CannotCross("it runs too often")
    in_turn = trials is not None and (trials.keeps_state or sets_generators(trials.state))
    values = emit_region(recipe, result, trials, located(request.name), request.last, in_turn)
    current.regions.append(Region(stage().builder.origin.span, request.reasons, trials, per_sample))
    return _adopted(values)


def _trials(recipe: Recipe, request: _Request) -> Trials | None:
    """None if it cannot be tried, but its type is stated."""
    current, call = plan.current.get(), recipe.callable()
    types = [
        (value.dtype, [size if isinstance(size, int) else None for size in value.shape]) for value in recipe.inputs
    ]
    key = sites.calls_under_way(), stage().builder.origin.span, recipe.text, str(types)
    if key in current.cache:
        return current.cache[key]  # type: ignore[no-any-return]
    state, failure = state_of(call), None
    if request.visits is not None:
        attempts: Any = [inputs] if (inputs := recipe.real_inputs()) else []
    elif request.returns or needs_real_data(state) or any(value.dtype == STRING for value in recipe.inputs):
        attempts = []
    else:
        attempts = made_up(recipe.inputs)
    for inputs in attempts:
        try:
            return current.cached(key, functools.partial(run_trials, call, state, inputs))  # type: ignore[no-any-return]
        except CannotCross:
            raise
        except Exception as error:
            failure = failure or error
    if request.returns:
        return None
    reason = failure and f"{type(failure).__name__}: {str(failure).strip().partition(os.linesep)[0]}"
    if request.visits is None:
        what = f"fails on made-up data ({reason})" if failure else "cannot be tried on made-up data"
        raise _unknown_type(f"{request.name} {what}, so what it gives is not known", request)
    if not request.last:
        raise CannotCross("the first samples do not show what it gives")
    if failure:
        message = f"{request.name} fails on each of the first samples, with {reason}"
        raise ConversionError(Code.ALWAYS_RAISES, message, _OTHER_THREAD if "same thread" in str(reason) else "")
    raise _unknown_type(f"there are no samples, so what {request.name} gives is not known", request)


def _unknown_type(message: str, request: _Request) -> ConversionError:
    example = ", ".join(f"{name}: float32[N]" for name in request.variables)
    return stated.unknown(message, request.key, f"{{{example}}}" if len(request.variables) > 1 else "float32[N]")


def _result_type(recipe: Recipe, trials: Trials | None, request: _Request) -> Any:
    if trials is None or (request.returns and request.fixed):
        return _stated_type(request)
    learner, seen = Learner(trials, recipe.inputs, request.fixed, request.last), [run.result for run in trials.runs]
    variables = {name: learner.tree([each[name] for each in seen], name) for name in request.variables}
    learned = variables or learner.tree(seen, is_top=True)
    if request.returns:  # which may be meant for another call on these lines
        with contextlib.suppress(ConversionError):
            return given if describes(given := _stated_type(request), learned) else learned
    return learned


def _stated_type(request: _Request) -> Any:
    result, names = stated_type(request.returns or ""), request.variables
    if not names or (isinstance(result, dict) and set(result) == set(names)):
        return result
    if len(names) > 1:
        raise _unknown_type(f"these lines run in Python, and set {', '.join(names)}", request)
    return {names[0]: result}


def _guessed(recipe: Recipe, request: _Request) -> Any:
    """Most steps give something like what they take."""
    dtype, shape = next(((value.dtype, value.shape) for value in recipe.inputs if value.ndim), (SINGLE, (None,)))
    guess = Result(dtype, tuple(size if isinstance(size, int) else None for size in shape), Kind.ARRAY)
    return dict.fromkeys(request.variables, guess) or guess


def sets_generators(state: State) -> bool:
    """Whether the user's code seeds a global generator, or winds one back."""
    own = [set(code.co_names) for code in state.codes if code.co_name != "__init__"]
    return any(names & _SEEDING or {"seed", "random"} <= names for names in own) or "setRNGSeed" in names_of(state)


def _adopted(tree: object) -> Any:
    members = trees.children(tree)
    if members is None:
        return tree
    held = {key: _adopted(member) for key, member in members.items()}
    return adopt(trees.rebuilt(tree, held)) if isinstance(tree, (tuple, list, dict)) else Instance(type(tree), held)
