"""How `check` hands its examples to TensorFlow."""

import numpy as np
import tensorflow as tf

from np2tf.checking.graphs import from_python


def test_an_example_is_not_overwritten_through_a_slice():
    memory = np.ones(1040, np.float32)
    example = memory[-memory.ctypes.data % 64 // 4 :][:1024]

    @tf.function(autograph=False)
    def doubled(start):
        (x,) = from_python(lambda: [example], [], [tf.TensorSpec([1024])])
        return x[start : start + 512] * 2

    assert doubled(tf.constant(0))[0] == 2 and (example == 1).all()
