"""Text files and folders, as people really save them, against Python and NumPy."""

import csv
import fnmatch
import glob
import itertools
import os
import struct
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from file_trials import reads

import np2tf

TABLE = "x,y\n1.5,2\n# a note\n\n-3e2, 4 # more\n5,6\n"
SAVED = {
    "plain": TABLE.encode(),
    "crlf": TABLE.replace("\n", "\r\n").encode(),
    "cr": TABLE.replace("\n", "\r").encode(),
    "bom": TABLE.encode("utf-8-sig"),
    "unended": TABLE.rstrip().encode(),
}
BAD = {"utf16": TABLE.encode("utf-16"), "ragged": (TABLE + "7,8,9\n").encode()}


@pytest.fixture
def folder(tmp_path):
    for name, contents in (SAVED | BAD | {"one_row": b"x,y\n1,2\n", "gaps": b"x,y\n1,\nn/a,2\n"}).items():
        (tmp_path / name).write_bytes(contents)
    return tmp_path


def test_lines(folder):
    def read(path):
        with open(path, encoding="utf-8") as file:
            first, second = next(file), file.readline()
            sizes = [len(line) for line in file if line.strip()]
        with open(path, encoding="utf-8-sig") as file:
            rows = csv.reader(file)
            widths = [len(next(rows))] + [len(row) for row in rows]
        tag = struct.unpack("<2sxH", Path(path).read_bytes()[:5])
        return len(first), len(second), np.array(sizes), np.array(widths), len(Path(path).read_text("latin-1")), tag[1]

    reads(read, folder, SAVED, ["utf16", "missing"])


def test_loadtxt(folder):
    def read(path):
        table = np.loadtxt(path, np.float32, delimiter=",", skiprows=1).reshape(-1, 2)
        return table, np.loadtxt(path, delimiter=",", skiprows=1, usecols=(-1, 0), ndmin=2, max_rows=2, unpack=True)

    reads(read, folder, [*SAVED, "one_row"], BAD)


def test_a_table_of_another_rank_fails_by_name(folder):
    def read(path):
        return np.genfromtxt(path, delimiter=",", skip_header=1)

    reads(read, folder, ["plain", "crlf", "gaps"], ["one_row", "ragged"], returns={"genfromtxt": "float64[N,M]"})


def test_white_space_and_empty_files(tmp_path):
    def read(path):
        boxes = np.loadtxt(path, dtype=int)
        if boxes.ndim == 1:
            boxes = boxes.reshape(-1, 3)
        return boxes

    for name, text in {"table": " 1\t2  3 \n \n4 5 6", "row": "1 2 3\n", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(UserWarning, match="no data"):
        reads(read, tmp_path, ["table", "row", "empty"])


def test_folders(tmp_path):
    def read(path):
        if not os.path.exists(path):
            return np.zeros(0, int)
        names = sorted(os.listdir(path)) + sorted(glob.glob(glob_safe + "/*.txt"), reverse=True)
        sizes = [len(file.read_text()) for file in sorted(Path(path).glob("*.txt"))]
        return np.array(
            [len(name) for name in names] + sizes + [int(os.path.isfile(path + end)) for end in ("", "/b.txt")]
        )

    glob_safe = str(tmp_path / "a")
    for name in ("a/b.txt", "a/.hidden.txt", "a/Zz.txt", "a/c.png", "[odd]*/é.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    reads(read, tmp_path, ["a", "[odd]*", "missing"])
    with pytest.raises(np2tf.ConversionError, match="order of its own"):
        reads(lambda path: len(os.listdir(path)[0]), tmp_path, ["a"])


def test_a_folder_is_told_from_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("full", "empty"):
        (tmp_path / name).mkdir()
    for name in ("full/.a", "file"):
        (tmp_path / name).write_text(name)
    (tmp_path / "blank").touch()

    def ask(path):
        return np.array([f(path + end) for f, end in itertools.product(questions, ("", "/"))])

    questions = os.path.exists, os.path.isfile, os.path.isdir
    reads(ask, tmp_path, ["full", "empty", "file", "blank", "no"])
    reads(ask, Path(), ["full", "file", "no", *["empty"] * (sys.platform == "linux")])
    reads(lambda path: np.array([Path(path).is_dir(), Path(path + "/").is_file()]), tmp_path, ["empty", "file"])


def test_shell_patterns_and_relative_paths(tmp_path):
    def ask(path):
        name = os.path.basename(path)
        found = [fnmatch.fnmatch(name, pattern) for pattern in ("*.jp*g", "[!a-c]?*", "[]a]*_*_?.*", "[")]
        return *found, *(os.path.relpath(path, start).encode() for start in (tmp_path, tmp_path / "a/c", "/"))

    reads(ask, tmp_path, ["a/a_b_1.jpeg", "a/c", "ab/../[", "a/cd/é.png", ".."])


def test_a_resolved_path_can_only_be_opened(tmp_path):
    def read(path):
        with open(str(Path(path).resolve())) as file, open(os.path.realpath(path)) as again:
            return np.array([len(file.read() + again.read()), len(Path(__file__).resolve().parent.name)])

    (tmp_path / "real").write_text("text")
    (tmp_path / "link").symlink_to("real")
    reads(read, tmp_path, ["link"])
    for use in (
        lambda path: Path(path).resolve().name == "real",
        lambda path: os.path.realpath(path) == path,
        lambda path: os.path.realpath(path) in {"a": 1},
        lambda path: len(os.path.basename(os.path.realpath(path))),
    ):
        with pytest.raises(np2tf.ConversionError):
            reads(use, tmp_path, ["link"])


LOG = 'at,step,"x",y\nmon,1,,-inf\n\n"tue",2,1.5e1, 4\nwed,3,NA,6.25\nthu,4,.5,\nfri,+5,,7\n'
LOGS = {
    "log": LOG,
    "windows": "\ufeff" + LOG.replace("\n", "\r\n").rstrip(),
    "short": 'at,step,"x",y\n,1,2.0,3.0\n',
}
BAD_LOGS = {
    "renamed": LOG.replace("step", "stop"),
    "wordy": LOG.replace("NA", "none"),
    "longer": LOG + "sat,6,1,2,3\n",
    "broken": LOG.replace('"tue"', '"t,1,2,3\nue"'),
    "halves": LOG.replace("+5", "5.5"),
    "bare": LOG.partition("\n")[0],
}


@pytest.fixture
def logs(tmp_path):
    for name, text in (LOGS | BAD_LOGS).items():
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


def test_read_csv(logs):
    def read(path):
        table = pd.read_csv(path)
        numbers = table.drop(columns="at")
        return (
            table.shape,
            table.step.values,
            table.iloc[1:, 2:].to_numpy(np.float32),
            (table["x"].fillna(table["x"].mean()) * table.step).values,
            table.loc[table.step > 2, "x":].values,
            np.array(numbers.dropna()),
            ((numbers.iloc[:, :2] - numbers.iloc[:, :2].mean()) / numbers.iloc[:, :2].max()).values,
            np.stack([numbers.interpolate(), numbers.ffill().bfill(), numbers.fillna(-1)]),
            pd.read_csv(path, index_col=0, usecols=["at", "y", "x"], nrows=3).astype("float32").values,
            pd.read_csv(path, usecols=[1, 2], dtype="float32").values,
            pd.read_csv(path, header=None, skiprows=1)[[3, 1]].values,
        )

    reads(read, logs, LOGS, BAD_LOGS, returns={"read_csv": logs / "log"})


def test_a_column_of_text_in_a_file_is_refused(logs):
    with pytest.raises(np2tf.ConversionError, match="'at' does not hold"):
        reads(lambda path: pd.read_csv(path).values, logs, LOGS, returns={"read_csv": logs / "log"})
