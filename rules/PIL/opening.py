"""Images that come from files. Their mode is only known at run time, and they are decoded as late as possible."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image, ImageOps

from np2tf.ruleapi import (
    BOOL,
    Box,
    Kind,
    Model,
    Static,
    Value,
    call,
    decided,
    lists,
    ops,
    python_int,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf.ruleapi.toolkit import Deferred
from np2tf_rules.io.buffers import Buffer
from np2tf_rules.io.image_kernels import _names_a_key
from np2tf_rules.io.images import FORMATS, MODES, SHAPES, ImageFile, known_modes, refuse_other_formats
from np2tf_rules.io.kinds import branch_on_kind, unknown, with_expected
from np2tf_rules.io.sources import Source, run_helper
from np2tf_rules.PIL.images import Picture, PixelAccess
from np2tf_rules.PIL.modes import converted
from np2tf_rules.PIL.rasters import Raster

_CONVERTED = ("L", "RGB", "RGBA")  # what any file is decoded to directly
_ORIENTATION = 0x112
_LIMITS = f"{FORMATS}; unless `convert` comes first, the mode comes from real samples or `returns`"


def _flags(test: Callable[[str], Any]) -> tuple[Any, ...]:
    return tuple(map(test, MODES))


def _known(flag: object) -> bool | None:
    found = wrap(to_ir(flag), Kind.PYTHON)
    return found if isinstance(found, bool) else None


@dataclasses.dataclass(frozen=True, eq=False)
class Opened(Deferred):
    """Until its pixels are needed, a conversion only changes `_mode`, so the arms of a branch share one decoder.

    `_has` and `_was_given` hold a flag for each of MODES: that it is the mode now, and that a conversion made it so.
    Unlike the mode's name, a flag that each arm of `if image.mode != "RGB"` leaves true is still known after it.
    """

    _file: ImageFile
    _mode: Value
    _has: tuple[Any, ...]
    _was_given: tuple[Any, ...]
    _file_modes: Callable[[], Sequence[str]]
    _decoded: Box  # None, or the Picture, which may have been drawn on since
    _is_original: Any = True  # a copy has no format
    _is_computed: Any = False  # it only holds a Picture, which another arm of a branch made

    stands_for = Image.Image
    is_transparent = True

    @staticmethod
    def open(function: object, file: object) -> Opened:
        source = Source.of(file)
        refuse_other_formats(function, source)
        image = ImageFile.open(function, source, "pillow", clips=True)
        modes = known_modes(function, source)
        has = _flags(lambda mode: wrap(ops.equal(image.mode, to_ir(mode)), Kind.PYTHON))
        return Opened(image, image.mode, has, _flags(lambda _: False), lambda: modes, Box(None))

    def _copy(self, **changes: Any) -> Opened:
        return dataclasses.replace(self, _decoded=Box(None), _is_original=False, **changes)

    def _is_made(self) -> bool:
        return isinstance(self._decoded.get(), Picture)

    def _maker(self, is_needed: bool) -> Callable[[], object] | None:
        is_due = is_needed or self._is_original is False  # Pillow has decoded whatever it has converted
        return self.picture if is_due and self._decoded.get() is None and any(map(self._is, MODES)) else None

    def _holding(self, other: object) -> Opened | None:
        if not isinstance(other, Picture) or other.format is not None:
            return None
        return dataclasses.replace(self, _decoded=Box(other), _is_original=False, _is_computed=True)

    def _loaded(self) -> Any:
        return decided(self._decoded.get())

    def _is(self, mode: str) -> bool | None:
        """None if only the run can tell."""
        found = _known(self._has[MODES.index(mode)])
        return _known(ops.equal(self._mode, to_ir(mode))) if found is None else found

    def picture(self, also: Sequence[str] = ()) -> Any:
        """Decoded, in a branch for each mode that it may have. `also` are modes that no sample needs to show."""
        if (loaded := self._loaded()) is not None:
            return loaded
        image, mode = self._file, next((mode for mode in MODES if self._is(mode)), None)
        if mode is None:
            given = [mode for mode, flag in zip(MODES, self._was_given) if _known(flag) is not False]
            modes = [mode for mode in (*self._file_modes(), *given) if self._is(mode) is None]
            if not modes:
                raise unknown(Image.open, "RGB")
            kinds = {mode: mode for mode in (*modes, *also) if self._is(mode) is None}
            contents, mode = branch_on_kind(image.contents, self._mode, kinds, image.source)
            image = image.with_contents(contents)
        if mode == "I;16":
            image = image.with_contents(image.source.contents)  # not clipped
        (has_key,) = run_helper(_names_a_key, [(BOOL, [])], image.source.contents)
        if mode == "L" and set(self._file_modes()) == {"RGB"}:  # fused, and as right for a file that is grey after all
            pixels = converted(Raster(image.in_mode("RGB"), "RGB"), "L").pixels
        else:
            pixels = image.in_mode(mode)
        raster = Raster(pixels, mode, mode not in ("LA", "RGBA") and wrap(has_key, Kind.PYTHON))
        self._decoded.set(picture := Picture.showing(raster))
        return picture

    @property
    def mode(self) -> Any:
        if (loaded := self._loaded()) is not None:
            return loaded.mode
        return next((mode for mode in MODES if self._is(mode)), wrap(self._mode, Kind.PYTHON))

    @property
    def format(self) -> Any:
        return wrap(self._file.format, Kind.PYTHON) if self._is_original else None

    @property
    def size(self) -> tuple[Any, Any]:
        if (loaded := self._loaded()) is not None:
            return loaded.width, loaded.height
        return python_int(self._file.width), python_int(self._file.height)

    @property
    def width(self) -> Any:
        return self.size[0]

    @property
    def height(self) -> Any:
        return self.size[1]

    def convert(self, mode: Static = None, matrix: object = None, dither: Static = None) -> Any:
        if matrix is not None or mode == "1":
            return self.picture().convert(mode, matrix, dither)
        if mode in MODES and self._loaded() is None and self._is(mode):
            return self.copy()
        if mode not in _CONVERTED:
            return self.picture().convert(mode)
        losing = ("L", "RGB") if mode == "RGBA" else ("L",) if mode == "RGB" else ()  # what an earlier one has lost
        if self._loaded() is None and not any(self._was_given[MODES.index(earlier)] for earlier in losing):
            flags = _flags(mode.__eq__)
            return self._copy(_mode=to_ir(mode), _has=flags, _was_given=flags)
        return self.picture().convert(mode)

    def in_grey(self) -> Opened:
        """In mode L, unless it has 16 bits of grey."""
        is_deep = self._has[MODES.index("I;16")]
        is_converted = wrap(~to_ir(is_deep), Kind.PYTHON)
        given = _flags(lambda mode: mode == "L" and is_converted)
        has = _flags(lambda mode: is_deep if mode == "I;16" else mode == "L" and is_converted)
        return self._copy(_mode=ops.select(to_ir(is_deep), to_ir("I;16"), to_ir("L")), _has=has, _was_given=given)

    def in_any_depth(self) -> Any:
        return self.picture(also=["I;16"] if self._is("RGB") is False else [])

    def copy(self) -> Any:
        return self._copy() if self._loaded() is None else self._loaded().copy()

    def load(self) -> PixelAccess:
        return PixelAccess(self)

    def close(self) -> None:
        pass

    def thumbnail(self, size: object, *args: object, **kwargs: object) -> None:
        if self._is_original:
            width, height = lists.items(size)
            is_drafted = (self.width >= 4 * width) & (self.height >= 4 * height) & (self.format == "JPEG")
            problem = "Pillow decodes a JPEG at a smaller scale for this thumbnail; call `.convert` before it"
            require(~to_ir(is_drafted), problem, NotImplementedError)
        call(self.picture().thumbnail, size, *args, **kwargs)

    def getexif(self) -> Exif:
        if self._is_computed:
            raise NotImplementedError("the Exif data of an image that was computed; read it straight after `open`")
        return Exif(self._file)

    def upright(self) -> Any:
        if self._file.turn is not None:  # the tag is gone by now
            return self.copy()
        if self._loaded() is not None:
            raise NotImplementedError("exif_transpose after the pixels were used; call it straight after `open`")
        return self._copy(_file=self._file.turned(self._file.orientation(opencv=False)))

    def __array__(self) -> Any:
        if self._loaded() is None and not any(map(self._is, MODES)):
            return self.picture(with_expected(self._file_modes(), SHAPES)).__array__()
        return self.picture().__array__()

    def __dir__(self) -> list[str]:
        return [*dir(Picture), *dir(Opened)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in dir(Picture):
            raise AttributeError(name)
        return _Method(self, name) if callable(getattr(Picture, name)) else getattr(self.picture(), name)


@dataclasses.dataclass(frozen=True, eq=False)
class _Method(Model):
    """It decodes when it is called. A real bound method would take its Picture out of the branch that made it."""

    _image: Opened
    _name: str

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return call(getattr(self._image.picture(), self._name), *args, **kwargs)


@dataclasses.dataclass(frozen=True, eq=False)
class Exif(Model):
    """Only its orientation, with the default that means upright."""

    _file: ImageFile

    stands_for = Image.Exif

    def get(self, tag: Static, default: Static = None) -> Any:
        if (tag, default) != (_ORIENTATION, 1):
            raise NotImplementedError("of an image's Exif data, only `.get(0x112, 1)`; or use ImageOps.exif_transpose")
        return 1 if self._file.turn is not None else python_int(ops.clip(self._file.orientation(opencv=False), 1, 8))

    def __bool__(self) -> bool:
        raise NotImplementedError("testing for Exif data; use ImageOps.exif_transpose")


@rule(Image.open, limits=_LIMITS, always=True)
def open_image(fp: object, mode: str = "r") -> object:
    return Picture(Box(fp._saved()), "JPEG") if isinstance(fp, Buffer) else Opened.open(Image.open, fp)


@rule(ImageOps.exif_transpose, limits="of an opened image, before anything but `convert`", always=True)
def exif_transpose(image: object) -> object:
    if not isinstance(image, Opened) or image._is_computed:
        raise NotImplementedError("exif_transpose of an image that was computed; call it straight after `open`")
    return image.upright()
