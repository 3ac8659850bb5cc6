"""`write_table`: a user's rows as they were typed, with columns added."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pwsc.files.output import check_destination, written_whole
from pwsc.files.source import PARQUET_SUFFIXES, PathLike
from pwsc.files.spelling import NUMBER_LIKE, parse_numbers
from pwsc.files.table import Table

_SHEET_ROWS = 1_048_576
_ROWS_PER_BATCH = 50_000
_FORMULA_LIKE = r"^\s*[=@+\-]\s*[^\s\-]|^\s*--+[^\s\-]"
# As numbers, these would lose their leading zeros, their plus sign or their last digits.
_ID_LIKE = r"^(\+|0\d|\d{16})"


def write_table(path: PathLike, table: Table, added: Mapping[str, Any]) -> list[str]:
    """Write `table` and the `added` columns as CSV, or as the TSV, xlsx or Parquet that the name ends in.

    None, NaN and masked values become blanks. Returns notes on anything that had to be changed.
    """
    check_destination(path, table.source)
    suffix = Path(path).suffix.lower()
    names, notes = [*table.names], []
    for wanted in added:
        names.append(unused_name(wanted, names))
        if names[-1] != wanted:
            notes.append(f"the input has a column {wanted!r}, so the new one is {names[-1]!r}")
    header = [typed or name for typed, name in zip(table.cells.column_names, names, strict=False)]
    header += names[len(header) :]
    new_columns = [pa.array(values, from_pandas=True) for values in added.values()]
    with written_whole(path) as draft:
        if suffix == ".xlsx":
            _write_sheet(draft, header, _typed_columns(table) + new_columns)
        elif suffix in PARQUET_SUFFIXES:
            _write_parquet(draft, header, _typed_columns(table) + new_columns, table.cells.schema.metadata)
        else:
            delimiter = "\t" if suffix == ".tsv" else ";" if table.decimal == "," else ","
            notes += _write_text(draft, header, table.cells.columns + new_columns, delimiter, table.decimal)
    return notes


def unused_name(wanted: str, taken: Sequence[str]) -> str:
    names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
    return next(name for name in names if name.casefold() not in map(str.casefold, taken))


def _typed_columns(table: Table) -> list[Any]:
    """Columns of plain numbers as numbers, for the formats that tell numbers from text."""
    if table.source.is_parquet:
        return list(table.cells.columns)
    return [_typed(table, column) for column in range(len(table.names))]


def _typed(table: Table, column: int) -> Any:
    texts = table.texts(column)
    is_number = pc.match_substring_regex(texts, NUMBER_LIKE)
    if (
        pc.any(pc.match_substring_regex(texts, _ID_LIKE)).as_py()
        or not pc.all(pc.or_(is_number, pc.equal(texts, ""))).as_py()
    ):
        return table.cells[column]
    try:
        numbers = pa.array(parse_numbers(texts, table.decimal), from_pandas=True)
    except pa.ArrowInvalid:
        return table.cells[column]
    return (
        numbers.cast(pa.int64())
        if pc.all(pc.match_substring_regex(texts, r"^-?\d{0,15}$")).as_py()
        else numbers
    )


def _rows(columns: list[Any]) -> Iterator[Sequence[Any]]:
    for start in range(0, len(columns[0]), _ROWS_PER_BATCH):
        yield from zip(*(column.slice(start, _ROWS_PER_BATCH).to_pylist() for column in columns), strict=True)


def _write_sheet(path: Path, header: list[str], columns: list[Any]) -> None:
    from pwsc.files.spreadsheets import write_sheet

    if len(columns[0]) >= _SHEET_ROWS:
        raise ValueError(f"{len(columns[0]):,} rows do not fit in a sheet: write CSV or Parquet")
    write_sheet(path, chain([header], _rows(columns)))


def _write_parquet(path: Path, header: list[str], columns: list[Any], metadata: Any) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pa.table(columns, names=header, metadata=metadata), path)


def _write_text(path: Path, header: list[str], columns: list[Any], delimiter: str, decimal: str) -> list[str]:
    guarded = [_as_inert_text(column, decimal) for column in [pa.array(header), *columns]]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(guarded[0][0].to_pylist())
        writer.writerows(_rows([column for column, _ in guarded[1:]]))
    changed = sum(n_changed for _, n_changed in guarded)
    return [f"{changed:,} cell(s) that look like a formula were written with a leading '"] * (changed > 0)


def _as_inert_text(column: Any, decimal: str) -> tuple[Any, int]:
    """CSV cannot mark a cell as text, so an apostrophe keeps a spreadsheet from running it."""
    if pa.types.is_floating(column.type):
        return pc.replace_substring(column.cast(pa.string()), ".", decimal), 0
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column, 0
    is_formula = pc.and_not(
        pc.match_substring_regex(column, _FORMULA_LIKE),
        pc.match_substring_regex(pc.utf8_trim_whitespace(column), NUMBER_LIKE),
    )
    n_formulas = pc.sum(is_formula).as_py() or 0
    return pc.if_else(
        is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column
    ) if n_formulas else column, n_formulas
