"""The recursive filters of scipy.signal, and the design of those whose frequencies are drawn."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy
from scipy import signal

from np2tf.ruleapi import FLOAT, Array, DType, Static, asarray, conform, np, ops, require, rule, to_size, wrap
from np2tf.ruleapi.toolkit import (
    PaddingKernel,
    apply_along,
    constant_of,
    fit_along,
    inexact_dtype,
    larger_size,
    move_axis,
    pad_along,
    reshape_to,
    run_kernel,
    slice_along,
    smaller_size,
)
from np2tf_rules.numpy.eigenvalues import EIGENVALUES
from np2tf_rules.numpy.sliding import slide
from np2tf_rules.scipy import signal_kernels

_RECURSIVE = PaddingKernel(
    "{_recursive_filter}({0}, {1}, {shape})", (signal_kernels._recursive_filter,), cost=60, lanes=2, fusable=True
)
_LARGEST_GROWTH = 300  # of a state's powers; past this, squaring them loses more digits than SciPy's recursion does
_ORDER = "the order of a recursive filter is a constant, or one of a few"


def _in_series(x: Array, sections: object) -> Array:
    """Along the last axis. Each section is [b, a], with a[0] equal to 1."""
    dtype, lanes = numpy.result_type(x.dtype, asarray(sections).dtype), math.prod(x.shape[:-1])
    inputs = [asarray(reshape_to(x, lanes, x.shape[-1]), dtype), asarray(sections, dtype)]
    return asarray(reshape_to(run_kernel(_RECURSIVE, inputs, dtype, [lanes, x.shape[-1]]), *x.shape))


def _companion(a: Any) -> Any:
    order = len(a) - 1
    return np.concatenate([-a[None, 1:], numpy.eye(order - 1, order)])


def _is_tame(a: Array) -> bool:
    """Whether the filter can be run as it is given, rather than factor by factor."""
    if len(a) <= 3 or constant_of(a) is None:
        return len(a) <= 3
    step = constant_of(_companion(a))
    with numpy.errstate(all="ignore"):
        return all(numpy.abs(numpy.linalg.matrix_power(step, 2**k)).max() < _LARGEST_GROWTH for k in range(16))


def _divided(x: Array, a: Array) -> Array:
    """The all-pole filter 1 / a."""
    if _is_tame(a):
        return _in_series(x, [[fit_along([1.0], len(a)), a]])
    if constant_of(a) is not None and a.dtype.kind == "f":
        return _in_series(x, signal.zpk2sos(numpy.zeros(len(a) - 1), numpy.roots(constant_of(a)), 1).reshape(-1, 2, 3))
    poles = run_kernel(EIGENVALUES, [_companion(a)], numpy.complex128, [len(a) - 1])
    result = _in_series(x, poles[:, None, None] * numpy.array([[0, 0], [0, -1]]) + numpy.array([1, 0]))
    return asarray(result, numpy.result_type(x.dtype, a.dtype))


def _weighted_past(x: Array, taps: Array, after: object = 0) -> Array:
    """The FIR filter with these taps, run on for `after` more samples."""
    dtype = numpy.result_type(x.dtype, taps.dtype)
    return slice_along(
        slide(asarray(x, dtype), asarray(taps, dtype)[::-1], taps.size - 1, after), 0, x.shape[-1] + after
    )


def _as_one_section(b: Array, a: Array) -> Array | None:
    if len(a) > 1 and isinstance(b.size, int) and b.size <= max(len(a), 3) and _is_tame(a):
        return asarray([[fit_along(own, max(len(a), len(b))) for own in (b, a)]])
    return None


def _filtered(x: Array, b: Array, a: Array) -> Array:
    if len(a) == 1:
        return _weighted_past(x, b)
    section = _as_one_section(b, a)
    return _divided(_weighted_past(x, b), a) if section is None else _in_series(x, section)


def _continued(x: Array, b: Array, a: Array, state: Array) -> tuple[Array, Array]:
    """From a state, which acts as extra input to the recursive part. Also gives the state at the end."""
    size, order = x.shape[-1], larger_size(a.size, b.size) - 1
    state = wrap(conform(state.ir, [*x.dims[:-1], to_size(order)]))
    # What passes straight through stays out of the recursion, which would lose digits where zeros all but cancel poles.
    taps = b if len(a) == 1 else fit_along(b, order + 1) - b[0] * fit_along(a, order + 1)
    drive = _weighted_past(x, taps, order) + fit_along(state, size + order)
    y = slice_along(drive, 0, size) if len(a) == 1 else _divided(slice_along(drive, 0, size), a)
    return y if len(a) == 1 else y + b[0] * x, slice_along(drive - _weighted_past(y, a, order), size, order)


def _double(x: Array) -> Array:
    return asarray(x, inexact_dtype(x.dtype, FLOAT))


def _normalised(b: Array, a: Array) -> tuple[Array, Array]:
    b, a = _double(np.atleast_1d(b)), _double(np.atleast_1d(a))
    if b.ndim != 1 or a.ndim != 1:
        raise ValueError("the coefficients must be 1-D")
    require((a[0] != 0) & (b.size > 0), "a filter needs a numerator, and a first denominator coefficient that is not 0")
    return b / a[0], a / a[0]


def _dtype(*arrays: Array | None) -> DType:
    return inexact_dtype(numpy.result_type(*(own.dtype for own in arrays if own is not None)))


@rule(
    signal.lfilter,
    uses=[
        "scipy.signal.lfilter([1, t0, x0], [2, t0, 0.3], np.tile(d2, 20))",
        "scipy.signal.lfilter([1, -0.97], 1, u2, axis=0)",
        "scipy.signal.lfilter(d1_, [1, t0 / 4, 0.1, -0.2], d1)",
        "scipy.signal.lfilter(*scipy.signal.butter(6, 0.1), np.repeat(d1, 30))",
        # After an empty signal, SciPy's final state is uninitialised memory.
        "scipy.signal.lfilter([0.5, 1], [1, -t0, 0.25], np.append(d1, x0), zi=[x0, 1])",
    ],
    limits=_ORDER,
)
def lfilter(b: Array, a: Array, x: Array, axis: int = -1, zi: Array | None = None) -> object:
    dtype, lanes = _dtype(b, a, x, zi), _double(move_axis(x, axis, -1))
    require((a.size > 1) | (x.size > 0), "an FIR filter cannot be applied to an empty array")
    if zi is None:
        return asarray(move_axis(_filtered(lanes, *_normalised(b, a)), -1, axis), dtype)
    results = _continued(lanes, *_normalised(b, a), move_axis(zi, axis, -1))
    return tuple(asarray(move_axis(result, -1, axis), dtype) for result in results)


def _steady_state(b: Array, a: Array) -> Any:
    size = larger_size(a.size, b.size)
    return np.cumsum((fit_along(b, size) - np.sum(b) / np.sum(a) * fit_along(a, size))[::-1])[::-1][1:]


@rule(signal.lfilter_zi, uses="scipy.signal.lfilter_zi([1, x0, 2], [2, t0])")
def lfilter_zi(b: Array, a: Array) -> Array:
    return asarray(_steady_state(*_normalised(b, a)), _dtype(b, a))


def _sections(sos: Array) -> Array:
    sos = _double(np.atleast_2d(sos))
    if sos.ndim != 2 or sos.shape[1] != 6:
        raise ValueError("sos array must be shape (n_sections, 6)")
    require(sos[:, 3] == 1, "sos[:, 3] should be all ones")
    return asarray(reshape_to(fit_along(sos, len(sos), 0), len(sos), 2, 3))


@rule(signal.sosfilt_zi, uses="scipy.signal.sosfilt_zi([[1, x0, 0, 1, -t0, 0.25], [t0, 1, 1, 1, 0.5, 0]])")
def sosfilt_zi(sos: Array) -> Array:
    gain, states = 1.0, []
    for b, a in _sections(sos):
        states.append(gain * _steady_state(b, a))
        gain = gain * np.sum(b) / np.sum(a)
    return asarray(states, _dtype(sos))


@rule(
    signal.sosfilt,
    uses=[
        "scipy.signal.sosfilt(scipy.signal.butter(3, [0.1, 0.4], 'band', output='sos'), np.tile(d2, 20))",
        "scipy.signal.sosfilt([[1, x0, 0, 1, -t0, 0.25], [t0, 1, 1, 1, 0.5, 0]], d1, zi=np.eye(2))",
    ],
    limits=_ORDER,
)
def sosfilt(sos: Array, x: Array, axis: int = -1, zi: Array | None = None) -> object:
    dtype, lanes, states = _dtype(sos, x, zi), _double(move_axis(x, axis, -1)), []
    require(lanes.shape[-1] > 0, "cannot filter along an empty axis")
    if zi is None:
        return asarray(move_axis(_in_series(lanes, _sections(sos)), -1, axis), dtype)
    for position, (b, a) in enumerate(_sections(sos)):
        lanes, state = _continued(lanes, b, a, move_axis(zi[position], axis, -1))
        states.append(move_axis(state, -1, axis))
    return asarray(move_axis(lanes, -1, axis), dtype), asarray(states, dtype)


def _one_way_at_a_time(y: Array, from_rest: Callable[[Array], Array], gain: object) -> Array:
    """To start in the steady state, filter the departure from the first sample."""
    for _ in range(2):
        y = (from_rest(y - y[..., :1]) + gain * y[..., :1])[..., ::-1]
    return y


def _sections_both_ways(y: Array, sections: Array) -> Array:
    if y.ir.is_static and y.size and constant_of(sections) is not None and y.dtype == sections.dtype == FLOAT:
        spelling = f"{{_filter_both_ways}}({{0}}, {{1}}, {y.shape[-1]})"
        kernel = ops.Kernel(spelling, (signal_kernels._filter_both_ways,), core=1, shared=1, cost=90, fusable=True)
        return asarray(run_kernel(kernel, [y, sections], FLOAT, y.shape))
    gain = np.prod(np.sum(sections[:, 0], -1) / np.sum(sections[:, 1], -1))
    return _one_way_at_a_time(y, functools.partial(_in_series, sections=sections), gain)


def _there_and_back(x: Array, padtype: Any, edge: Any, both_ways: Callable[[Array], Array]) -> Array:
    """Along the last axis."""
    if padtype not in ("odd", "even", "constant", None):
        raise ValueError("padtype must be 'even', 'odd', 'constant', or None")
    size, edge = x.shape[-1], 0 if padtype is None else edge
    require(size > edge, "the length of the input vector x must be greater than padlen")
    edge = larger_size(smaller_size(edge, size - 1), 0) if not isinstance(edge, int) else edge
    ends = []
    for end, inner in ((x[..., :1], slice_along(x, 1, edge)), (x[..., -1:], slice_along(x, size - 1 - edge, edge))):
        mirrored = inner[..., ::-1]
        ends.append({"odd": 2 * end - mirrored, "even": mirrored}.get(padtype, np.zeros_like(inner) + end))
    return slice_along(both_ways(_double(np.concatenate([ends[0], x, ends[1]], -1))), edge, size)


@rule(
    signal.filtfilt,
    uses=[
        "scipy.signal.filtfilt(*scipy.signal.butter(2, [0.05, 0.3], 'band'), np.tile(d2, (9, 1)), axis=0)",
        "scipy.signal.filtfilt([1, x0], [1, t0 / 2], d1, padtype='even', padlen=1)",
    ],
    limits=f"only method 'pad'; {_ORDER}",
)
def filtfilt(
    b: Array, a: Array, x: Array, axis: int = -1, padtype: Static = "odd", padlen: object = None, method: str = "pad"
) -> Array:
    if method != "pad":
        raise NotImplementedError(f"method {method!r}")
    dtype, (b, a) = numpy.result_type(_dtype(b, a), x.dtype), _normalised(b, a)
    edge = 3 * larger_size(a.size, b.size) if padlen is None else padlen
    section = _as_one_section(b, a)

    def both_ways(y: Array) -> Array:
        if section is not None:
            return _sections_both_ways(y, section)
        return _one_way_at_a_time(y, functools.partial(_filtered, b=b, a=a), np.sum(b) / np.sum(a))

    return asarray(apply_along(lambda lanes: _there_and_back(lanes, padtype, edge, both_ways), x, axis), dtype)


@rule(
    signal.sosfiltfilt,
    uses="scipy.signal.sosfiltfilt(scipy.signal.butter(3, 0.2, output='sos'), np.tile(d2, 9))",
    limits=_ORDER,
)
def sosfiltfilt(sos: Array, x: Array, axis: int = -1, padtype: Static = "odd", padlen: object = None) -> Array:
    sections = _sections(sos)
    taps = 2 * len(sections) + 1 - smaller_size(np.sum(sections[:, 0, 2] == 0), np.sum(sections[:, 1, 2] == 0))
    edge = 3 * taps if padlen is None else padlen
    both_ways = functools.partial(_sections_both_ways, sections=sections)
    result = apply_along(lambda lanes: _there_and_back(lanes, padtype, edge, both_ways), x, axis)
    return asarray(result, numpy.result_type(_dtype(sos), x.dtype))


def _analog_sections(order: int, kind: str, edges: Any) -> list[tuple[list[Any], list[Any]]]:
    """A Butterworth filter as numerators and denominators in s, highest power first."""
    poles = [-numpy.exp(1j * math.pi * (order - 1 - 2 * k) / (2 * order)) for k in range(order // 2)][::-1]
    if kind in ("low", "high"):
        w = edges[0]
        single = [([0, w] if kind == "low" else [1, 0], [1, w])] * (order % 2)
        return single + [([0, 0, w * w] if kind == "low" else [1, 0, 0], [1, -2 * p.real * w, w * w]) for p in poles]
    width, centre = edges[1] - edges[0], edges[0] * edges[1]
    denominators = [[1, width, centre]] * (order % 2)
    for pole in poles:
        half = pole * width / 2
        for root in (half + sign * np.sqrt(half * half - centre) for sign in (1, -1)):
            denominators.append([1, -2 * np.real(root), np.abs(root) ** 2])
    return [([0, width, 0] if kind == "band" else [1, 0, centre], own) for own in denominators]


@rule(
    signal.butter,
    uses=[
        "scipy.signal.butter(3, t0 / 2 + 0.1)",
        "scipy.signal.butter(3, [t0 + 1, 4], 'bandpass', fs=20)",
        "scipy.signal.butter(2, [0.1, t0 / 2 + 0.2], 'bandstop')",
        "scipy.signal.sosfiltfilt(scipy.signal.butter(5, t0 / 2 + 0.1, 'hp', output='sos'), np.tile(d1, 12))",
    ],
    limits="with run-time frequencies: digital, not 'zpk'; 'sos' is the same filter, but may be split up differently",
)
def butter(N: int, Wn: Array, btype: str = "low", analog: bool = False, output: str = "ba", fs: Any = None) -> object:
    names = {"low": "l lp low lowpass", "high": "h hp high highpass", "band": "bp band pass bandpass"}
    names["stop"] = "bs bands stop bandstop"
    kind = next((kind for kind, spellings in names.items() if btype.lower() in spellings.split()), None)
    if kind is None or N < 1 or analog or output not in ("ba", "sos"):
        raise NotImplementedError("only digital filters of order 1 or more, as 'ba' or 'sos'")
    edges = _double(np.atleast_1d(Wn)) / (1 if fs is None else fs / 2)
    require(edges.size == (1 if kind in ("low", "high") else 2), "Wn has the wrong number of frequencies")
    require((edges > 0) & (edges < 1), "digital filter critical frequencies must be between 0 and half the rate")
    require(edges[:-1] < edges[1:], "Wn[0] must be less than Wn[1]")
    sections = []
    for pair in _analog_sections(N, kind, np.tan(math.pi / 2 * edges)):
        bilinear = [[1, -1], [1, 1]] if len(pair[0]) == 2 else [[1, -2, 1], [1, 0, -1], [1, 2, 1]]
        digital = asarray(pair, FLOAT) @ numpy.array(bilinear, float)
        sections.append(digital / digital[1, 0])
    if output == "sos":
        return np.stack([reshape_to(fit_along(section, 3), 6) for section in sections])
    product = sections[0]
    for section in sections[1:]:
        product = sum(pad_along(product, k, 2 - k) * section[:, k : k + 1] for k in range(3))
    return product[0], product[1]


def _resonator_rule(function: Any, is_notch: bool) -> None:
    @rule(function, uses=f"scipy.signal.{function.__name__}(t0 * 10 + 20, 30, 250)")
    def design(w0: object, Q: object, fs: object = 2.0) -> object:
        angle = asarray(w0, FLOAT) * (2 * math.pi) / fs
        require((angle >= 0) & (angle <= math.pi), "w0 should be between 0 and half the rate")
        gain, cosine = 1 / (1 + np.tan(angle / Q / 2)), np.cos(angle)
        b = gain * asarray([1, -2 * cosine, 1]) if is_notch else (1 - gain) * numpy.array([1.0, 0, -1])
        return b, asarray([1, -2 * gain * cosine, 2 * gain - 1])


_resonator_rule(signal.iirnotch, is_notch=True)
_resonator_rule(signal.iirpeak, is_notch=False)
