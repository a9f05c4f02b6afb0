"""`np2tf.layer`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from keras.src.saving.serialization_lib import in_safe_mode  # Keras has no public way to ask

from np2tf.api.arguments import unwrapped
from np2tf.api.reporting import show
from np2tf.api.serving import graphs
from np2tf.api.serving.forms import CompiledForms, Forms
from np2tf.errors import Note
from np2tf.runtime.layers import _batch_specs, _layer_arguments, _layer_seed, _symbolic_results
from np2tf.runtime.private import _is_under_xla


def layer(
    function: Callable[..., Any],
    inference: Callable[..., Any] | None = None,
    *,
    seed: int | None = None,
    name: str | None = None,
    float32: bool | None = None,
    jit: bool | None = None,
) -> keras.layers.Layer:
    """A Keras layer that runs a NumPy function, written for one sample, on each row of its batch.

    A function that draws runs only when `training=True`. At other times the layer runs `inference`, or passes its
    input on. A function with no draws always runs. `float32` and `jit` are the options of `np2tf.auto`.
    """
    if keras.backend.backend() != "tensorflow":
        raise ValueError(f"np2tf.layer needs Keras's TensorFlow backend, not {keras.backend.backend()}")

    def forms(original: Any) -> Forms:
        return CompiledForms(*unwrapped(original, float32=float32, jit=jit))

    return Converted(forms(function), None if inference is None else forms(inference), seed, name=name)


@keras.saving.register_keras_serializable("np2tf")
class Converted(keras.layers.Layer):  # type: ignore[misc]
    """Its config holds graphs, so loading it needs none of the user's code, and runs no text."""

    def __init__(self, function: Forms, inference: Forms | None, seed: int | None = None, **options: Any) -> None:
        super().__init__(**{**options, "autocast": False})
        self._function, self._inference, self._seed = function, inference, seed
        self._generator = keras.random.SeedGenerator(seed)
        self._show = functools.partial(show, shown=set())

    def build(self, input_shape: Any) -> None:
        """Shapes alone say too little. The function is compiled when the dtypes are known too."""

    def compute_output_spec(self, inputs: Any, training: bool | None = None) -> Any:
        results = _symbolic_results(self._graph(inputs, training=True), inputs)
        served = self._graph(inputs, training=False)
        types = [
            tf.nest.flatten(_batch_specs(x)) for x in (results, _symbolic_results(served, inputs) if served else inputs)
        ]
        if types[0] != types[1]:
            message = f"the layer {self.name} gives {types[0]} in training, but {types[1]} at other times"
            self._show([Note(f"{message}; pass an `inference` function whose results are of the same types")])
        return results

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if (graph := self._graph(inputs, bool(training))) is None:
            return inputs
        if _is_under_xla():
            graph = self._under_xla(graph)
        return graph(*_layer_arguments(inputs), seed=_layer_seed(self._generator) if graph.draws else 0)

    def _graph(self, inputs: Any, training: bool) -> Any:
        """None if the input is passed on. Both functions are compiled, so that either can be saved."""
        specs = _layer_arguments(_batch_specs(inputs))
        graph = self._function.graph(specs)
        served = self._inference.graph(specs) if self._inference and graph.draws else None
        if self._inference and not graph.draws:
            self._show([Note(f"the function of the layer {self.name} draws nothing, so `inference` is never used")])
        return graph if training or not graph.draws else served

    def _under_xla(self, graph: graphs.Graph) -> graphs.Graph:
        forms = self._function if self._inference is None or graph in self._function.graphs else self._inference
        if refusal := forms.xla_refusal(graph):
            raise refusal
        self._show(
            Note(f"jit_compile=True drops this check, so bad input goes unseen: {text}") for text in graph.checks
        )
        self._show([] if forms.is_guarded(graph) else [self._unguarded])
        return forms.under_xla(graph) or graph

    @property
    def _unguarded(self) -> Note:
        return Note(
            f"the layer {self.name} was saved without the guards that keep XLA's arithmetic like NumPy's, so "
            "jit_compile=True can change its results; make it again with np2tf.layer, or use jit_compile=False"
        )

    @property
    def supports_jit(self) -> bool:
        """Keras asks before it gives a model to XLA, as it does by default on a GPU. If not, it says why."""
        for forms in filter(None, (self._function, self._inference)):
            for graph in forms.graphs:
                if (refusal := forms.xla_refusal(graph)) or not forms.is_guarded(graph):
                    self._show([Note(refusal.message, refusal.span) if refusal else self._unguarded])
                    return False
        return True

    @supports_jit.setter
    def supports_jit(self, _: bool) -> None:
        """Keras sets a default."""

    def get_config(self) -> dict[str, Any]:
        def saved(forms: Forms | None) -> list[dict[str, Any]] | None:
            return None if forms is None else forms.as_config()

        own = {"function": saved(self._function), "inference": saved(self._inference), "seed": self._seed}
        return {**super().get_config(), **own}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Converted:
        def loaded(saved: list[dict[str, Any]] | None) -> Forms | None:
            return None if saved is None else Forms.from_config(saved, in_safe_mode() is False)

        return cls(**{**config, "function": loaded(config["function"]), "inference": loaded(config["inference"])})
