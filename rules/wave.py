"""wave.open, for reading."""

from __future__ import annotations

import wave
from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import Box, Model, python_int, require, rule, wrap
from np2tf_rules.builtins.strings import matches
from np2tf_rules.io.sound import Wav
from np2tf_rules.io.sources import Source
from np2tf_rules.io.streams import BinaryFile


@dataclass(frozen=True, eq=False)
class Reader(Model):
    _wav: Wav
    _frames: BinaryFile

    stands_for = wave.Wave_read
    is_transparent = True

    def getnchannels(self) -> Any:
        return python_int(self._wav.channels)

    def getsampwidth(self) -> Any:
        return python_int(self._wav.width)

    def getframerate(self) -> Any:
        return python_int(self._wav.rate)

    def getnframes(self) -> Any:
        return self._wav.length()

    def readframes(self, nframes: object) -> Any:
        return self._frames.read(nframes * self.getnchannels() * self.getsampwidth())

    def setpos(self, pos: Any) -> None:
        require((pos >= 0) & (pos <= self.getnframes()), "position not in range", wave.Error)
        self._frames.seek(pos * self.getnchannels() * self.getsampwidth())

    def close(self) -> None:
        pass


@rule(wave.open, limits="for reading; frames are counted in the data, whatever the header says", always=True)
def open_wave(f: object, mode: str = "rb") -> Reader:
    if mode not in ("r", "rb"):
        raise NotImplementedError("opening a file to write to it")
    wav = Wav.open(wave.open, f, stops_at_data=True)
    require(matches(wav.encoding, "u?int.*"), "the wave module reads only integers", wave.Error)
    return Reader(wav, BinaryFile(Source(wav.data, wav.source.name, False), wrap(wav.data), Box(0)))
