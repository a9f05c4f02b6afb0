"""A batch function as a TensorFlow graph, which a saved model holds as data and not as code."""

from __future__ import annotations

import ast
import base64
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry  # there is no public way to ask whether an op has state

from np2tf import trees
from np2tf.errors import Code, ConversionError
from np2tf.frontend.entry import with_deep_stack

# An op with state can reach outside the graph, unless it is one of these. So can a few that declare none.
_ONLY_COMPUTES = re.compile(r"Assert|If|Case|While|StatefulPartitionedCall|Random\w+|PrintV2")
_REACHES_OUTSIDE = re.compile(r"File|PyFunc|Dataset|Debug|Abort|Immutable|Remote|CallModule|CustomCall|Summary")


@dataclass(frozen=True, eq=False)
class Graph:
    """`function` takes a seed and then the flat inputs, and gives the flat results."""

    function: Callable[..., Sequence[tf.Tensor]]
    inputs: Any  # a tuple of trees of TensorSpec
    result: Any  # a tree of positions in the flat results, or None
    draws: bool
    checks: Sequence[str]  # the messages of those that XLA would drop

    def takes(self, inputs: Any) -> bool:
        pairs = zip(tf.nest.flatten(inputs), tf.nest.flatten(self.inputs))
        return _outline(inputs) == _outline(self.inputs) and all(given.is_subtype_of(own) for given, own in pairs)

    def __call__(self, *args: Any, seed: Any = 0) -> Any:
        results = self.function(tf.cast(seed, tf.int64), *tf.nest.flatten(args))
        return trees.map_leaves(lambda position: None if position is None else results[position], self.result)


def as_config(graph: Graph) -> dict[str, Any]:
    traced: Any = graph.function
    definition = traced.graph.as_graph_def(add_shapes=True)
    if traced.captured_inputs or any("PyFunc" in node.op for node in _nodes(definition)):
        message = "a layer whose function reads a tf.Variable or calls Python cannot be saved in a .keras file"
        raise ConversionError(Code.BAD_INPUT, message, "pass that value to the layer as an input")
    return {
        "graph": base64.b64encode(zlib.compress(definition.SerializeToString(deterministic=True))).decode(),
        "feeds": [tensor.name for tensor in traced.inputs],
        "fetches": [[tensor.name, tensor.shape.as_list()] for tensor in traced.outputs],
        "effects": [op.name for op in traced.graph.control_outputs],
        "inputs": repr(_outline(graph.inputs, lambda spec: f"{spec.dtype.name} {spec.shape.as_list()}")),
        "result": repr(_outline(graph.result, lambda position: position)),
        "draws": graph.draws,
        "checks": list(graph.checks),
    }


def from_config(config: dict[str, Any], is_trusted: bool) -> Graph:
    data = zlib.decompress(base64.b64decode(config["graph"]))
    definition = tf.compat.v1.GraphDef.FromString(data)
    if not is_trusted and (unsafe := _unsafe_ops(definition)):
        raise ValueError(
            f"this np2tf layer uses {', '.join(unsafe)}, which can reach outside the model. "
            "If you trust the file, load it with safe_mode=False"
        )
    _rename_functions(definition, hashlib.sha256(data).hexdigest()[:12])
    with tf.init_scope():  # an import into a graph does not tell the runtime of the functions
        tf.graph_util.import_graph_def(tf.compat.v1.GraphDef(library=definition.library))

    def run(*tensors: Any) -> list[Any]:
        names = [name for name, _ in config["fetches"]]
        feeds = dict(zip(config["feeds"], tensors))
        found = tf.graph_util.import_graph_def(definition, feeds, [*names, *config["effects"]])
        with tf.control_dependencies(found[len(names) :]):
            return [tf.ensure_shape(x, shape) for x, (_, shape) in zip(found, config["fetches"])]

    inputs = trees.map_leaves(_spec, ast.literal_eval(config["inputs"]))
    return Graph(traced_for(run, inputs), inputs, ast.literal_eval(config["result"]), config["draws"], config["checks"])


def traced_for(function: Callable[..., Sequence[tf.Tensor]], inputs: Any, jit: bool = False) -> Any:
    """In a thread of its own, which is outside any graph that is being traced, so that it serves them all."""
    specs = tf.TensorSpec([], tf.int64), *tf.nest.flatten(inputs)
    traced = tf.function(function, jit_compile=jit or None, autograph=False)
    return with_deep_stack(lambda: traced.get_concrete_function(*specs))


def _outline(tree: Any, leaf: Callable[[Any], object] = lambda _: None) -> Any:
    """The structure in plain tuples and dicts, as a literal can spell it."""
    if isinstance(tree, dict):
        return {key: _outline(member, leaf) for key, member in tree.items()}
    return tuple(_outline(member, leaf) for member in tree) if isinstance(tree, (tuple, list)) else leaf(tree)


def _spec(text: str) -> tf.TensorSpec:
    dtype, _, shape = text.partition(" ")
    return tf.TensorSpec(ast.literal_eval(shape), dtype)


def _nodes(definition: Any) -> Iterator[Any]:
    yield from definition.node
    for function in definition.library.function:
        yield from function.node_def


def _called_functions(attributes: Any) -> Iterator[Any]:
    for attribute in attributes.values():
        for function in [attribute.func] if attribute.HasField("func") else attribute.list.func:
            yield function
            yield from _called_functions(function.attr)


def _unsafe_ops(definition: Any) -> list[str]:
    """An attribute that names a function could name an op instead, so those count too."""
    nodes = list(_nodes(definition))
    used = {node.op for node in nodes} | {each.name for node in nodes for each in _called_functions(node.attr)}
    own = {function.signature.name for function in definition.library.function}

    def is_safe(name: str) -> bool:
        if (op := op_def_registry.get(name)) is None:
            return name in own
        return not _REACHES_OUTSIDE.search(name) and (not op.is_stateful or bool(_ONLY_COMPUTES.fullmatch(name)))

    return sorted(name for name in used if not is_safe(name))


def _rename_functions(definition: Any, suffix: str) -> None:
    """TensorFlow numbers its functions from zero in each process, so this one may have others of the same names."""
    names = {function.signature.name: f"{function.signature.name}_{suffix}" for function in definition.library.function}
    for function in definition.library.function:
        function.signature.name = names[function.signature.name]
    for node in _nodes(definition):
        node.op = names.get(node.op, node.op)
        for called in _called_functions(node.attr):
            called.name = names.get(called.name, called.name)
