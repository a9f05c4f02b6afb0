"""Generated programs are right or refused. For a long run, set NP2TF_PROGRAMS to the number of programs."""

import contextlib
import os
import warnings

import oracle
import programs
from helpers import at_any_size
from hypothesis import HealthCheck, assume, given, settings

from np2tf.errors import Code, ConversionError
from np2tf.signature import Options

LONG = int(os.environ.get("NP2TF_PROGRAMS", 0))


def examples(count):
    return settings(
        max_examples=count, derandomize=not LONG, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )


@examples(LONG or 10)
@given(programs.programs())
def test_numpy_the_sample_code_and_the_batch_code_agree(source):
    function = programs.defined(source)
    assume(not all(isinstance(oracle.outcome(function, sample), Exception) for sample in oracle.samples(function)))
    for jit in (False, True):
        try:
            with at_any_size() if jit else contextlib.nullcontext():
                oracle.compare(function, oracle.compiled_for_inputs(function, Options(jit=jit)), must_fail=False)
        except ConversionError as error:
            assert error.code not in (Code.INTERNAL, Code.ALWAYS_RAISES, Code.ARGUMENT), error


@examples(10 * LONG or 150)
@given(programs.programs(programs.NONSENSE))
def test_nonsense_is_refused_at_a_line_and_never_crashes(source):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            function = programs.defined(source)
    except SyntaxError:
        assume(False)
    try:
        assert oracle.compiled_for_inputs(function).batch
    except ConversionError as error:
        assert error.code is not Code.INTERNAL and error.span.file == function.__code__.co_filename, error
