"""Arithmetic, comparison and logic, with the simplifications that keep sizes static and checks away."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from np2tf.ir import cost, numerics, ops
from np2tf.ir.builder import bind, current
from np2tf.ir.core import BOOL, FLOAT, INT, SINGLE, UNBOUNDED, Constant, DType, Interval, Node, Size, Value
from np2tf.ir.linear import ZERO, Linear, difference, linear
from np2tf.ir.ops.elementwise import Elementwise, as_value, as_values, spread, uniform_constant
from np2tf.ir.ops.halves import half_bounds, without_halves
from np2tf.ir.ops.multiples import least_products
from np2tf.ir.ops.ratios import narrowed_if_scaled
from np2tf.ir.primitive import Emitter
from np2tf.ir.prover import record_nonnegative
from np2tf.runtime import arrays, elementary, guards, xla

_UNSIGNED = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "int64"}
_ORDERED = {"bool": "uint8"}
_LONGEST_FORM = 6  # terms; a longer sum is a value of its own


def at_most(left: Size | Linear, right: Size | Linear) -> bool:
    """Whether `left <= right` is certain, in every element."""
    return current().upper(difference(left, right)) <= 0


def from_linear(form: Linear) -> Value:
    total = as_value(0)
    for atom, factor in sorted(form.terms, key=lambda term: term[1] < 0):
        total = total + atom * factor if factor > 0 else total - atom * -factor
    return add(total, form.constant) if form.constant >= 0 else subtract(total, -form.constant)


class Affine(Elementwise):
    """Sums and products. On int64 each result remembers its linear form."""

    def form(self, operands: Sequence[Value]) -> Linear | None:
        if operands[0].dtype != INT:
            return None
        first, second = linear(operands[0]), linear(operands[-1])
        if self is multiply:
            if first.terms and second.terms:
                return None
            return first.times(second.constant) if first.terms else second.times(first.constant)
        return ZERO.plus(first, -1) if self is negative else first.plus(second, 1 if self is add else -1)

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        first, second = operands[0], operands[-1]
        if first.dtype == BOOL:
            return bitwise_or(*operands) if self is add else bitwise_and(*operands)
        # Adding 0.0 would turn -0.0 into 0.0, so only integers drop it.
        neutral = 1 if self is multiply else 0 if first.dtype.kind in "iu" and self is not negative else np.nan
        if uniform_constant(second) == neutral:
            return spread(first, *operands)
        if uniform_constant(first) == neutral:
            return spread(-second if self is subtract else second, *operands)
        if (form := self.form(operands)) is not None and (whole := without_halves(form)) is not None:
            return spread(from_linear(whole), *operands)
        if form is not None and _cancels(form, operands):
            return spread(from_linear(form), *operands)
        return super().simplify(*operands)

    def interval(self, node: Node) -> Interval | None:
        form = self.form(node.operands)
        if form is None or len(form.terms) > _LONGEST_FORM:
            found = super().interval(node)
            squares = self is multiply and node.operands[0] is node.operands[1]
            lows = [0] * squares + [current().interval(bound)[0] for bound in self.bounds(node, False)]
            highs = [0] * (self is multiply and _are_opposite(*node.operands))
            return (max([found[0], *lows]), min([found[1], *highs])) if found else found
        low, high = current().interval(form)
        if max(-low, high) <= 2**64 + 2**32:  # past that the code relies on wrapping, as a hash does
            node.output.linear = form
        return low, high

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        if self is not multiply or upper or node.output.shape or node.output.dtype != INT:
            return []
        return [*least_products(*node.operands), *least_products(*node.operands[::-1])]


def _are_opposite(a: Value, b: Value) -> bool:
    """As the two sines of a rotation are."""
    negated = (node.operands[0] is other for own, other in ((a, b), (b, a)) if (node := own.made_by(negative)))
    return a.dtype.kind == "f" and any(negated)


def _cancels(form: Linear, operands: Sequence[Value]) -> bool:
    """Whether the result has a shorter spelling than the operands give it."""
    forms = [linear(operand) for operand in operands]
    if len(form.terms) < len({atom for part in forms for atom, _ in part.terms}):
        return abs(form.constant) < 2**62
    return len(forms) == 2 and form.constant == 0 and all(part.constant for part in forms)


def _whole_steps(x: Value, step: Value) -> tuple[int, Linear] | None:
    """The quotient and the remainder, where a length was made of steps, as in `frames[: 8 * stride : stride]`."""
    terms = linear(step).terms
    multiple = dict(linear(x).terms).get(terms[-1][0], 0) // terms[-1][1] if terms else 0
    for count in (multiple, multiple - 1) if multiple else ():
        rest = linear(x).plus(linear(step), -count)
        if at_most(0, rest) and at_most(rest.shifted(1), step):
            return count, rest
    return None


class Division(Elementwise):
    """On integers a zero divisor gives 0, as in NumPy, so this never fails."""

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        x, divisor = operands
        fixed = uniform_constant(divisor)
        if fixed == 1 and (self is divide or (self is floor_divide and x.dtype.kind in "iu")):
            return spread(x, *operands)
        if x.dtype.kind in "iu" and at_most(0, x) and at_most(linear(x).shifted(1), divisor):
            return spread(x if self is remainder else as_value(0, x.dtype), *operands)
        if x.dtype == INT and fixed and all(factor % fixed == 0 for _, factor in linear(x).terms):
            terms, constant = linear(x)
            quotient = Linear(tuple((atom, factor // fixed) for atom, factor in terms), constant // fixed)
            return spread(constant % fixed if self is remainder else from_linear(quotient), *operands)
        if x.dtype == INT and (found := _whole_steps(x, divisor)):
            return spread(from_linear(found[1]) if self is remainder else as_value(found[0]), *operands)
        return None

    def interval(self, node: Node) -> Interval | None:
        (low, high), (least, most) = map(current().interval, node.operands)
        if self is remainder:
            return (0, max(most - 1, 0)) if node.output.dtype.kind in "iu" and least >= 0 else None
        if least > 0 or most < 0:
            return narrowed_if_scaled(node.output, super().interval(node))
        return (0, high) if node.output.dtype.kind in "iu" and min(low, least) >= 0 else None

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        x, divisor = node.operands
        if upper and self is remainder and divisor.interval[0] > 0:
            return [linear(divisor).shifted(-1)]
        if halved := half_bounds(node.output, upper):
            return halved
        return [x] if upper and min(x.interval[0], divisor.interval[0]) >= 0 else []

    def bound_of_multiple(self, node: Node, factor: int) -> Linear | None:
        """`4 * (n // 4)` lies between `n - 3` and `n`."""
        x, divisor = node.operands
        step = uniform_constant(divisor) if self is floor_divide and x.dtype == INT else None
        if step is None or step < 1 or factor % int(step):
            return None
        return linear(x).shifted(0 if factor > 0 else 1 - int(step)).times(factor // int(step))

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        divisor = node.operands[1]
        if self is divide:
            return self.spelling
        if divisor.dtype.kind == "f":
            return self.spelling if self is remainder else arrays._float_floor_divide
        if divisor.const is not None and divisor.interval[0] > 0:
            return self.spelling
        return arrays._remainder if self is remainder else arrays._floor_divide


class Extreme(Elementwise):
    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        if operands[0].dtype.kind in "iu":
            for small, large in (operands, operands[::-1]):
                if at_most(small, large):
                    return spread(large if self is maximum else small, *operands)
        return super().simplify(*operands)

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        return list(node.operands) if upper == (self is minimum) else []

    def cases(self, node: Node) -> Sequence[Value]:
        return node.operands

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        if emitter.under_xla and node.output.interval == UNBOUNDED:  # XLA loses NaN
            return arrays._maximum if self is maximum else arrays._minimum
        if emitter.may_be_under_xla and node.output.interval == UNBOUNDED:
            return f"{emitter.helper(guards._larger if self is maximum else guards._smaller)}({{}}, {{}})"
        return self.spelling


def _confined(x: Constant, low: Constant, high: Constant) -> Constant:
    return np.asarray(np.fmin(np.fmax(x, low), high))


class Confine(Elementwise):
    """A float clipped to two constants. NaN gives the lower, so the result is always between them."""

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        x, low, high = operands
        return x if low.interval[1] <= x.interval[0] and x.interval[1] <= high.interval[0] else None

    def interval(self, node: Node) -> Interval | None:
        return node.operands[1].interval[0], node.operands[2].interval[1]


class Comparison(Elementwise):
    def result_dtype(self, *operands: Value, **attrs: Any) -> DType:
        return BOOL

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        left, right = operands
        if left.dtype.kind in "iu":
            low, high = current().interval(difference(left, right))
        elif left.dtype.kind == "f" and np.isfinite([*left.interval, *right.interval]).all():
            low, high = left.interval[0] - right.interval[1], left.interval[1] - right.interval[0]
        else:
            return None if self in (equal, not_equal) else super().simplify(*operands)
        outcomes = {bool(self.reference(gap, 0)) for gap in (float(low), float(high), float(min(max(0, low), high)))}
        if len(outcomes) == 1:
            return spread(outcomes.pop(), *operands)
        if left.node and left.node.primitive is ops.select and right.const is not None and not right.shape:
            condition, yes, no = left.node.operands
            if yes.const is not None and no.const is not None:
                return ops.select(condition, self(yes, right), self(no, right))
        return None


class Logic(Elementwise):
    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        if self is invert:
            inner = operands[0].made_by(self)
            return inner.operands[0] if inner else None
        if operands[0].dtype != BOOL:
            return None
        if self is bitwise_xor:
            return not_equal(*operands)
        for first, second in (operands, operands[::-1]):
            if (fixed := uniform_constant(first)) is not None:
                return spread(first if bool(fixed) == (self is bitwise_or) else second, *operands)
            if (inner := first.made_by(invert)) and inner.operands[0] is second:
                return spread(self is bitwise_or, *operands)
        return operands[0] if operands[0] is operands[1] else None

    def interval(self, node: Node) -> Interval | None:
        limits = [operand.interval[1] for operand in node.operands if operand.interval[0] >= 0]
        return (0, min(limits)) if self is bitwise_and and limits else None

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        source = node.operands[0].node
        compares_floats = source and isinstance(source.primitive, Comparison) and source.operands[0].dtype.kind == "f"
        if self is invert and compares_floats:
            return "tf.equal({}, False)"  # grappler would turn ~(x < y) into x >= y, which differs for NaN
        return self.spelling


class Power(Elementwise):
    """A negative integer exponent is the caller's to reject; here it counts as 0, so this never fails."""

    def __call__(self, *operands: Any) -> Value:
        x, exponent = as_values(*operands)
        if uniform_constant(exponent) == 2:
            return spread(x * x, x, exponent)
        return bind(self, x, maximum(exponent, 0) if x.dtype.kind == "i" else exponent)

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        return spread(operands[0], *operands) if uniform_constant(operands[1]) == 1 else super().simplify(*operands)

    def fold(self, *operands: Constant, **attrs: Any) -> Constant | None:
        return np.asarray(np.power(*operands))

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        if node.output.dtype.kind in "iu":
            return arrays._integer_power
        return elementary._fused_power if emitter.fused and self.is_worth_logarithms(node) else self.spelling

    def is_worth_logarithms(self, node: Node) -> bool:
        """Under XLA, which has cheaper forms of its own for a few exponents."""
        is_large = node.output.dtype in (SINGLE, FLOAT) and cost.elements(node.output) >= cost.LARGE_ARRAY
        return is_large and uniform_constant(node.operands[1]) not in (-1, 0, 3)


class Absolute(Elementwise):
    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        x = operands[0]
        return x if x.dtype.kind in "bu" or (x.dtype.kind == "i" and at_most(0, x)) else None

    def interval(self, node: Node) -> Interval | None:
        return 0, max(map(abs, current().interval(node.operands[0])))


class Whole(Elementwise):
    """Rounds to a whole number."""

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        source = operands[0].node
        return operands[0] if source is not None and isinstance(source.primitive, Whole) else None


class Shift(Elementwise):
    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        return spread(operands[0], *operands) if uniform_constant(operands[1]) == 0 else None

    def interval(self, node: Node) -> Interval | None:
        (low, high), count = current().interval(node.operands[0]), uniform_constant(node.operands[1])
        if count is None or not 0 <= count < 8 * node.output.dtype.itemsize:
            return None
        return (
            (int(low) << count, int(high) << count) if self is left_shift else (int(low) >> count, int(high) >> count)
        )

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        count = node.operands[1]
        if 0 <= count.interval[0] <= count.interval[1] < 8 * count.dtype.itemsize:
            return self.spelling
        return arrays._left_shift if self is left_shift else arrays._right_shift


add = Affine(np.add, "{} + {}", monotone=True, numerics=numerics.SUM)
subtract = Affine(np.subtract, "{} - {}", monotone=True, numerics=numerics.SUM)
multiply = Affine(np.multiply, "{} * {}", monotone=True, numerics=numerics.PRODUCT)
negative = Affine(np.negative, "-{}", monotone=True, through=_UNSIGNED, numerics=numerics.MOVE)
divide = Division(np.divide, "{} / {}", monotone=True, cost=2, numerics=numerics.PRODUCT)
floor_divide = Division(np.floor_divide, "{} // {}", monotone=True, cost=6, numerics=numerics.STEP)
remainder = Division(np.remainder, "{} % {}", cost=6, numerics=numerics.STEP)
power = Power(np.power, "{} ** {}", cost=10, numerics=numerics.ELEMENTARY)
maximum = Extreme(np.maximum, "tf.maximum({}, {})", monotone=True, through=_ORDERED, numerics=numerics.CHOICE)
minimum = Extreme(np.minimum, "tf.minimum({}, {})", monotone=True, through=_ORDERED, numerics=numerics.CHOICE)
absolute = Absolute(np.absolute, "tf.abs({})", numerics=numerics.MAGNITUDE)
confine = Confine(_confined, xla._confine, name="confine", cost=2, numerics=numerics.CHOICE)
equal = Comparison(np.equal, "tf.equal({}, {})")
not_equal = Comparison(np.not_equal, "tf.not_equal({}, {})")
less = Comparison(np.less, "{} < {}", through=_ORDERED)
less_equal = Comparison(np.less_equal, "{} <= {}", through=_ORDERED)
greater = Comparison(np.greater, "{} > {}", through=_ORDERED)
greater_equal = Comparison(np.greater_equal, "{} >= {}", through=_ORDERED)
bitwise_and = Logic(np.bitwise_and, "{} & {}")
bitwise_or = Logic(np.bitwise_or, "{} | {}")
bitwise_xor = Logic(np.bitwise_xor, "{} ^ {}")
invert = Logic(np.invert, "~{}")
left_shift = Shift(np.left_shift, "tf.bitwise.left_shift({}, {})")
right_shift = Shift(np.right_shift, "tf.bitwise.right_shift({}, {})")
floor = Whole(np.floor, "tf.floor({})", monotone=True, numerics=numerics.STEP)
ceil = Whole(np.ceil, "tf.math.ceil({})", monotone=True, numerics=numerics.STEP)
rint = Whole(np.rint, "tf.round({})", monotone=True, numerics=numerics.STEP)
sqrt = Elementwise(np.sqrt, "tf.sqrt({})", monotone=True, cost=3, numerics=numerics.ROOT)
isnan = Elementwise(np.isnan, "tf.math.is_nan({})")
real = Elementwise(np.real, "tf.math.real({})")
imag = Elementwise(np.imag, "tf.math.imag({})")
# For sums in which a library's own order of rounding is not followed. They get no fences: under XLA, a long chain of
# those is several times slower, and can take minutes to compile.
weigh = Elementwise(np.multiply, "{} * {}", name="weigh", monotone=True)
accumulate = Elementwise(np.add, "{} + {}", name="accumulate", monotone=True)


def clip(x: Size, low: Size, high: Size) -> Value:
    return minimum(maximum(x, low), high)


# What each outcome of an integer comparison implies: (sign, offset) such that sign * (left - right) + offset >= 0.
_IMPLIED: dict[tuple[Any, bool], list[tuple[int, int]]] = {
    (less, True): [(-1, -1)],
    (less, False): [(1, 0)],
    (less_equal, True): [(-1, 0)],
    (less_equal, False): [(1, -1)],
    (greater, True): [(1, -1)],
    (greater, False): [(-1, 0)],
    (greater_equal, True): [(1, 0)],
    (greater_equal, False): [(-1, -1)],
    (equal, True): [(1, 0), (-1, 0)],
    (not_equal, False): [(1, 0), (-1, 0)],
}


def implied(condition: Value, outcome: bool) -> list[Linear]:
    """Linear forms that are not negative when a comparison of integers has this outcome."""
    node = condition.node
    if node is None or not isinstance(node.primitive, Comparison) or node.operands[0].dtype.kind not in "iu":
        return []
    gap = difference(*node.operands)
    if (node.primitive, outcome) in _IMPLIED:
        return [gap.times(sign).shifted(offset) for sign, offset in _IMPLIED[node.primitive, outcome]]
    return [gap.times(sign).shifted(-1) for sign in (1, -1) if at_most(0, gap.times(sign))]


def assume(value: Value, outcome: Any) -> None:
    """From here to the end of the current region, the scalar `value` is the constant `outcome`."""
    scope = current().scope
    if value.const is not None or value.shape:
        return
    scope.known[value] = as_value(outcome, value.dtype)
    if value.dtype.kind in "iu":
        for sign in (1, -1):
            record_nonnegative(scope, difference(value, operator.index(outcome)).times(sign))
    elif value.dtype == BOOL and value.node is not None:
        for form in implied(value, bool(outcome)):
            record_nonnegative(scope, form)
        for form in (*_facts_on_selects(value, bool(outcome)), *_facts_on_factors(value, bool(outcome))):
            record_nonnegative(scope, form)
        if value.node.primitive is invert:
            assume(value.node.operands[0], not outcome)
        elif value.node.primitive is (bitwise_and if outcome else bitwise_or):
            for operand in value.node.operands:
                assume(operand, outcome)


def _facts_on_factors(condition: Value, outcome: bool) -> list[Linear]:
    """If an array has any elements, none of its sides is 0."""
    node = condition.made_by(greater) if outcome else None
    if node is None or node.operands[0].dtype != INT or not at_most(0, node.operands[1]):
        return []
    pending, found = [node.operands[0]], []
    while pending:
        if product := pending.pop().made_by(multiply):
            pending += product.operands
            found += [difference(x, 1) for x in product.operands if x.const is None and at_most(0, x)]
    return found


def _facts_on_selects(condition: Value, outcome: bool) -> list[Linear]:
    """What is known of a size that the condition selects holds for the one that it has now selected."""
    found = []
    for (atom, is_upper), bounds in (fact for scope in current().scopes for fact in scope.facts.items()):
        if (node := atom.made_by(ops.select)) and node.operands[0] is condition:
            found += [difference(node.operands[2 - outcome], bound).times(-1 if is_upper else 1) for bound in bounds]
    return found
