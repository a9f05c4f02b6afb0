"""Flips and quarter turns of an uneven image, which later gathers read through."""

import itertools

import cv2
import numpy as np
import pytest
from fused_forms import agrees, photo
from PIL import Image

from np2tf.ir import ops
from np2tf.ir.operations.views import TRANSPOSE_IF


def turned(image, turns, flip):
    x = image[..., ::-1]
    if flip < 2:
        x = cv2.flip(np.ascontiguousarray(np.rot90(x, turns)), flip)
    return cv2.transpose(np.ascontiguousarray(x[:, ::-1])) if turns == flip else x


def samples():
    sizes = itertools.cycle([(90, 127), (19, 30), (100, 64)])
    return [(photo(*next(sizes)), np.int64(turns), np.int64(flip)) for turns in range(4) for flip in range(-1, 3)]


READERS = {
    "a crop and a resize": lambda x: cv2.resize(x[2:, :-3], (20, 16)),
    "Pillow's resize": lambda x: np.asarray(Image.fromarray(x).resize((24, 30))),
    "a buffer": lambda x: cv2.resize(cv2.blur(x, (3, 3)), (20, 16)),
}


@pytest.mark.parametrize("name", READERS)
def test_the_turned_image_is_never_made(name):
    reader = READERS[name]
    program = agrees(lambda *sample: reader(turned(*sample)), samples(), unknown=True)
    outside = [node for part in program.body.nodes if not part.attrs.get("jit") for node in part.walk()]
    assert not any(node.primitive in (ops.TRANSPOSE, TRANSPOSE_IF) and node.output.ndim == 3 for node in outside)


def test_it_is_made_where_it_is_returned():
    def both(image, turns, flip):
        x = turned(image, turns, flip)
        return x, cv2.resize(x, (20, 16))

    agrees(both, samples(), unknown=True)
