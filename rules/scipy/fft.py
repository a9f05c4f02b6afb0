"""scipy.fft, and the same functions in scipy.fftpack."""

from __future__ import annotations

import math
from typing import Any

import numpy
import scipy.fft
import scipy.fftpack

from np2tf.ruleapi import Array, Static, asarray, np, python_int, require, rule, to_size
from np2tf.ruleapi.toolkit import (
    apply_along,
    axis_index,
    fit_along,
    index_range,
    inexact_dtype,
    larger_size,
    slice_along,
)
from np2tf_rules.numpy import fourier
from np2tf_rules.scipy.ndimage_arguments import chosen_axes

_LONGEST_MATRIX = 48
# Each transform sums waves of phase pi * (n + a) * (k + b) / (N + c), over the inputs n, for each output k.
_PHASES = {
    "dct": {1: (0, 0, -1), 2: (0.5, 0, 0), 3: (0, 0.5, 0), 4: (0.5, 0.5, 0)},
    "dst": {1: (1, 1, 1), 2: (0.5, 1, 0), 3: (1, 0.5, 0), 4: (0.5, 0.5, 0)},
}
_OPPOSITE = {None: "forward", "backward": "forward", "forward": "backward", "ortho": "ortho"}


def _vector_rule(transform: fourier.Transform, *targets: object) -> None:
    @rule(*targets, uses=f"scipy.fft.{transform.__name__}({fourier.OPERANDS[transform]}2, 5, 0, workers=1)")
    def apply(
        x: Array,
        n: object = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: object = None,
    ) -> object:
        del overwrite_x, workers  # neither changes the result
        return fourier.transformed(transform, x, n, axis, norm)


def _grid_rule(transform: fourier.Transform, suffix: str, default_axes: object) -> None:
    name = transform.__name__ + suffix
    legacy = [getattr(scipy.fftpack, name)] if hasattr(scipy.fftpack, name) else []

    @rule(getattr(scipy.fft, name), *legacy, uses=f"scipy.fft.{name}({fourier.OPERANDS[transform]}2)")
    def apply(
        x: Array, s: object = None, axes: Static = default_axes, norm: str | None = None, *, workers: object = None
    ) -> object:
        del workers  # it does not change the result
        return fourier.transformed_axes(transform, x, s, axes, norm)


for _transform in fourier.OPERANDS:
    _homes = (scipy.fft, scipy.fftpack) if _transform in (fourier.fft, fourier.ifft) else (scipy.fft,)
    _vector_rule(_transform, *(getattr(home, _transform.__name__) for home in _homes))
    if _transform not in (fourier.hfft, fourier.ihfft):
        _grid_rule(_transform, "2", (-2, -1))
        _grid_rule(_transform, "n", None)

rule(scipy.fft.fftshift, uses="scipy.fft.fftshift(d2)")(fourier.fftshift)
rule(scipy.fft.ifftshift, uses="scipy.fft.ifftshift(d2, 0)")(fourier.ifftshift)
rule(scipy.fft.fftfreq, uses="scipy.fft.fftfreq(j0 + 1)")(fourier.fftfreq)
rule(scipy.fft.rfftfreq, uses="scipy.fft.rfftfreq(j0 + 1, 0.5)")(fourier.rfftfreq)


def _waves(x: Array, family: str, kind: int, norm: str | None) -> Any:
    """A cosine or sine transform of the last axis."""
    size, (a, b, c) = x.shape[-1], _PHASES[family][kind]
    require((size > 0) & (size + c > 0), "invalid number of data points")
    if isinstance(size, int) and size <= _LONGEST_MATRIX:
        return x @ getattr(scipy.fft, family)(numpy.eye(size), kind, norm=norm).astype(x.dtype)
    half, index, complex_dtype = (
        larger_size(size + c, 1),
        index_range(size),
        numpy.promote_types(x.dtype, numpy.complex64),
    )
    ends, scale = (
        (math.sqrt(0.5), (2 * half) ** -0.5) if norm == "ortho" else (0.5, 0.5 / half if norm == "forward" else 1)
    )
    before = np.where((index + a) % half == 0, ends, 1)
    after = 2 * scale * np.where(((index + b) % half == 0) & (norm == "ortho"), ends, 1)
    if b:
        spectrum = fourier.fft(
            x * asarray(before * np.exp(index * (-1j * math.pi * b) / half), complex_dtype), 2 * half
        )
    else:
        spectrum = fourier.rfft(x * asarray(before, x.dtype), 2 * half)
    turned = slice_along(spectrum, 0, size) * asarray(
        after * np.exp((index + b) * (-1j * math.pi * a) / half), complex_dtype
    )
    return np.real(turned) if family == "dct" else -np.imag(turned)


def _wave_rules(home: Any, family: str, inverse: bool) -> None:
    name = "i" * inverse + family

    def transformed(x: Array, type: int = 2, n: object = None, axis: int = -1, norm: str | None = None) -> Array:
        if x.dtype.kind == "c":
            raise NotImplementedError("complex input")
        if type not in _PHASES[family] or norm not in _OPPOSITE:
            raise ValueError("invalid type or norm")
        if inverse:  # fftpack leaves the scaling to the caller
            type, norm = {2: 3, 3: 2}.get(type, type), _OPPOSITE[norm] if home is scipy.fft else norm
        size = x.shape[axis_index(axis, x.ndim)] if n is None else python_int(to_size(n))
        return apply_along(
            lambda lanes: _waves(fit_along(lanes, size), family, type, norm), asarray(x, inexact_dtype(x.dtype)), axis
        )

    prefix = f"{home.__name__}.{name}"
    kinds = ((1, "ortho"), (3, None), (4, "forward")) if home is scipy.fft and not inverse else ()
    uses = [f"{prefix}(d2, axis=0)", *(f"{prefix}(d1, {kind}, j0 + 2, norm={norm!r})" for kind, norm in kinds)]
    rule(getattr(home, name), uses=uses, limits="real input")(transformed)

    @rule(getattr(home, f"{name}n"), uses=f"{prefix}n(u2, norm='ortho')", limits="real input; no `s`")
    def over_axes(x: Array, type: int = 2, *, axes: Static = None, norm: str | None = None) -> Array:
        for axis in chosen_axes(axes, x.ndim):
            x = transformed(x, type, None, axis, norm)
        return x


for _home in (scipy.fft, scipy.fftpack):
    for _family in _PHASES:
        _wave_rules(_home, _family, inverse=False)
        _wave_rules(_home, _family, inverse=True)
