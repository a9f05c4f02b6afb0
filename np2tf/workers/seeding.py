"""A Python region whose draws follow from the sample's key."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from np2tf.state import Generator, State, generator_state, reseed, set_generator_state

_GLOBAL_GENERATORS = threading.RLock()


@dataclass
class Seeded:
    """Takes the `count` arguments of `call`, and then the key and the indices of the loops around it."""

    call: Callable[..., Any]
    count: int
    ordinal: int  # tells it from the function's other regions
    generators: list[Generator] = field(default_factory=list)

    def find_generators(self) -> None:
        """Again after being copied, since an object may make itself new ones then."""
        self.generators = list(
            {id(each): each for each in State({"": self.call}).generators + self.generators}.values()
        )

    def __call__(self, *given: Any) -> Any:
        reseed(self.generators, seed := hash((self.ordinal, *map(int, given[self.count :]))) % 2**64)
        if opencv := sys.modules.get("cv2"):  # its generator starts alike in every process and thread
            opencv.setRNGSeed(seed % (2**31 - 1) + 1)
        return self.call(*given[: self.count])

    def in_turn(self, *given: Any) -> Any:
        """For the user's own process, whose generators are shared by all threads, and are left as they were."""
        with _GLOBAL_GENERATORS:
            states = list(map(generator_state, self.generators))
            try:
                return self(*given)
            finally:
                for generator, state in zip(self.generators, states):
                    set_generator_state(generator, state)
