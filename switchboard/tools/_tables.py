"""This module prints rows as a table, JSON or CSV."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._base.stderr import printable

SHOWN = 200  # rows of a table; the other formats have all


def _as_text(value: Any) -> Any:
    """Quote text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    return f"'{printable(value)}" if value.startswith(("=", "+", "-", "@")) else printable(value)


def print_csv(columns: Sequence[str], rows: Iterable[Iterable[Any]], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(_as_text, columns))
    writer.writerows(map(_as_text, row) for row in rows)


def print_table(
    headings: Sequence[str], on_right: Sequence[bool], rows: Iterable[Iterable[str]], file: TextIO
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, is_number in zip(headings, on_right, strict=True):
        justify: Any = "right" if is_number else "left"
        table.add_column(Text(printable(heading)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(file=file, width=None if file.isatty() else 10_000).print(table)


def _plain(value: Any) -> Any:
    """Return a value that SQL gave, in a form that JSON can hold."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    value = float(value) if isinstance(value, Decimal) else value
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number or value is None else str(value)


def print_values(
    columns: Sequence[str], rows: Iterator[Sequence[Any]], format: str, file: TextIO
) -> None:
    """Print any number of rows, of any types."""
    if format == "csv":
        print_csv(columns, rows, file)
    elif format == "json":
        keys = [f"{name}_{i}" if name in columns[:i] else name for i, name in enumerate(columns)]
        file.write('{"rows": [')
        for number, row in enumerate(rows):
            text = json.dumps(dict(zip(keys, _plain(row), strict=True)))
            file.write(f", {text}" if number else text)
        file.write("]}\n")
    else:
        shown = list(islice(rows, SHOWN))
        on_right = [
            any(type(row[i]) in (int, float, Decimal) for row in shown) for i in range(len(columns))
        ]
        cells = (["" if value is None else str(value) for value in row] for row in shown)
        print_table(columns, on_right, cells, file)
        if next(rows, None) is not None:
            print("and more rows: use --format csv", file=file)
