"""`np2tf preview` and `np2tf.preview`."""

import base64
import re

import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner

import np2tf
from np2tf.checking.pictures import Kind, View
from np2tf.cli import main

_rng = np.random.default_rng(0)
IMAGES = _rng.integers(0, 256, (2, 12, 10, 3), np.uint8)


def images_in(page):
    return [tf.io.decode_png(base64.b64decode(text)).numpy() for text in re.findall('base64,([^"]*)', page)]


def test_both_sides_are_shown_on_the_same_draws():
    page = np2tf.preview(lambda image: np.roll(image, np.random.randint(1, 12), 0), IMAGES, count=3).html
    given, original, converted, *others = images_in(page)
    assert len(others) == 6 and page.count("identical") == 3
    assert (given == IMAGES[0]).all() and (original == converted).all() and (original != given).any()
    assert not re.search(r"https?:|<script|<link", page)


@pytest.mark.parametrize(
    ("shape", "dtype", "top", "kind"),
    [
        ((3, 20, 20), "float32", 1, Kind.IMAGE),
        ((20, 20), "uint8", 255, Kind.IMAGE),
        ((9, 20, 20, 1), "int32", 4, Kind.MASK),
        ((5000,), "int16", 999, Kind.WAVEFORM),
        ((12, 500), "float64", 1, Kind.WAVEFORM),
        ((40, 100), "complex64", 1, Kind.SPECTROGRAM),
        ((0, 4), "float32", 1, Kind.VALUES),
    ],
)
def test_an_array_is_shown_as_what_it_looks_like(shape, dtype, top, kind):
    array = (_rng.random(shape) * top).astype(dtype)
    view = View.of(array)
    assert view.kind is kind
    assert view.html(array).startswith({Kind.WAVEFORM: "<svg", Kind.VALUES: "<pre"}.get(kind, "<img"))


def test_nan_stands_out():
    array = _rng.random((20, 20))
    array[3, 4] = np.nan
    (image,) = images_in(View.of(array).html(array))
    assert np.argwhere((image == (255, 0, 255)).all(-1)).tolist() == [[3, 4]]


def test_users_text_stays_text():
    def tagged(text):
        assert text != b"no", "<b>bad</b>"
        return {"<i>key": text}

    page = np2tf.preview(tagged, [b"<script>alert(1)</script>\xff", b"no"]).html
    assert not re.search("<script|<i>|<b>", page)
    assert all(text in page for text in ("&lt;script&gt;", "&lt;i&gt;key", "&lt;b&gt;bad", "\\xff"))


def test_the_command_replaces_only_its_own_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flip.py").write_text("def flip(image):\n    return image[::-1]\n")
    (page := tmp_path / "preview.html").write_text("mine")
    np.save("rows.npy", IMAGES)

    def run(*options):
        return CliRunner().invoke(main, ["preview", "flip.py", "--examples", "image=rows.npy", *options])

    assert "is not a preview" in run().output and page.read_text() == "mine"
    assert "is the file being previewed" in run("-o", "flip.py", "--force").output
    assert run("--force").exit_code == 0 and len(images_in(page.read_text())) == 6
    assert run("-n", "1").exit_code == 0 and len(images_in(page.read_text())) == 3
