import os
from pathlib import Path

import pytest

from np2tf.errors import ConversionError
from np2tf.project.entry_points import Entry, Handover
from np2tf.project.output import check_replaceable, remembered_handovers, stamped, write_atomically

HANDOVER = Handover("Crop('a\\nimport os', encoding='x')", "py_function", ("float32",), {"0": ""})
TEXT = stamped("x = 1\n", [Entry("crop", HANDOVER)])


def test_an_untouched_file_is_replaceable_and_remembers_its_origin(write):
    path = write("a_tf.py", TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    check_replaceable(path)
    assert remembered_handovers(path) == {"crop": HANDOVER}
    assert [line for line in TEXT.splitlines() if line and not line.startswith("#")] == ["x = 1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1\n", "did not generate"),
        (TEXT.replace("x = 1", "x = 2"), "was edited"),
        (TEXT.replace("format=1", "format=2"), "newer"),
    ],
)
def test_other_files_are_protected(write, text, cause):
    with pytest.raises(ConversionError, match=cause):
        check_replaceable(write("a_tf.py", text))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = write("a_tf.py", "old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ConversionError, match="a_tf.py cannot be written: No space"):
        write_atomically(path, b"new")
    assert path.read_text() == "old" and list(Path().iterdir()) == [path]


def test_a_link_and_its_mode_survive(write):
    real = write("real.py", "old")
    real.chmod(0o750)
    Path("link.py").symlink_to(real)
    write_atomically(Path("link.py"), b"new")
    assert Path("link.py").is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o750
