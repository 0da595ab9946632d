"""The small tables and shares that result records print as."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real


def format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out cells in columns. One that holds any number is set to the right, and None is left blank."""
    table = [list(headings), *map(list, rows)]
    columns = []
    for cells in zip(*table, strict=True):
        texts = [_format_cell(cell) for cell in cells]
        align = str.rjust if any(map(_is_number, cells)) else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _format_cell(cell: object) -> str:
    if isinstance(cell, Real) and not isinstance(cell, Integral):
        number = float(cell)
        return f"{number:.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}"
    return "" if cell is None else " ".join(str(cell).splitlines())
