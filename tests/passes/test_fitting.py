"""Capacities that suit the sample files."""

import cv2
import numpy as np
import pytest
from fused_forms import photo
from PIL import Image

import np2tf
from np2tf.api.sources import Source
from np2tf.compiler import compile_function
from np2tf.ir.operations.capacity import LINES, RUNG, SIDES
from np2tf.passes.fitting import fitted
from np2tf.signature import Options


def room(ladder, size):
    return next(ladder.least << k for k in range(32) if ladder.least << k >= size)


def saved(folder, sizes, extension="png"):
    paths = [str(folder / f"{height}x{width}.{extension}") for height, width in sizes]
    for path, size in zip(paths, sizes):
        np.save(path, photo(*size)) if extension == "npy" else cv2.imwrite(path, photo(*size))
    return np.array([path.encode() for path in paths])


def ladders_of_sides(function, paths):
    source = Source(paths, function)
    program = compile_function(function, source.args, {}, Options(examples=source.examples)).unbatched
    ladders = (node.attrs["ladder"] for node in program.body.walk() if node.primitive is RUNG)
    return [ladder for ladder in ladders if ladder.shift == SIDES.shift]


@pytest.mark.parametrize(
    ("sizes", "least", "most"),
    [
        ([375, 500, 333, 500, 500, 281], 500, 512),
        ([720] * 8, 720, 720),
        (list(range(1030, 1300, 18)), 1300, 1380),  # with room for a file that is a little larger
    ],
)
def test_one_rung_holds_all_the_samples(sizes, least, most):
    (found,) = {room(fitted(SIDES, sizes), size) for size in sizes}
    assert least <= found <= most


def test_a_ladder_keeps_its_least_and_its_multiples():
    for size in range(1, 5000, 37):
        assert SIDES.least <= fitted(SIDES, [size, size // 2]).least < 2 * SIDES.least
        assert fitted(LINES, [size, size // 2]).least % LINES.shift == 0


def blurred_top(path):
    image = cv2.imread(path.decode())
    return cv2.resize(cv2.blur(image[: image.shape[0] // 2], (3, 3)), (224, 224))


def blurred_array(path):
    image = np.load(path.decode())[..., 0]
    return cv2.resize(cv2.blur(image[: int(len(image) * np.random.uniform(0.49, 0.5))], (3, 3)), (224, 224))


@pytest.mark.parametrize(("function", "extension"), [(blurred_top, "png"), (blurred_array, "npy")])
def test_a_size_that_follows_from_the_files_is_fitted(tmp_path, function, extension):
    rows, columns = sorted(
        ladders_of_sides(function, saved(tmp_path, [(600, 330), (560, 340), (600, 340)], extension)),
        key=lambda ladder: ladder.least,
    )
    assert room(rows, 299) <= 320
    assert room(columns, 340) <= 352


def test_a_size_that_follows_from_the_pixels_keeps_its_ladder(tmp_path):
    def blurred_part(path):
        image = cv2.imread(path.decode())
        return cv2.resize(cv2.blur(image[image[0, 0, 0] :, image[0, 0, 1] :], (3, 3)), (224, 224))

    assert set(ladders_of_sides(blurred_part, saved(tmp_path, [(600, 330), (560, 340)]))) == {SIDES}


def test_files_that_are_unlike_the_samples_come_out_right(tmp_path):
    def load(path):
        return blurred_top(path), np.asarray(Image.open(path.decode()).convert("L").resize((224, 224)))

    paths = saved(tmp_path, [(600, 330), (560, 340), (600, 340), (1300, 345)])
    paths = [*np.resize(paths[:3], 16), paths[3], str(tmp_path / "grey.png").encode()]
    cv2.imwrite(paths[-1].decode(), photo(590, 333, 1))
    for path, found in zip(paths, np2tf.pipeline(load, np.array(paths), batch_size=None), strict=True):
        for got, wanted in zip(found, load(path), strict=True):
            np.testing.assert_array_equal(got, wanted)
