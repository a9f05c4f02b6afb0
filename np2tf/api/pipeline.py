"""`np2tf.pipeline`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from np2tf import emit, trees
from np2tf.api.arguments import restored, typed_call, unwrapped
from np2tf.api.auto import Auto
from np2tf.api.indexed import Indexed, gives_batches, is_indexed
from np2tf.api.reporting import show, without_our_frames
from np2tf.compiler import compile_function, render_pipeline
from np2tf.runtime.epochs import _stream
from np2tf.runtime.pipelines import _check_settings
from np2tf.runtime.sources import _columns, _row_count
from np2tf.signature import Options


class _Unstated(int):
    """A default that can be told from the same number given by the caller."""


_USUAL_SIZE = _Unstated(128)


@without_our_frames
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
) -> tf.data.Dataset:
    """A batched Dataset of a NumPy function's results, in the fastest arrangement.

    `source` is a Dataset; or an array, list, pandas column or memory map, or a tuple or dict of them; or an object with
    `__len__` and `__getitem__`, which may also be given alone, in place of the function. Samples reach the function as
    `Dataset.map` would pass them. `batch_size=None` leaves them unbatched.

    `shuffle` gives a new order in each epoch; for a Dataset it may be the buffer's size. `seed` makes the whole run
    repeatable. `padded` fills results that differ in shape with zeros. `after_batch` is a NumPy function written for a
    whole batch, such as mixup. The other options are those of `np2tf.auto`.
    """
    _check_settings(batch_size, shuffle, seed)
    given = {"float32": float32, "jit": jit, "fallback": fallback, "returns": returns}
    if source is None and not is_indexed(function):
        raise TypeError("pipeline needs a source of samples, unless it is given an object with __len__ and __getitem__")
    indexed = function if source is None else source
    if batch_size is _USUAL_SIZE:
        batch_size = None if gives_batches(indexed) else int(_USUAL_SIZE)
    function, options = unwrapped(type(function).__getitem__ if source is None else function, **given)
    arranged = functools.partial(_arranged, options=options)
    last: dict[str, Any] = {"batch_size": batch_size, "drop_remainder": drop_remainder, "padded": padded}
    last["after_batch"] = after_batch and _seeded(Auto(*unwrapped(after_batch, **given)))
    if is_indexed(indexed):
        items = Indexed(indexed, options)
        elements, buffer = items.elements(shuffle)
        reading = functools.partial(arranged, items.function, items.args, elements, is_whole=True, shuffle=buffer)
        if source is None:
            return reading(seed=seed, **last)
        source, shuffle = reading(seed=_stream(seed, 2), batch_size=None), False
    if isinstance(source, tf.data.Dataset):
        element = source.element_spec
    else:
        _row_count(source := _columns(source))
        element = trees.map_leaves(lambda column: tf.TensorSpec(column.shape[1:], _dtype(column)), source)
    args, _ = typed_call(element if type(element) is tuple else (element,), {})
    return arranged(function, args, source, shuffle=shuffle, seed=seed, **last)


def _dtype(column: Any) -> Any:
    return column.dtype if tf.is_tensor(column) else column.dtype.newbyteorder("=")


def _seeded(function: Auto[..., Any]) -> Callable[..., Any]:
    """The generated pipeline passes `seed`, which the user's function may have taken as a name of its own."""
    return lambda *batch, seed=None: function(*batch, **{function._seed_keyword: seed})


def _arranged(
    function: Any, args: tuple[Any, ...], source: Any, options: Options, is_whole: bool = False, **settings: Any
) -> Any:
    """Runs the same `name_pipeline` that `np2tf convert` writes. With `is_whole`, the function has no batch stage."""
    compiled = compile_function(function, args, {}, options)
    show(compiled.notes, set())
    size = None if is_whole else settings["batch_size"]
    module = emit.load(render_pipeline(compiled, size, settings.get("padded", False)))
    model, after_batch = compiled.sample.result, settings.pop("after_batch", None)

    def finished(*batch: Any, seed: Any = None) -> Any:
        result = restored(model, batch if type(model) in (tuple, list) else batch[0])
        if after_batch is None:
            return result
        return after_batch(*(result if type(result) in (tuple, list) else (result,)), seed=seed)

    finish = finished if after_batch or _has_own_types(model) else None
    return getattr(module, f"{compiled.name}_pipeline")(source, after_batch=finish, **settings)


def _has_own_types(tree: Any) -> bool:
    members = trees.children(tree)
    return members is not None and (type(tree) not in (tuple, list, dict) or any(map(_has_own_types, members.values())))
