"""Categories that are ranges of a number: 5+, <18, 18-24."""

import math
import re
from itertools import pairwise

from hetbias.inputs import numerals

_MAX_SINGLE_VALUES = 12
_NUMBER = r"[$£€]?(\d+(?:[.,]\d+)*)"
_UNIT = r"(?: ?[a-z%]+)?"
_BELOW = re.compile(rf"(?:<=?|≤|under|below|less than|up to) ?{_NUMBER}{_UNIT}")
_ABOVE = re.compile(rf"(?:>=?|≥|over|above|more than) ?{_NUMBER}{_UNIT}")
_ONWARDS = re.compile(rf"{_NUMBER}{_UNIT} ?(?:\+|(?:or|and) (?:more|over|older|above)){_UNIT}")
_BETWEEN = re.compile(rf"{_NUMBER} ?(?:[-–—]|to) ?{_NUMBER}{_UNIT}")


def are_bands(labels: list[str]) -> bool:
    """Ranges that do not overlap, with at most a few whole numbers among them.

    Readings with a limit of detection, such as <0.5, and a mistyped 1-2 are not bands.
    """
    distinct = set(labels)
    if sum(label.isdecimal() for label in distinct) > _MAX_SINGLE_VALUES:
        return False
    if not all(low <= high for low, high in map(limits, distinct)):
        return False
    return all(lower[1] <= upper[0] for lower, upper in pairwise(sorted(map(limits, distinct))))


def limits(label: str) -> tuple[float, float]:
    """The ends of a band; NaN if the label is not one."""
    label = label.casefold()
    if label.isdecimal():
        return float(label), float(label)
    if match := _BELOW.fullmatch(label):
        return -math.inf, _value(match[1])
    if match := _ABOVE.fullmatch(label) or _ONWARDS.fullmatch(label):
        return _value(match[1]), math.inf
    if match := _BETWEEN.fullmatch(label):
        return _value(match[1]), _value(match[2])
    return math.nan, math.nan


def _value(numeral: str) -> float:
    number = numerals.parse(numeral, numerals.decimal_mark([numeral]) or ".")
    return math.nan if number is None else number
