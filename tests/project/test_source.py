"""Files as people save them, and files that are not Python."""

import codecs
from pathlib import Path

import pytest

from np2tf.errors import ConversionError
from np2tf.project.loader import evaluate
from np2tf.project.source import MAX_FILE_BYTES, read_source

TEXT = "GRÖSSE = len('größe')\ndef f():\n    return GRÖSSE\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        b"# -*- coding: latin-1 -*-\n" + TEXT.encode("latin-1"),
        TEXT.replace("    ", "\t").rstrip().encode(),
        b"\x0c\n" + TEXT.encode(),
    ],
)
def test_every_way_of_saving_reads_alike(write, data):
    assert evaluate(read_source(write("my data/aug-v2 é.py", data)), ["f()"]) == [5]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"def f(:\n", "not valid Python"),
        (b"print 'hello'\n", "Python 2"),
        (b"try:\n    pass\nexcept ValueError, e:\n    pass\n", "Python 2"),
        (b"%matplotlib inline\n", "notebook command"),
        (b"return 1\n", "outside function"),
        (b"\x89PNG\0\0", "binary"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (TEXT.encode("cp1252"), "cannot be decoded"),
        (b"# coding: klingon\n", "cannot be decoded"),
        (b"#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
        (b"x = " + b"+".join([b"1"] * 5000), "nests deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(write, data, cause):
    with pytest.raises(ConversionError, match=cause) as caught:
        read_source(write("bad.py", data))
    assert "bad.py" in caught.value.message


def test_a_missing_file_gets_the_nearest_name(write):
    write("augment.py", "")
    with pytest.raises(ConversionError, match="did you mean `augment.py`"):
        read_source(Path("augmnet.py"))
