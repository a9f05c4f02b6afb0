"""Generated functions, kept for as long as they are right."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

from np2tf import emit, trees
from np2tf.api.arguments import restored, typed_call
from np2tf.api.fingerprints import Snapshot, fingerprint
from np2tf.compiler import compile_function
from np2tf.errors import Note
from np2tf.frontend.entry import with_deep_stack
from np2tf.runtime.arguments import _digest
from np2tf.runtime.private import _is_under_xla
from np2tf.signature import Options, Spec

CAPACITY = 32  # for each decorated function
_MAY_VARY = Note(
    "the results may differ in shape between samples, and a batch in which they do fails; "
    "np2tf.pipeline(..., padded=True) pads them"
)


@dataclass(frozen=True)
class Generated:
    function: Callable[..., Any]
    result: Any  # its structure, in the user's types
    notes: list[Note]
    snapshot: Snapshot

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return restored(self.result, self.function(*args, **kwargs))


class Cache:
    def __init__(self) -> None:
        self._entries: dict[Hashable, Generated] = {}  # the least recently used comes first
        self._lock = threading.Lock()

    def generated(self, function: Any, args: Any, kwargs: dict[str, Any], options: Options, batched: bool) -> Generated:
        args, kwargs = typed_call(args, kwargs, batched)
        # The generated function checks constant arguments by their digest, so the two must go stale together.
        digests = [_digest(leaf) for leaf in trees.leaves((args, kwargs)) if not isinstance(leaf, Spec)]
        key = fingerprint((function, args, kwargs, digests, batched)), options, _is_under_xla()
        found = self._entries.get(key)
        if found is None or not found.snapshot.is_current():
            found = _generate(function, args, kwargs, options, batched)  # not under the lock: it can call back here
        with self._lock:
            self._entries.pop(key, None)
            self._entries[key] = found
            if len(self._entries) > CAPACITY:
                del self._entries[next(iter(self._entries))]
        return found


def _generate(function: Any, args: Any, kwargs: dict[str, Any], options: Options, batched: bool) -> Generated:
    compiled = compile_function(function, args, kwargs, options)
    program = replace(compiled.batch if batched else compiled.unbatched, under_xla=_is_under_xla())
    module = emit.load(with_deep_stack(lambda: emit.render([program], formatted=False)))
    notes = [*compiled.notes, *[_MAY_VARY] * (batched and compiled.varies)]
    return Generated(getattr(module, program.name), program.result, notes, Snapshot(compiled.captures))
