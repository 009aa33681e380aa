"""Numbers and lists as they should read in prose, tables and JSON."""

import json
import math
from collections.abc import Iterable
from typing import Any

METHOD_NAMES = {"standardised": "Standardised", "khb": "KHB"}


def number(value: Any, decimals: int = 2) -> str:
    """A true minus sign, never −0.00, powers of ten for the very large, and a dash for NaN."""
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:.2e}" if abs(value) >= 1e7 else f"{value:z,.{decimals}f}"
    return text.replace("-", "−")


def ratio(value: Any, decimals: int = 2) -> str:
    """An odds ratio, with two significant figures however small it is."""
    return f"{value:#.2g}".replace("-", "−") if 0 < value < 0.1 else number(value, decimals)


def plain(value: Any) -> str:
    """A parameter as a person would type it, with no trailing zeros."""
    return f"{value:z,.10g}".replace("-", "−")


def percent(share: Any, decimals: int = 0) -> str:
    """A share from 0 to 1, as a percentage."""
    return number(100 * share, decimals) + "%" * (not math.isnan(share))


def span(values: Iterable[float], decimals: int = 2, unit: str = "") -> str:
    """The range of `values`, or one number if its ends round alike. Per cent takes shares."""
    finite = [v * (100 if unit == "%" else 1) for v in values if not math.isnan(v)]
    if not finite:
        return "undefined"
    ends = dict.fromkeys(number(end, decimals) + unit for end in (min(finite), max(finite)))
    return " to ".join(ends)


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 design, 4 designs."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def times(count: float) -> str:
    """A multiple: twice, 3 times."""
    return "twice" if count == 2 else f"{plain(count)} times"


def strict_json(value: object, **options: Any) -> str:
    """JSON that any reader accepts: arrays as lists, and null for NaN or infinity."""
    text = json.dumps(value, default=lambda array: array.tolist())
    return json.dumps(json.loads(text, parse_constant=lambda _: None), **options)


def text_table(rows: list[list[str]]) -> str:
    """A plain-text table, its first column aligned left and the others right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([label.ljust(first), *map(str.rjust, cells, widths)] for label, *cells in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)
