"""The typed, single-assignment IR. `ops` declares each primitive once: its type, batching and emission."""
