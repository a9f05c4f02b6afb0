"""The generated Keras layer over a batch function."""

from __future__ import annotations

from np2tf.emit.boundary import seed_parameter
from np2tf.emit.module import Module
from np2tf.ir.program import Program
from np2tf.runtime import layers

_CLASS = '''\
@tf.keras.utils.register_keras_serializable("np2tf")
class {name}(tf.keras.layers.Layer):
    """{summary}"""

    _specs = None

{members}

    def build(self, input_shape):
        pass

    def compute_output_spec(self, inputs, training=None):
        vars(self)["_specs"] = {batch_specs}(inputs)  # Keras would wrap a list or a dict
        return {symbolic_results}({function}, inputs)

    @property
    def supports_jit(self):
        return {suits_xla}({function}, self._specs, {keyword!r})

    @supports_jit.setter
    def supports_jit(self, default):
        pass'''
_ALWAYS = """\
    def __init__(self, **options):
        super().__init__(**options | {{"autocast": False}})

    def call(self, inputs, training=None):
        return {function}(*{arguments}(inputs))"""
_IN_TRAINING = """\
    def __init__(self, inference=None, seed=None, **options):
        super().__init__(**options | {{"autocast": False}})
        self.inference = tf.keras.layers.deserialize(inference) if isinstance(inference, dict) else inference
        self.seed, self.generator = seed, tf.keras.random.SeedGenerator(seed)

    def call(self, inputs, training=None):
        if training:
            return {function}(*{arguments}(inputs), {keyword}={seed}(self.generator))
        return inputs if self.inference is None else self.inference(inputs)

    def get_config(self):
        inference = self.inference and tf.keras.layers.serialize(self.inference)
        return super().get_config() | {{"inference": inference, "seed": self.seed}}"""


def layer_name(function: str) -> str:
    return f"{''.join(word[:1].upper() + word[1:] for word in function.split('_'))}Layer"


def layer_source(batch: Program, draws: bool, module: Module) -> str:
    sample = batch.name.removesuffix("_batch")
    names = {"function": batch.name, "arguments": module.helper(layers._layer_arguments)}
    summary, members = f"Runs `{sample}` on each row.", _ALWAYS
    if draws:
        names |= {"keyword": seed_parameter(batch), "seed": module.helper(layers._layer_seed)}
        summary = f"Runs `{sample}` on each row in training. Otherwise runs the layer `inference`, if there is one."
        members = _IN_TRAINING
    text = _CLASS.format(
        name=module.claim([layer_name(sample)]),
        summary=summary,
        members=members.format(**names),
        symbolic_results=module.helper(layers._symbolic_results),
        batch_specs=module.helper(layers._batch_specs),
        suits_xla=module.helper(layers._suits_xla),
        function=batch.name,
        keyword=names.get("keyword"),
    )
    return module.aliased(text)
