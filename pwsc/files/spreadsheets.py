"""Cells to and from xlsx files."""

import io
import warnings
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
import pyarrow as pa
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from pwsc.files.spelling import folded


def read_sheet(content: bytes, name: str | None) -> tuple[pa.Table, list[str]]:
    """The cells of one sheet as text, with no header; and a note if there were other sheets."""
    with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, not values.
        try:
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        except (BadZipFile, KeyError, OSError) as error:
            raise ValueError(f"it is not an xlsx workbook: {error}") from None
        sheets = [sheet for sheet in book.worksheets if name is None or folded(sheet.title) == folded(name)]
        if not sheets:
            raise ValueError(f"it has no sheet {name!r}; its sheets are {', '.join(book.sheetnames)}")
        sheets[0].reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
        rows = [[_shown(cell) for cell in row] for row in sheets[0].iter_rows()]
    columns = zip_longest(*rows, fillvalue="")
    cells = pa.table(
        {str(position): pa.array(column, pa.string()) for position, column in enumerate(columns)}
    )
    return cells, [f"read sheet {sheets[0].title!r}; --sheet picks another"] * (len(sheets) > 1)


def write_sheet(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell_for(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        cell.data_type = "s"  # openpyxl would store text that begins with "=" as a formula.
        return cell if value else None

    for row in rows:
        sheet.append([cell_for(value) for value in row])
    book.save(path)


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
