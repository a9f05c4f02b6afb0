"""The graphs of a layer's function, one for each type of input."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import tensorflow as tf

from np2tf import emit, trees
from np2tf.api.arguments import typed_call
from np2tf.api.reporting import show
from np2tf.api.serving.culprits import first_failure
from np2tf.api.serving.graphs import Graph, traced_for
from np2tf.api.serving.replacing import nth_by_sorting, replacing
from np2tf.compiler import Compiled, compile_function
from np2tf.emit.boundary import seed_parameter
from np2tf.emit.pipeline import draws
from np2tf.errors import Code, ConversionError
from np2tf.frontend.entry import with_deep_stack
from np2tf.ir import ops
from np2tf.ir.program import Output
from np2tf.signature import Options

_TRIAL_ROWS = 32
_SIZES_VARY = "a size here follows the data or a draw"
_DYNAMIC_SIZE = re.compile(r"[\[,]<=\d")  # in XLA's own text


class Forms:
    """Those that a file held. With no source, no more can be made."""

    def __init__(self, graphs: Sequence[Graph] = ()) -> None:
        self.graphs = list(graphs)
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

    def under_xla(self, graph: Graph) -> Graph:
        """The form to run where the caller compiles it all. Only source can give one that is guarded throughout."""
        return graph

    @property
    def most_general(self) -> list[Graph]:
        return [own for own in self.graphs if not any(g is not own and g.takes(own.inputs) for g in self.graphs)]


class CompiledForms(Forms):
    """Those of the user's function, each compiled when it is first needed."""

    def __init__(self, function: Any, options: Options) -> None:
        super().__init__()
        self._function, self._options = function, options
        self._compiled: dict[Graph, Compiled] = {}
        self._under_xla: dict[Graph, Graph] = {}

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
            self._under_xla[graph] = batch_graph(self._compiled[graph], graph.inputs, under_xla=True)
        return self._under_xla[graph]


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
    """Why XLA cannot be trusted with the whole graph, if so. It takes some sizes that follow the data, but wrongly."""
    specs = tf.nest.flatten(graph.inputs)
    if not all(spec.shape[1:].is_fully_defined() for spec in specs):
        return ""  # only a real call can tell
    sized = [tf.TensorSpec([_TRIAL_ROWS, *spec.shape[1:]], spec.dtype) for spec in specs]
    whole = tf.function(lambda *tensors: graph.function(*tensors), jit_compile=True, autograph=False)
    try:
        with tf.init_scope():
            text = whole.experimental_get_compiler_ir(tf.TensorSpec([], tf.int64), *sized)(stage="hlo")
    except (ValueError, tf.errors.OpError) as error:
        if missing := re.search(r"No registered '(\w+)' OpKernel", str(error)):
            return f"it has no {missing[1]} for these types"
        return _SIZES_VARY if "compile-time constant" in str(error) else str(error).splitlines()[0]
    return _SIZES_VARY if _DYNAMIC_SIZE.search(text) else ""


def _refusal(reason: str) -> ConversionError:
    advice = "use jit_compile=False, or do this step in np2tf.pipeline and the rest in the layer"
    return ConversionError(Code.LIMIT, f"XLA cannot compile this as a part of the model: {reason}", advice)
