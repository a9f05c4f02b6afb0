"""Tapering windows whose length is only known at run time."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, np, rule, to_ir, wrap


def _positions(length: object) -> Any:
    """Evenly spaced from -1 to 1. A window of one point has it in the middle."""
    length = wrap(to_ir(length, FLOAT))
    return np.arange(1 - length, length, 2) / np.where(length == 1, 1, length - 1)


@rule(numpy.hanning, uses="np.hanning(j0)")
def hanning(M: object) -> object:
    return 0.5 + 0.5 * np.cos(numpy.pi * _positions(M))


@rule(numpy.hamming, uses="np.hamming(j0)")
def hamming(M: object) -> object:
    return 0.54 + 0.46 * np.cos(numpy.pi * _positions(M))


@rule(numpy.blackman, uses="np.blackman(j0 + 3)")
def blackman(M: object) -> object:
    angle = numpy.pi * _positions(M)
    return 0.42 + 0.5 * np.cos(angle) + 0.08 * np.cos(2 * angle)


@rule(numpy.bartlett, uses="np.bartlett(j0)")
def bartlett(M: object) -> object:
    return 1 - np.abs(_positions(M))


@rule(numpy.kaiser, uses="np.kaiser(j0, 9 * t0)")
def kaiser(M: object, beta: object) -> object:
    beta = wrap(to_ir(beta, FLOAT))
    return np.i0(beta * np.sqrt(np.maximum(1 - _positions(M) ** 2, 0))) / np.i0(beta)
