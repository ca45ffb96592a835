"""Plots our speed over the best peer's, from the benchmarks' CSV files.

./run bench nms --peers --csv > nms.csv
python3 tests/bench/plot.py nms.csv conv.csv > docs/performance.svg
"""

import csv
import math
import statistics
import sys
from collections import defaultdict
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 800, 250, 70, 64, 22
TICKS = [digit * 10.0**power for power in range(-3, 6) for digit in (1, 2, 5)]
BLUE, GREY = "#1f6fb5", "#dddddd"


def read_groups(paths: list[str]) -> dict[str, list[float]]:
    """The ratios of each group of cases: those whose names are the same up to their last slash."""
    groups = defaultdict(list)
    for path in paths:
        with Path(path).open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row.get("ratio"):
                    name = row["case"].rpartition("/")[0] or row["case"]
                    groups[f"{row['suite']} {name} ({row['device']})"].append(float(row["ratio"]))
    return groups


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(groups: dict[str, list[float]]) -> str:
    ratios = [ratio for group in groups.values() for ratio in group]
    low = max(tick for tick in TICKS if tick <= min(0.5, *ratios))
    high = min(tick for tick in TICKS if tick >= max(2, *ratios))
    bottom = TOP + len(groups) * ROW_HEIGHT

    def place(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / low) / math.log(high / low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" font-family="sans-serif"'
        ' font-size="12"><rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 18, "middle", "Our speed over the best peer's, in the same run"),
        text(WIDTH / 2, 38, "middle", "A dot is a case. A bar ends at the geometric mean."),
    ]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        parts.append(f'<path d="M{place(tick):.1f} {TOP}V{bottom}" stroke="{"black" if tick == 1 else GREY}"/>')
        parts.append(text(place(tick), bottom + 12, "middle", f"{tick:g}\N{MULTIPLICATION SIGN}"))
    for index, (name, group) in enumerate(groups.items()):
        y, mean = TOP + (index + 0.5) * ROW_HEIGHT, statistics.geometric_mean(group)
        parts.append(text(LEFT - 10, y, "end", name))
        parts.append(
            f'<path d="M{place(1):.1f} {y}H{place(mean):.1f}" stroke="{BLUE}" stroke-width="14" opacity=".3"/>'
        )
        parts += (f'<circle cx="{place(ratio):.1f}" cy="{y}" r="2.5" fill="{BLUE}" opacity=".7"/>' for ratio in group)
        parts.append(text(WIDTH - 10, y, "end", f"{mean:.2f}\N{MULTIPLICATION SIGN}"))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    groups = read_groups(sys.argv[1:])
    if not groups:
        sys.exit("Name CSV files that have ratios: ./run bench SUITE --peers --csv makes them.")
    print(draw(groups))
