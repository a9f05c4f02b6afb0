"""The element of one rank in each long window of a signal, for work that does not grow with the window.

Each element is replaced by its place in the sorted signal. Those are found for all windows at once, a bit at a time
from the top, in what is known as a wavelet matrix: after each bit the elements are parted by it, keeping their order,
so the candidates of a window stay one run.
"""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import INT, Array, asarray, np, ops, scan, to_ir, wrap
from np2tf.ruleapi.toolkit import index_range, larger_size, pad_along, reshape_to, take_along

_PLACE = numpy.dtype("int32")


def sliding_rank(lanes: Array, taps: int, rank: int) -> Any:
    """Along the rows of a matrix, for each window that fits."""
    rows, length = lanes.shape
    total, windows = rows * length, larger_size(length - taps + 1, 0)
    firsts = index_range(rows)[:, None] * length
    order = reshape_to(np.argsort(lanes, axis=1, kind="stable") + firsts, total)
    places = _moved(reshape_to(np.zeros((rows, 1), _PLACE) + _counting(length), total), order)
    bits = int((length - 1).bit_length()) if isinstance(length, int) else np.sum(length > 2 ** numpy.arange(31))

    def narrow(done: Any, places: Any, start: Any, size: Any, rank: Any, found: Any) -> tuple[list[Any], int]:
        ones = (places >> asarray(bits - 1 - done, _PLACE)) & 1
        seen = asarray(np.cumsum(ones), _PLACE)
        zeros, before = asarray(total - np.sum(ones), _PLACE), pad_along(seen, 1, 0)
        skipped = take_along(before, np.clip(start, 0, total))
        clear = size - (take_along(before, np.clip(start + size, 0, total)) - skipped)
        is_set = rank >= clear
        return [
            _moved(places, np.where(ones == 1, zeros + seen - 1, _counting(total) - seen)),
            np.where(is_set, zeros + skipped, start - skipped),
            np.where(is_set, size - clear, clear),
            np.where(is_set, rank - clear, rank),
            2 * found + asarray(is_set, _PLACE),
        ], 0

    start = asarray(firsts, _PLACE) + _counting(windows)
    state = [places, start, *(np.full_like(start, number) for number in (taps, rank, 0))]
    found = scan(bits, state, narrow)[0][-1]
    return take_along(
        reshape_to(lanes, total), take_along(order, firsts + np.clip(found, 0, larger_size(length - 1, 0)))
    )


def _counting(size: Any) -> Any:
    return asarray(index_range(size), _PLACE)


def _moved(values: Any, targets: Any) -> Any:
    """The targets are a permutation."""
    return wrap(ops.scatter(to_ir(np.zeros_like(values)), [to_ir(targets, INT)], to_ir(values)))
