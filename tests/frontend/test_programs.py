"""Generated programs are right or refused, and most are right.

For a long run, set NP2TF_PROGRAMS to the number of programs, and NP2TF_FIRST_PROGRAM to the seed of the first.
"""

import collections
import itertools
import os
import random
import warnings

import oracle
import programs
import pytest
from helpers import at_any_size

from np2tf.errors import Code, ConversionError
from np2tf.ir import cost
from np2tf.signature import Options

LONG, FIRST = (int(os.environ.get(name, 0)) for name in ("NP2TF_PROGRAMS", "NP2TF_FIRST_PROGRAM"))
FORMS = {  # which the programs take in turn
    "per sample": "sample",
    "batched": "batch",
    "batched and fused": "batch",
    "per sample and fused": "unbatched",
}
LEAST_COMPILED = 0.8


def generated(productions):
    for seed in itertools.count(FIRST):
        source = programs.program(random.Random(seed), productions)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                function = programs.defined(source)
        except SyntaxError:
            continue
        yield seed, source, function


def runs(function):
    return not all(isinstance(oracle.outcome(function, sample), Exception) for sample in oracle.samples(function))


def verdict(function, form):
    try:
        with at_any_size(), cost.at_any_size(per_sample=True):
            compiled = oracle.compiled_for_inputs(function, Options(jit="fused" in form))
            oracle.compare_in_one_form(function, compiled, getattr(compiled, FORMS[form]))
    except ConversionError as error:
        assert error.code not in (Code.INTERNAL, Code.ALWAYS_RAISES, Code.ARGUMENT), error
        return "refused"
    return form


@pytest.mark.parametrize(("grammar", "count"), [("PRODUCTIONS", 24), ("RESIZING", 12)])
def test_numpy_and_each_form_of_the_code_agree(grammar, count):
    made = generated(getattr(programs, grammar))
    valid = ((seed, source, function) for seed, source, function in made if runs(function))
    counts, wrong = collections.Counter(), []
    for seed, source, function in itertools.islice(valid, LONG or count):
        form = list(FORMS)[seed % len(FORMS)]
        try:
            counts[verdict(function, form)] += 1
        except Exception as error:
            wrong.append(f"program {seed}, {form}:\n{source}\n{type(error).__name__}: {str(error)[:600]}")
    print(dict(counts), f"and {len(wrong)} wrong, up to the seed {seed}")
    assert not wrong, "\n\n".join(wrong)
    assert counts["refused"] <= (1 - LEAST_COMPILED) * counts.total()


def test_nonsense_is_refused_at_a_line_and_never_crashes():
    for _, source, function in itertools.islice(generated(programs.NONSENSE), 10 * LONG or 150):
        try:
            assert oracle.compiled_for_inputs(function).batch
        except ConversionError as error:
            assert error.code is not Code.INTERNAL and error.span.file == function.__code__.co_filename, (source, error)
