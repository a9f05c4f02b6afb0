"""Run-time strings against Python's own."""

import ntpath
import os
import re
import runpy
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
import tensorflow as tf
from helpers import assert_same, generate

import np2tf

TEXTS = ["data/cat/12_a.tar.gz", "/é ü/.hidden", "", "a//b/", " x  y\t", "/", "cat", "-7", "a.b/c", "..a.", "aaa"]
TEXTS += ["./a/./b/.", "//host/share/x.y", "C:\\data\\a.png", "C:/", "\\x\\", "²3", "One\r\nTWO\n\nß", "ÉA 1"]
WORDS = re.compile(r"\b\w\w+\b")
TABLE = str.maketrans("a/", "é_", ".")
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
    "order": lambda s: (s < "cat", s >= s[::-1], max(f"{s} é a".split()), min(s, "b")),
    "arrays": lambda s: (
        str(np.sort(words := np.array(f"{s} é b b".split()))[-1]),
        len(np.concatenate([s.split("/"), np.unique(words)])[-1]),
        CLASSES.get(np.insert(words, 0, "a")[-3], 0),
        np.searchsorted(np.sort(words), "c") + np.argmax(words),
    ),
    "lenient": lambda s: (
        s.encode("ascii", "ignore"),
        (cut := s.encode()[:2] + b"\xed\xa0\x80\x85z").decode(errors="ignore"),
        cut.decode("ascii", "ignore"),
        cut.decode("latin-1"),
    ),
    "table": lambda s: (CLASSES.get(s, -1), CLASSES[s] if s in CLASSES else 0),  # noqa: SIM401
    "branches": lambda s: (s[5] if len(s) > 5 else "none", int(s) if s.startswith("-") else 0),
    "windows": lambda s: (*ntpath.split(s), *ntpath.splitext(s), ntpath.join("D:x", s), ntpath.join(s, "y", s)),
    "pathlib": lambda s: (str(p := Path(s)), p.name, p.stem, p.suffix, str(p.parent), "|".join(p.parts), f"{'r' / p}"),
    "new_paths": lambda s: (
        str((p := Path("r", "x" + s + "x")).with_suffix(".b")),
        str(p.relative_to("r")),
        p == p.parent,
    ),
    "windows_pathlib": lambda s: (str(p := PureWindowsPath(s)), p.stem, p.parent.name, "|".join(p.parts), p.as_posix()),
    "absolute": lambda s: (
        os.path.abspath(s),
        os.path.normpath(f"{s}/../a/.../../..b/../.."),
        os.path.normpath("../" + s + "/.."),
        str(Path(s).absolute()),
        os.path.isabs(s),
        os.path.abspath("x/..") == os.getcwd(),
    ),
    "capitals": lambda s: ((t := s.replace("ß", "aß 'Éİǅ中x")).title(), t.capitalize()),
    "few_splits": lambda s: ("|".join(s.split(None, 1)), "|".join(s.rsplit("/", 2)), "|".join(s.splitlines())),
    "characters": lambda s: (sum(ord(c) for c in s), sum(s.encode()), "".join(c for c in s if c.isalpha()), s[::-1]),
    "classes": lambda s: (s.isdigit(), s.isalnum(), s.islower(), s.isupper(), s.isascii(), s[:1].isspace()),
    "translate": lambda s: (
        s.translate(TABLE),
        s.translate({46: None}),
        s.rjust(5, "_"),
        f"{len(s):3d}",
        chr(len(s) + 200),
    ),
    "run_time_parts": lambda s: (s[1:3] in s[2:], s.replace("a", s[:2]), s.replace("a", "b", 2)),
    "sorting": lambda s: ("|".join(sorted(s.split("/"))), "".join(sorted(s, reverse=True))),
    "finding": lambda s: (s.find(s[2:4]), "é/abc".find(s[:1]), "a cat".find(s), s[:1] in "./"),
    "bytes_as_text": lambda s: (str(s.encode()), str(s.encode() + b"'")[2:-1], str(s.encode() + b"'\"")),
    "findall": lambda s: ("|".join(WORDS.findall(s)), "|".join(a + b for a, b in re.findall(r"(\d+)(_)?", s))),
    "sub": lambda s: (
        re.sub(r"[^\w\s]+", " ", s),
        re.sub("(a)(t)", r"\2\g<1>", s, flags=re.I),
        "|".join(re.split(r"\W", s)),
    ),
    "search": lambda s: (
        m[1] + (m[2] or "-") if (m := re.search(r"(\w+)\.(t)?", s)) else "no",
        bool(re.match("a|/", s)),
    ),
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


def test_an_error_shows_its_values():
    def checked(count):
        if count > 2:
            raise ValueError(f"too many: {count}, a share of {count / 3:.1f}")
        assert count, f"none: {count}"
        return count

    module, _ = generate(checked, np.int64(1))
    for count, message in ((3, "too many: 3, a share"), (0, "none: 0")):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            module.f(np.int64(count))


def test_text_becomes_arrays():
    def numbers(line):
        fields = line.decode().split()
        pairs = np.array([field.split(",") for field in fields], np.float32)
        firsts = np.array([field.split(",")[0] for field in fields]).astype(np.uint8)
        return pairs, firsts, np.float32(fields[0][:1]), np.fromstring(line.replace(b",", b" "), sep=" ")

    for line in (b"7,1.5 8,-2e3", b" 1,nan "):
        assert_same(np2tf.auto(numbers)(tf.constant(line)), numbers(line))
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of bounds for uint8"):
        np2tf.auto(numbers)(tf.constant("300,1"))


@pytest.mark.parametrize("pattern", [r"(?<=a)b", r"(a)\1", "a*"])
def test_a_pattern_that_re2_reads_otherwise_is_refused(pattern):
    with pytest.raises(np2tf.ConversionError):
        np2tf.auto(lambda text: re.sub(pattern, "", text.decode()))(tf.constant("ab"))


@pytest.mark.parametrize(("pattern", "text"), [(r"\bcaf\b", "café"), ("a$", "a\n")])
def test_text_that_re2_reads_otherwise_fails(pattern, text):
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot match this text"):
        np2tf.auto(lambda text: re.sub(pattern, "", text.decode()))(tf.constant(text))


def test_a_string_that_numpy_would_cut_is_an_error():
    def replace_first(text):
        words = np.array(text.decode().split())
        words[0] = "four"
        return len(words[0])

    converted = np2tf.auto(replace_first)
    assert converted(tf.constant("a longer")) == 4
    with pytest.raises(tf.errors.OpError, match="NumPy cuts"):
        converted(tf.constant("a béé"))


def test_a_constant_can_replace_one_of_the_pieces():
    def moved(path):
        parts = path.decode().split("/")
        parts[-2] = "masks"
        return "/".join(parts)

    assert np2tf.auto(moved)(tf.constant("data/images/0.png")) == "data/masks/0.png"


@pytest.mark.parametrize("text", ["a ßb", "ΟΔΟΣ"])
def test_a_letter_with_a_special_case_fails(text):
    with pytest.raises(tf.errors.InvalidArgumentError, match="special title"):
        np2tf.auto(lambda text: text.decode().title())(tf.constant(text))


NAMES = np.array(["cat", "dog"])
ENCODED_NAMES = NAMES.astype(bytes)
MIXED = [
    "NAMES == s.encode()",
    "s.encode() in NAMES",
    "np.array([s, s]) != s.encode()[:3]",
    "np.isin(NAMES, [s.encode()])",
    "np.equal(np.array([s]), s.encode())",
    "s.encode() == 'dog'",
    "s == b'dog'",
]


@pytest.mark.parametrize("source", MIXED)
def test_str_is_never_found_equal_to_bytes(source, tmp_path):
    (path := tmp_path / "mixed.py").write_text(f"def compare(text):\n    s = text.decode()\n    return {source}\n")
    compare = runpy.run_path(str(path), {"np": np, "NAMES": NAMES})["compare"]
    with pytest.raises(np2tf.ConversionError, match="str with bytes"):
        np2tf.auto(compare)(tf.constant("dog"))


def test_texts_of_one_kind_are_compared():
    def compare(text):
        data = text.decode().encode()
        return data == b"dog", data == text, data.decode() == NAMES, data == ENCODED_NAMES

    assert_same(np2tf.auto(compare)(tf.constant("dog")), compare(b"dog"))
