"""The IR as text, for tests and debugging."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from np2tf.ir.core import Region, Size, Value


def show(region: Region) -> str:
    return "\n".join(_Printer().region(region))


class _Printer:
    def __init__(self) -> None:
        self.names: dict[Value, str] = {}

    def name(self, value: Size) -> str:
        if not isinstance(value, Value):
            return str(value)
        if value.const is not None:
            return repr(value.const.tolist()) if value.const.size <= 4 else f"constant{list(value.shape)}"
        return self.names.setdefault(value, f"%{value.name}{len(self.names)}")

    def typed(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.name(v)}: {v.dtype}[{','.join(map(self.name, v.shape))}]" for v in values)

    def region(self, region: Region) -> Iterator[str]:
        yield f"({self.typed(region.params)}) {{"
        for node in region.nodes:
            arguments = [*map(self.name, node.operands), *(f"{key}={value!r}" for key, value in node.attrs.items())]
            target = f"{self.typed(node.outputs)} = " if node.outputs else ""
            yield f"  {target}{node.primitive.name}({', '.join(arguments)})"
            yield from (f"  {line}" for inner in node.regions for line in self.region(inner))
        yield f"  yield {', '.join(map(self.name, region.results))}"
        yield "}"
