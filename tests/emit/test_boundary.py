"""What generated functions accept and return, and the user's words in them."""

import ast
import collections
import dataclasses
import inspect
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from handmade import assert_same, build, compiled, in_graph

from np2tf.emit import load, render, seed_parameter
from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import Call, Origin
from np2tf.ir.program import Output
from np2tf.passes.batching import add_batch_axis
from np2tf.signature import Untyped

X = np.arange(6, dtype="float32").reshape(2, 3)
MATRIX = ("float32", ["N", 3])
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Box:
    size: object
    data: object


def taking(original, program, **arguments):
    return replace(program, signature=inspect.signature(original), arguments=arguments)


def test_a_mismatch_names_the_command():
    f = load(render([build(lambda x: -x, MATRIX)], "my file.py", formatted=False)).f
    with pytest.raises(TypeError, match=r"""np2tf convert 'my file.py:f' --input "x=float64\[2,3\]" *$"""):
        f(X.astype("float64"))
    with pytest.raises(TypeError, match=r"is float32\[3,2\], but .* float32\[\?,3\]"):
        f(X.T)


def test_sizes_are_checked_at_run_time():
    f = compiled(build(lambda x, y: x + y, MATRIX, MATRIX))
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be equal"):
        in_graph(f, X, X[:1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not compatible"):
        in_graph(f, X[:, :1], X[:, :1])


def test_static_shapes_survive():
    program = build(lambda x, k: [ops.slice_axis(x, 1, k, 2), ops.reshape(x, [3, x.shape[0]])], MATRIX, ("int64", []))
    rows = tf.data.Dataset.from_tensors((X, np.int64(1))).repeat()
    assert [spec.shape for spec in rows.map(compiled(program)).element_spec] == [[2, 2], [3, 2]]
    batches = rows.batch(5, drop_remainder=True).map(compiled(add_batch_axis(program)))
    assert [spec.shape for spec in batches.element_spec] == [[5, 2, 2], [5, 3, 2]]


def test_a_label_of_any_width():
    program = build(lambda label: [label, label + 200], ("int64", []))
    program.arguments["label"] = replace(program.arguments["label"], also=(np.dtype("int32"), np.dtype("uint8")))
    assert_same(compiled(program)(np.uint8(100)), [np.uint8(100), np.int64(300)])


def test_folded_parameters_take_no_other_value():
    program = build(lambda x: -x, MATRIX)
    program = taking(
        lambda x, size, table=None, spare=0, *rest, **options: None,
        program,
        x=program.arguments["x"],
        size=3,
        table=Box(1, X),
        spare=0,
        rest=(),
        options={},
    )
    f = compiled(replace(program, unused=frozenset(["spare"])))
    assert_same([f(X), f(X, 3, Box(1, X.copy()), "anything", seed=1)], [-X, -X])
    for wrong in ({"size": 4}, {"size": 3.0}, {"table": Box(1, X + 1)}, {"other": 1}):
        with pytest.raises(ValueError, match="was fixed"):
            f(X, **wrong)


def test_trees():
    program = build(lambda x: [-x, x * 2], MATRIX)
    name = Untyped("sample['name']")
    program = taking(lambda sample: None, program, sample={"image": program.arguments["x"], "name": name})
    f = compiled(replace(program, result={"name": name, "image": Pair(Output(0), Box(None, Output(1)))}))
    found = tf.data.Dataset.from_tensors({"image": X, "name": "a"}).map(f).get_single_element()
    assert found["name"] == b"a" and found["image"].second.size is None
    assert_same([found["image"].first, found["image"].second.data], [-X, X * 2])
    with pytest.raises(TypeError, match="has the members"):
        f({"image": X, "name": "a", "would be lost": 1})


def test_a_batch_with_no_typed_input():
    program = build(lambda key: ops.draw(ops.UNIFORM, key, [0], [], [], []))
    program = taking(lambda label: None, program, label=Untyped("label"))
    batch = compiled(add_batch_axis(program))
    assert batch(tf.zeros(4)).shape == [4]
    assert_same(batch(None, seed=[3, 4])[1], compiled(program)(None, seed=4))


@pytest.mark.parametrize("name", ["f", "tf", "np", "len", "range", "_input"])
def test_the_users_names_never_collide(name):
    def body(tf, np, seed, key):
        total = tf + np + seed + ops.draw(ops.INTEGERS, key, [0], [], [ops.as_value(0), ops.as_value(1)], [2])
        for hint in ("tf", "lambda", "_draw", "seed_2", "2 d", "key"):
            total.name = hint
            total = total + total
        return total

    program = build(body, *[("int64", [])] * 3, name=name)
    assert_same(compiled(program)(tf=1, np=2, seed=3, **{seed_parameter(program): 5}), np.array([384, 384]))


@pytest.mark.parametrize("text", ['"""\nraise SystemExit\n"""', "a\rraise SystemExit", "end\\", 'q"', "\00\1 \ud800"])
def test_the_users_text_never_becomes_code(text):
    def body(x):
        with current().at(Origin(comments=(text,), calls=(Call("helper", text),))):
            ops.check(x >= 0, text.replace("\ud800", ""))
            return (x + 1) * x - x * x

    source = render([replace(build(body, MATRIX), doc=text)], text)
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    shown = text.replace("\ud800", r"\ud800")
    assert ast.get_docstring(functions["f"]) == ast.get_docstring(functions["_helper"]) == shown
    assert_same(load(source).f(X), X)


def with_twin(body, first, second):
    return compiled(replace(build(body, (first, [2, 3])), twin=build(body, (second, [2, 3]))))


@pytest.mark.parametrize("dtypes", [("float32", "float64"), ("float64", "float32")])
def test_one_function_serves_both_precisions(dtypes):
    def body(x):
        offset = ops.cast(ops.sqrt(ops.cast(x, np.dtype("float64"))), x.dtype)
        return ops.select(x > 1, 1 / 3, x * 0.1 + offset) * ops.as_value(X / np.float64(7), x.dtype)

    f = with_twin(body, *dtypes)
    for x in (X, X.astype("float64")):
        assert_same(f(x), np.where(x > 1, 1 / 3, x * 0.1 + np.sqrt(x)) * (X / np.float64(7)).astype(x.dtype))


@pytest.mark.parametrize("body", [lambda x: x + np.finfo(x.dtype).eps, lambda x: ops.cast(x, X.dtype) * 3])
def test_precisions_that_differ_in_more_than_name(body):
    with pytest.raises(TypeError, match="was converted for float32"):
        with_twin(body, "float32", "float64")(X.astype("float64"))
