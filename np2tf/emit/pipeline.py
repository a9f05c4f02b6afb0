"""The generated `name_pipeline`, which hands a function's stages to the arrangement in `runtime.pipelines`."""

from __future__ import annotations

from dataclasses import dataclass

from np2tf.emit.boundary import seed_parameter
from np2tf.emit.layer import layer_source
from np2tf.emit.module import OWN_NAME, Module
from np2tf.emit.tidy import LINE_LENGTH
from np2tf.ir import cost, ops
from np2tf.ir.primitive import Primitive
from np2tf.ir.program import Program
from np2tf.runtime import pipelines

_PARAMETERS = ("source", "batch_size", "args", "options", "stages")


@dataclass(frozen=True)
class Pipeline:
    """`whole` is the function for one sample. It serves where samples differ in shape, or there is no batch stage."""

    name: str
    whole: Program | None
    per_sample: Program | None = None
    per_batch: Program | None = None
    rows: pipelines.Parts | None = None  # that the batch stage is best given at a time
    layer: Program | None = None  # the batch function, if a Keras layer over it is written too

    @property
    def stages(self) -> dict[str, Program]:
        stages = {"whole": self.whole, "per_sample": self.per_sample, "per_batch": self.per_batch}
        return {role: program for role, program in stages.items() if program is not None}

    @property
    def _primitives(self) -> list[Primitive]:
        return [node.primitive for program in self.stages.values() for node in program.body.walk()]

    @property
    def has_checks(self) -> bool:
        """Whether a sample can fail in a way that names it."""
        return any(each is ops.CHECK or isinstance(each, ops.Kernel) for each in self._primitives)

    @property
    def has_large_results(self) -> bool:
        sample = self.whole or self.per_sample
        results = sample.body.results if sample else []
        return sum(cost.elements(x) * x.dtype.itemsize for x in results if x.is_static) >= cost.LARGE_RESULTS

    @property
    def has_python(self) -> bool:
        return any(isinstance(each, ops.Kernel) and each.runs_python for each in self._primitives)


def pipeline_source(pipeline: Pipeline, module: Module) -> str:
    def spelled(program: Program) -> str:
        name = program.name
        if name in _PARAMETERS:
            name = module.define(module.tables, name, f"{OWN_NAME} = {name}")
        return f"({name}, {seed_parameter(program) if draws(program) else None!r})"

    layer = f"\n\n\n{layer_source(pipeline.layer, draws(pipeline.layer), module)}" if pipeline.layer else ""
    stages = {role: spelled(program) for role, program in pipeline.stages.items()}
    stages |= {"rows_at_once": str(pipeline.rows)} if pipeline.rows and pipeline.per_batch else {}
    stages |= {"has_checks": "True"} if pipeline.has_checks else {}
    stages |= {"has_python": "True"} if pipeline.has_python else {}
    stages |= {"is_large": "True"} if pipeline.has_large_results else {}
    call = f"    return {module.helper(pipelines._pipeline)}(source, batch_size, *args, **options, "
    body = f"{call}{', '.join(f'{name}={text}' for name, text in stages.items())})"
    if len(body) > LINE_LENGTH:
        body = f"    stages = {{{', '.join(f'{name!r}: {text}' for name, text in stages.items())}}}\n{call}**stages)"
    return (
        f"def {pipeline.name}(source, batch_size, *args, **options):\n"
        '    """A batched tf.data.Dataset of results. The options, such as `shuffle`, are np2tf.pipeline\'s."""\n'
        f"{body}{layer}"
    )


def draws(program: Program) -> bool:
    key = program.body.params[-1]
    return key in program.body.results or any(key in node.inputs for node in program.body.nodes)
