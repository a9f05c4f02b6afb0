"""How a converted function is arranged in tf.data: order, seeds, batching, parallelism and prefetch."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.columns import _element_spec, _normalised, _row_count
from np2tf.runtime.draws import _keys
from np2tf.runtime.epochs import _epoch_keys, _epochs, _restorable, _stream
from np2tf.runtime.failures import _names_of, _naming
from np2tf.runtime.padding import _batches
from np2tf.runtime.shuffling import _MOST_SORTED, _shuffled_rows
from np2tf.runtime.skipping import _without_failures
from np2tf.runtime.sources import _reader

_SHUFFLE_BUFFER = 10_000  # elements of a Dataset
_LARGE_BATCH = 32 << 20  # bytes
_UNDER_WAY = 32  # samples, on a machine with few cores

Stage = tuple[Callable[..., Any], str | None]  # a function, and its keyword for the seed if it draws
Parts = tuple[int, int | None]  # the most rows to work on at once: under malloc, and under an allocator that pools
Reader = Callable[[Any], tuple[Any, Any]]  # from an element to a sample or a batch, and its position if that is known


def _pipeline(
    source: Any,
    batch_size: int | None,
    drop_remainder: bool = False,
    shuffle: bool | int = False,
    seed: int | None = None,
    padded: bool = False,
    after_batch: Callable[..., Any] | None = None,
    *,
    pad_value: Any = None,
    ragged: bool = False,
    on_error: str = "raise",
    copy: bool = True,
    whole: Stage | None = None,
    per_sample: Stage | None = None,
    per_batch: Stage | None = None,
    rows_at_once: Parts | None = None,
    has_checks: bool = False,
    has_python: bool = False,
    is_large: bool = False,
) -> Any:
    """Runs `per_sample`, batches, and runs `per_batch`. What cannot be done a batch at a time goes through `whole`."""
    _check_settings(batch_size, shuffle, seed, padded, pad_value, ragged, on_error, copy)
    source, skips = _normalised(source), on_error == "skip"
    uneven = not all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(_element_spec(source)))
    if whole and (padded or ragged or skips or batch_size is None or (uneven and not per_sample) or not per_batch):
        per_sample, per_batch = whole, None
    rows = None if per_sample else batch_size
    epochs = None if seed is None else _epochs(seed)
    if isinstance(source, tf.data.Dataset):
        drop_remainder = drop_remainder or bool(tf.get_static_value(source.cardinality()) == -1)  # it never ends
        dataset, read = _from_dataset(source, rows, drop_remainder, shuffle, seed, has_checks or skips)
    else:
        drop_remainder = drop_remainder or (rows is not None and _row_count(source) % rows == 0)
        dataset, read = _from_arrays(source, rows, drop_remainder, shuffle, epochs, copy)
    seeds = None
    if seed is not None and any(stage and stage[1] for stage in (per_sample, per_batch)):
        seeds = _epoch_keys(epochs, rows or 1)  # they count samples, so the batch size makes no difference

    def named(element: Any) -> Any:
        element, position = read(element)
        return element, _names_of(element, position, int(rows is not None)) if has_checks or skips else ()

    calls = tf.data.AUTOTUNE if has_python else _calls_under_way(batch_size or 1, is_large)
    if per_sample:
        dataset = _each_sample(dataset, named, seeds, per_sample, per_batch, skips, calls)
        if batch_size is not None:
            dataset = _batches(dataset, batch_size, drop_remainder, padded and not per_batch, pad_value, ragged)
    if per_batch:

        def run(element: Any, seeds: Any = None) -> Any:
            if not per_sample and seeds is not None:
                seeds += tf.range(batch_size, dtype=tf.int64)
            element, names, seeds = element if per_sample else (*named(element), seeds)
            return _whole_batch(per_batch, (element, names), seeds, batch_size, drop_remainder, rows_at_once)

        dataset = _mapped(dataset, run, None if per_sample else seeds)
    if after_batch:
        stage = after_batch, None if seed is None else "seed"
        seeds = None if seed is None else _epoch_keys(epochs, 1)
        dataset = _mapped(dataset, lambda element, seed=None: _called(stage, element, (), seed), seeds)
    if per_sample and not per_batch and calls != tf.data.AUTOTUNE:
        dataset = _with_own_threads(dataset)
    dataset = dataset.prefetch(_batches_ahead(dataset))
    return dataset if seed is None else _restorable(dataset, epochs)


def _check_settings(
    batch_size: Any, shuffle: Any, seed: Any, padded: Any, pad_value: Any, ragged: Any, on_error: Any, copy: Any
) -> None:
    def is_integer(value: Any) -> bool:
        return isinstance(value, (int, np.integer)) and not isinstance(value, bool)

    if batch_size is not None and not (is_integer(batch_size) and batch_size > 0):
        raise ValueError(f"batch_size must be a positive integer, or None for no batching, not {batch_size!r}")
    if not isinstance(shuffle, (bool, np.bool_)) and not (is_integer(shuffle) and shuffle >= 0):
        raise ValueError(f"shuffle must be True, False or the size of a buffer, not {shuffle!r}")
    if seed is not None and not (is_integer(seed) and 0 <= seed < 2**64):
        raise ValueError(f"seed must be None or an integer from 0 to 2**64 - 1, not {seed!r}")
    for name, flag in (("padded", padded), ("ragged", ragged), ("copy", copy)):
        if not isinstance(flag, (bool, np.bool_)):
            advice = "; to pad with that, pass it as pad_value" if name == "padded" else ""
            raise ValueError(f"{name} must be True or False, not {flag!r}{advice}")
    if padded and ragged:
        raise ValueError("batches are either padded or ragged, so pass only one of the two")
    if pad_value is not None and not padded:
        raise ValueError("pad_value goes with padded=True")
    if on_error not in ("raise", "skip"):
        raise ValueError(f'on_error must be "raise" or "skip", not {on_error!r}')


def _called(stage: Stage, element: Any, names: Any, seed: Any) -> Any:
    """As `Dataset.map` would call it."""
    function, keyword = stage
    args = element if type(element) is tuple else (element,)
    return _naming(names, lambda: function(*args, **({keyword: seed} if keyword else {})))


def _batches_ahead(dataset: Any) -> int:
    """One large batch is enough to keep ready, as the next is under way meanwhile."""
    specs = [spec for spec in tf.nest.flatten(dataset.element_spec) if isinstance(spec, tf.TensorSpec)]
    return 1 if sum((spec.shape.num_elements() or 0) * spec.dtype.size for spec in specs) > _LARGE_BATCH else 2


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _with_own_threads(dataset: Any) -> Any:
    """Two a core, as a thread waits whenever a kernel hands on a part of its work. A choice already made stands."""
    is_limited = tf.config.threading.get_inter_op_parallelism_threads() or "TF_NUM_INTEROP_THREADS" in os.environ
    if is_limited or not tf.executing_eagerly() or dataset.options().threading.private_threadpool_size is not None:
        return dataset
    options = tf.data.Options()
    options.threading.private_threadpool_size = 2 * _cores()
    return dataset.with_options(options)


def _calls_under_way(batch_size: int, is_large: bool) -> Any:
    """AUTOTUNE stops at one a core, which then idles between samples. With small batches, samples may be huge.

    Each call holds its intermediates, so those with large results get fewer.
    """
    calls = max(2 * _cores(), min(batch_size, _UNDER_WAY // 4 if is_large else _UNDER_WAY))
    return calls if 2 * batch_size >= _UNDER_WAY else tf.data.AUTOTUNE


def _mapped(dataset: Any, function: Callable[..., Any], seeds: Any = None, calls: Any = tf.data.AUTOTUNE) -> Any:
    """`function` takes an element whole, and its seed if there are any."""
    if seeds is not None:
        dataset = tf.data.Dataset.zip((dataset, seeds))
    is_unpacked = seeds is None and type(dataset.element_spec) is tuple
    call = tf.autograph.experimental.do_not_convert(lambda *parts: function(parts) if is_unpacked else function(*parts))
    return dataset.map(call, calls, deterministic=True)


def _each_sample(
    dataset: Any, named: Any, seeds: Any, stage: Stage, per_batch: Stage | None, skips: bool, calls: Any
) -> Any:
    def run(element: Any, seed: Any = None) -> Any:
        if seed is None and stage[1] and per_batch and per_batch[1]:  # both stages must see one seed
            seed = tf.bitcast(_keys(None), tf.int64)
        element, names = named(element)
        result = _called(stage, element, names, seed)
        return (tuple(result), names, seed) if per_batch else result

    if not skips:
        return _mapped(dataset, run, seeds, calls)
    samples = tf.data.Dataset.zip((dataset,) if seeds is None else (dataset, seeds))
    return _without_failures(samples, run, lambda element, *_: named(element)[1])


def _allocator_pools() -> bool:
    """With oneDNN on, TensorFlow keeps freed memory in a pool of its own. Only then does it have figures for it."""
    try:
        tf.config.experimental.get_memory_info("CPU:0")
    except ValueError:
        return False
    return True


def _part_size(size: int, limits: Parts | None) -> int:
    """The rows in each of the equal parts that a batch is worked on in. A divisor spares filling up the last."""
    most = limits[_allocator_pools()] if limits else None
    if most is None or 2 * most > size:
        return size
    return next((rows for rows in range(most, most // 2, -1) if size % rows == 0), -(-size // -(-size // most)))


def _whole_batch(stage: Stage, named: Any, seeds: Any, size: Any, is_full: bool, limits: Parts | None) -> Any:
    """A short batch is filled up with its last row, so that the function only ever sees one shape.

    `named` is the batch, and the names of its samples.
    """
    part = _part_size(size, limits)
    total = -(-size // part) * part
    columns = tf.nest.flatten(named)
    rows = size if is_full else tf.shape(columns[0])[0]
    if stage[1] and (seeds is not None or not is_full):
        columns.append(seeds if seeds is not None else tf.bitcast(_keys(None, size), tf.int64))

    def filled() -> Any:
        return [tf.gather(x, tf.minimum(tf.range(total), rows - 1)) for x in columns]

    def run(given: Any) -> Any:
        count = len(tf.nest.flatten(named))
        element, names = tf.nest.pack_sequence_as(named, given[:count])
        return _called(stage, element, names, (*given[count:], None)[0])

    is_exact = is_full and total == size
    full = columns if is_exact else filled() if is_full else tf.cond(rows < total, filled, lambda: columns)
    full = [x if x.shape[0] == total else tf.ensure_shape(x, [total, *x.shape[1:]]) for x in full]
    result = run(full) if part == total else _in_parts(run, full, part)
    return result if is_exact else tf.nest.map_structure(lambda x: None if x is None else x[:rows], result)


def _in_parts(run: Callable[[Any], Any], columns: Any, part: int) -> Any:
    """A few rows at a time, so that the intermediates stay in the cache, and their memory is used again."""
    total, results = columns[0].shape[0], []

    def tensors_of(*given: Any) -> Any:
        results.append(run(given))
        return [x for x in tf.nest.flatten(results[-1]) if x is not None]

    specs = [tf.TensorSpec([part, *x.shape[1:]], x.dtype) for x in columns]
    traced = tf.function(tensors_of, autograph=False).get_concrete_function(*specs)

    def step(start: Any) -> Any:
        return traced(*(tf.ensure_shape(x[start : start + part], spec.shape) for x, spec in zip(columns, specs)))

    like = traced.structured_outputs
    dtypes = [x.dtype for x in like]
    parts = tf.map_fn(step, tf.range(0, total, part), fn_output_signature=dtypes, parallel_iterations=1)
    shapes = ([total, *tf.unstack(tf.shape(x))[2:]] for x in parts)
    joined = (tf.ensure_shape(tf.reshape(x, s), [total, *own.shape[1:]]) for x, s, own in zip(parts, shapes, like))
    return tf.nest.map_structure(lambda x: None if x is None else next(joined), results[-1])


def _from_dataset(
    dataset: Any, rows: int | None, drop_remainder: bool, shuffle: bool | int, seed: int | None, numbered: bool
) -> tuple[Any, Reader]:
    """Samples from files, whose number is unknown, are not numbered: that would stop workers sharding by file."""
    numbered = numbered and (tf.get_static_value(dataset.cardinality()) or 0) > 0
    dataset = dataset.enumerate() if numbered else dataset
    if shuffle:
        dataset = dataset.shuffle(_SHUFFLE_BUFFER if shuffle == 1 else shuffle, _stream(seed, 1))
    dataset = dataset if rows is None else dataset.batch(rows, drop_remainder=drop_remainder)
    return dataset, lambda element: element[::-1] if numbered else (element, None)


def _from_arrays(
    columns: Any, rows: int | None, drop_remainder: bool, shuffle: bool | int, epochs: Any, copy: bool
) -> tuple[Any, Reader]:
    """A dataset that only says where each sample or batch is, and the function that reads it from there."""
    count, readers = _row_count(columns), tf.nest.map_structure(lambda column: _reader(column, copy), columns)

    def read(where: Any) -> tuple[Any, Any]:
        positions = tf.range(where.start, tf.minimum(where.stop, count)) if isinstance(where, slice) else where
        return tf.nest.map_structure(lambda reader: reader(where), readers), positions

    starts = tf.data.Dataset.range(0, count - count % rows if rows and drop_remainder else count, rows or 1)
    if not shuffle or count < 2:
        return starts, lambda start: read(slice(start, start + rows) if rows else start)
    if epochs is None and count <= _MOST_SORTED:  # a buffer also gives the workers of a tf.data service new orders
        return _from_dataset(tf.data.Dataset.range(count), rows, drop_remainder, count, None, False)[0], read
    # Workers of a tf.data service must agree on the order, or samples would be lost and repeated.
    keys = _epoch_keys(_epochs(None) if epochs is None else epochs, 0, np.random.default_rng().integers(2**62))
    return _shuffled_rows(starts, keys, count, rows), read
