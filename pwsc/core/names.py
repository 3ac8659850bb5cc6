"""Names of sets and elements, and input that is aligned by them."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from pwsc.core.arrays import LARGEST_VALUE, Floats, Indices, as_floats, describe


def is_pandas(value: object, kind: str) -> bool:
    """Whether `value` is a pandas "Series" or "DataFrame", without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def labels_of(table: Any) -> tuple[list[Hashable] | None, list[Hashable] | None]:
    """The row and column labels of a DataFrame or Series; None where there are none."""
    if is_pandas(table, "Series"):
        return table.index.tolist(), None
    return (table.index.tolist(), table.columns.tolist()) if is_pandas(table, "DataFrame") else (None, None)


class Axis:
    """The sets or the elements of a system: how many there are, and their names if they have any."""

    def __init__(self, noun: str, size: int, names: Iterable[Hashable] | None = None) -> None:
        self.noun, self.size = noun, size
        self.names: Sequence[Hashable] = range(size)
        self.is_named = names is not None
        if names is not None:
            self.names = names.tolist() if hasattr(names, "tolist") else list(names)
            if len(self.names) != size:
                raise ValueError(f"there are {size} {noun}s but {len(self.names)} {noun} names")

    def label(self, index: int) -> str:
        return f"{self.noun} {self.names[index]!r}"

    def count(self, number: int) -> str:
        return f"{number:,} {self.noun}{'s' * (number != 1)}"

    def positions(self, keys: Iterable[Hashable], what: str) -> Indices:
        """Where each key lies. Keys are names if there are names, else indices."""
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            keys = [keys]
        keys = list(keys)
        are_numbers = not self.is_named and set(map(type, keys)) <= {int, np.int64}
        if are_numbers and 0 <= min(keys, default=0) <= max(keys, default=0) < self.size:  # type: ignore[type-var,operator]
            found: list[Any] = keys
        else:
            found = [self._position(key, what) for key in keys]
        if len(set(found)) < len(found):
            raise ValueError(f"{what} lists {self.label(Counter(found).most_common(1)[0][0])} twice")
        return np.array(found, dtype=np.int64)

    def align(self, values: Any, what: str, default: float | None = None) -> Floats:
        """One number each, from a scalar, an array, or a dict or Series matched by label.

        A dict may leave keys out only where there is a `default`.
        """
        if isinstance(values, Mapping):
            return self._by_label(list(values), list(values.values()), what, default)
        if is_pandas(values, "Series"):
            return self._by_label(values.index.tolist(), values, what, None)
        array = as_floats(values, what)
        if array.ndim == 0:
            return np.full(self.size, array)
        if array.shape != (self.size,):
            raise ValueError(
                f"{what} needs one value for each of {self.size} {self.noun}s, not shape {array.shape}"
            )
        return array.copy()

    def amounts(self, values: Any, what: str, default: float | None = None) -> Floats:
        """Like `align`, for numbers that must be finite and not negative."""
        array = self.align(values, what, default)
        if not (array.min() >= 0 and array.max() <= LARGEST_VALUE):
            index = int(np.argmin((array <= LARGEST_VALUE) & (array >= 0)))
            raise ValueError(
                f"{what} must be finite and not negative: {self.label(index)} has {describe(array[index])}"
            )
        return array

    def _by_label(self, keys: list[Hashable], values: Any, what: str, default: float | None) -> Floats:
        if keys == self.names:
            return as_floats(values, what).copy()
        positions = self.positions(keys, what)
        if default is None and len(positions) < self.size:
            missing = np.setdiff1d(np.arange(self.size), positions)
            raise ValueError(
                f"{what} has no value for {self.label(missing[0])} ({len(missing)} missing in all)"
            )
        aligned = np.full(self.size, default or 0.0)
        aligned[positions] = as_floats(values, what)
        return aligned

    def _position(self, key: Hashable, what: str) -> int:
        if not self.is_named:
            if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < self.size:
                return int(key)
            raise ValueError(
                f"{what} has the unknown {self.noun} {key!r}: they are numbered 0 to {self.size - 1}"
            )
        if key not in self._index:
            known = ", ".join(map(repr, self.names[:3]))
            raise ValueError(f"{what} has the unknown {self.noun} {key!r}: the names begin {known}")
        if self._index[key] is None:
            raise ValueError(f"{what} is ambiguous: more than one {self.noun} is named {key!r}")
        return self._index[key] or 0

    @cached_property
    def _index(self) -> dict[Hashable, int | None]:
        """Each name's position, or None for a name that is used twice."""
        index: dict[Hashable, int | None] = {}
        for position, name in enumerate(self.names):
            index[name] = None if name in index else position
        return index
