"""`read_table`: the one reader behind every command."""

import re
from functools import reduce
from statistics import median_low
from typing import Any, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from pwsc.core.memory import require_memory
from pwsc.files.delimited import sniff_delimiter, sniff_header, split_cells
from pwsc.files.source import TOO_LARGE_ADVICE, Layout, PathLike, Source
from pwsc.files.spelling import BLANKS, is_number_like
from pwsc.files.table import Table

_SAMPLE_ROWS = 200
_FRACTION = re.compile(r"[-+]?(?:0|[1-9]\d*)([.,])\d+([eE][-+]?\d+)?")
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_FIRST_YEAR = 1900


def read_table(path: PathLike, **layout: Unpack[Layout]) -> Table:
    """Delimited text, an xlsx sheet, a Parquet file or a folder of them; "-" is standard input.

    Empty rows and a title above the header are passed over. Each of these is detected unless it is given:

    Args:
        encoding: Such as "cp1252".
        delimiter: One character.
        decimal: "." or ",".
        skip: How many rows above the header to pass over, not counting empty ones.
        header: Whether the first row names the columns.
        sheet: The name of a workbook's sheet. The default is the first.
    """
    source = Source(path, layout.get("encoding"))
    with source.named_in_errors():
        return table_in(source, layout)


def table_in(source: Source, layout: Layout) -> Table:
    if source.suffix == ".xls":
        raise ValueError("the old .xls format is not read: save it as .xlsx or CSV")
    if source.is_parquet:
        table = Table(_read_parquet(source), source, layout.get("decimal") or ".")
    elif source.is_sheet:
        from pwsc.files.spreadsheets import read_sheet

        table = _framed(*read_sheet(source.content, layout.get("sheet")), source, layout)
    else:
        delimiter = layout.get("delimiter") or sniff_delimiter(source.text)
        cells = split_cells(source.text, delimiter)
        table = _framed(cells, source.encoding_notes(), source, layout | {"delimiter": delimiter})
    if len(table) == 0:
        raise ValueError(f"it has no data rows{table.notes_as_hint()}")
    return table


def parquet_files(source: Source) -> Any:
    """A pyarrow dataset, of which nothing has been read yet."""
    import pyarrow.dataset

    source.path.stat()  # pyarrow's own error for a missing file does not say what is wrong.
    return pyarrow.dataset.dataset(source.path, format="parquet", partitioning="hive")


def _read_parquet(source: Source) -> pa.Table:
    import pyarrow.parquet

    try:
        if source.is_standard_input:
            return pyarrow.parquet.read_table(pa.BufferReader(source.content))
        files = parquet_files(source)
        require_memory(8 * files.count_rows() * len(files.schema), f"reading {source.name}", TOO_LARGE_ADVICE)
        return files.to_table()
    except pa.ArrowException as error:
        raise ValueError(f"it cannot be read as Parquet: {error}") from None


def _framed(cells: pa.Table, notes: list[str], source: Source, layout: Layout) -> Table:
    """The table among bare cells: without empty rows and title, under its header."""
    cells = _without_empty_rows(cells)
    skip = layout.get("skip")
    rows = _trimmed_rows(cells.slice(0, (skip or 0) + _SAMPLE_ROWS))
    title = rows[: _title_length(rows) if skip is None else skip]
    cells, rows = cells.slice(len(title)), rows[len(title) :]
    if not rows or not cells.columns:
        return Table(pa.table({}), source, notes=tuple(notes))
    throughout = _trimmed_rows(cells.take(list(range(0, len(cells), 1 + len(cells) // _SAMPLE_ROWS))))
    decimal = layout.get("decimal") or _decimal_mark(rows + throughout, layout.get("delimiter"))
    has_header = layout.get("header")
    if has_header is None:
        has_header = _has_header(rows, decimal, follows_title=bool(title) and skip is None)
    if title:
        notes.append(f"passed over {len(title)} row(s) above the table, from {max(title[0], key=len)[:40]!r}")
    if not has_header:
        notes.append("there is no header, so the columns are numbered")
    return Table(_under_header(cells, has_header), source, decimal, tuple(notes))


def _trimmed_rows(cells: pa.Table) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row.values()] for row in cells.to_pylist()]


def _is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.fill_null(pc.not_equal(pc.utf8_trim_whitespace(column), ""), False)


def _without_empty_rows(cells: pa.Table) -> pa.Table:
    return cells.filter(reduce(pc.or_, map(_is_filled, cells.columns))) if cells.columns else cells


def _title_length(rows: list[list[str]]) -> int:
    """A title stops short of the table's last column and holds no number. The sniffer would skip data too."""
    ends = [max((position for position, cell in enumerate(row) if cell), default=0) for row in rows]
    usual_end = median_low(ends[len(ends) // 2 :] or [0])
    in_table = (
        end >= usual_end or any(map(is_number_like, row)) for row, end in zip(rows, ends, strict=True)
    )
    return next((position for position, is_in in enumerate(in_table) if is_in), 0)


def _decimal_mark(rows: list[list[str]], delimiter: str | None) -> str:
    """1,234 alone is no evidence, except that semicolons go with decimal commas."""
    fractions = [match for row in rows for cell in row if (match := _FRACTION.fullmatch(cell))]
    evident = [match[1] for match in fractions if not _COULD_BE_THOUSANDS.fullmatch(match[0])]
    if delimiter == ";" and ("," in evident or not evident):
        return "," if any(match[1] == "," for match in fractions) else "."
    return max(".,", key=evident.count)


def _has_header(rows: list[list[str]], decimal: str, follows_title: bool) -> bool:
    if sniff_header([["" if cell in BLANKS else cell for cell in row] for row in rows], decimal):
        return True
    if follows_title:
        raise ValueError(
            "its first row is shorter than the rest, and no header follows: give --no-header if that row "
            "is a title, or --delimiter ';' if it names one column of decimal commas"
        )
    if _could_be_numbered_header(rows):
        raise ValueError(
            f"its first row ({', '.join(rows[0][:4])}) could be column names or data: "
            "give --header or --no-header"
        )
    return False


def _could_be_numbered_header(rows: list[list[str]]) -> bool:
    """As when columns are years, or are numbered from 0 by pandas."""
    names = [cell for cell in rows[0] if is_number_like(cell)]
    if len(names) < 2 or not names[0].isdecimal() or 0 < int(names[0]) < _FIRST_YEAR:
        return False
    return names == [str(int(names[0]) + step) for step in range(len(names))]


def _under_header(cells: pa.Table, has_header: bool) -> pa.Table:
    header = [column[0].as_py() if has_header else "" for column in cells.columns]
    names, columns = [], []
    for name, column in zip(header, cells.slice(int(has_header)).columns, strict=True):
        first_filled = -1 if name else pc.index(_is_filled(column), True).as_py()
        if name is None and first_filled >= 0:
            hint = " (if the header is further down, give --skip)" * (first_filled < 3)
            raise ValueError(f"data row {first_filled + 1:,} has more cells than the header has names{hint}")
        if name or first_filled >= 0:
            names.append(name)
            columns.append(column)
    return pa.table(columns, names=names)
