"""Scalers, normalizers, imputation and projections, and the functions that fit and scale in one step."""

from __future__ import annotations

from typing import Any

import numpy
from sklearn import decomposition, impute, preprocessing, utils
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, np, require, rule
from np2tf_rules.sklearn.estimators import Transformer, method, table


def require_copying(scaler: Transformer) -> None:
    if not scaler.copy:
        raise NotImplementedError("a transformer with `copy=False`, which may change its argument")


def _never_zero(scale: Any) -> Any:
    return np.where(scale < 10 * numpy.finfo(scale.dtype).eps, 1, scale)


def _steps(scaler: Transformer) -> list[tuple[str, Any]]:
    """The ufuncs that it applies in turn, each with its operand."""
    kind = scaler.stands_for
    if kind is MinMaxScaler:
        return [("multiply", scaler.scale_), ("add", scaler.min_)]
    centres, scales, centre = True, True, None
    if kind is StandardScaler:
        centres, scales, centre = scaler.with_mean, scaler.with_std, "mean_"
    elif kind is RobustScaler:
        centres, scales, centre = scaler.with_centering, scaler.with_scaling, "center_"
    steps = [("subtract", getattr(scaler, centre))] if centres and centre else []
    return [*steps, ("divide", scaler.scale_)] if scales else steps


_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_INVERSES = {"add": "subtract", "subtract": "add", "multiply": "divide", "divide": "multiply"}


def _applied(scaler: Transformer, X: object, steps: list[tuple[str, Any]]) -> Array:
    require_copying(scaler)
    result = table(X, scaler).copy()
    for name, operand in steps:
        result = asarray(getattr(np, name)(result, operand), result.dtype)
    return asarray(result)


@method("transform", *_SCALERS)
def scaled(scaler: Transformer, X: object) -> Any:
    result = _applied(scaler, X, _steps(scaler))
    if "clip" not in dir(scaler) or not scaler.clip:
        return result
    return np.clip(result, *(scaler.constant("feature_range") if scaler.stands_for is MinMaxScaler else (-1, 1)))


@method("inverse_transform", *_SCALERS)
def unscaled(scaler: Transformer, X: object) -> Array:
    return _applied(scaler, X, [(_INVERSES[name], operand) for name, operand in reversed(_steps(scaler))])


@method("fit", StandardScaler)
def moments(scaler: Transformer, samples: Array) -> dict[str, Any]:
    wide, count, eps = asarray(samples, FLOAT), np.sum(~np.isnan(samples), axis=0), numpy.finfo(float).eps
    mean, variance = np.nanmean(wide, axis=0), np.nanvar(wide, axis=0)
    is_constant = variance <= count * eps * variance + (count * mean * eps) ** 2
    spread = {"var_": variance, "scale_": np.where(is_constant, 1.0, np.sqrt(variance))}
    has_mean = scaler.with_mean or scaler.with_std
    return {"mean_": mean if has_mean else None, **(spread if scaler.with_std else dict.fromkeys(spread))}


@method("fit", MinMaxScaler)
def extremes(scaler: Transformer, samples: Array) -> dict[str, Any]:
    (low, high), least, most = scaler.constant("feature_range"), np.nanmin(samples, 0), np.nanmax(samples, 0)
    if low >= high:
        raise ValueError("Minimum of desired feature range must be smaller than maximum")
    scale = (high - low) / _never_zero(most - least)
    ranges = {"data_min_": least, "data_max_": most, "data_range_": most - least}
    return {"scale_": scale, "min_": low - least * scale, **ranges}


@method("fit", MaxAbsScaler)
def peaks(scaler: Transformer, samples: Array) -> dict[str, Any]:
    most = np.nanmax(abs(samples), axis=0)
    return {"max_abs_": most, "scale_": _never_zero(most)}


@method("fit", RobustScaler)
def quantiles(scaler: Transformer, samples: Array) -> dict[str, Any]:
    if scaler.unit_variance:
        raise NotImplementedError("fitting a RobustScaler with `unit_variance`")
    low, high = np.nanpercentile(samples, scaler.constant("quantile_range"), axis=0)
    return {
        "center_": np.nanmedian(samples, axis=0) if scaler.with_centering else None,
        "scale_": _never_zero(high - low) if scaler.with_scaling else None,
    }


def _one_step_rule(function: object, kind: type, *positional: str) -> None:
    @rule(function, limits="no `copy=False`")
    def fitted_and_scaled(X: Array, *args: Static, axis: int = 0, **options: Static) -> object:
        scaler = call(kind, **dict(zip(positional, args, strict=bool(args))), **options)
        if X.ndim == 1:
            return scaler.fit_transform(X[:, None])[:, 0]
        return scaler.fit_transform(X.T).T if axis else scaler.fit_transform(X)


_one_step_rule(preprocessing.scale, StandardScaler)
_one_step_rule(preprocessing.minmax_scale, MinMaxScaler, "feature_range")
_one_step_rule(preprocessing.maxabs_scale, MaxAbsScaler)
_one_step_rule(preprocessing.robust_scale, RobustScaler)


@rule(preprocessing.normalize, limits="no `copy=False`")
def normalize(X: object, norm: str = "l2", *, axis: int = 1, return_norm: bool = False) -> Any:
    samples = table(X, allows_nan=False)
    lengths = _never_zero(np.linalg.norm(samples, {"l1": 1, "l2": 2, "max": numpy.inf}[norm], axis))
    result = samples / np.expand_dims(lengths, axis)
    return (result, lengths) if return_norm else result


@method("fit", preprocessing.Normalizer, preprocessing.Binarizer)
def nothing(transformer: Transformer, samples: Array) -> dict[str, Any]:
    return {}


@method("transform", preprocessing.Normalizer)
def normalized(normalizer: Transformer, X: object) -> Any:
    require_copying(normalizer)
    return normalize(X, normalizer.norm)


@method("transform", preprocessing.Binarizer)
def binarized(binarizer: Transformer, X: object) -> Array:
    require_copying(binarizer)
    return asarray(table(X, allows_nan=False) > binarizer.threshold, asarray(X).dtype)


@method("transform", impute.SimpleImputer)
def imputed(imputer: Transformer, X: object) -> Any:
    require_copying(imputer)
    fills, missing = imputer.constant("statistics_"), imputer.missing_values
    if imputer.add_indicator or fills.dtype.kind != "f" or numpy.isnan(fills).any() or asarray(X).dtype.kind != "f":
        raise NotImplementedError("imputing anything but floats, dropping empty features, or adding indicators")
    samples = table(X, imputer)
    return np.where(
        np.isnan(samples) if missing != missing else samples == missing, fills.astype(samples.dtype), samples
    )


@method("transform", preprocessing.PolynomialFeatures)
def products(expansion: Transformer, X: object) -> Any:
    samples, powers = table(X, expansion, allows_nan=False), expansion._real.powers_
    return np.prod(samples[:, None] ** powers.astype(samples.dtype), axis=-1)


_PROJECTIONS = (decomposition.PCA, decomposition.IncrementalPCA)


@method("transform", *_PROJECTIONS, decomposition.TruncatedSVD)
def projected(model: Transformer, X: object) -> Any:
    result = table(X, model, allows_nan=False, keeps_half=False) @ model.components_.T
    if model.stands_for not in _PROJECTIONS:
        return result
    result = result - model.mean_ @ model.components_.T
    if not model.whiten:
        return result
    deviations = np.sqrt(model.explained_variance_)
    return result / np.maximum(deviations, numpy.finfo(deviations.dtype).eps)


@method("inverse_transform", *_PROJECTIONS, decomposition.TruncatedSVD)
def restored(model: Transformer, X: object) -> Any:
    scores = table(X, allows_nan=False, keeps_half=False)
    if model.stands_for not in _PROJECTIONS:
        return scores @ model.components_
    return (scores * np.sqrt(model.explained_variance_) if model.whiten else scores) @ model.components_ + model.mean_


@rule(utils.shuffle, limits="of arrays, without `random_state`", draws=True)
def shuffle(*arrays: Array, n_samples: object = None) -> object:
    count = arrays[0].shape[0]
    for array in arrays:
        require(array.shape[0] == count, "Found input variables with inconsistent numbers of samples")
    require(n_samples is None or n_samples <= count, "Cannot sample more than there are")
    order = np.random.permutation(count)[:n_samples]
    return arrays[0][order] if len(arrays) == 1 else [array[order] for array in arrays]
