"""Runs one use of a rule on one case, under the real library and compiled, and compares the two."""

import contextlib
import dataclasses
import importlib
import itertools
import linecache
import warnings

import numpy as np
import tensorflow as tf
from helpers import at_any_size
from rule_uses import names_in

from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.errors import Code, ConversionError
from np2tf.ruleapi import Array, Kind, rule
from np2tf.signature import Options, Spec

MODULES = {"np": "numpy", "tf": "tensorflow", "Image": "PIL.Image"}
MODULES |= {name: name for name in ("math", "cmath", "scipy", "cv2", "itertools", "functools", "operator")}
MODULES["collections"] = "collections"
ROUNDING = {2: 1e-2, 4: 2e-5, 8: 1e-11}  # by the bytes of the narrowest float, as a share of the largest magnitude
_UNKNOWN = -1
_serial = itertools.count()


def types_of(result):
    """A number for each leaf, made of whether it is an ndarray, a NumPy scalar or a Python one, and of its dtype."""
    if isinstance(result, (tuple, list)):
        return tuple(map(types_of, result))
    if isinstance(result, Array):
        kind, dtype = result.kind, result.dtype
    elif isinstance(result, (np.ndarray, np.generic)):
        kind, dtype = Kind.ARRAY if isinstance(result, np.ndarray) else Kind.SCALAR, result.dtype
    elif isinstance(result, (bool, int, float, complex)):
        kind, dtype = Kind.PYTHON, np.dtype(type(result))
    else:
        return _UNKNOWN
    if kind is Kind.TENSOR or dtype.kind not in "biufc":
        return _UNKNOWN
    return 1000 * list(Kind).index(kind) + 100 * "biufc".index(dtype.kind) + dtype.itemsize


def _spelled(code):
    kind, family, size = int(code) // 1000, int(code) // 100 % 10, int(code) % 100
    return f"{list(Kind)[kind].value} of {np.dtype('biufc'[family] + str(size))}"


def _function(use, case, overwrite):
    """It returns the result, its types and the arguments. With `overwrite` it then writes to every array argument."""
    names = [variable.name for variable in case.variables]
    lines = []
    for variable in case.variables:
        if case.ragged in variable.symbols:
            index = ", ".join(":cut" if symbol == case.ragged else ":" for symbol in variable.symbols)
            lines.append(f"{variable.name} = {variable.name}[{index}].copy()")
    lines.append(f"result = {use}")
    if overwrite:  # with values that still differ by position, so that a view of the wrong elements shows
        lines += [f"{v.name}[...] = {v.name}[{'::-1,' * len(v.symbols)}]" for v in case.variables if v.symbols]
    lines.append(f"return result, types_of(result), [{', '.join(names)}]")
    source = f"def use({', '.join([*names, 'cut'])}):\n" + "".join(f"    {line}\n" for line in lines)
    namespace = {name: importlib.import_module(MODULES[name]) for name in names_in(use) if name in MODULES}
    namespace |= {"types_of": types_of, "__name__": "uses"}
    filename = f"<use {next(_serial)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    exec(compile(source, filename, "exec"), namespace)
    return namespace["use"]


def _rows(case):
    size = case.sizes.get(case.ragged, 0)
    return [[*case.row(number), cut] for number, cut in enumerate([size // 2 + 1, size])]


def _real(function, arguments):
    """The result, or the exception."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Out of bound index found")  # older NumPy only warns if the result is empty
        try:
            return function(*arguments)
        except NameError:
            raise
        except Exception as error:
            return error


def real_error(use, case):
    outcome = _real(_function(use, case, overwrite=False), _rows(case)[0])
    return outcome if isinstance(outcome, Exception) else None


def _shares_memory(outcome):
    if isinstance(outcome, Exception):
        return False
    arrays = [leaf for leaf in tf.nest.flatten(outcome[0]) if isinstance(leaf, np.ndarray)]
    return any(np.shares_memory(array, argument) for array in arrays for argument in outcome[2])


def _call(function, arguments, mode, static):
    """The result, or TensorFlow's error."""
    tensors = [tf.constant(np.asarray(argument)) for argument in arguments]
    try:
        if mode == "eager":
            return function(*tensors)
        specs = [tf.TensorSpec(t.shape if static else [None] * t.shape.rank, t.dtype) for t in tensors]
        return tf.function(function, input_signature=specs, autograph=False)(*tensors)
    except tf.errors.OpError as error:
        return error
    except ValueError as error:  # TensorFlow may see, when it traces, that the call has to fail
        if mode == "eager":
            raise
        return error


def try_case(use, case, mode, *, tolerance=0, view=False, elementwise=False):
    """Assert that the compiled use does what the real one does, per sample and for a batch of two.

    `mode` is eager, graph, or xla, which is a graph with everything fused that may be.
    """
    case = dataclasses.replace(case, static=True, ragged="") if mode == "xla" else case
    plain = _function(use, case, overwrite=False)
    shares = _shares_memory(_real(plain, _rows(case)[0]))
    function = _function(use, case, overwrite=True) if view or shares else plain
    try:
        try:
            compiled = _compile(function, case)
        except ConversionError as error:
            if error.code is not Code.ALIAS:  # where NumPy may or may not copy, refusing the write is right
                raise
            function, compiled = plain, _compile(plain, case)
    except ConversionError as error:
        if error.code is Code.NEEDS_CONSTANT and (case.ragged or not case.static):
            fixed = dataclasses.replace(case, static=True, ragged="")
            return try_case(use, fixed, mode, tolerance=tolerance, view=view, elementwise=elementwise)
        if error.code is Code.INTERNAL or not all(isinstance(_real(plain, row), Exception) for row in _rows(case)):
            raise
        return None

    with at_any_size() if mode == "xla" else contextlib.nullcontext():
        module = load(render([compiled.sample, compiled.batch_program(padded=True)], formatted=False))
    expected = [_real(function, row) for row in _rows(case)]
    checks = [_Comparison(row, tolerance, elementwise, widened=bool(compiled.notes)) for row in _rows(case)]
    checks[0].outcome(_call(module.use, _rows(case)[0], mode, case.static), expected[0], "per sample")
    found = _call(module.use_batch, [np.stack(column) for column in zip(*_rows(case))], mode, case.static)
    if failures := [outcome for outcome in expected if isinstance(outcome, Exception)]:
        return checks[0].outcome(found, failures[0], "batched")
    for number, check in enumerate(checks):
        check.padded = True
        row = found if isinstance(found, Exception) else _row(found, number)
        check.outcome(row, expected[number], f"batched, row {number}")
    return None


def _row(tree, number):
    return tf.nest.map_structure(lambda leaf: None if leaf is None else leaf.numpy()[number], tree)


def _compile(function, case):
    cut = Spec(np.dtype("int64"), (), Kind.PYTHON)
    return compile_function(function, (*case.specs(), cut), {}, Options(), "use")


def _magnitude(array):
    sizes = np.abs(array.astype(complex))
    return sizes[np.isfinite(sizes)].max(initial=0)


class _Comparison:
    def __init__(self, arguments, tolerance, elementwise, widened):
        self.arguments = [np.asarray(argument) for argument in arguments[:-1]]
        self.tolerance, self.elementwise, self.widened, self.padded = tolerance, elementwise, widened, False

    def outcome(self, found, expected, where):
        where += f", for {self.arguments}"
        if isinstance(expected, Exception):
            assert isinstance(found, Exception), f"the real call raises {expected!r}, but this does not ({where})"
            return
        if isinstance(found, Exception):
            raise AssertionError(f"this raises, but the real call does not ({where}): {found}")
        self.types(found[1], expected[1], where)
        self.tree(found[0], expected[0], f"result {where}")
        self.tree(found[2], expected[2], f"arguments afterwards {where}")

    def types(self, found, expected, where):
        if isinstance(found, tuple) and isinstance(expected, tuple):
            for pair in zip(found, expected, strict=True):
                self.types(*pair, where)
        elif isinstance(found, tuple) or isinstance(expected, tuple):
            assert _UNKNOWN in (found, expected), f"only one side gives a sequence ({where})"
        elif _UNKNOWN not in (int(found), expected):
            assert _spelled(found) == _spelled(expected), f"{_spelled(found)} for {_spelled(expected)} ({where})"

    def tree(self, found, expected, where):
        if expected is None or found is None:
            assert found is expected, where
        elif isinstance(expected, dict):
            self.tree([found[key] for key in expected], list(expected.values()), where)
        elif isinstance(found, (tuple, list)):
            for pair in zip(found, expected, strict=True):
                self.tree(*pair, where)
        elif isinstance(expected, (str, bytes)):
            assert np.asarray(found).item() == tf.compat.as_bytes(expected), where
        elif isinstance(expected, (tuple, list)) and not np.size(expected):  # an empty list has no dtype or shape
            assert not np.asarray(found).any() if self.padded else not np.size(found), where
        else:
            self.array(np.asarray(found), np.asarray(expected), where)

    def array(self, found, expected, where):
        assert found.dtype == expected.dtype or self.widened, f"{found.dtype} for {expected.dtype} ({where})"
        if self.padded and found.ndim == expected.ndim:
            widths = [(0, max(have - want, 0)) for have, want in zip(found.shape, expected.shape)]
            expected = np.pad(expected, widths) if expected.ndim else expected
        assert found.shape == expected.shape, f"shape {found.shape} for {expected.shape} ({where})"
        allowed = self.tolerance * _magnitude(expected) if self.tolerance else 0
        if expected.dtype.kind in "fc":
            floats = [np.finfo(a.dtype).bits // 8 for a in (expected, *self.arguments) if a.dtype.kind in "fc"]
            scale = 1 if self.elementwise else max(map(_magnitude, (expected, *self.arguments)))
            rounding = ROUNDING[min(floats)]
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(found, expected, rounding, allowed + rounding * scale, err_msg=where)
        elif allowed:
            np.testing.assert_allclose(found.astype(float), expected.astype(float), 0, np.ceil(allowed), err_msg=where)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=where)


rule(types_of, always=True)(types_of)
