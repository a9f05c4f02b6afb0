"""Run-time strings against Python's own."""

import os

import numpy as np
import pytest
import tensorflow as tf
from helpers import generate

import np2tf

TEXTS = ["data/cat/12_a.tar.gz", "/é ü/.hidden", "", "a//b/", " x  y\t", "/", "cat", "-7", "a.b/c", "..a.", "aaa"]
CLASSES = {"cat": 3, "dog": 5, "é": 9}

USES = {
    "paths": lambda s: (os.path.basename(s), os.path.dirname(s), *os.path.splitext(s), *os.path.split(s)),
    "join": lambda s: (os.path.join("root", s), os.path.join(s, "x", s), os.path.join(s, "/y"), os.path.join("", s)),
    "split": lambda s: (s.split("/")[-1], s.split("/")[0], len(s.split("aa")), s.split(".", 1)[-1], len(s.split())),
    "rsplit": lambda s: (s.rsplit(".", 1)[0], s.rsplit("/", 1)[-1], *s.partition("/"), *s.rpartition("aa")),
    "rejoin": lambda s: ("-".join(s.split("/")[:-1]), "+".join([s, "x", s]), "|".join(s.split())),
    "replace": lambda s: (s.replace(".", r"\1{0}"), s.replace("a", "", 1), s.count("a"), s.find("/"), s.rfind("ü")),
    "tests": lambda s: (s.startswith(("da", "/")), s.endswith(".gz"), "cat" in s, s == "cat", s.endswith(s[2:]), not s),
    "slices": lambda s: (len(s), len(s.encode()), s[:-4] + ".png", s[1:3], s[30:], (s + "é")[-1], s.encode()[:1]),
    "cleaning": lambda s: (s.strip(), s.rstrip("/a"), s.upper(), s.lower(), s.removesuffix(".gz"), s.zfill(4)),
    "formats": lambda s: (f"{s}_{len(s) - 2:03d}.npy", str(len(s)), "%s/%02d%%" % (s, len(s)), "{1}{0}".format(s, 1.5)),  # noqa: UP030, UP031, UP032
    "table": lambda s: (CLASSES.get(s, -1), CLASSES[s] if s in CLASSES else 0),  # noqa: SIM401
    "branches": lambda s: (s[5] if len(s) > 5 else "none", int(s) if s.startswith("-") else 0),
}


def plain(values):
    return [value.encode() if isinstance(value, str) else value for value in values]


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_agrees_with_python(use):
    converted = np2tf.auto(lambda path: use(path.decode()))
    expected = [plain(use(text)) for text in TEXTS]
    samples = tf.data.Dataset.from_tensor_slices(TEXTS)
    assert [list(row) for row in samples.map(converted).as_numpy_iterator()] == expected
    assert [list(row) for row in zip(*(part.numpy() for part in converted.batched(tf.constant(TEXTS))))] == expected


def test_numbers_are_parsed_or_fail():
    def parse(name):
        label, weight = name.split(b"_")
        return int(label), float(weight)

    converted = np2tf.auto(parse)
    names = [b"012_1e-3", b" -4_.1", b"+7_-inf"]
    assert list(zip(*(part.numpy() for part in converted.batched(tf.constant(names))))) == list(map(parse, names))
    with pytest.raises(tf.errors.InvalidArgumentError, match="not a plain decimal integer"):
        converted(tf.constant("1.5_2"))


def test_bytes_that_are_not_utf8_fail_to_decode():
    with pytest.raises(tf.errors.InvalidArgumentError, match="not UTF-8"):
        np2tf.auto(lambda path: path.decode())(tf.constant(b"\xff"))


def test_an_error_keeps_the_constant_parts_of_its_text():
    def checked(count):
        if count > 2:
            raise ValueError(f"too many: {count}, a share of {count / 3:.1f}")
        assert count, f"none: {count}"
        return count

    module, source = generate(checked, np.int64(1))
    assert "as_string" not in source
    for count, message in ((3, "too many: {count}, a share"), (0, "none: {count}")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            module.f(np.int64(count))
