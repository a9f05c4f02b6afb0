"""Captured tables that are read at run time."""

import collections
import dataclasses

import numpy as np
import pytest
from helpers import agrees_on, generate, in_graph

from np2tf import ConversionError
from np2tf.compiler import compile_function
from np2tf.signature import Spec

Pair = collections.namedtuple("Pair", "path label")


@dataclasses.dataclass
class Record:
    path: str
    weight: float

    def doubled(self):
        return 2 * self.weight


class Tables:
    def __init__(self, rows):
        random = np.random.default_rng(0)
        self.paths = [f"images/{k}é.jpg" for k in range(rows)]
        self.pairs = [Pair(path, k % 7) for k, path in enumerate(self.paths)]
        self.boxes = [random.random((k % 4, 5), np.float32) for k in range(rows)]
        self.masks = [random.integers(0, 9, (k % 3 + 1, k % 2 + 1, 2)) for k in range(rows)]
        self.frames = [self.paths[k : k + k % 3 + 1] for k in range(rows)]
        self.notes = [
            {
                "file": path,
                "box": [k, 1.5, k / 2 if k % 2 else 3],
                "tags": [{"id": j} for j in range(k % 3)],
                "raw": object(),
            }
            for k, path in enumerate(self.paths)
        ]
        self.maybe = [None if k % 3 else k for k in range(rows)]
        self.records = [Record(path, k / 4) for k, path in enumerate(self.paths)]
        self.by_path = dict(zip(self.paths, self.boxes))
        self.by_number = {k * 3 - 5: path for k, path in enumerate(self.paths)}
        self.groups = collections.defaultdict(list, {k: list(range(k % 5 + 1)) for k in range(rows)})
        self.seen = set(self.paths[::2])
        self.names = np.array(self.paths)
        self.mixed = np.array([[path, k, k / 2] for k, path in enumerate(self.paths)], object)

    def of_pairs(self, i):
        path, label = self.pairs[i]
        return path, label, self.pairs[-i].label

    def of_arrays(self, i):
        return self.boxes[i].sum(0), len(self.boxes[i]), self.masks[i].sum((0, 1)), self.masks[i].shape

    def of_lists(self, i):
        return self.frames[i][-1], len(self.frames[i]), sum(len(path) for path in self.frames[i])

    def of_dicts(self, i):
        note = self.notes[i]
        return note["file"], np.array(note["box"]), sum(tag["id"] for tag in note["tags"])

    def of_options(self, i):
        return -1 if self.maybe[i] is None else self.maybe[i] + 1

    def of_objects(self, i):
        return self.records[i].path, self.records[i].doubled()

    def by_key(self, i):
        path = self.paths[i]
        found = self.by_path[path].sum(0), self.by_number.get(i, "none"), sum(self.groups[i])
        return *found, path in self.seen, path + "x" in self.by_path, self.paths.index(path)

    def of_copies(self, i):
        path, boxes = list(self.by_path.items())[i]
        return path, boxes.sum(), tuple(self.masks)[i].sum(), list(self.by_number)[i]

    def by_slice(self, i):
        return np.array([len(path) + label for path, label in self.pairs[i : i + 2]]).sum()

    def of_string_arrays(self, i):
        chosen = self.names[np.array([i, 0])]
        where = np.argmax(self.names == chosen[0])
        return (
            where,
            chosen[1],
            sum(len(name) for name in chosen),
            (chosen != self.paths[1]).sum(),
            chosen[0] in self.names,
        )

    def of_object_arrays(self, i):
        row = self.mixed[i]
        return row[0], row[1:].astype(np.float32), self.mixed[i, 1] + 1


READERS = [name for name in vars(Tables) if not name.startswith("_")]


def as_bytes(function):
    def call(i):
        result = function(i)
        return tuple(r.encode() if isinstance(r, str) else r for r in result) if isinstance(result, tuple) else result

    return call


@pytest.mark.parametrize("name", READERS)
def test_rows_are_read_as_python_reads_them(name):
    agrees_on(as_bytes(getattr(Tables(40), name)), [(np.int64(i),) for i in (0, 1, 5, 10, 38)])


@pytest.mark.parametrize("name", READERS)
def test_the_graph_does_not_grow_with_the_rows(name):
    def nodes(rows):
        compiled = compile_function(getattr(Tables(rows), name), (Spec(np.dtype("int64"), ()),), {})
        return len(list(compiled.sample.body.walk()))

    assert nodes(3000) <= nodes(600) < 150


@pytest.mark.parametrize(
    ("read", "code"),
    [(lambda tables, i: tables.notes[i]["raw"] is None, "NT008"), (lambda tables, i: tables.boxes[i].fill(0), "NT006")],
)
def test_what_a_table_cannot_do_is_refused(read, code):
    tables = Tables(40)
    with pytest.raises(ConversionError, match=code):
        generate(lambda i: read(tables, i), np.int64(0))


def test_a_missing_key_fails_at_run_time():
    tables = Tables(40)
    module, _ = generate(lambda i: tables.by_number[i], np.int64(0))
    with pytest.raises(Exception, match="KeyError"):
        in_graph(module.f, (np.int64(0),))
