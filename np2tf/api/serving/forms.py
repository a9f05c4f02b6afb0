"""The graphs of a layer's function, one for each type of input."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from np2tf import emit, trees
from np2tf.api.arguments import typed_call
from np2tf.api.reporting import show
from np2tf.api.serving.culprits import first_failure
from np2tf.api.serving.graphs import Graph, as_config, from_config, traced_for
from np2tf.api.serving.replacing import nth_by_sorting, replacing
from np2tf.compiler import Compiled, compile_function
from np2tf.emit.boundary import seed_parameter
from np2tf.emit.pipeline import draws
from np2tf.errors import Code, ConversionError
from np2tf.frontend.entry import with_deep_stack
from np2tf.ir import ops
from np2tf.ir.program import Output
from np2tf.runtime.layers import _xla_problem
from np2tf.signature import Options


class Forms:
    """Those that a file held. With no source, no more can be made."""

    def __init__(self, graphs: Sequence[Graph] = (), under_xla: Mapping[Graph, Graph] | None = None) -> None:
        self.graphs, self._under_xla = list(graphs), dict(under_xla or {})
        self._refusals: dict[Graph, ConversionError | None] = {}

    def graph(self, inputs: Any) -> Graph:
        for graph in self.graphs:
            if graph.takes(inputs):
                return graph
        message = f"this layer was saved for the inputs {[graph.inputs for graph in self.graphs]}, not {inputs}"
        raise ConversionError(Code.BAD_INPUT, message, "make it again from the function, with np2tf.layer")

    def xla_refusal(self, graph: Graph) -> ConversionError | None:
        if graph not in self._refusals:
            self._refusals[graph] = _refusal(reason) if (reason := xla_problem(graph)) else None
        return self._refusals[graph]

    def under_xla(self, graph: Graph) -> Graph | None:
        """The form that is guarded throughout, for a caller who compiles it all. An older file holds none."""
        return self._under_xla.get(graph)

    def is_guarded(self, graph: Graph) -> bool:
        return graph in self._under_xla

    def as_config(self) -> list[dict[str, Any]]:
        def saved(graph: Graph) -> dict[str, Any]:
            config, guarded = as_config(graph), self.under_xla(graph)
            return config | ({"under_xla": as_config(guarded)} if guarded else {})

        return [saved(own) for own in self.graphs if not any(g is not own and g.takes(own.inputs) for g in self.graphs)]

    @staticmethod
    def from_config(saved: Sequence[dict[str, Any]], is_trusted: bool) -> Forms:
        graphs = [from_config(config, is_trusted) for config in saved]
        guarded = {graph: config["under_xla"] for graph, config in zip(graphs, saved) if "under_xla" in config}
        return Forms(graphs, {graph: from_config(config, is_trusted) for graph, config in guarded.items()})


class CompiledForms(Forms):
    """Those of the user's function, each compiled when it is first needed."""

    def __init__(self, function: Any, options: Options) -> None:
        super().__init__()
        self._function, self._options = function, options
        self._compiled: dict[Graph, Compiled] = {}

    def graph(self, inputs: Any) -> Graph:
        for graph in self.graphs:
            if graph.takes(inputs) and tf.nest.flatten(graph.inputs) == tf.nest.flatten(inputs):
                return graph
        compiled = compile_function(self._function, typed_call(inputs, {}, batched=True)[0], {}, self._options)
        show(compiled.notes, set())
        self.graphs.append(graph := batch_graph(compiled, inputs))
        self._compiled[graph] = compiled
        return graph

    def xla_refusal(self, graph: Graph) -> ConversionError | None:
        def fails(start: Compiled) -> bool:
            return bool(xla_problem(batch_graph(start, graph.inputs, padded=True)))

        is_new, refusal = graph not in self._refusals, super().xla_refusal(graph)
        if is_new and refusal:
            refusal.span = first_failure(self._compiled[graph], fails)
        return refusal

    def under_xla(self, graph: Graph) -> Graph:
        if graph not in self._under_xla:
            with warnings.catch_warnings():  # the layer names those checks when XLA runs it; this may only be a save
                warnings.filterwarnings("ignore", "np2tf: jit_compile=True drops this check")
                self._under_xla[graph] = batch_graph(self._compiled[graph], graph.inputs, under_xla=True)
        return self._under_xla[graph]

    def is_guarded(self, graph: Graph) -> bool:
        return True


def batch_graph(compiled: Compiled, inputs: Any, padded: bool = False, under_xla: bool = False) -> Graph:
    program = replace(compiled.batch_program(padded=padded), under_xla=under_xla)
    generated = getattr(emit.load(with_deep_stack(lambda: emit.render([program], formatted=False))), program.name)

    def flat(seed: Any, *tensors: Any) -> list[Any]:
        with replacing(lambda op: [nth_by_sorting(op, *op.inputs)] if op.type == "NthElement" else None):
            result = generated(*tf.nest.pack_sequence_as(inputs, tensors), **{seed_parameter(program): seed})
        return [leaf for leaf in trees.leaves(result) if leaf is not None]

    positions = iter(range(len(trees.leaves(program.result))))
    result = trees.map_leaves(lambda leaf: next(positions) if isinstance(leaf, Output) else None, program.result)
    checks = [node.attrs["message"] for node in program.body.walk() if node.primitive is ops.CHECK]
    return Graph(traced_for(flat, inputs, under_xla), inputs, result, draws(program), tuple(dict.fromkeys(checks)))


def xla_problem(graph: Graph) -> str:
    return _xla_problem(graph, graph.inputs, "seed")


def _refusal(reason: str) -> ConversionError:
    advice = "use jit_compile=False, or do this step in np2tf.pipeline and the rest in the layer"
    return ConversionError(Code.LIMIT, f"XLA cannot compile this as a part of the model: {reason}", advice)
