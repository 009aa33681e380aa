"""Checks of arguments. Each returns the cleaned value or names what is wrong with it.

Those with a plural name take one number or an array. The others take one number only.
"""

import difflib
from collections.abc import Callable, Iterable

import numpy as np

from hetbias.arrays import BoolArray, FloatArray

MAX_VARIANCE = 10_000
_MAX_RANGE = 10_000_000


class InputError(ValueError):
    """An argument, parameter or data file that cannot be used. The message says why.

    `field` is the name of the argument at fault, where there is one to blame.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class RunError(RuntimeError):
    """A notebook, a build or a worker failed. The message says where and why."""


def finite_numbers(
    name: str,
    value: object,
    wanted: str = "a finite number",
    allowed: Callable[[FloatArray], BoolArray] = np.isfinite,
) -> FloatArray:
    """Numbers that all satisfy `allowed`, which `wanted` puts into words."""
    if isinstance(value, range) and value[_MAX_RANGE:]:  # short to type, and gigabytes as an array
        raise InputError(f"{name} has over {_MAX_RANGE:,} values, which is the limit.", name)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "bUSc" or value is None:
            raise TypeError
        array = array.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {wanted}, not {value!r}.", name) from None
    bad = ~(np.isfinite(array) & allowed(array))
    if bad.any():
        raise InputError(f"{name} must be {wanted}, not {array[bad].flat[0]:.12g}.", name)
    return array


def single(name: str, values: FloatArray) -> float:
    if values.ndim:
        raise InputError(f"{name} must be one number, not a list.", name)
    return float(values)


def numbers(name: str, value: object, low: float, high: float) -> FloatArray:
    """One number or a list, from `low` to `high`, as an array."""
    wanted = f"a number from {low:,g} to {high:,g}"
    return finite_numbers(name, value, wanted, lambda x: (x >= low) & (x <= high))


def number(name: str, value: object, low: float, high: float) -> float:
    """One number from `low` to `high`."""
    return single(name, numbers(name, value, low, high))


def counts(name: str, value: object, low: int, high: int) -> FloatArray:
    """One whole number or a list, from `low` to `high`, as an array."""
    wanted = f"a whole number from {low:,} to {high:,}"
    return finite_numbers(
        name, value, wanted, lambda n: (n >= low) & (n <= high) & (n == n.round())
    )


def count(name: str, value: object, low: int, high: int) -> int:
    """One whole number from `low` to `high`."""
    return int(single(name, counts(name, value, low, high)))


def risks(name: str, value: object) -> FloatArray:
    wanted = "a probability strictly between 0 and 1 (write 27% as 0.27)"
    return finite_numbers(name, value, wanted, lambda p: (p > 0) & (p < 1))


def risk(name: str, value: object) -> float:
    """One probability, strictly between 0 and 1."""
    return single(name, risks(name, value))


def variances(name: str, value: object) -> FloatArray:
    return numbers(name, value, 0, MAX_VARIANCE)


def odds_ratios(name: str, value: object) -> FloatArray:
    return finite_numbers(name, value, "a number above 0", lambda x: x > 0)


def arms(
    p0: object, p1: object, variance: object = 0, largest: float = MAX_VARIANCE
) -> tuple[float, float, float]:
    """One pair of different risks, and one variance up to the `largest`."""
    first, second = risk("p0", p0), risk("p1", p1)
    if first == second:
        raise InputError("p0 and p1 must differ: with no effect, there is nothing to shrink.", "p1")
    return first, second, number("variance", variance, 0, largest)


def risk_pairs(p0: object, p1: object) -> list[tuple[float, float]]:
    """Each distinct (p0, p1) from two lists of risks. One risk can stand for a whole list."""
    return distinct_pairs(p0=risks("p0", p0), p1=risks("p1", p1))


def distinct_pairs(**arrays: FloatArray) -> list[tuple[float, float]]:
    first, second = broadcast(**arrays)
    return list(dict.fromkeys(zip(first.flat, second.flat, strict=True)))


def broadcast(**arrays: FloatArray) -> tuple[FloatArray, ...]:
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(f"These arguments have shapes that do not broadcast: {shapes}.") from None


def choice(name: str, value: object, options: Iterable[str]) -> str:
    """One of `options`. A near miss gets a suggestion."""
    options = list(options)
    if not isinstance(value, str) or value not in options:
        raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), options)}", name)
    return value


def suggestion(word: str, options: Iterable[str]) -> str:
    """A sentence that offers the nearest option, then the first few of them all."""
    by_folded = {option.casefold(): option for option in options}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    listed = ", ".join(list(by_folded.values())[:30]) + (", …" if len(by_folded) > 30 else "")
    return (f"Did you mean {by_folded[near[0]]!r}? " if near else "") + f"Choose from: {listed}."


def listing(items: Iterable[str]) -> str:
    """Words as a list in prose: a, b and c."""
    *first, last = [*items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
