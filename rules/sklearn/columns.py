"""Transformers that reshape each feature's distribution, pick features, or hand them to others."""

from __future__ import annotations

from typing import Any

import numpy
import scipy.special
from sklearn import compose, feature_selection, preprocessing

from np2tf.ruleapi import FLOAT, Model, asarray, call, np, python, require
from np2tf_rules.sklearn.estimators import Transformer, method, table
from np2tf_rules.sklearn.scalers import require_copying

_MARGIN = 1e-7  # the library's, at the ends of a normal distribution


def _bent(logarithms: Any, powers: Any) -> Any:
    """Box and Cox's `(x ** power - 1) / power`."""
    is_flat = abs(powers) < numpy.finfo(float).eps
    return np.where(is_flat, logarithms, np.expm1(logarithms * powers) / numpy.where(is_flat, 1, powers))


@method("transform", preprocessing.PowerTransformer)
def power_transformed(model: Transformer, X: object) -> Any:
    require_copying(model)
    samples, powers = table(X, model), model.constant("lambdas_").astype(float)
    wide = asarray(samples, FLOAT)
    if model.method == "box-cox":
        require(~(wide <= 0), "The Box-Cox transformation can only be applied to strictly positive data")
        result = _bent(np.log(wide), powers)
    else:
        logarithms = np.log1p(abs(wide))
        result = np.where(wide < 0, -_bent(logarithms, 2 - powers), _bent(logarithms, powers))
    scaler = model._real._scaler if model.standardize else None
    return asarray(result if scaler is None else (result - scaler.mean_) / scaler.scale_, samples.dtype)


@method("transform", preprocessing.QuantileTransformer)
def ranked(model: Transformer, X: object) -> Any:
    require_copying(model)
    samples, knots, shares = table(X, model), model.constant("quantiles_"), model.constant("references_")
    is_normal = model.output_distribution == "normal"

    def share(x: Any, own: Any) -> Any:
        """Equal quantiles are met from both sides."""
        return (np.interp(x, own, shares) - np.interp(-x, -own[::-1], -shares[::-1])) / 2

    result = asarray(np.stack([share(samples[:, k], own) for k, own in enumerate(knots.T)], axis=1), samples.dtype)
    is_least = samples - _MARGIN < knots[0] if is_normal else samples == knots[0]
    is_most = samples + _MARGIN > knots[-1] if is_normal else samples == knots[-1]
    result = np.where(is_least, 0, np.where(is_most, 1, result))
    if not is_normal:
        return result
    ends = scipy.special.ndtri([_MARGIN - numpy.spacing(1), 1 - (_MARGIN - numpy.spacing(1))])
    return asarray(np.clip(call(scipy.special.ndtri, asarray(result, FLOAT)), *ends), samples.dtype)


@method("transform", preprocessing.KBinsDiscretizer)
def binned(model: Transformer, X: object) -> Any:
    if model.encode != "ordinal" or model.dtype is not None:
        raise NotImplementedError("a KBinsDiscretizer with a `dtype`, or any encoding but `ordinal`")
    samples, edges = table(X, model, allows_nan=False, keeps_half=False), model._real.bin_edges_
    bins = [np.searchsorted(own[1:-1], samples[:, k], side="right") for k, own in enumerate(edges)]
    return asarray(np.stack(bins, axis=1), samples.dtype)


@method(
    "transform", feature_selection.SelectKBest, feature_selection.SelectPercentile, feature_selection.VarianceThreshold
)
def selected(model: Transformer, X: object) -> Any:
    samples = asarray(X)
    table(samples, model, allows_nan=model.stands_for is feature_selection.VarianceThreshold)
    return samples[:, model._real.get_support(indices=True)]


@method("transform", preprocessing.FunctionTransformer)
def through_function(model: Transformer, X: object) -> Any:
    if model.validate or model.constant("kw_args"):
        raise NotImplementedError("a FunctionTransformer with `validate` or `kw_args`")
    return X if model.func is None else call(model.func, X)


@method("transform", compose.ColumnTransformer)
def by_columns(model: Transformer, X: object) -> Any:
    real, samples, parts = model._real, asarray(X), []
    if real.sparse_output_ or real.transformer_weights or hasattr(real, "feature_names_in_"):
        raise NotImplementedError("a ColumnTransformer that is sparse, has weights, or was fitted to a DataFrame")
    require(samples.ndim == 2 and samples.shape[1] == model.n_features_in_, "X does not have the shape that was fitted")
    for _, step, columns in real.transformers_:
        if step != "drop" and (chosen := numpy.arange(real.n_features_in_)[columns]).size:
            part = samples[:, chosen]
            part = (
                part
                if step == "passthrough"
                else call(python.get_attribute(python.adopt(step, True), "transform"), part)
            )
            parts.append(call(python.get_attribute(part, "toarray")) if isinstance(part, Model) else part)
    return np.concatenate(parts, axis=1)
