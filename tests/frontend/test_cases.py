"""Each public function in cases/ agrees with NumPy, or is refused at the line marked `# refused: CODE`."""

import importlib.util
import inspect
import re
import sys
import traceback
from pathlib import Path

import pytest
from oracle import compare, compiled_for_inputs, samples

from np2tf import ConversionError
from np2tf.checking.replay import replay


def _cases():
    for path in sorted(Path(__file__).with_name("cases").glob("*.py")):
        spec = importlib.util.spec_from_file_location(f"frontend_cases_{path.stem}", path)
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        for name, function in vars(module).items():
            if inspect.isfunction(function) and function.__module__ == spec.name and not name.startswith("_"):
                yield pytest.param(function, id=f"{path.stem}.{name}")


def _refusal(function):
    lines, first = inspect.getsourcelines(function)
    marks = [(re.search(r"# refused: (\w+)", text), number) for number, text in enumerate(lines, first)]
    return next(((mark[1], number) for mark, number in marks if mark), None)


@pytest.mark.parametrize("function", list(_cases()))
def test_case(function):
    if refusal := _refusal(function):
        with pytest.raises(ConversionError) as caught:
            compiled_for_inputs(function)
        error = caught.value
        assert error.code.name == refusal[0], error
        assert refusal[1] in [span.line for span in (error.span, *error.callers)], error
        assert not re.search(r"np2tf/(staging|ir)|on_[A-Z]", "".join(traceback.format_exception(error)))
    elif function.__module__.endswith("draws"):
        replay(function, samples(function)[:2], runs=4)
    else:
        results = compare(function, compiled_for_inputs(function))
        assert not all(isinstance(result, Exception) for result in results), results[0]
