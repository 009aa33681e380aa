"""Checks of arguments. Each returns the cleaned value or names what is wrong with it."""

import difflib
from collections.abc import Callable, Iterable

import numpy as np

from hetbias.arrays import BoolArray, FloatArray

MAX_VARIANCE = 10_000
_MAX_RANGE = 10_000_000


class InputError(ValueError):
    """An argument, parameter or data file that cannot be used. The message says why."""


class RunError(RuntimeError):
    """A notebook, a build or a worker failed. The message says where and why."""


def numbers(
    name: str,
    value: object,
    wanted: str = "a finite number",
    allowed: Callable[[FloatArray], BoolArray] = np.isfinite,
) -> FloatArray:
    """Finite numbers, one or an array, that all satisfy `allowed`."""
    if isinstance(value, range) and value[_MAX_RANGE:]:  # short to type, and gigabytes as an array
        raise InputError(f"{name} has over {_MAX_RANGE:,} values, which is the limit.")
    try:
        array = np.asarray(value)
        if array.dtype.kind in "bUSc" or value is None:
            raise TypeError
        array = array.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be {wanted}, not {value!r}.") from None
    bad = ~(np.isfinite(array) & allowed(array))
    if bad.any():
        raise InputError(f"{name} must be {wanted}, not {array[bad].flat[0]:.12g}.")
    return array


def risk(name: str, value: object) -> FloatArray:
    wanted = "a probability strictly between 0 and 1 (write 27% as 0.27)"
    return numbers(name, value, wanted, lambda p: (p > 0) & (p < 1))


def between(name: str, value: object, low: float, high: float) -> FloatArray:
    wanted = f"a number from {low:,g} to {high:,g}"
    return numbers(name, value, wanted, lambda x: (x >= low) & (x <= high))


def variance(name: str, value: object) -> FloatArray:
    return between(name, value, 0, MAX_VARIANCE)


def positive(name: str, value: object) -> FloatArray:
    return numbers(name, value, "a number above 0", lambda x: x > 0)


def counts(name: str, value: object, low: int, high: int) -> FloatArray:
    wanted = f"a whole number from {low:,} to {high:,}"
    return numbers(name, value, wanted, lambda n: (n >= low) & (n <= high) & (n == np.round(n)))


def single(name: str, values: FloatArray) -> float:
    if values.ndim:
        raise InputError(f"{name} must be one number, not a list.")
    return float(values)


def count(name: str, value: object, low: int, high: int) -> int:
    return int(single(name, counts(name, value, low, high)))


def choice(name: str, value: object, options: Iterable[str]) -> str:
    options = list(options)
    if not isinstance(value, str) or value not in options:
        raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), options)}")
    return value


def suggestion(word: str, options: Iterable[str]) -> str:
    """A sentence that offers the nearest option, then the first few of them all."""
    by_folded = {option.casefold(): option for option in options}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    listed = ", ".join(list(by_folded.values())[:30]) + (", …" if len(by_folded) > 30 else "")
    return (f"Did you mean {by_folded[near[0]]!r}? " if near else "") + f"Choose from: {listed}."


def broadcast(**arrays: FloatArray) -> tuple[FloatArray, ...]:
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(f"These arguments have shapes that do not broadcast: {shapes}.") from None


def arms(p0: object, p1: object, variance_of_effect: object) -> tuple[float, float, float]:
    """One pair of different risks and one variance, as most chapters take."""
    first, second = single("p0", risk("p0", p0)), single("p1", risk("p1", p1))
    if first == second:
        raise InputError("p0 and p1 must differ: with no effect, there is nothing to shrink.")
    return first, second, single("variance", variance("variance", variance_of_effect))
