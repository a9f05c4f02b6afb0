"""skimage.io.imread."""

from __future__ import annotations

import skimage.color
from skimage import io

from np2tf.ruleapi import call, require, rule
from np2tf_rules.io.images import LIKE_IMAGEIO, read_like_imageio
from np2tf_rules.io.sources import Source


@rule(io.imread, limits=LIKE_IMAGEIO, always=True)
def imread(fname: object, as_gray: bool = False) -> object:
    pixels = read_like_imageio(io.imread, Source.of(fname))
    if pixels.dims[2:] == (2,):
        problem = "scikit-image takes the rows of so low an image for its channels"
        require((pixels.shape[0] < 3) | (pixels.shape[0] > 4), problem, NotImplementedError)
    if not as_gray or pixels.ndim == 2:
        return pixels
    return call(skimage.color.rgb2gray, call(skimage.color.rgba2rgb, pixels) if pixels.dims[2] == 4 else pixels)
