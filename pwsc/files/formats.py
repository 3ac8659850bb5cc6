"""`read_problem`: telling the formats of problem files apart."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Unpack

from pwsc.core.problem import Problem
from pwsc.files import orlib
from pwsc.files.number_stream import NumberStream
from pwsc.files.set_lines import read_set_lines
from pwsc.files.source import Layout, PathLike, Source
from pwsc.files.tsplib import TSPLIB_KEYWORD, read_tsplib

FORMATS = ("pmed", "scp", "rail", "ufl", "tsplib", "sets", "table")

_BENCHMARK_HEADER = re.compile(r"\s*\d+[ \t]+\d+([ \t]+\d+)?[ \t]*(\n|$)")
_LONG_TABLE_HEADER = re.compile(r"\A(.*\n){0,5}?\W*(set|site)\W+(element|client)\b", re.IGNORECASE)
_OPENING = 4096


def read_problem(
    path: PathLike,
    format: str | None = None,
    k: int | None = None,
    *,
    distance: str = "exact",
    columns: dict[str, str] | None = None,
    **layout: Unpack[Layout],
) -> Problem:
    """The problem in a file, or on standard input if `path` is "-". Names are those that the file uses.

    Args:
        format: "pmed", "scp", "rail", "ufl", "tsplib", "sets" or "table". It may be left out where only
            one fits the file.
        k: How many sets to choose. It replaces a pmed file's own, and turns "sets" from set cover into
            max coverage.
        distance: For TSPLIB: "exact", or "floor", "round" or "ceil" for whole numbers.
        columns: For a table: the column for each of "set", "element", and "weight" or "cost".
        layout: As for `read_table`.
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")
    source = Source(path, layout.get("encoding"))
    with source.named_in_errors():
        is_guess = format is None and not columns and source.suffix == ".csv"
        format = format or ("table" if columns else _evident_format(source))
        if distance != "exact" and format != "tsplib":
            raise ValueError("only TSPLIB files take a rounding of distances")
        if format == "table":
            from pwsc.files.long_table import long_table_problem
            from pwsc.files.table_reader import table_in

            with _or_a_set_a_line() if is_guess else nullcontext():
                table = table_in(source, layout)
            return long_table_problem(table, k, columns or {})
        if format == "tsplib":
            return read_tsplib(source.text, k, distance)
        if format == "sets":
            return read_set_lines(source.text, k)
        problem = _read_benchmark(source.text, format)
        return problem if k is None else problem.replace(k=k)


@contextmanager
def _or_a_set_a_line() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ValueError(f"{error}; if it holds a set a line, give --format sets") from None


def _evident_format(source: Source) -> str | None:
    """None for the formats that are bare numbers, which only reading can tell apart."""
    if source.suffix in (".csv", ".tsv") or source.is_parquet or source.is_sheet:
        return "table"
    opening = source.text[:_OPENING]
    if source.suffix == ".tsp" or TSPLIB_KEYWORD.search(opening):
        return "tsplib"
    if orlib.UFLLIB_TITLE.match(opening):
        return "ufl"
    if _BENCHMARK_HEADER.match(opening):
        return None
    if _LONG_TABLE_HEADER.match(opening):
        return "table"
    if _could_be_table(opening.rpartition("\n")[0] or opening):
        raise ValueError(f"its format is not evident: give --format, one of {', '.join(FORMATS)}")
    return "sets"


def _could_be_table(opening: str) -> bool:
    """Lists of whole numbers longer than a long table's rows are sets, and so are ragged lists of words."""
    lines = [line for line in opening.split("\n") if line.strip() and not line.startswith("#")]
    widths = {len(line.split()) for line in lines}
    if all(re.fullmatch(r"[\d\s]+", line) for line in lines):
        return widths in ({2}, {3})
    return len(widths) < 2 or bool(re.search(r"[,;\t]|\d\.\d", opening))


def _read_benchmark(text: str, format: str | None) -> Problem:
    header = _BENCHMARK_HEADER.match(text)
    has_three_sizes = bool(header and header[1])
    is_ufllib = bool(orlib.UFLLIB_TITLE.match(text)) or has_three_sizes
    readers: dict[str, Callable[[NumberStream], Problem]] = {
        "pmed": orlib.read_pmed,
        "scp": orlib.read_scp,
        "rail": orlib.read_rail,
        "ufl": orlib.read_ufllib if is_ufllib else orlib.read_cap,
    }
    if format:
        return readers[format](NumberStream(orlib.numbers_in(text)))
    fitting, faults = {}, []
    with _or_a_set_a_line():
        numbers = orlib.numbers_in(text)
    for name in ("ufl" if numbers[2] == 0 else "pmed",) if has_three_sizes else ("scp", "rail", "ufl"):
        try:
            fitting[name] = readers[name](NumberStream(numbers))
        except ValueError as error:
            faults.append(f"as {name}, {error}")
    if len(fitting) > 1:
        raise ValueError(f"it can be read as {' or as '.join(fitting)}: give --format")
    if not fitting:
        raise ValueError(f"{'; '.join(faults)}. If it holds a set a line or a table, give --format")
    return fitting.popitem()[1]
