"""Stated input types: `image=uint8[H,W,3]`, `label=int:0..49`, `sample.mask=uint8[H,W]`, `x=example.npy`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from np2tf.project.mistakes import bad_input, describe, suggestion
from np2tf.signature import STRING, Spec

MAX_RANK = 16
DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
_ALIASES = {"float": "float64", "double": "float64", "half": "float16", "str": "string", "bytes": "string"}
_TYPE = re.compile(r"(?:(?:np|numpy|tf)\.)?(?P<dtype>\w+)\s*(?:\[(?P<sizes>[^\[\]]*)\])?\s*(?::(?P<bounds>.*))?")
_FORMS = "write it like `image=uint8[H,W,3]`, `label=int:0..49`, `path=string` or `x=example.npy`"


@dataclass(frozen=True)
class Input:
    spec: Spec
    bounds: tuple[float, float] | None = None  # of the values, both ends included; whole numbers for an integer type
    example: np.ndarray[Any, Any] | None = field(default=None, compare=False)


def parse_input(text: str, folder: Path = Path()) -> dict[str, Input]:
    """One `--input`, by the dotted name of each array. An `.npz` gives several, and needs no name of its own."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals and name.lower().endswith(".npz"):
        return _examples("", folder / name)
    name = re.sub(r"""\[['"]?([^][]*?)['"]?]""", r".\1", name)  # `sample['image']`, as generated code spells it
    if not equals or not value or not all(part.strip() for part in name.split(".")):
        raise bad_input(f"`{text}` is not an input type", _FORMS)
    if value.lower().endswith((".npy", ".npz")):
        return _examples(name, folder / value)
    return {name: parse_type(value)}


def parse_type(text: str) -> Input:
    match = _TYPE.fullmatch(text.strip())
    if not match:
        raise bad_input(f"`{text}` is not a type", _FORMS)
    name = _ALIASES.get(match["dtype"], match["dtype"])
    if name not in (known := (*DTYPES, "int", "string")):
        raise bad_input(f"`{name}` in `{text}` is not a dtype", suggestion(name, known))
    sizes = (match["sizes"] or "").strip().removesuffix(",")
    shape = tuple(_size(size.strip(), text) for size in sizes.split(",")) if sizes else ()
    if len(shape) > MAX_RANK:
        raise bad_input(f"`{text}` has more than {MAX_RANK} axes")
    dtype = STRING if name == "string" else np.dtype("int64" if name == "int" else name)
    bounds = None if match["bounds"] is None else _bounds(match["bounds"], dtype, text)
    return Input(Spec(dtype, shape, any_width=name == "int"), bounds)


def _size(size: str, text: str) -> int | str | None:
    if size in ("?", "None", "_"):
        return None
    if re.fullmatch("[0-9]{1,12}", size):
        return int(size)
    if size.isidentifier():
        return size
    raise bad_input(f"`{size}` in `{text}` is not a size", "a size is a whole number, a name such as `H`, or `?`")


def _bounds(bounds: str, dtype: np.dtype[Any], text: str) -> tuple[float, float]:
    if dtype.kind not in "iuf":
        raise bad_input(f"`{text}` has bounds, which only integers and floats take")
    try:
        low, high = map(float if dtype.kind == "f" else int, bounds.replace("...", "?").split(".."))
    except ValueError:
        example = "-1.0..1.0" if dtype.kind == "f" else "0..49"
        raise bad_input(f"`{bounds}` in `{text}` is not a range of values", f"write it like `{example}`") from None
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    least, most = (float(limits.min), float(limits.max)) if dtype.kind == "f" else (limits.min, limits.max)
    if not all(least <= end <= most and math.isfinite(end) for end in (low, high)):
        raise bad_input(f"the bounds in `{text}` do not fit in {dtype.name}")
    if low > high:
        raise bad_input(f"the bounds in `{text}` are the wrong way round", "put the smaller one first")
    return low, high


def _examples(name: str, path: Path) -> dict[str, Input]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {name or path.stem: loaded}
        else:
            with loaded:
                arrays = {f"{name}.{key}" if name else key: np.asarray(loaded[key]) for key in loaded}
    except OSError as error:
        raise bad_input(f"the example {path} cannot be read: {error.strerror or error}") from None
    except Exception as error:  # a damaged file fails in zipfile, zlib or the header parser, each in its own way
        help = "save one sample with `np.save` or `np.savez`; pickled objects are not loaded"
        raise bad_input(f"the example {path} is not a NumPy array file ({describe(error)})", help) from None
    return {key: _example(array, path) for key, array in arrays.items()}


def _example(array: np.ndarray[Any, Any], path: Path) -> Input:
    if array.dtype.kind in "SU":
        return Input(Spec(STRING, array.shape), example=array)
    if array.dtype.name not in DTYPES:
        raise bad_input(f"the example {path} holds {array.dtype}, for which TensorFlow has no dtype")
    return Input(Spec(np.dtype(array.dtype.name), array.shape), example=array.astype(array.dtype.name))
