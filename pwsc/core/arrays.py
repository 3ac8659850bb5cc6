"""Array types, and the checks that user input passes before a kernel sees it."""

import math
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
AnyArray: TypeAlias = NDArray[Any]

LARGEST_VALUE = 1e150
"""Beyond this, products and sums of values could overflow."""


def as_floats(values: Any, what: str) -> Floats:
    """Writable contiguous float64: any other layout would compile each kernel again."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    if getattr(getattr(values, "dtype", None), "kind", "") == "c":
        raise ValueError(f"{what} must hold real numbers, not complex ones")
    try:
        return np.require(values, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must hold only numbers: {error}") from None


def read_only(values: AnyArray) -> AnyArray:
    """One kernel variant then serves writable and read-only input, with no copy."""
    view = values.view()
    view.flags.writeable = False
    return view


def whole_number(value: Any, what: str, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{what} must be a whole number, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{what} must be at least {minimum}, not {value}")
    return int(value)


def non_negative(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{what} must be a number, not {value!r}")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{what} must be finite and not negative, not {value}")
    return float(value)


def describe(number: float) -> str:
    if LARGEST_VALUE < abs(float(number)) < math.inf:
        return f"{number:g}, beyond the limit of {LARGEST_VALUE:g}"
    return "NaN (a blank)" if math.isnan(number) else f"{number:g}"
