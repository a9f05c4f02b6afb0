"""imageio.v3.imread."""

from __future__ import annotations

from typing import Any

import imageio.v3

from np2tf.ruleapi import Library, rule
from np2tf_rules.io.images import LIKE_IMAGEIO, read_like_imageio

Library("imageio", native=True)


@rule(imageio.v3.imread, limits=LIKE_IMAGEIO, always=True)
def imread(uri: Any) -> Any:
    return read_like_imageio(imageio.v3.imread, uri)
