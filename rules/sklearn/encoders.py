"""Fitted encoders of labels and categories, which may be numbers or strings."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy
from sklearn import preprocessing

from np2tf.ruleapi import Array, Model, Static, asarray, lists, np, ops, position_of, python, require, rule
from np2tf_rules.sklearn.estimators import Transformer, method


def _listed(table: Any) -> Any:
    """A table, or an array of strings or objects, as a list of its rows."""
    values = table.to_numpy() if hasattr(table, "to_numpy") else table
    return values if isinstance(values, (Array, list, lists.List)) else values.tolist()


def _positions(classes: Any, labels: Any, any_text: bool = False) -> Array:
    """Of each label among the classes, or -1."""
    if any(value is None or value != value for value in classes):
        raise NotImplementedError("None or NaN as a category")
    if isinstance(labels, (Model, numpy.ndarray)):
        labels = _listed(labels)
    if isinstance(labels, (list, tuple)):
        return asarray([_positions(classes, label, any_text) for label in labels], int)
    return asarray(position_of(classes, asarray(labels) if lists.is_sequence(labels) else labels, any_text))


def _labels(classes: object, y: object) -> Array:
    found = _positions(classes, y, any_text=True)
    if found.ndim not in (1, 2) or (found.ndim == 2 and found.shape[1] != 1):
        raise NotImplementedError("labels other than one vector, or one column")
    return asarray(found.reshape(-1))


@method("transform", preprocessing.LabelEncoder)
def encoded(encoder: Transformer, y: object) -> Array:
    found = _labels(encoder.constant("classes_"), y)
    require(found >= 0, "y contains previously unseen labels")
    return found


@method("inverse_transform", preprocessing.LabelEncoder)
def decoded(encoder: Transformer, y: object) -> Any:
    numbers = asarray(y).reshape(-1)
    require(numbers >= 0, "y contains previously unseen labels")
    return python.get_item(encoder.classes_, numbers)


@method("transform", preprocessing.LabelBinarizer)
def binarized(encoder: Transformer, y: object) -> Array:
    classes = encoder.constant("classes_")
    if encoder.sparse_output or encoder.y_type_ not in ("binary", "multiclass"):
        raise NotImplementedError("a LabelBinarizer that is sparse, or was fitted on indicators")
    found = _labels(classes, y)
    require(len(classes) > 2 or found >= 0, "np2tf's LabelBinarizer of two classes takes no other label")
    typical = classes[:1].astype(y.dtype) if isinstance(y, Array) and y.dtype.kind == "i" else classes[:1].tolist()
    columns = numpy.arange(len(classes)) if len(classes) > 2 else numpy.array([1])
    return asarray(
        np.where(found[:, None] == columns, encoder.pos_label, encoder.neg_label),
        encoder._real.transform(typical).dtype,
    )


@rule(preprocessing.label_binarize, limits="labels, not indicators; not sparse")
def label_binarize(y: Any, *, classes: Static, neg_label: int = 0, pos_label: int = 1) -> Any:
    """Its columns are in the order given, and an encoder's are sorted."""
    encoder = preprocessing.LabelBinarizer(neg_label=neg_label, pos_label=pos_label).fit(classes)
    if len(encoder.classes_) < 3:
        raise NotImplementedError("label_binarize with fewer than three classes")
    return binarized(python.adopt(encoder), y)[:, numpy.searchsorted(encoder.classes_, classes)]


@method("transform", preprocessing.MultiLabelBinarizer)
def indicated(encoder: Transformer, y: object) -> Array:
    classes = encoder.constant("classes_")
    if encoder.sparse_output:
        raise NotImplementedError("a sparse MultiLabelBinarizer")

    def row(own: object) -> Any:
        return np.any(_positions(classes, python.to_list(own))[:, None] == numpy.arange(len(classes)), axis=0)

    return asarray(np.stack(python.to_list(python.mapped(row, y))), int)


def _features(X: object, count: int) -> list[Any]:
    problem = "X does not have the features that were fitted"
    X = _listed(X) if isinstance(X, (Model, numpy.ndarray)) else X
    if isinstance(X, Array):
        require(X.ndim == 2 and X.shape[1] == count, problem)
        return [X[:, place] for place in range(count)]

    def field(place: int, row: object) -> Any:
        require(lists.is_sequence(row) and ops.equal(lists.length(row), count), problem)
        return python.get_item(row, place)

    fields = [python.to_list(python.mapped(functools.partial(field, place), X)) for place in range(count)]
    return [lists.fixed_items(each) or each for each in fields]


def _categories(encoder: Transformer, X: object) -> list[Array]:
    """For each feature, the position of each sample's category."""
    categories = encoder.constant("categories_")
    if encoder.min_frequency is not None or encoder.max_categories is not None:
        raise NotImplementedError("infrequent categories")
    found = list(map(_positions, categories, _features(X, len(categories))))
    require(encoder.handle_unknown != "error" or np.stack(found) >= 0, "Found unknown categories during transform")
    return found


@method("transform", preprocessing.OrdinalEncoder)
def numbered(encoder: Transformer, X: object) -> Array:
    found = np.stack(_categories(encoder, X), axis=1)
    return asarray(np.where(found < 0, encoder.unknown_value or 0, found), encoder.dtype)


@dataclass(frozen=True, eq=False)
class Sparse(Model):
    """A sparse result, which can only be made dense."""

    _dense: Array

    def toarray(self) -> Any:
        return self._dense.copy()


@method("transform", preprocessing.OneHotEncoder)
def one_hot(encoder: Transformer, X: object) -> Any:
    categories, drops = encoder.constant("categories_"), encoder.constant("drop_idx_")
    blocks = []
    for feature, found in enumerate(_categories(encoder, X)):
        kept = [k for k in range(len(categories[feature])) if drops is None or k != drops[feature]]
        blocks.append(found[:, None] == numpy.array(kept, int))
    dense = asarray(np.concatenate(blocks, axis=1), encoder.dtype)
    return Sparse(dense) if encoder.sparse_output else dense
