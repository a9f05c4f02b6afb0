"""Draws the README's chart from the figures that `recipes/run.py --json` wrote.

python chart.py FIGURES.json > ../docs/speed.svg
"""

import json
import sys
from pathlib import Path

BARS = {"numpy_function": ("tf.numpy_function", "#b8bec6"), "np2tf": ("np2tf", "#e8710a")}
LEFT, WIDTH, BAR, GAP, TOP = 170, 480, 12, 10, 54


def chart(table):
    ratios = {name: (row["ideal"] / row["numpy_function"], row["ideal"]) for name, row in table.items()}
    scale, pitch = WIDTH / max(map(max, ratios.values())), len(BARS) * BAR + GAP
    bottom = TOP + pitch * len(ratios)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 20}" '
    yield 'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    yield '<text x="10" y="18" font-weight="bold">Speed at real sizes, as a multiple of perfect worker processes</text>'
    yield f'<path d="M{LEFT + scale:.0f} {TOP - 6}V{bottom}" stroke="#5f6b7a" stroke-dasharray="3"/>'
    yield f'<text x="{LEFT + scale:.0f}" y="{bottom + 13}" text-anchor="middle">one process a core</text>'
    for k, (label, colour) in enumerate(BARS.values()):
        yield f'<rect x="{LEFT + 160 * k}" y="29" width="11" height="11" fill="{colour}"/>'
        yield f'<text x="{LEFT + 160 * k + 16}" y="39">{label}</text>'
    for position, (name, row) in enumerate(ratios.items()):
        top = TOP + position * pitch
        yield f'<text x="{LEFT - 10}" y="{top + 16}" text-anchor="end">{name}</text>'
        for k, (ratio, (_, colour)) in enumerate(zip(row, BARS.values())):
            yield f'<rect x="{LEFT}" y="{top + k * BAR}" width="{ratio * scale:.0f}" height="10" fill="{colour}"/>'
        yield f'<text x="{LEFT + row[1] * scale + 5:.0f}" y="{top + BAR + 10}">{row[1]:.1f}×</text>'
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(chart(json.loads(Path(sys.argv[1]).read_text()))))
