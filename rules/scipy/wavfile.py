"""scipy.io.wavfile.read."""

from __future__ import annotations

import scipy.io.wavfile

from np2tf.ruleapi import fresh, ops, python_int, rule, to_ir
from np2tf_rules.builtins.strings import JOIN
from np2tf_rules.io.kinds import NEEDS_TYPE, ArrayType, RealFile, branch_on_kind, known_kinds, unknown, with_expected
from np2tf_rules.io.sound import Wav, _wav_numbers
from np2tf_rules.io.sources import run_helper

_READ = scipy.io.wavfile.read


def _describe(file: RealFile) -> ArrayType:
    return ArrayType.of(_READ(file)[1])


@rule(_READ, limits=NEEDS_TYPE, always=True)
def read(filename: object, mmap: bool = False) -> object:
    wav = Wav.open(_READ, filename, by_frames=True)
    if not (kinds := known_kinds(_READ, wav.source, ArrayType.parse, _describe)):
        raise unknown(_READ, "int16[N]")
    shapes = {ArrayType(kind.dtype, (None,) * len(shape)): shape for kind in kinds for shape in ((999,), (999, 2))}
    labels = {}
    for kind in with_expected(kinds, shapes):
        dtype, rank = kind.dtype.name, len(kind.shape)
        if dtype not in ("uint8", "int16", "int32", "int64", "float32", "float64") or rank not in (1, 2):
            raise NotImplementedError(f"no WAV file holds {dtype} of rank {rank}")
        for encoding in (dtype, "int24") if dtype == "int32" else (dtype,):
            labels[encoding + ("[N]" if rank == 1 else "[N,C]")] = kind
    found = JOIN(wav.encoding, ops.select(wav.channels > 1, to_ir("[N,C]"), to_ir("[N]")))
    data, kind = branch_on_kind(wav.data, found, labels, wav.source)
    (numbers,) = run_helper(_wav_numbers, [(kind.dtype, [None])], data, wav.encoding, kind.dtype)
    samples = numbers if len(kind.shape) == 1 else wav.by_frame(numbers).ir
    sizes = ops.stack([to_ir(wav.length()), wav.channels][: len(kind.shape)])
    return python_int(wav.rate), fresh(kind.checked(samples, sizes, wav.source))
