"""What an arm requires of an unknown size must not leak into the test that guards it."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import assert_same, generate

THREE = np.ones((2, 3))
ARMS = {
    "concat": lambda x, y: np.concatenate([x, THREE]).sum() if x.shape[1] == 3 else -1.0,
    "stack": lambda x, y: np.stack([x, y]).sum() if x.shape == y.shape else x.reshape(y.shape[::-1])[0].sum(),
    "product": lambda x, y: (x @ THREE.T).sum() if x.shape[1] == 3 else -1.0,
    "kernel": lambda x, y: tf.reduce_sum(tf.unstack(x, 3, axis=1)[0]).numpy() if x.shape[1] == 3 else -1.0,
    "solve": lambda x, y: np.linalg.solve(np.eye(3), x).sum() if len(x) == 3 else -1.0,
}


@pytest.mark.parametrize("name", ARMS)
def test_the_other_arm_is_still_taken(name):
    x, y = np.arange(8.0).reshape(2, 4), np.arange(8.0).reshape(4, 2)
    module, _ = generate(ARMS[name], x, y, unknown_sizes=True)
    traced = tf.function(
        lambda *arrays: (module.f(*arrays), tf.shape(arrays[0])),
        [tf.TensorSpec([None] * 2, "float64")] * 2,
        autograph=False,
    )
    for arrays in ((x, y), (np.ones((3, 3)),) * 2):
        assert_same(traced(*arrays), (ARMS[name](*arrays), np.int32(arrays[0].shape)))
