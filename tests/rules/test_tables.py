"""Captured pandas tables, read at run-time positions and keys, against pandas itself."""

import ast
import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from helpers import generate

import np2tf

FRAME = pd.DataFrame(
    {
        "file": [f"{k}.png" for k in range(6)],
        "kind": pd.Categorical(list("abcabb")),
        "note": ["x y", None, "z", "", None, "w"],
        "n": [5, 3, 5, 9, 3, 5],
        "small": np.arange(6, dtype=np.int8),
        "w": [0.5, np.nan, 2.0, 1.5, 3.0, np.nan],
    }
)
NUMBERS = FRAME[["n", "w", "small"]]
BY_FILE, BY_N = FRAME.set_index("file"), FRAME.set_index("n")
GROUPS, FILES, MEANS = FRAME.groupby("n"), FRAME["file"].values, NUMBERS.mean()
LISTS = pd.Series([str(list(range(k + 1))) for k in range(6)])
DAYS = pd.Series(pd.date_range("2020-02-27", periods=6))
ORDER, HALF = np.array([4, 0, 5, 2, 1, 3]), np.float32(0.5)


def rows(i):
    return FRAME.iloc[ORDER[i : i + 2]]


USES = {
    "cells": lambda i: (
        FRAME.iloc[i, 3],
        FRAME.loc[i, "w"],
        FRAME.at[i, "file"],
        FRAME["small"][i],
        FRAME.kind.iloc[-i],
    ),
    "row": lambda i: (
        (row := FRAME.iloc[i]).file,
        row["small"],
        row.iloc[3] * HALF,
        row.name,
        row.get("no", 1),
        len(row),
    ),
    "down_the_columns": lambda i: (
        ((part := rows(i)[["n", "w"]]) - part.mean()).values,
        ((part - part.min()) / (part.max() - MEANS[["n", "w"]]) * i).to_numpy(np.float32),
        part.std()["n"],
        part[["n"]].sum().values,
        (part[["n"]] * i).values,
        (part / (i + 1)).max(axis=1).values,
        part.apply(lambda row: row.n * 2, axis=1).pipe(np.array),
    ),
    "down_a_series": lambda i: (
        (w := FRAME.w.iloc[i // 2 : i // 2 + 3]).cumsum().values,
        (w.diff() + w.shift(-1).fillna(0)).values,
        np.stack([w.ffill(), w.bfill(), w.interpolate()]),
        rows(i).n.shift().values,
        np.stack(rows(i).n.apply(lambda n: ORDER * n)),
        rows(i).n.diff(-1).values,
        DAYS.iloc[i : i + 1].dt.dayofweek.values,
    ),
    "row_of_numbers": lambda i: (
        NUMBERS.iloc[i]["n"],
        NUMBERS.iloc[i].values,
        NUMBERS.loc[i].sum(),
        np.mean(NUMBERS.loc[i]),
    ),
    "part_of_a_row": lambda i: (
        FRAME.iloc[i, 3:].values.astype("f"),
        FRAME.loc[i, ["n", "small"]].to_numpy(int),
        FRAME.iloc[i][["w", "n"]].astype(float).fillna(-1).values,
        np.array(FRAME.iloc[i, 3:5].tolist()),
        ((NUMBERS.iloc[i] - MEANS) / 2).values,
    ),
    "missing": lambda i: (
        0 if pd.isna(note := FRAME.note[i]) else len(note.split()),
        isinstance(note, str),
        pd.notnull(FRAME.w[i]),
        FRAME.isna().iloc[i].values,
    ),
    "keys": lambda i: (
        BY_FILE.loc[key := FILES[i], "n"],
        BY_FILE.w[key],
        BY_FILE.loc[key].small,
        BY_FILE.n.get(key[1:], -1),
        key in BY_FILE.index,
        BY_FILE.index[i],
        BY_FILE.index.get_loc(key),
    ),
    "masks": lambda i: (
        FRAME[FRAME.file == f"{i}.png"].iloc[0]["n"],
        FRAME.loc[FRAME["n"] == FRAME.n[i], ["small", "w"]].values,
        FRAME[(FRAME.n == 5 - i) & (FRAME.small > 0)]["w"].sum(),
        FRAME.n[FRAME.small >= i].max(),
        FRAME[FRAME.kind != FRAME.kind[i]].empty,
        FRAME.loc[FRAME.small == i, "file"].item(),
        FRAME.index[FRAME.small == i][0],
    ),
    "squeezed": lambda i: (
        FRAME.n[FRAME.small == i].squeeze(),
        FRAME[FRAME.file == FILES[i]].squeeze()["w"],
        FRAME.loc[FRAME.small == i, ["n", "w"]].squeeze().values,
        np.sum(rows(i)[["n"]].squeeze()),
        rows(i)[["n"]].squeeze(axis=1).values,
        NUMBERS.iloc[i].squeeze().values,
    ),
    "numpy_gives_tables": lambda i: (
        np.round(np.log1p(FRAME.w.iloc[i // 2 :]).std(), 9),
        np.maximum(i, FRAME.w.iloc[i // 2 :]).mean(),
        np.sqrt(BY_FILE.n)[FILES[i]],
        np.abs(rows(i)[["n", "w"]] * 0.5 - i).sum().values,
        np.add(total := np.ones(3), NUMBERS.iloc[i], out=total),
        np.matmul(np.ones(len(rows(i))), rows(i).n),
        np.clip(FRAME.w.iloc[i // 2 :], 1, i + 1).max(),
        np.round(rows(i)[["n", "w"]]).max().values,
        np.flip(rows(i).w).sum(),
        np.subtract(i, rows(i).small).values,
        np.minimum(rows(i).small, i).values,
        np.isnan(NUMBERS.iloc[i]).values,
    ),
    "among_chosen_rows": lambda i: (
        (part := FRAME.iloc[ORDER[i // 2 :]]).sort_values("small", ascending=False).tail(2).n.values,
        part.sort_values(["kind", "w"], ascending=[False, True], ignore_index=True).small.values,
        part.n.sort_values(ascending=False, kind="stable").index.values,
        part.n.unique(),
        part.note.nunique() + part.w.count() + part.w.idxmax(),
        BY_FILE.iloc[i:].n.idxmin(),
        part.dropna(subset=["w"]).rename(columns={"n": "m"}).m.values,
        sum(record["n"] + len(record["file"]) for record in part.to_dict("records")),
    ),
    "groups": lambda i: (GROUPS.get_group(n := FRAME.n[i])[["small"]].values, np.atleast_1d(BY_N.loc[n, "small"])),
    "batches": lambda i: (
        rows(i)["n"].values,
        FRAME[i : i + 3][["n", "w"]].to_numpy(np.float32),
        rows(i).drop(columns=["file", "kind", "note"]).values,
        rows(i).reset_index(drop=True).loc[0, "n"],
        rows(i).kind.map({"a": 0, "b": 1, "c": 2}).astype(int).values,
        (rows(i).n * i + rows(i).w).values,
        (rows(i).small + i).values,
        FRAME.loc[i : i + 1, "n"].values,
        FRAME.loc[ORDER[i:], "small"].values,
    ),
    "loops": lambda i: (
        np.array([row["n"] * HALF + label + len(row.file) for label, row in rows(i).iterrows()]),
        np.array([row.small * HALF + row.Index for row in rows(i).itertuples()]),
        np.array([len(name) + n for name, n in zip(rows(i).file, rows(i)["n"].values)]),
        np.stack(rows(i).file.apply(lambda name: np.full(2, len(name))).tolist()),
    ),
    "text": lambda i: (
        rows(i).file.str[:1].astype(int).values,
        FRAME[FRAME.file.isin([f"{i}.png", "3.png"])].small.values,
        np.array(ast.literal_eval(LISTS[i])),
        len(json.loads(LISTS.iloc[i])),
    ),
    "gaps": lambda i: (sum(len(note) for note in FRAME.note[i:].values if note is not np.nan and note is not None),),
    "joined": lambda i: (
        (both := pd.concat([rows(i), FRAME[FRAME.n > 4].iloc[i : i + 1], rows(0)])).small.values,
        both.index.values,
        pd.concat([rows(i).n, FRAME.n], ignore_index=True)[2],
        pd.concat([(own := rows(i)).n, own[["w"]]], axis=1).values,
        pd.get_dummies(own.kind, dtype=np.float32).values,
        pd.get_dummies(FRAME.n).iloc[i].values,
    ),
    "constants": lambda i: (FRAME.n.max() + i, len(FRAME), FRAME.shape[1], FRAME.kind.nunique(), FRAME.columns[1]),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_agrees_with_pandas(use):
    found = tf.data.Dataset.range(6).map(np2tf.auto(use)).as_numpy_iterator()
    for index, parts in zip(np.arange(6), found, strict=True):
        for position, (ours, theirs) in enumerate(zip(parts, use(index), strict=True)):
            expected = np.asarray(theirs.encode() if isinstance(theirs, str) else theirs)
            np.testing.assert_array_equal(np.asarray(ours), expected, f"result {position} for {index}")
            assert np.shape(ours) == expected.shape
            assert not isinstance(theirs, (np.ndarray, np.number)) or ours.dtype == theirs.dtype, position


def test_a_label_that_is_not_there_fails():
    converted = np2tf.auto(lambda name: BY_FILE.loc[name.decode(), "n"])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not in the index"):
        converted(tf.constant("7.png"))


@pytest.mark.parametrize(
    "use", [lambda i: FRAME[i:].sort_values("n").small.values, lambda i: (7 // (rows(i).n * i)).values]
)
def test_ties_in_a_sort_and_a_division_by_zero_fail(use):
    with pytest.raises(tf.errors.InvalidArgumentError, match="pandas"):
        np2tf.auto(use)(tf.constant(0, tf.int64))


@pytest.mark.parametrize("use", [lambda i: (rows(i).n + FRAME.n).values, lambda i: np.sum(NUMBERS[i:]).values])
def test_what_pandas_would_align_or_reduce_otherwise_is_refused(use):
    with pytest.raises(np2tf.ConversionError):
        generate(use, np.int64(0))


def test_the_code_does_not_grow_with_the_rows():
    def operations(count):
        table = pd.DataFrame({"key": [f"k{k // 2}" for k in range(count)], "value": np.arange(count) ** 2})
        _, source = generate(lambda key: table[table.key == key.decode()].value.values, np.array(b"k1", object))
        return source.count("tf.")

    assert operations(5000) <= operations(100) + 2


def test_lookup_tables():
    words = tf.lookup.KeyValueTensorInitializer(["a", "b"], tf.constant([1, 0], tf.int64))
    plain, hashed = tf.lookup.StaticHashTable(words, -7), tf.lookup.StaticVocabularyTable(words, 5)

    def encode(keys):
        return plain.lookup(keys), hashed[keys], plain.lookup(keys[0]) + hashed.size()

    keys = tf.constant(["b", "other", "a", "more"])
    for ours, theirs in zip(np2tf.auto(encode)(keys), encode(keys), strict=True):
        np.testing.assert_array_equal(ours, theirs)
