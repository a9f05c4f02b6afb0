"""`np2tf.auto`. Nothing here loads TensorFlow or the compiler until a tensor arrives."""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

from np2tf import trees
from np2tf.api.arguments import described, is_tensor, unwrapped
from np2tf.api.reporting import is_inside_python_op, show, without_our_frames
from np2tf.errors import Code, ConversionError, Note
from np2tf.signature import Examples, Options

if TYPE_CHECKING:
    from np2tf.api.cache import Cache

_P = ParamSpec("_P")
_R = TypeVar("_R")
_STILL_PYTHON = Note(
    "this function is running in Python, inside numpy_function, py_function or from_generator; "
    "hand it straight to Dataset.map, and it runs in the graph"
)


class Auto(Generic[_P, _R]):
    """A function that runs as written on NumPy's arrays, and as TensorFlow code on tensors."""

    autograph_info__ = None  # the mark that do_not_convert leaves, which needs no TensorFlow this way

    def __init__(self, original: Callable[_P, _R], options: Options) -> None:
        functools.update_wrapper(self, original, updated=())
        self.original, self.options = original, options
        self._shown: set[Note] = set()
        self._shared: dict[str, Cache] = {}  # with its bound methods; filled when the compiler is first needed

    @overload
    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R: ...
    @overload
    def __call__(self, /, *args: Any, seed: Any, **kwargs: Any) -> _R: ...
    @without_our_frames
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if _STILL_PYTHON not in self._shown and is_inside_python_op():
            show([_STILL_PYTHON], self._shown)
        if _has_tensor(args, kwargs):
            return self._run(args, kwargs, batched=False)
        if kwargs and self._seed_keyword in kwargs and not self._takes_any_keyword:
            raise TypeError(f"`{self._seed_keyword}` is for calls on tensors; on arrays, the original draws as written")
        return self.original(*args, **kwargs)

    @without_our_frames
    def batched(self, /, *args: Any, **kwargs: Any) -> Any:
        """The function on every row of a batch. Tensors have a batch axis; other arguments are constants."""
        if not _has_tensor(args, kwargs):
            advice = "pass the batch as tf.constant(batch)"
            raise ConversionError(Code.BAD_INPUT, "`.batched` got no tensor, and other arguments are constants", advice)
        return self._run(args, kwargs, batched=True)

    @without_our_frames
    def source(self, /, *specs: Any, **named: Any) -> str:
        """The module that `np2tf convert` would write.

        Each argument is one sample's `tf.TensorSpec`, example array or type such as `"uint8[H,W,3]"`, or a constant.
        """
        from np2tf.compiler import compile_function, render_module

        args, kwargs = tuple(map(described, specs)), {name: described(spec) for name, spec in named.items()}
        return render_module([compile_function(self.original, args, kwargs, self.options)])

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any], batched: bool) -> Any:
        from np2tf.api.cache import Cache

        own = {name: value for name, value in kwargs.items() if name != self._seed_keyword}
        generated = self._shared.setdefault("cache", Cache()).generated(self.original, args, own, self.options, batched)
        show(generated.notes, self._shown)
        return generated(*args, **kwargs)

    @functools.cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        try:
            return dict(inspect.signature(self.original).parameters)
        except (TypeError, ValueError):  # a C function
            return {}

    @property
    def _takes_any_keyword(self) -> bool:
        return any(parameter.kind is parameter.VAR_KEYWORD for parameter in self._parameters.values())

    @property
    def _seed_keyword(self) -> str:
        names = itertools.chain(["seed"], (f"seed_{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in self._parameters)

    def __get__(self, instance: Any, owner: type | None = None) -> Auto[..., _R]:
        bind = getattr(type(self.original), "__get__", None)
        if bind is None or (method := bind(self.original, instance, owner)) is self.original:
            return self
        bound = Auto(method, self.options)
        bound._shown, bound._shared = self._shown, self._shared
        return bound

    def __reduce__(self) -> str | tuple[Any, ...]:
        """A decorated function has taken its original's name, by which pickle would look for the original."""
        name = getattr(self, "__qualname__", "")
        if inspect.ismethod(self.original):
            receiver = self.original.__self__
            if isinstance(inspect.getattr_static(receiver, self.original.__name__, None), Auto):
                return getattr, (receiver, self.original.__name__)
        named: Any = sys.modules.get(self.__module__)
        for step in name.split("."):
            named = getattr(named, step, None)
        if named is self:
            return name
        return Auto, (self.original, self.options)

    def __repr__(self) -> str:
        return f"np2tf.auto({self.original!r})"


def _has_tensor(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return "tensorflow" in sys.modules and any(map(is_tensor, trees.leaves((args, kwargs))))


@overload
def auto(
    function: Callable[_P, _R],
    *,
    float32: bool = ...,
    jit: bool = ...,
    fallback: bool = ...,
    returns: Any = ...,
    examples: Any = ...,
) -> Auto[_P, _R]: ...
@overload
def auto(
    *, float32: bool = ..., jit: bool = ..., fallback: bool = ..., returns: Any = ..., examples: Any = ...
) -> Callable[[Callable[_P, _R]], Auto[_P, _R]]: ...
def auto(
    function: Any = ...,
    *,
    float32: bool | None = None,
    jit: bool | None = None,
    fallback: bool | None = None,
    returns: dict[str, Any] | None = None,
    examples: Any = None,
) -> Any:
    """Make a NumPy function, unedited, fit for `Dataset.map`. It is compiled when it first meets tensors.

    `float32=True` computes in float32 what NumPy would widen to float64. `jit=False` keeps XLA out.
    `fallback=True` runs in Python what cannot be converted. The types of files and of Python regions are learned
    from `examples`, a source such as `pipeline` takes; or `returns` states them, as in `{"np.load": "float32[N,3]"}`.
    """
    given: dict[str, Any] = {"float32": float32, "jit": jit, "fallback": fallback, "returns": returns}
    if function is ...:
        return functools.partial(auto, examples=examples, **given)
    function, options = unwrapped(function, **given)
    if examples is not None:
        options = replace(options, examples=Examples(functools.partial(_first_samples, examples)))
    return Auto(function, options)


def _first_samples(source: Any) -> Any:
    from np2tf.api.examples import examples_from

    return examples_from(source).read()
