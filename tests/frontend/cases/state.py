"""What changes between calls must never be folded to one answer."""

import bisect
import collections
import datetime
import functools
import itertools
import operator
import os
import random
import time
import uuid

import cv2
import numpy as np
import scipy.sparse

_calls = 0
_LOG, _CACHE, _SEEN, _BUFFER = [], {}, {1}, np.zeros(6)
_COUNTER, _QUEUE, _COUNTS = itertools.count(), collections.deque([1, 2]), collections.defaultdict(int)
_RECORD, _FILL = _LOG.append, _BUFFER.fill
_RNG = np.random.default_rng(0)
_JITTER = np.frompyfunc(lambda value: value + random.random(), 1, 1)
_DRAW = operator.methodcaller("random")
_FILTER = cv2.KalmanFilter(1, 1)


class _History(list):
    pass


class _Noise:
    count = 0

    def __array__(self, dtype=None, copy=None):
        return np.random.rand(6)

    def __float__(self):
        return random.random()

    def __str__(self):
        return str(random.random())

    def __call__(self, x):
        self.count += 1
        return x


_HISTORY, _NOISE = _History(), _Noise()


@functools.cache
def _cached_noise():
    return np.random.rand()


def _remember(x, seen=[]):
    seen.append(x)
    return x


def urandom(x):
    return x + os.urandom(1)[0]  # refused: IMPURE


def unique_id(x):
    return x + uuid.uuid4().int % 2  # refused: IMPURE


def library_draws_inside(x):
    return x + scipy.sparse.random(1, 6, 0.5).toarray()  # refused: NO_RULE


def ufunc_of_a_callback(x):
    return x + _JITTER(1.0)  # refused: NO_RULE


def method_caller(x):
    return x + _DRAW(_RNG)  # refused: NO_RULE


def object_draws_as_an_array(x):
    return x + np.cumsum(_NOISE)  # refused: ARGUMENT


def object_draws_as_text(x):
    return x + (f"{_NOISE}" < "0.5")  # refused: ARGUMENT


def cached_draw(x):
    return x + _cached_noise()  # refused: IMPURE


def clock(x):
    return x + time.time()  # refused: IMPURE


def date(x):
    return x + datetime.datetime.now().second  # refused: IMPURE


def environment(x):
    return x * float(os.environ["GAIN"])  # refused: IMPURE


def environment_with_a_default(x):
    return x * float(os.environ.get("GAIN", "1"))  # refused: IMPURE


def environment_is_tested(x):
    return x * ("GAIN" in os.environ)  # refused: IMPURE


def file_is_parsed(x):
    return x + np.fromregex(__file__, r"_calls = (\d)", [("k", int)])["k"][0]  # refused: NO_RULE


def global_counter(x):
    global _calls
    _calls += 1  # refused: CAPTURED_WRITE
    return x


def counter_on_self(x):
    return _NOISE(x)  # refused: CAPTURED_WRITE


def iterator_outlives_the_call(x):
    return x + next(_COUNTER)  # refused: IMPURE


def cache(x):
    return _CACHE.setdefault("first", x)  # refused: CAPTURED_WRITE


def default_dict(x):
    return x + _COUNTS["a"]  # refused: CAPTURED_WRITE


def queue(x):
    _QUEUE.rotate()  # refused: CAPTURED_WRITE
    return x + _QUEUE[0]


def queue_is_extended(x):
    queue = _QUEUE
    queue += [1]  # refused: CAPTURED_WRITE
    return x


def captured_set(x):
    _SEEN.add(2)  # refused: CAPTURED_WRITE
    return x


def mutable_default(x):
    return _remember(x)  # refused: CAPTURED_WRITE


def bound_method_of_a_list(x):
    _RECORD(1)  # refused: CAPTURED_WRITE
    return x


def subclass_of_list(x):
    _HISTORY.append(1)  # refused: CAPTURED_WRITE
    return x


def bound_method_of_an_array(x):
    _FILL(1)  # refused: CAPTURED_WRITE
    return x


def buffer_through_a_view(x):
    np.add(_BUFFER[:3], 1, out=_BUFFER[:3])  # refused: CAPTURED_WRITE
    return x


def buffer_after_a_join(x, c):
    out = _BUFFER if c else np.zeros(6)
    out += x  # refused: CAPTURED_WRITE
    return out


def stateful_library_object(x):
    return x + _FILTER.predict()[0]  # refused: NO_RULE


def library_changes_a_list(x):
    order = [0, 2]
    bisect.insort(order, 1)  # refused: NO_RULE
    return x[order]


def changes_its_argument_and_returns_nothing(x):  # refused: RESULT
    x += 1


def copies_of_captured_things_are_free(x):
    log, out = list(_LOG), _BUFFER.copy()
    log.append(x)
    out += log[0]
    return out, len(_QUEUE), 1 in _SEEN
