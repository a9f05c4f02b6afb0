"""What a Compose does to boxes and keypoints, and their labels, before, between and after its transforms."""

from __future__ import annotations

import functools
import types
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import INT, STRING, Array, Box, asarray, call, decided, np, python, require, settle, static
from np2tf.ruleapi.toolkit import constant_of, fit_along, index_range
from np2tf_rules.albumentations.boxes import Boxes
from np2tf_rules.albumentations.keypoints import Keypoints
from np2tf_rules.albumentations.steps import Change, Targets, first_image, setting
from np2tf_rules.cv2.arguments import SINGLE
from np2tf_rules.numpy.random.values import items_at, length

FORMS: dict[str, type[Boxes | Keypoints]] = {"bboxes": Boxes, "keypoints": Keypoints}
_SHARED = "format label_fields check_each_transform"
_RULES = {
    "bboxes": f"{_SHARED} min_area min_visibility min_width min_height clip filter_invalid_bboxes max_accept_ratio",
    "keypoints": f"{_SHARED} remove_invisible angle_in_degrees",
}


def _is_sequence(value: object) -> bool:
    return issubclass(python.type_of(value), (list, tuple))


def _update(field: Box, change: Change) -> None:
    """Once for each dtype that the branches so far can have given it."""
    settle(lambda: field.set(change(decided(field.get()))))


@dataclass(frozen=True)
class _Labels:
    """A label field. Numbers travel as a column of float32, as in the library; for text, its position does."""

    given: Any

    @property
    def _is_text(self) -> bool:
        return python.holds_text(self.given) or asarray(self.given).dtype == STRING

    def column(self, count: Any) -> Any:
        require((length(self.given) == count) | (count == 0), "there must be one label for each box or keypoint")
        if self._is_text:
            return asarray(index_range(count), SINGLE)[:, None]
        return fit_along(asarray(self.given, SINGLE).reshape(-1), count)[:, None]

    def restored(self, column: Any) -> Any:
        if not self._is_text:
            return column.tolist() if _is_sequence(self.given) else asarray(column, self.given.dtype)
        positions = asarray(column, INT)
        return self.given[positions] if isinstance(self.given, Array) else items_at(self.given, positions)


class Processor:
    """For the boxes or for the keypoints of one call."""

    def __init__(self, real: Any, targets: Targets) -> None:
        kind, names = real.default_data_name, _RULES[real.default_data_name].split()
        if unknown := vars(real.params).keys() - set(names):
            raise NotImplementedError(f"the attribute `{min(unknown)}` of {type(real.params).__name__} has no rule")
        self._rules = types.SimpleNamespace(**{name: setting(real.params, name) for name in names})
        self._form, self._targets = FORMS[kind], targets
        self._fields = [targets[name] for name in setting(real, "data_fields") if name in targets]
        self._labels = self._rules.label_fields or ()

    def enter(self) -> None:
        if any(name not in self._targets for name in self._labels):
            raise ValueError("each of `label_fields` must be an argument of the call")
        if self._labels and len(self._fields) > 1:
            raise NotImplementedError("`label_fields` with more than one set of boxes or of keypoints")
        self._are_lists = [_is_sequence(field.get()) for field in self._fields]
        for field in self._fields:
            _update(field, self._read)

    def filter(self) -> None:
        for field in self._fields:
            _update(field, lambda rows: rows.filtered(self._rules, self._size))

    def leave(self) -> None:
        self.filter()
        for field, is_list in zip(self._fields, self._are_lists):
            _update(field, functools.partial(self._written, as_list=is_list))

    @property
    def _size(self) -> tuple[Any, ...]:
        return first_image(self._targets).shape[:2]

    def _label_fields(self) -> list[_Labels]:
        return [_Labels(decided(self._targets[name].get())) for name in self._labels]

    def _read(self, given: object) -> Any:
        table = asarray(given, SINGLE if _is_sequence(given) else None)
        if table.ndim == 1 and constant_of(table.size == 0):
            table = asarray(numpy.zeros((0, 4 if self._form is Boxes else len(self._rules.format)), table.dtype))
        if table.ndim != 2:
            raise IndexError("boxes and keypoints must have one row each")
        table = table.reshape(table.shape[0], static(table.shape[1]))
        if self._labels:
            table = np.concatenate([table, *(labels.column(table.shape[0]) for labels in self._label_fields())], axis=1)
        return self._form.read(table, self._rules, self._size)

    def _written(self, rows: Boxes | Keypoints, as_list: bool) -> Any:
        table = rows.of_kept(rows.written(self._rules, self._size))
        own = table.shape[1] - len(self._labels)
        for position, (name, labels) in enumerate(zip(self._labels, self._label_fields())):
            self._targets[name].set(python.adopt(labels.restored(table[:, own + position])))
        table = table[:, :own]
        return python.adopt(call(numpy.ndarray.tolist, table)) if as_list else table
