"""imageio's imread."""

from __future__ import annotations

import imageio.v2
import imageio.v3

from np2tf.ruleapi import Library, ops, require, rule, to_ir
from np2tf_rules.builtins.strings import matches
from np2tf_rules.io.images import LIKE_IMAGEIO, ImageFile, read_like_imageio
from np2tf_rules.io.sources import Source

Library("imageio", native=True)


def _declare(function: object) -> None:
    @rule(function, limits=LIKE_IMAGEIO, always=True)
    def imread(uri: object) -> object:
        source = Source.of(uri)
        if function is not imageio.v3.imread:
            image = ImageFile.open(function, source, "pillow")
            is_plain = ops.equal(image.orientation(opencv=False), 1) & to_ir(matches(image.mode, "L|RGBA?|I;16"))
            require(is_plain, "imageio's plug-ins differ on palettes and Exif; use imageio.v3", NotImplementedError)
        return read_like_imageio(function, source)


for _function in (imageio.imread, imageio.v2.imread, imageio.v3.imread):
    _declare(_function)
