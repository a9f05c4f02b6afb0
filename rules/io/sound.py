"""WAV files, as the readers of SciPy, soundfile and librosa see them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import INT, Array, DType, Model, Value, fresh, ops, python_int
from np2tf_rules.io.byte_kernels import (
    _byte_count,
    _expect,
    _integers,
    _last_riff_chunk,
    _numbers,
    _part,
    _riff_chunk,
    _which,
)
from np2tf_rules.io.kinds import RealFile, known_kinds, measures_of, sample_files, start_of
from np2tf_rules.io.sources import TEXT, Source, run_helper

_OTHER_SOUND = re.compile(rb"fLaC|OggS|ID3|FORM|RIFX|RF64|NIST|\.snd|\xff[\xe0-\xff]|....ftyp", re.DOTALL)


def _open_wav(contents: tf.Tensor, name: tf.Tensor, by_frames: bool, stops_at_data: bool) -> tuple[tf.Tensor, ...]:
    """The bytes of the whole frames, their encoding, the bytes in one number, the channels and the rate.

    A header tells the width of a number twice. SciPy goes by a frame's size; other readers go by the bits, or guess.
    Of two data chunks `wave` reads the first, SciPy the last, and libsndfile neither.
    """
    _, form = _riff_chunk(contents, b"fmt ")
    at, data, count = (*_riff_chunk(contents, b"data"), 1) if stops_at_data else _last_riff_chunk(contents, b"data")
    is_wav = tf.equal(_part(contents, [0, 8, at], [4, 4, 4]), [b"RIFF", b"WAVE", b"data"])
    code, channels, rate, _, frame, bits, _, extended = _integers(form, 0, 2, 2, 4, 4, 2, 2, 8, 2)
    code = tf.where(tf.equal(code, 0xFFFE), extended, code)
    is_plain = (tf.equal(code, 1) | tf.equal(code, 3)) & (channels > 0) & (frame >= channels)
    agrees = by_frames or tf.equal(frame, (bits + 7) // 8 * channels)
    is_finished = _integers(contents, 4, 4)[0] != 8  # libsndfile leaves this until it closes the file, and reads on
    with _expect(is_wav & is_plain, name, "it is not a little-endian WAV file of integers or floats"):
        channels = tf.identity(channels)
    with _expect(count < 2, name, "it has more than one data chunk"):
        channels = tf.identity(channels)
    with _expect(is_finished & agrees, name, "the sizes in its header do not agree"):
        width = frame // channels
    kind = tf.where(tf.equal(code, 3), "float", tf.where(width > 1, "int", "uint"))
    whole = _part(data, 0, _byte_count(data) // (width * channels) * width * channels)
    return whole, kind + tf.strings.as_string(8 * width), width, channels, rate


def _wav_numbers(data: tf.Tensor, encoding: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """As they are stored, but 24 bits are the high ones of 32."""

    def widened() -> tf.Tensor:
        return tf.bitcast(tf.pad(tf.reshape(_numbers(data, tf.uint8), [-1, 3]), [[0, 0], [1, 0]]), dtype)

    if dtype != tf.int32:
        return _numbers(data, dtype)
    return tf.cond(tf.equal(encoding, "int24"), widened, lambda: _numbers(data, dtype))


def _wav_scaled(data: tf.Tensor, encoding: tf.Tensor, dtype: tf.DType, name: tf.Tensor) -> tf.Tensor:
    """Floats between -1 and 1, or integers over their whole range, like libsndfile."""

    def scaled(stored: tf.DType) -> tf.Tensor:
        values = _wav_numbers(data, encoding, stored)
        if stored.is_floating or stored == dtype:
            return tf.cast(values, dtype)
        values = tf.cast(values, dtype if dtype.is_floating else tf.int64) - (128 if stored == tf.uint8 else 0)
        if dtype.is_floating:
            return values * 2.0 ** (1 - 8 * stored.size)
        return tf.cast(values * 256 ** (4 - stored.size) // 256 ** (4 - dtype.size), dtype)

    known = {"uint8": tf.uint8, "int16": tf.int16, "int24": tf.int32, "int32": tf.int32}
    known |= {"float32": tf.float32, "float64": tf.float64} if dtype.is_floating else {}
    case = _which(encoding, list(known), name, f"a graph does not make {dtype.name} from ")
    return tf.switch_case(tf.cast(case, tf.int32), [lambda stored=stored: scaled(stored) for stored in known.values()])


@dataclass(frozen=True, eq=False)
class Wav(Model):
    source: Source
    data: Value
    encoding: Value  # such as "int16"
    width: Value
    channels: Value
    rate: Value
    usual_count: int | None = None  # of numbers, if all the sample files have as many

    @staticmethod
    def open(function: object, file: object, by_frames: bool = False, stops_at_data: bool = False) -> Wav:
        """`function` is the reader that the user calls."""
        source = Source.of(file)
        for sample in sample_files(function, source):
            if _OTHER_SOUND.match(start_of(sample, 12)):  # anything else is a bad sample, for the run to report
                raise NotImplementedError(f"a graph decodes only WAV files, and {sample} is not one")
        outputs = [TEXT, TEXT, (INT, []), (INT, []), (INT, [])]
        layouts = set(measures_of(function, source, _layout_of))
        usual = layouts.pop() if len(layouts) == 1 else ()
        data, encoding, width, channels, rate = run_helper(
            _open_wav,
            outputs,
            source.contents,
            source.name,
            by_frames,
            stops_at_data,
            seen=[(), (), (), *zip(usual[:2])],
        )
        return Wav(source, data, encoding, width, ops.clip(channels, 1, 2**16), rate, usual[2] if usual else None)

    def by_frame(self, numbers: Value) -> Array:
        count = ops.floor_divide(numbers.shape[0], self.channels)
        return fresh(ops.reshape(numbers, [count, self.channels]))

    def frames(self, dtype: DType, start: Any = 0, count: Any = -1) -> Array:
        """[frames, channels], scaled as soundfile does. A negative `count` is all that follow `start`."""
        size = self.width * self.channels
        data, shapes = self.data, [(self.usual_count,)] if self.usual_count else []
        if isinstance(start, Array) or isinstance(count, Array) or start or count >= 0:
            first, most = (ops.cast(each.ir, INT) if isinstance(each, Array) else each for each in (start, count))
            (data,) = run_helper(_part, [TEXT], data, first * size, most * size)
            shapes = []
        (numbers,) = run_helper(
            _wav_scaled, [(dtype, [None])], data, self.encoding, dtype, self.source.name, seen=[shapes]
        )
        return self.by_frame(numbers)

    def length(self) -> Any:
        """In frames."""
        return python_int(run_helper(_byte_count, [(INT, [])], self.data)[0] // (self.width * self.channels))


def _layout_of(file: RealFile) -> tuple[int, int, int]:
    """Its channels, its rate, and how many numbers it holds."""
    import soundfile

    found = soundfile.info(file)
    return found.channels, found.samplerate, found.frames * found.channels


def sample_rates(function: object, wav: Wav) -> list[int]:
    """As stated with `returns`, or as the samples show. Check the real one against them at run time."""
    import soundfile

    def parse(text: str) -> int | None:
        return int(text) if text.isdecimal() else None

    return known_kinds(function, wav.source, parse, lambda file: int(soundfile.info(file).samplerate))
