"""ImageEnhance, which blends an image with a plainer version of it, and ImageStat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
from PIL import ImageEnhance, ImageFilter, ImageStat

from np2tf.ruleapi import INT, Array, Model, asarray, np, rule
from np2tf.ruleapi.toolkit import broadcast_sizes
from np2tf_rules.PIL.compositing import blended
from np2tf_rules.PIL.filters import filtered
from np2tf_rules.PIL.images import Picture, numbers_of, optional_raster, picture_of, raster_of
from np2tf_rules.PIL.levels import histogram, per_band
from np2tf_rules.PIL.modes import converted, with_alpha
from np2tf_rules.PIL.rasters import BYTE, INT32, LEVELS, Raster
from np2tf_rules.PIL.releases import IS_FROM_13_1

_LEVEL = numpy.arange(LEVELS)


@dataclass(frozen=True, eq=False)
class Enhancer(Model):
    image: Picture
    plain: Raster

    stands_for = ImageEnhance.Color.__base__

    def enhance(self, factor: object) -> Picture:
        return Picture.showing(blended(self.plain, self.image.raster, factor))


def _flat(raster: Raster, level: object) -> Raster:
    return raster.holding(broadcast_sizes(asarray(level, BYTE), *raster.pixels.shape))


def _mean_grey(raster: Raster) -> Raster:
    grey = converted(raster, "L").pixels
    return _flat(raster, per_band(np.sum, grey, dtype=INT32)[0] / grey.size + 0.5)


def _enhancer_rule(kind: type, plainer: Callable[[Raster], Raster]) -> None:
    @rule(kind, limits="the modes L, LA, RGB and RGBA", always=True)
    def make(image: object) -> Enhancer:
        picture = picture_of(image)
        if (raster := picture.raster).mode not in ("L", "LA", "RGB", "RGBA"):
            raise NotImplementedError(f"enhancing an image of mode {raster.mode}")
        plain = plainer(raster)
        return Enhancer(picture, with_alpha(plain, raster.bands[-1]) if raster.has_alpha else plain)


_enhancer_rule(ImageEnhance.Color, lambda raster: converted(converted(raster, "L"), raster.mode))
_enhancer_rule(ImageEnhance.Contrast, _mean_grey)
_enhancer_rule(ImageEnhance.Brightness, lambda raster: _flat(raster, 0))
_enhancer_rule(ImageEnhance.Sharpness, lambda raster: filtered(raster, ImageFilter.SMOOTH))


@dataclass(frozen=True, eq=False)
class Statistics(Model):
    """Each property is a list, with one number for each band."""

    counts: Array

    stands_for = ImageStat.Stat

    def _total(self, power: int) -> Any:
        return np.sum(self.counts * _LEVEL**power, axis=1)

    def _average(self, totals: object) -> Any:
        return totals / np.maximum(self._total(0), 1)

    def _variance(self) -> Any:
        return self._average(self._total(2) - self._average(self._total(1) ** 2.0))

    @property
    def count(self) -> list[Any]:
        return numbers_of(self._total(0))

    @property
    def sum(self) -> list[Any]:
        return numbers_of(self._total(1))

    @property
    def sum2(self) -> list[Any]:
        return numbers_of(self._total(2))

    @property
    def mean(self) -> list[Any]:
        return numbers_of(self._average(self._total(1)))

    @property
    def rms(self) -> list[Any]:
        return numbers_of(np.sqrt(self._average(self._total(2))))

    @property
    def var(self) -> list[Any]:
        return numbers_of(self._variance())

    @property
    def stddev(self) -> list[Any]:
        return numbers_of(np.sqrt(self._variance()))

    @property
    def median(self) -> list[Any]:
        is_below = np.cumsum(self.counts, axis=1) <= self._total(0)[:, None] // 2
        of_none = 0 if IS_FROM_13_1 else 255
        return numbers_of(np.where(self._total(0) > 0, np.sum(is_below, axis=1, dtype=INT), of_none))

    @property
    def extrema(self) -> list[Any]:
        ends = np.min(np.where(self.counts > 0, _LEVEL, 255), 1), np.max(np.where(self.counts > 0, _LEVEL, 0), 1)
        return list(zip(*map(numbers_of, ends)))


@rule(ImageStat.Stat, limits="of an image", always=True)
def statistics(image_or_list: object, mask: object = None) -> Statistics:
    return Statistics(histogram(raster_of(image_or_list), optional_raster(mask)))
