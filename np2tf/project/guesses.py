"""The types to try for a parameter that has no stated one, most likely first."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace

from np2tf.errors import ConversionError
from np2tf.project.hints import Usage
from np2tf.project.inputs import DTYPES, Input, parse_type
from np2tf.project.names import last_name
from np2tf.project.source import parse_expression
from np2tf.signature import Kind, Spec

_BY_NAME = (
    ("path|file|filename|fname|filepath|url|text|proto|serialized", "string", 0),
    ("label|target|class|cls|idx|index|id|length|count|n|num|y[ab]?", "int", 0),
    ("mask|seg|segmentation", "uint8", 2),
    ("image|img|im|frame|rgb|bgr|photo|picture", "uint8", 3),
    ("volume|vol", "float32", 3),
    ("video|clip|frames", "uint8", 4),
    ("b?boxes|keypoints|kps|joints|landmarks|points|pts|cloud|spec|spectrogram|mel|mfcc", "float32", 2),
    ("tokens|ids|labels|indices", "int", 1),
    ("wav|wave|waveform|audio|speech|pcm", "float32", 1),
    ("p|angle|steering|weight|factor|sigma|alpha|strength|gain", "float32", 0),
)
_PYTHON_SCALARS = {"int": "int", "float": "float64", "bool": "bool"}


@dataclass(frozen=True)
class Annotation:
    """What an annotation says. It is read as text, since it may name a package that is not installed."""

    stated: Input | None = None
    dtype: str = ""
    rank: int | None = None
    is_array: bool = False
    is_tensor: bool = False


def read_annotation(annotation: object) -> Annotation:
    node = parse_expression(annotation) if isinstance(annotation, str) else None
    if node is None:
        return Annotation()
    if last_name(node) in _PYTHON_SCALARS:
        return Annotation(Input(python_scalar(last_name(node))))
    if last_name(node) in ("str", "bytes", *DTYPES):
        return Annotation(parse_type(last_name(node)))
    parts = list(ast.walk(node))
    names = [last_name(part) for part in parts]
    dtype = next((name.lower() for name in names if name.lower() in DTYPES), "")
    known = Annotation(None, dtype, None, bool({"ndarray", "NDArray"} & set(names)), "Tensor" in names)
    for part in parts:
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            # `Annotated[np.ndarray, "uint8[H,W,3]"]`, or jaxtyping's `UInt8[np.ndarray, "h w 3"]`
            for text in (part.value, f"{dtype}[{','.join(part.value.split())}]"):
                try:
                    return replace(known, stated=parse_type(text))
                except ConversionError:
                    continue
        elif isinstance(part, ast.Subscript) and last_name(part.value).lower() == "tuple" and known.is_array:
            sizes = part.slice.elts if isinstance(part.slice, ast.Tuple) else [part.slice]
            known = known if "..." in ast.unparse(part) else replace(known, rank=len(sizes))
    return known


def python_scalar(type_name: str) -> Spec:
    return replace(parse_type(_PYTHON_SCALARS[type_name]).spec, kind=Kind.PYTHON)


def guesses(usage: Usage, annotation: Annotation, is_first: bool) -> list[Spec]:
    named_dtype, named_rank = _by_name(usage.names, is_first)
    if named_dtype == "string" and (usage.least_rank or usage.rank):
        named_dtype, named_rank = "", None
    dtype = annotation.dtype or _likely_dtype(usage, named_dtype)
    if dtype == "string":
        return [parse_type("string").spec]
    if named_rank is None:
        named_rank = 0 if usage.scalar or usage.dtype == "int" else 3 if usage.pixels else 1
    fixed = usage.rank if annotation.rank is None else annotation.rank
    least = max(usage.least_rank, annotation.is_array)
    likely = max(least, named_rank)
    ranks = [fixed] if fixed is not None else [likely, likely + 1, *range(likely - 1, least - 1, -1), likely + 2]
    others = () if annotation.dtype else ("float32", "int", "uint8")
    shapes = [["?"] * rank for rank in ranks]
    if ranks[0] > 1:  # colour channels or coordinates, for code that must know how many
        shapes.insert(1, [*shapes[0][:-1], "3"])
    pairs = [(dtype, shape) for shape in shapes]
    pairs += [(other, ["?"] * rank) for rank in ranks[:2] for other in others if other != dtype]
    return [parse_type(f"{name}[{','.join(shape)}]").spec for name, shape in pairs]


def _likely_dtype(usage: Usage, named: str) -> str:
    declared = usage.declared if usage.declared in DTYPES else ""
    if usage.dtype and (usage.dtype, named) != ("int", "uint8"):
        return declared if usage.dtype == "float32" and declared.startswith("float") else usage.dtype
    if named in ("int", "string"):
        return named
    return "uint8" if usage.pixels else declared or named or "float32"


def _by_name(names: list[str], is_first: bool) -> tuple[str, int | None]:
    for name in names:
        words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
        for word in reversed(words):  # `image_path` is a path
            for pattern, dtype, rank in _BY_NAME:
                if re.fullmatch(pattern, word) and not (is_first and word[0] == "y"):  # a lone `y` is often audio
                    return dtype, rank
    return "", None
