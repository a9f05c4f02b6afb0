"""`np2tf.pipeline`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import tensorflow as tf

from np2tf import emit, trees
from np2tf.api.arguments import restored, unwrapped
from np2tf.api.auto import Auto
from np2tf.api.examples import first_elements
from np2tf.api.garbage import collecting_later
from np2tf.api.indexed import Indexed, compiled_items
from np2tf.api.reporting import show, without_our_frames
from np2tf.api.sources import Source
from np2tf.api.workers import Workers, worker_count
from np2tf.compiler import Compiled, compile_function, render_pipeline
from np2tf.errors import ConversionError
from np2tf.project.datasets import gives_batches, is_dataset
from np2tf.project.mistakes import bad_input
from np2tf.runtime.epochs import _stream
from np2tf.runtime.pipelines import _check_settings
from np2tf.signature import Examples
from np2tf.state import State


class _Unstated(int):
    """A default that can be told from the same number given by the caller."""


_USUAL_SIZE = _Unstated(128)
_EXAMPLE_BATCHES = 3


@dataclass(frozen=True)
class Settings:
    """The arguments of a generated pipeline, after its source."""

    batch_size: int | None
    drop_remainder: bool = False
    shuffle: bool | int = False
    seed: int | None = None
    padded: bool = False
    after_batch: Callable[..., Any] | None = None
    pad_value: Any = None
    ragged: bool = False
    on_error: str = "raise"
    copy: bool = True

    @property
    def needs_whole(self) -> bool:
        """A batch stage pads with zeros only, and fails as a whole."""
        return self.ragged or self.pad_value is not None or self.on_error == "skip"


@without_our_frames
@collecting_later()
def pipeline(
    function: Any,
    source: Any = None,
    batch_size: int | None = _USUAL_SIZE,
    drop_remainder: bool = False,
    shuffle: bool | int = False,
    seed: int | None = None,
    padded: bool = False,
    after_batch: Callable[..., Any] | None = None,
    *,
    float32: bool | None = None,
    jit: bool | None = None,
    fallback: bool | None = None,
    returns: dict[str, Any] | None = None,
    pad_value: Any = None,
    ragged: bool = False,
    on_error: Literal["raise", "skip"] = "raise",
    copy: bool = True,
    workers: int | None = None,
) -> tf.data.Dataset:
    """A batched Dataset of a NumPy function's results, in the fastest arrangement.

    `source` is a Dataset; or an array, list, pandas column or memory map, or a tuple or dict of them; or an object with
    `__len__` and `__getitem__`, which may also be given alone, in place of the function. Samples reach the function as
    `Dataset.map` would pass them. `batch_size=None` leaves them unbatched.

    `shuffle` gives a new order in each epoch; for a Dataset it may be the buffer's size. `seed` makes the whole run
    repeatable. Results that differ in shape need `ragged`, or `padded`, which adds zeros or `pad_value`.
    `after_batch` is a NumPy function written for a whole batch, such as mixup. `on_error="skip"` drops and reports
    each sample that fails. With `copy=False`, arrays are read in place. What stays in Python runs in
    threads, or in that many `workers` processes.

    The other options are those of `np2tf.auto`.
    """
    _check_settings(batch_size, shuffle, seed, padded, pad_value, ragged, on_error, copy)
    given = {"float32": float32, "jit": jit, "fallback": fallback, "returns": returns}
    if source is None and not is_dataset(function):
        raise TypeError("pipeline needs a source of samples, unless it is given an object with __len__ and __getitem__")
    indexed = function if source is None else source
    if batch_size is _USUAL_SIZE:
        batch_size = None if gives_batches(indexed) else int(_USUAL_SIZE)
    function, options = unwrapped(type(function).__getitem__ if source is None else function, **given)
    options = replace(options, workers=worker_count(workers), seeded=seed is not None)
    finish = None if after_batch is None else Auto(*unwrapped(after_batch, **given))
    settings = Settings(batch_size, drop_remainder, shuffle, seed, padded, finish, pad_value, ragged, on_error, copy)
    if is_dataset(indexed):
        items, compiled = compiled_items(indexed, options, copy)
        show([*items.reshuffle.notes, *compiled.notes], set())
        if source is None:
            return _of_items(items, compiled, settings, Workers(compiled))
        alone = Settings(None, shuffle=shuffle, seed=_stream(seed, 2), on_error=on_error)
        reading = functools.partial(_of_items, items, compiled, alone, Workers(compiled))
        samples, settings = Source(reading()), replace(settings, shuffle=False)
        examples = Examples(functools.cache(lambda: Source(reading()).examples.read()))  # the first epoch stays unread
    else:
        examples = (samples := Source(source, function)).examples
    try:
        compiled = compile_function(function, samples.args, {}, replace(options, examples=examples))
    except ConversionError as error:
        if samples.is_empty:  # an empty list has no type, so the refusal is beside the point
            raise bad_input("the source has no samples", "check the folder or the pattern that lists them") from error
        raise
    show(compiled.notes, set())
    pool, data, spare = Workers(compiled), samples.data, functools.partial(samples.replayed, examples)
    dataset = arranged(compiled, data, settings, spare)
    if samples.data is not data:  # `after_batch` needed a look at a generator, which now has to go on from there
        dataset = arranged(compiled, samples.data, settings, spare)
    return pool.serving(dataset)


def _of_items(items: Indexed, compiled: Compiled, settings: Settings, workers: Workers) -> tf.data.Dataset:
    items.after_hooks = workers.refresh
    elements, buffer = items.elements(settings.shuffle, _stream(settings.seed, 3))

    def spare() -> tf.data.Dataset:
        return items.elements(False, _stream(settings.seed, 3))[0]

    return workers.serving(arranged(compiled, elements, replace(settings, shuffle=buffer), spare, items.owner))


def _seeded(function: Auto[..., Any]) -> Callable[..., Any]:
    """The generated pipeline passes `seed`, which the user's function may have taken as a name of its own."""
    return lambda *batch, seed=None: function(*batch, **{function._seed_keyword: seed})


def arranged(
    compiled: Compiled,
    source: Any,
    settings: Settings,
    spare: Callable[[], tf.data.Dataset] | None = None,
    owner: object = None,
) -> tf.data.Dataset:
    """Runs the same `name_pipeline` that `np2tf convert` writes. A method of an `owner` has no batch stage.

    `spare` gives samples like the source's, which may be read without disturbing it.
    """
    size = None if owner is not None or settings.needs_whole else settings.batch_size
    module = emit.load(render_pipeline(compiled, size, settings.padded))
    run = getattr(module, f"{compiled.name}_pipeline")
    model, after_batch = compiled.graph.result, settings.after_batch

    def result_of(batch: tuple[Any, ...]) -> Any:
        return restored(model, batch if type(model) in (tuple, list) else batch[0])

    def first_batches(samples: Callable[[], tf.data.Dataset]) -> list[tuple[Any, ...]]:
        # They are asked for while the last stage is traced. What Python regions change meanwhile is put back.
        with tf.init_scope(), State({"": (compiled.function, *compiled.captures, owner)}).preserved():
            few = samples().take(_EXAMPLE_BATCHES * (settings.batch_size or 1))
            batches = first_elements(run(few, **vars(replace(settings, shuffle=False, after_batch=None))))
        return [_as_arguments(result_of(batch)) for batch in batches]

    if isinstance(after_batch, Auto):
        options = replace(after_batch.options, seeded=settings.seed is not None)
        if spare and options.examples is None:
            options = replace(options, examples=Examples(functools.cache(functools.partial(first_batches, spare))))
        after_batch = _seeded(Auto(after_batch.original, options))

    def finished(*batch: Any, seed: Any = None) -> Any:
        result = result_of(batch)
        return result if after_batch is None else after_batch(*_as_arguments(result), seed=seed)

    finish = finished if after_batch or _has_own_types(model) else None
    return run(source, **vars(replace(settings, after_batch=finish)))


def _as_arguments(result: Any) -> tuple[Any, ...]:
    return tuple(result) if type(result) in (tuple, list) else (result,)


def _has_own_types(tree: Any) -> bool:
    members = trees.children(tree)
    return members is not None and (type(tree) not in (tuple, list, dict) or any(map(_has_own_types, members.values())))
