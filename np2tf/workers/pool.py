"""The worker processes of one dataset."""

from __future__ import annotations

import concurrent.futures
import io
import mmap
import operator
import os
import pkgutil
import random
import sys
import threading
import types
from collections.abc import Callable, Sequence
from multiprocessing.reduction import DupFd
from typing import Any

import cloudpickle
import loky
import numpy as np

from np2tf.state import is_own_module
from np2tf.workers import child
from np2tf.workers.memory import Arena

# The processes fill the cores, so threads inside them would only compete.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky takes the shared batches for a leak, and would restart the worker
}
_registry_lock = threading.Lock()


class Pool:
    def __init__(self, count: int) -> None:
        self.count, self.arena = count, Arena()
        self._lock = threading.Lock()
        self._executor: Any = self._started()

    def _started(self) -> Any:
        environment = {name: os.environ.get(name, "1") for name in _THREAD_COUNTS} | _ENVIRONMENT
        arguments = _Inherited(self.arena.file.fileno()), os.getpid()
        executor = loky.ProcessPoolExecutor(self.count, initializer=child.start, initargs=arguments, env=environment)
        executor.submit(int)  # so that they start while the graph is being traced
        # At exit loky waits for the calls under way, and does so before `atexit` is reached.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]
        return executor

    def run(self, task: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        """The result of each call. It returns or raises only when no worker is still at one of them."""
        if (executor := self._executor) is None:
            raise ValueError("the worker processes ended with their dataset; keep a reference to it")
        try:
            futures = [executor.submit(task, *arguments) for arguments in calls]
            concurrent.futures.wait(futures)
            return [future.result() for future in futures]
        except loky.BrokenProcessPool as error:
            with self._lock:
                if self._executor is executor:  # new ones serve the other samples, or the next epoch
                    executor.shutdown(kill_workers=True)
                    self._executor = self._started()
            detail = next((line for line in str(error).splitlines() if "exit codes" in line), str(error))
            raise ValueError(f"a worker process died, as in a crash or for lack of memory. {detail}") from None

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(wait=False, kill_workers=True)  # the garbage collector may be in loky's own thread
            self.arena.mapped.cache_clear()
            self.arena.file.close()


class _Inherited:
    """A file descriptor, which arrives as the new process's own."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.methodcaller("detach"), (DupFd(self._descriptor),)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        if thing is np.random.mtrand._rand:  # which `from numpy.random import rand` refers to
            return pkgutil.resolve_name, ("numpy.random.mtrand:_rand",)
        if thing is random._inst:
            return pkgutil.resolve_name, ("random:_inst",)
        if _is_autograph_wrapper(thing):
            return operator.itemgetter(0), ((thing.__wrapped__,),)
        if isinstance(thing, np.memmap) and isinstance(thing.base, mmap.mmap) and thing.mode != "c":
            order = "C" if thing.flags.c_contiguous else "F"
            return np.memmap, (
                thing.filename,
                thing.dtype,
                "r" if thing.mode == "r" else "r+",
                thing.offset,
                thing.shape,
                order,
            )
        return super().reducer_override(thing)


def _is_autograph_wrapper(thing: Any) -> bool:
    """`tf.numpy_function` leaves one on the function that it is given. It would bring TensorFlow into every worker."""
    home = thing.__globals__.get("__name__", "") if isinstance(thing, types.FunctionType) else ""
    return home.startswith("tensorflow.python.autograph.") and hasattr(thing, "__wrapped__")


def dumps(value: Any, **options: Any) -> bytes:
    """The user's own code goes by value: importing it would run their script, and miss what has been set since."""
    with _registry_lock:
        known = cloudpickle.list_registry_pickle_by_value()
        own = [
            module
            for name, module in list(sys.modules.items())
            if name not in known and _is_source(module, name) and is_own_module(name)
        ]
        try:
            for module in own:
                cloudpickle.register_pickle_by_value(module)
            _Pickler(file := io.BytesIO(), **options).dump(value)
        finally:
            for module in own:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def _is_source(module: Any, name: str) -> bool:
    names = vars(module) if isinstance(module, types.ModuleType) else {}
    return names.get("__name__") == name and str(names.get("__file__")).endswith(".py")
