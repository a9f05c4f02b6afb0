"""docs/diagnostics.md is the snapshot: each entry's example gives exactly the message that the entry shows."""

import linecache
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf

from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.signature import Spec, Untyped

PAGE = (Path(__file__).parents[2] / "docs" / "diagnostics.md").read_text()
ENTRIES = re.findall(r"^## (NT\d+).*?```python\n(.*?)```.*?```text\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL)
X = Spec(np.dtype("float32"), (6,))


def compiled(source, argument=X):
    linecache.cache["augment.py"] = (len(source), None, source.splitlines(keepends=True), "augment.py")
    linecache.cache.pop("<string>", None)  # where Python 3.13 keeps the `-c` command that started a worker
    names = {"np": np, "__name__": "augment"}
    exec(compile(source, "augment.py", "exec"), names)
    return compile_function(names["augment"], (argument,), {})


def message_for(code, source):
    if code is Code.RAGGED_BATCH:  # only the data can show it
        with pytest.raises(tf.errors.InvalidArgumentError) as failure:
            load(render_module([compiled(source)], formatted=False)).augment_batch(np.tri(6, dtype="float32"))
        return re.search(r"NT018.*padded_batch", failure.value.message)[0]
    fault = mock.patch.object(ops.Elementwise, "infer", side_effect=AssertionError("a fault"))
    with pytest.raises(ConversionError) as caught, fault if code is Code.INTERNAL else mock.MagicMock():
        compiled(source, Untyped("x") if code is Code.NEEDS_TYPE else X)
    return str(caught.value).replace(np.__version__, "2.x")


def test_every_code_has_an_entry():
    assert [entry[0] for entry in ENTRIES] == [code.value for code in Code]


@pytest.mark.parametrize(("code", "source", "shown"), ENTRIES, ids=[entry[0] for entry in ENTRIES])
def test_snapshot(code, source, shown):
    assert shown.startswith(code) and message_for(Code(code), source) == shown.rstrip()


def test_a_fault_in_batching_is_a_refusal_at_the_users_line():
    function = compiled("def augment(x):\n    y = x\n    return y + 1\n")
    with mock.patch.object(ops.Elementwise, "batch", side_effect=KeyError), pytest.raises(ConversionError) as caught:
        function.batch_program()
    assert (caught.value.code, caught.value.span.line) == (Code.INTERNAL, 3)
