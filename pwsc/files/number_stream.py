"""Numbers that wrap freely over lines, as in OR-Library's files."""

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import starts_of


def parse_numbers(text: str, first_line: int = 1) -> Floats:
    if not text or text.isspace():
        return np.empty(0)
    try:
        numbers = np.loadtxt([text.replace("\n", " ")], comments=None, ndmin=1)
    except ValueError:
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise ValueError(_first_non_number(text, first_line))
    return numbers


def positions(numbers: Floats, size: int, noun: str) -> Indices:
    """Numbers that count from 1, as indices."""
    valid = (numbers >= 1) & (numbers <= size) & (numbers == np.floor(numbers))
    if not valid.all():
        raise ValueError(f"it names {noun} {numbers[~valid][0]:g}, but the {noun}s run from 1 to {size:,}")
    return numbers.astype(np.int64) - 1


class NumberStream:
    """Hands out numbers in order. Nothing is allocated for a size that the file only claims."""

    def __init__(self, numbers: Floats) -> None:
        self._numbers, self._next = numbers, 0

    def size(self, what: str, minimum: int = 1) -> int:
        value = self.take(1, what).item()
        if value < minimum or not value.is_integer():
            raise ValueError(f"{what} must be a whole number of at least {minimum}, not {value:g}")
        return int(value)

    def take(self, count: int, what: str) -> Floats:
        self._require(count, what)
        self._next += count
        return self._numbers[self._next - count : self._next]

    def table(self, n_rows: int, n_columns: int, what: str) -> Floats:
        return self.take(n_rows * n_columns, what).reshape(n_rows, n_columns)

    def lists(self, count: int, noun: str, n_leading: int = 0) -> tuple[Floats, Indices, Floats]:
        """Records of `n_leading` numbers, a length and that many items. Returns those, starts and items."""
        self._require(count * (n_leading + 1), f"the {count:,} {noun}s that the header promises")
        numbers, first, at, lengths = self._numbers, self._next, self._next, []
        for record in range(1, count + 1):
            length = numbers.item(at + n_leading) if at + n_leading < len(numbers) else len(numbers)
            if length < 0 or length % 1:
                raise ValueError(f"{noun} {record:,} claims to list {length:g} entries")
            lengths.append(int(length))
            at += n_leading + 1 + lengths[-1]
            if at > len(numbers):
                raise ValueError(f"it is truncated: it ends in {noun} {record:,} of {count:,}")
        starts = starts_of(lengths)
        heads = (starts[:-1] + (n_leading + 1) * np.arange(count))[:, None] + np.arange(n_leading + 1)
        records = self.take(at - first, noun)
        return records[heads[:, :-1]], starts, np.delete(records, heads.ravel())

    def finish(self) -> None:
        if extra := len(self._numbers) - self._next:
            raise ValueError(f"it holds {extra:,} more numbers than its header accounts for")

    def _require(self, count: int, what: str) -> None:
        if count > (left := len(self._numbers) - self._next):
            raise ValueError(
                f"it is truncated, or its header is wrong: {count:,} numbers are needed for {what}, "
                f"and {left:,} are left"
            )


def _first_non_number(text: str, first_line: int) -> str:
    for number, line in enumerate(text.split("\n"), first_line):
        for word in line.split():
            try:
                is_number = word.isascii() and "_" not in word and np.isfinite(float(word))
            except ValueError:
                is_number = False
            if not is_number:
                return f"line {number:,} holds {word[:40]!r} where a finite number belongs"
    return "it holds something other than numbers"
