"""A pool's `map` is a plain one: the graph has its own parallelism."""

from __future__ import annotations

import multiprocessing
from dataclasses import dataclass
from multiprocessing import context, pool
from typing import Any

from np2tf.ruleapi import decided, python, rule
from np2tf_rules.copy import deep


@dataclass(frozen=True, eq=False)
class Pool(python.Transparent):
    stands_for = pool.Pool
    shares_memory: bool = False  # its workers are threads

    def map(self: object, func: object, iterable: object, chunksize: object = None) -> Any:
        return Pool.starmap(self, func, python.mapped(lambda item: (item,), iterable))

    def imap(self: object, func: object, iterable: object, chunksize: object = None) -> Any:
        return python.Iterator(python.source_of(Pool.map(self, func, iterable)))

    def starmap(self: object, func: object, iterable: object, chunksize: object = None) -> Any:
        is_threads = isinstance(self, pool.ThreadPool) or getattr(self, "shares_memory", False)
        send = decided if is_threads else deep  # a process gets its own copy

        def work(row: object) -> Any:
            return python.invoke(python.adopt(func), tuple(map(send, python.unpack(row))), {})

        return python.to_list(python.mapped(lambda row: python.settle(lambda: work(row)), python.adopt(iterable)))

    def close(self) -> None:
        pass

    join = terminate = close


for _name in ("map", "imap", "starmap"):
    rule(getattr(pool.Pool, _name), raw=True)(getattr(Pool, _name))


@rule(context.BaseContext.Pool, pool.Pool, raw=True)
def make_pool(*args: object, **kwargs: object) -> object:
    if kwargs.get("initializer"):
        raise NotImplementedError("a pool with an initializer")
    return Pool()


@rule(pool.ThreadPool, raw=True)
def make_thread_pool(processes: object = None) -> object:
    return Pool(shares_memory=True)


@rule(context.BaseContext.cpu_count, always=True)
def cpu_count(self: object) -> int:
    return multiprocessing.cpu_count()
