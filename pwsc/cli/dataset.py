"""The numbers that a command takes from a table, and the rows that it has to leave out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.files.measurements import is_totals_row, measurement_columns
from pwsc.files.table import Table

_UNUSED_SHOWN = 8


class Dataset(NamedTuple):
    """`values` holds the used columns of the `rows` that are kept; `blanks` and `totals` cover all rows."""

    table: Table
    columns: list[int]
    unused: list[str]
    values: Floats
    rows: Indices
    blanks: Flags
    totals: Flags

    @classmethod
    def of(cls, table: Table, names: Sequence[str] | None, keep_partly_blank: bool = False) -> "Dataset":
        columns, unused = ([table.find(name) for name in names], []) if names else measurement_columns(table)
        return cls.of_columns(table, columns, keep_partly_blank)._replace(unused=unused)

    @classmethod
    def of_columns(cls, table: Table, columns: list[int], keep_partly_blank: bool = False) -> "Dataset":
        if len(set(columns)) < len(columns):
            raise ValueError(f"a column is given twice among {table.listing(columns)}")
        values = table.matrix(columns)
        blanks, totals = np.isnan(values), is_totals_row(values)
        rows = np.flatnonzero(~totals & ~(blanks.all(axis=1) if keep_partly_blank else blanks.any(axis=1)))
        if len(rows) == 0:
            emptiest = table.names[columns[int(blanks.sum(axis=0).argmax())]]
            raise ValueError(f"every row has a blank, most often in column {emptiest!r}")
        return cls(table, columns, [], values[rows], rows, blanks, totals)

    @property
    def names(self) -> list[str]:
        return [self.table.names[column] for column in self.columns]

    @property
    def left_out(self) -> Indices:
        return np.flatnonzero(self.for_all_rows(np.zeros(len(self.rows), bool), True))

    def for_all_rows(self, values: Any, filler: Any) -> Any:
        """From a value per kept row to one per row of the table."""
        spread = np.full(len(self.table), filler, object if filler is None else np.asarray(values).dtype)
        spread[self.rows] = values
        return spread

    def marks(self) -> dict[str, Any]:
        """An output column that says why a row was left out, if any was."""
        reasons = np.full(len(self.table), None)
        for row in self.left_out:
            blank_columns = np.compress(self.blanks[row], self.columns).tolist()
            reasons[row] = (
                "totals row" if self.totals[row] else f"blank in {self.table.listing(blank_columns)}"
            )
        return {"left_out": reasons} if len(self.rows) < len(self.table) else {}

    def lines(self) -> list[tuple[str, str]]:
        lines = [("columns", self.table.listing(self.columns))]
        if self.unused:
            more = len(self.unused) - _UNUSED_SHOWN
            lines.append(
                ("not used", ", ".join(self.unused[:_UNUSED_SHOWN]) + f" and {more:,} more" * (more > 0))
            )
        return lines

    def notes(self) -> list[str]:
        notes, with_blanks = list(self.table.notes), self.left_out[~self.totals[self.left_out]]
        if len(with_blanks):
            columns = np.compress(self.blanks[with_blanks].any(axis=0), self.columns).tolist()
            notes.append(self.table.left_out_note(with_blanks, columns))
        return notes + ["left out the last row, which holds the totals of the others"] * int(
            self.totals.any()
        )

    def figures(self) -> dict[str, Any]:
        return {
            "columns": self.names,
            "unused_columns": self.unused,
            "n_rows": len(self.table),
            "n_left_out": len(self.table) - len(self.rows),
        }
