"""soundfile.read and soundfile.info, of WAV files."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy
import soundfile

from np2tf.ruleapi import Library, Model, Static, np, ops, python_int, rule, slice_run, to_ir, to_size
from np2tf_rules.io.kinds import ArrayType, RealFile, branch_on_kind, known_kinds, unknown, with_expected
from np2tf_rules.io.sound import Wav

Library("soundfile", native=True)
_SHAPES = {1: (999,), 2: (999, 2)}


def _stated_rank(text: str) -> int | None:
    found = ArrayType.parse(text)
    return found and len(found.shape)


def _rank_of(file: RealFile) -> int:
    return min(int(soundfile.info(file).channels), 2)


@rule(soundfile.read, limits="WAV; whether it is mono comes from samples or `returns`, unless `always_2d`", always=True)
def read(
    file: object,
    frames: Any = -1,
    start: object = 0,
    stop: Any = None,
    dtype: Static = "float64",
    always_2d: bool = False,
) -> object:
    kind, wav, rank = numpy.dtype(dtype), Wav.open(soundfile.read, file), 2
    if kind.name not in ("float32", "float64", "int16", "int32"):
        raise ValueError("dtype must be one of ['float32', 'float64', 'int16', 'int32']")
    if not always_2d:
        if not (ranks := known_kinds(soundfile.read, wav.source, _stated_rank, _rank_of)):
            raise unknown(soundfile.read, f"{kind}[N]")
        labels = {"[N]" if rank == 1 else "[N,C]": rank for rank in with_expected(ranks, _SHAPES)}
        found = ops.select(wav.channels > 1, to_ir("[N,C]"), to_ir("[N]"))
        data, rank = branch_on_kind(wav.data, found, labels, wav.source)
        wav = dataclasses.replace(wav, data=data)
    if stop is not None or not isinstance(start, int) or start:
        if stop is not None and frames >= 0:
            raise TypeError("Only one of {frames, stop} may be used")
        first, count, _ = slice_run(slice(start, stop), to_size(wav.length()))
        start, frames = python_int(first), frames if stop is None else python_int(count)
    samples = wav.frames(kind, start, frames)
    return np.ravel(samples) if rank == 1 else samples, python_int(wav.rate)


@dataclasses.dataclass(frozen=True, eq=False)
class Info(Model):
    samplerate: Any
    channels: Any
    frames: Any

    @property
    def duration(self) -> Any:
        return self.frames / self.samplerate


@rule(soundfile.info, limits="WAV; `samplerate`, `channels`, `frames` and `duration`", always=True)
def info(file: object) -> Info:
    wav = Wav.open(soundfile.info, file)
    return Info(python_int(wav.rate), python_int(wav.channels), wav.length())
