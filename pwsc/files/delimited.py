"""What DuckDB is asked about delimited text: its delimiter, its cells and whether it has a header."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import dropwhile, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

_SAMPLE_LINES = 200
_DELIMITER = re.compile(r"[,;\t|]")
_DECIMAL_COMMA = re.compile(r"(?<![^;\t|\n])( *[-+]?\d+),(?=[\deE+-]+ *(?:[;\t|\n]|$))")
# Left to itself, the sniffer may take an apostrophe for a quote and "#" for a comment, and lose rows.
_DIALECT = """quote='"', escape='"', comment='', skip=0"""
# DuckDB silently drops all that follows an unclosed quote, so a line is added that must come back.
_LAST_LINE = "\x03"


def sniff_delimiter(text: str) -> str:
    """A space stands for any run of spaces."""
    lines = list(filter(str.strip, text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]))
    if not any(map(_DELIMITER.search, lines[len(lines) // 2 :])):
        return " " if len(lines[-1].split()) > 1 else ","
    # The sniffer follows the first line and splits 1,5;2,5 at the commas, so titles and those are hidden.
    lines = [_DECIMAL_COMMA.sub(r"\1.", line) if re.search(r"[;\t|]", line) else line for line in lines]
    fewest = min(filter(None, (len(_DELIMITER.findall(line)) for line in lines[len(lines) // 2 :])))
    sample = "\n".join(dropwhile(lambda line: len(_DELIMITER.findall(line)) < fewest, lines))
    return str(_ask(sample, f"SELECT Delimiter FROM sniff_csv($file, {_DIALECT}, ignore_errors=true)")[0][0])


def split_cells(text: str, delimiter: str) -> pa.Table:
    """Every cell as typed, with no header. Cells that a short row lacks are null."""
    if delimiter == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"  +", " ", text))
    opening = io.StringIO("\n".join(text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]).replace("\0", ""))
    width = max(map(len, islice(csv.reader(opening, delimiter=delimiter), _SAMPLE_LINES)))
    cells = _ask(
        f"{text}\n{_LAST_LINE}\n",
        f"FROM read_csv($file, {_DIALECT}, auto_detect=false, header=false, delim=$delimiter, "
        "columns=$columns, null_padding=true, nullstr=chr(1), parallel=false)",
        delimiter=delimiter,
        columns={str(position): "VARCHAR" for position in range(width)},
    )
    if cells[0][-1:].to_pylist() != [_LAST_LINE]:
        line = text.count("\n", 0, text.rfind('"')) + 1
        raise ValueError(f'a quote (") on line {line:,} is never closed')
    return cells[:-1]


def sniff_header(rows: Sequence[Sequence[str]], decimal: str) -> bool:
    sample = io.StringIO()
    csv.writer(sample, delimiter="\t", lineterminator="\n").writerows(rows)
    answer = _ask(
        sample.getvalue(),
        f"SELECT HasHeader FROM sniff_csv($file, {_DIALECT}, delim='\t', decimal_separator=$decimal, "
        "auto_type_candidates=['DOUBLE', 'VARCHAR'])",
        decimal=decimal,
    )
    return bool(answer[0][0].as_py())


def _ask(text: str, query: str, **parameters: Any) -> pa.Table:
    """DuckDB reads only files, and only UTF-8."""
    with TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as connection:
        file = Path(folder, "table.csv")
        file.write_bytes(text.encode())
        connection.execute("SET enable_progress_bar = false")
        try:
            return pa.table(connection.sql(query, params={"file": str(file), **parameters}))
        except duckdb.Error as error:
            cause = (
                str(error).split("Possible")[0].replace(str(file), "").removeprefix("Invalid Input Error: ")
            )
            raise ValueError(f"it is not a well-formed table: {' '.join(cause.split())[:300]}") from None
