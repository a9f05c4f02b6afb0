from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from np2tf.errors import ConversionError
from np2tf.project.inputs import DTYPES, Input, parse_input, parse_type
from np2tf.project.request import parse_constant, parse_request
from np2tf.signature import STRING, Spec

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
PIECES = [
    *"=.[],:? -_()\0\n²٣",
    "..",
    "x",
    "uint8",
    "int",
    "float32",
    "string",
    "H",
    "3",
    "1e999",
    "nan",
    ".npy",
    ".npz",
]


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("image=uint8[H,W,3]", "image", Input(Spec(np.dtype("uint8"), ("H", "W", 3)))),
        (" x = np.float32[ ?, None, 6 ] ", "x", Input(Spec(np.dtype("float32"), (None, None, 6)))),
        ("label=int:0..49", "label", Input(Spec(np.dtype("int64"), (), any_width=True), (0, 49))),
        ("x=float64[N]:-1.5..1e3", "x", Input(Spec(np.dtype("float64"), ("N",)), (-1.5, 1000))),
        ("pair[0]['x']=bool", "pair.0.x", Input(Spec(np.dtype(bool), ()))),
        ("path=string", "path", Input(Spec(STRING, ()))),
        ("sample.mask=bool[4,4]", "sample.mask", Input(Spec(np.dtype(bool), (4, 4)))),
    ],
)
def test_types(text, name, expected):
    assert parse_input(text) == {name: expected}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x=unit8[3]", "did you mean `uint8`"),
        ("uint8[3]", "not an input type"),
        ("x=uint8[3", "not a type"),
        ("x=uint8[-1]", "not a size"),
        ("x=uint8:0..256", "do not fit"),
        ("x=int:5..1", "wrong way round"),
        ("x=float32:0...1", "not a range"),
        ("x=string:0..1", "only integers and floats"),
        ("x=missing.npy", "cannot be read"),
    ],
)
def test_mistakes(text, cause):
    with pytest.raises(ConversionError, match=cause):
        parse_input(text)


def test_examples_give_the_type_and_are_kept(tmp_path):
    image = np.arange(6, dtype=">u2").reshape(2, 3)
    np.save(tmp_path / "one.npy", image)
    np.savez(tmp_path / "two.npz", image=image, path="a.jpg")
    found = parse_input("x=one.npy", tmp_path)["x"]
    assert found.spec == Spec(np.dtype("uint16"), (2, 3)) and (found.example == image).all()
    assert list(parse_input("sample=two.npz", tmp_path)) == ["sample.image", "sample.path"]
    assert parse_input("two.npz", tmp_path)["path"].spec == Spec(STRING, ())


def test_a_pickled_or_damaged_example_is_refused(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.savez_compressed(tmp_path / "damaged.npz", x=np.arange(1000))
    data = (tmp_path / "damaged.npz").read_bytes()
    (tmp_path / "damaged.npz").write_bytes(data[:60] + bytes(40) + data[100:])
    (tmp_path / "empty.npy").touch()
    for name in ("pickled.npy", "damaged.npz", "empty.npy"):
        with pytest.raises(ConversionError, match="not a NumPy array file"):
            parse_input(f"x={name}", tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.py", ("a.py", "", "")),
        ("a.py:f", ("a.py", "f", "")),
        (r"C:\work\a.py", (r"C:\work\a.py", "", "")),
        (r"C:\work\a.py:small=Crop({'n': 8}, p=1)", (r"C:\work\a.py", "Crop({'n': 8}, p=1)", "small")),
    ],
)
def test_file_and_name(text, expected):
    request = parse_request(text)
    assert (str(request.file), request.expression, request.name) == expected


@QUICK
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["", "x=", "x=int:", "x=uint8["]))
def test_parsers_refuse_and_never_crash(text, prefix):
    for parse in (lambda text: parse_input(text, Path("no such folder")), parse_constant, parse_request):
        try:
            assert parse(prefix + text)
        except ConversionError as error:
            assert error.message


@QUICK
@given(st.sampled_from(DTYPES), st.lists(st.none() | st.integers(0, 10**6) | st.sampled_from("HW"), max_size=5))
def test_a_printed_type_parses_back(dtype, shape):
    spec = Spec(np.dtype(dtype), tuple(shape))
    assert parse_type(str(spec)).spec == spec
