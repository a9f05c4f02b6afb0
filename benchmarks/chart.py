"""Draws the README's chart from the figures that `run.py --json` wrote.

python chart.py FIGURES.json > ../docs/speed.svg
"""

import json
import math
import sys
from pathlib import Path

BARS = {
    "plain": ("plain hand rewrite", "#b8bec6"),
    "tuned": ("expert's hand tuning", "#5f6b7a"),
    "np2tf": ("np2tf", "#e8710a"),
}
LEFT, WIDTH, BAR, GAP, TOP = 150, 500, 14, 14, 54


def chart(table):
    ratios = {name: {form: row[form] / row["numpy_function"] for form in BARS} for name, row in table.items()}
    largest = max(ratio for row in ratios.values() for ratio in row.values())
    pitch = len(BARS) * BAR + GAP
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{TOP + pitch * len(ratios)}" '
    yield 'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    yield '<text x="10" y="18" font-weight="bold">Speed as a multiple of tf.numpy_function (log scale)</text>'
    for k, (label, colour) in enumerate(BARS.values()):
        yield f'<rect x="{LEFT + 160 * k}" y="29" width="11" height="11" fill="{colour}"/>'
        yield f'<text x="{LEFT + 160 * k + 16}" y="39">{label}</text>'
    for position, (name, row) in enumerate(ratios.items()):
        top = TOP + position * pitch
        yield f'<text x="{LEFT - 10}" y="{top + 25}" text-anchor="end">{name}</text>'
        for k, (form, ratio) in enumerate(row.items()):
            length = max(WIDTH * math.log(ratio) / math.log(largest), 1)
            colour = BARS[form][1]
            yield f'<rect x="{LEFT}" y="{top + k * BAR}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>'
            yield f'<text x="{LEFT + length + 5:.0f}" y="{top + k * BAR + 10}">{ratio:,.1f}×</text>'
    yield "</svg>"


if __name__ == "__main__":
    print("\n".join(chart(json.loads(Path(sys.argv[1]).read_text()))))
