"""What runs in the place of calls whose outcome Python or NumPy leaves open. Each gives one of the valid outcomes.

Also in the place of calls that TensorFlow makes one way eagerly, and another in the graph that the user had.
"""

from __future__ import annotations

import concurrent.futures
import itertools
import multiprocessing
import multiprocessing.pool
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf


def _argsort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Any:
    return np.argsort(a, axis, "stable", order)


def _argpartition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
    np.argpartition(a, kth, axis, kind, order)  # for its errors
    return _argsort(a, axis, order=order)


def _partition(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
    return np.sort(np.partition(a, kth, axis, kind, order), axis, order=order)


def _numpy_function(func: Any = None, inp: Any = None, Tout: Any = None, stateful: Any = True, name: Any = None) -> Any:
    """A graph passes scalars and bytes, where eager TensorFlow passes arrays of no axes."""
    if inp is None:
        return tf.numpy_function(func, inp, Tout)
    given = [tf.convert_to_tensor(value).numpy() for value in inp]
    return tf.numpy_function(lambda: func(*given), [], Tout)


class _SerialPool:
    """Runs the tasks in order, here, so that their draws are made in order."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __enter__(self) -> _SerialPool:
        return self

    def __exit__(self, *_: Any, **__: Any) -> None:
        pass

    close = join = terminate = shutdown = __exit__

    def map(self, function: Callable[..., Any], items: Iterable[Any], *_: Any, **__: Any) -> Any:
        return list(map(function, items))

    def imap(self, function: Callable[..., Any], items: Iterable[Any], *_: Any, **__: Any) -> Any:
        return map(function, items)

    def starmap(self, function: Callable[..., Any], items: Iterable[Any], *_: Any, **__: Any) -> Any:
        return list(itertools.starmap(function, items))


class _SerialExecutor(_SerialPool):
    def map(self, function: Callable[..., Any], *columns: Any, **__: Any) -> Any:
        return iter(list(map(function, *columns)))


STAND_INS: dict[Any, Callable[..., Any]] = {
    np.argsort: _argsort,
    np.ndarray.argsort: _argsort,
    np.argpartition: _argpartition,
    np.ndarray.argpartition: _argpartition,
    np.partition: _partition,
    tf.numpy_function: _numpy_function,
    tf.compat.v1.py_func: _numpy_function,
    np.empty: np.zeros,
    np.empty_like: np.zeros_like,
    multiprocessing.context.BaseContext.Pool: _SerialPool,
    multiprocessing.pool.ThreadPool: _SerialPool,
    multiprocessing.pool.Pool.map: _SerialPool.map,
    multiprocessing.pool.Pool.imap: _SerialPool.imap,
    multiprocessing.pool.Pool.starmap: _SerialPool.starmap,
    concurrent.futures.ThreadPoolExecutor: _SerialExecutor,
    concurrent.futures.ProcessPoolExecutor: _SerialExecutor,
    concurrent.futures.Executor.map: _SerialExecutor.map,
    concurrent.futures.ProcessPoolExecutor.map: _SerialExecutor.map,
}
