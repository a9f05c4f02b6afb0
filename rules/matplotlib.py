"""plt.imread."""

from __future__ import annotations

from typing import Any

import matplotlib.image
import matplotlib.pyplot
import numpy

from np2tf.ruleapi import Library, ops, require, rule, to_ir
from np2tf_rules.io.byte_kernels import _part
from np2tf_rules.io.images import FORMATS, ImageFile, known_modes, read_with_pillow, refuse_other_formats
from np2tf_rules.io.kinds import RealFile, branch_on_kind, known_kinds, start_of, unknown
from np2tf_rules.io.sources import TEXT, Source, run_helper

Library("matplotlib")
_LIMITS = f"{FORMATS}; the mode, and whether it is a PNG, come from real samples or an example in `returns`"


def _format_of(file: RealFile) -> str:
    return "PNG" if start_of(file, 4) == b"\x89PNG" else "another format"


def _read(function: object, file: object) -> Any:
    image = ImageFile.open(function, source := Source.of(file), "pillow")
    refuse_other_formats(function, source)
    forms = known_kinds(function, source, lambda _: None, _format_of)
    if not forms:
        raise unknown(function, "an example file")
    found = ops.select(ops.equal(image.format, to_ir("PNG")), to_ir("PNG"), to_ir("another format"))
    contents, form = branch_on_kind(image.contents, found, {form: form for form in forms}, source)
    converts = dict.fromkeys(["P", "LA"] if form == "PNG" else ["P", "1", "CMYK"], "RGBA")
    pixels = read_with_pillow(
        function, image.with_contents(contents), image.mode, known_modes(function, source), converts
    )
    if form != "PNG":
        return pixels
    if pixels.ndim == 2 and pixels.dtype == numpy.uint8:
        (bits,) = run_helper(_part, [TEXT], contents, 24, 1)
        require(
            ops.equal(bits, to_ir(b"\x08")), "matplotlib scales a grey PNG of 2 or 4 bits past 1", NotImplementedError
        )
    return pixels.astype("float32") / (1 if pixels.dtype == bool else numpy.iinfo(pixels.dtype).max)


def _declare(function: object) -> None:
    @rule(function, limits=_LIMITS, always=True)
    def imread(fname: object) -> object:
        return _read(function, fname)


_declare(matplotlib.image.imread)
_declare(matplotlib.pyplot.imread)
