"""From several runs' `--rows`: each median run with the range, as Markdown, and the chart."""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from rows import HEADINGS, Row, duration

CHARTED = [
    "C span, 3 tools, 2 threads",
    "C span, 3 tools, 1 thread",
    "C span, 1 thread",
    "C emit, 2 threads",
    "C emit, 1 thread",
]
PEER = "Kineto's design"


def line(runs):
    middle = runs[len(runs) // 2]
    ratios = [each.ratio(middle.is_faster) for each in runs]
    spread = f"{min(ratios):.3g} to {max(ratios):.3g}"
    return f"| {' | '.join([*middle.cells(), spread])} |"


def chart(rows):
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    scale, height = 400 / max(row.theirs for row in rows), 60 + 44 * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24">Time for each event, by <tspan fill="#0b62c4" font-weight="bold">'
        f'switchboard</tspan> and by <tspan fill="#777" font-weight="bold">{PEER}</tspan>. '
        f"On {processor or 'an unnamed processor'}.</text>",
    ]
    for number, row in enumerate(rows):
        top = 48 + 44 * number
        parts.append(f'<text x="190" y="{top + 20}" text-anchor="end">{row.path}</text>')
        for y, ns, colour in (top, row.ours, "#0b62c4"), (top + 17, row.theirs, "#aaa"):
            width = round(ns * scale, 1)
            parts.append(f'<rect x="200" y="{y}" width="{width}" height="15" fill="{colour}"/>')
            parts.append(f'<text x="{206 + width:.1f}" y="{y + 12}">{duration(ns)}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main(rows_path, chart_path):
    by_name = defaultdict(list)
    for text in Path(rows_path).read_text().splitlines():
        row = Row(**json.loads(text))
        by_name[row.path, row.peer].append(row)
    print(f"| {' | '.join([*HEADINGS, 'Range'])} |\n{'|---' * 6}|")
    for runs in by_name.values():
        runs.sort(key=lambda row: row.cost)
        print(line(runs))
    if all(charted := [by_name.get((path, PEER)) for path in CHARTED]):
        Path(chart_path).write_text(chart([runs[len(runs) // 2] for runs in charted]))


if __name__ == "__main__":
    main(*sys.argv[1:])
