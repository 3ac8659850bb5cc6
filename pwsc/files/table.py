"""A table whose cells are kept as they were typed."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from attrs import frozen

from pwsc.core.arrays import Floats, Indices
from pwsc.files.source import Source
from pwsc.files.spelling import BLANKS, NUMBER_LIKE, first_non_number, folded, is_number_like, parse_numbers

_SAMPLE_ROWS = 2000
_NAMES_SHOWN = 20


@frozen(eq=False, slots=False)
class Table:
    """Columns are given by position, which `find` looks up.

    Attributes:
        cells: A pyarrow table under the header as typed. Its cells are text unless the file is Parquet.
        decimal: The decimal mark of numbers that are held as text.
        notes: What a user should know about how the file was read.
    """

    cells: pa.Table
    source: Source
    decimal: str = "."
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return int(self.cells.num_rows)

    @cached_property
    def names(self) -> list[str]:
        return [name.strip() or f"column{number}" for number, name in enumerate(self.cells.column_names, 1)]

    @cached_property
    def sampled_rows(self) -> Indices:
        return np.arange(0, len(self), 1 + len(self) // _SAMPLE_ROWS)

    def find(self, name: str) -> int:
        """The column with this name, in any letter case and spacing; else with this number, from 1."""
        exact = [position for position, known in enumerate(self.names) if known == name.strip()]
        found = exact or self.named_any_of([name])
        if len(found) > 1:
            numbers = " or ".join(str(position + 1) for position in found)
            raise ValueError(f"more than one column is named {name!r}: give its number, {numbers}")
        if found:
            return found[0]
        if name.strip().isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise ValueError(
            f"there is no column {name!r}; the columns are {self.listing()}{self.notes_as_hint()}"
        )

    def named_any_of(self, names: Iterable[str]) -> list[int]:
        wanted = {folded(name).replace(" ", "") for name in names}
        return [at for at, name in enumerate(self.names) if folded(name).replace(" ", "") in wanted]

    def listing(self, columns: Sequence[int] | None = None) -> str:
        names = self.names if columns is None else [self.names[column] for column in columns]
        more = len(names) - _NAMES_SHOWN
        return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)

    def texts(self, column: int) -> pa.ChunkedArray:
        """The cells without the spaces around them."""
        return _as_text(self.cells[column])

    def sample(self, column: int) -> pa.ChunkedArray:
        """The `texts` of `sampled_rows` that are not blank."""
        texts = _as_text(self.cells[column].take(self.sampled_rows))
        return texts.filter(pc.invert(pc.is_in(texts, pa.array(BLANKS))))

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of the filled cells look like numbers: a stray word does not make it text."""
        sample = self.sample(column)
        return len(sample) > 0 and pc.mean(pc.match_substring_regex(sample, NUMBER_LIKE)).as_py() >= 0.5

    def numbers(self, column: int) -> Floats:
        """NaN stands for a blank. Any other cell that is not a finite number is an error."""
        cells = self.cells[column]
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            numbers = np.asarray(cells.to_numpy(), np.float64)
        else:
            try:
                numbers = parse_numbers(self.texts(column), self.decimal)
            except pa.ArrowInvalid:
                row = first_non_number(self.texts(column), self.decimal)
                raise ValueError(self._not_a_number(row, column)) from None
        if np.isinf(numbers).any():
            raise ValueError(f"{self.cell(int(np.argmax(np.isinf(numbers))), column)}, which is not finite")
        return numbers

    def matrix(self, columns: Sequence[int]) -> Floats:
        return np.column_stack([self.numbers(column) for column in columns])

    def categories(self, column: int) -> tuple[Indices, list[str]]:
        """Each row's position among the column's distinct texts, and those texts in order of appearance."""
        encoded = pc.utf8_normalize(self.texts(column), "NFC").combine_chunks().dictionary_encode()
        return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()

    def cell(self, row: int, column: int) -> str:
        """Where a cell is and what it holds, for a message."""
        text = self.texts(column)[row].as_py()
        return f"data row {row + 1:,}, column {self.names[column]!r} " + (
            f"holds {text[:40]!r}" if text else "is blank"
        )

    def notes_as_hint(self) -> str:
        """For a message: how the file was read may be why a column is missing."""
        return f" ({'; '.join(self.notes)})" if self.notes else ""

    def left_out_note(self, rows: Indices, columns: Sequence[int] = ()) -> str:
        where = f" in {self.listing(columns)}" if columns else ""
        return (
            f"left out {len(rows):,} of {len(self):,} rows for a blank{where}, from data row {rows[0] + 1:,}"
        )

    def _not_a_number(self, row: int, column: int) -> str:
        text, other_mark = self.texts(column)[row].as_py(), "," if self.decimal == "." else "."
        if other_mark in text and not any(map(str.isalpha, text)):
            hint = (
                f"give --decimal '{other_mark}' if that is the decimal mark; thousands marks must be removed"
            )
        elif is_number_like(text):
            hint = "write it with only digits, a leading minus and a decimal mark"
        elif row < 3 and not any(is_number_like(str(cells[row])) for cells in self.cells.columns):
            hint = "if the header is further down, give --skip"
        else:
            hint = "correct it or leave it blank"
        return f"{self.cell(row, column)}, which is not a plain number ({hint})"


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        texts = pc.cast(cells, pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structs and raw bytes from Parquet.
        texts = pa.chunked_array(
            [[None if cell is None else str(cell) for cell in cells.to_pylist()]], pa.string()
        )
    return pc.utf8_trim_whitespace(pc.fill_null(texts, ""))
