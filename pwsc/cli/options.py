"""Options that several commands share, and the values that they parse to."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import click

Command = Callable[..., None]


class Search(NamedTuple):
    solver: str | None
    time_limit: float | None
    seed: int


class Outputs(NamedTuple):
    out: str | None
    plot: str | None
    as_json: bool


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A value that `parse` makes, or refuses with a ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any], expected: str) -> None:
        self.name, self._parse, self._expected = name, parse, expected

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError:
            self.fail(f"{value!r} is not {self._expected}", param, ctx)


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _count_or_range(text: str) -> int | range:
    if not (ends := re.fullmatch(r"(\d+)(?:-|\.\.)(\d+)", text)):
        return _count(text)
    first = _count(ends[1])
    return range(first, first + _count(str(int(ends[2]) - first + 1)))


def _amount(text: str) -> int | float:
    if text.isdecimal():
        return int(text)
    share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    if not 0 <= share < 1:
        raise ValueError(text)
    return share


def _finite(text: str) -> float:
    if not 0 <= float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def _delimiter(text: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(delimiter) != 1:
        raise ValueError(text)
    return delimiter


COUNT = Parsed("N", _count, "a whole number of at least 1")
COUNT_OR_AUTO = Parsed(
    "N|auto", lambda text: text if text == "auto" else _count(text), "auto or a whole number of at least 1"
)
COUNT_OR_RANGE = Parsed("N|A-B", _count_or_range, "a whole number of at least 1, or a range such as 1-10")
AMOUNT = Parsed("N|P%", _amount, "a count such as 20, or a share below 100% such as 5%")
NOT_NEGATIVE = Parsed("NUMBER", _finite, "a number of at least 0")
NAMES = Parsed("A,B,...", lambda text: [name for name in text.split(",") if name.strip()], "a list of names")


def grouped(name: str, build: Callable[..., Any], *options: click.Option) -> Callable[[Command], Command]:
    """Add options to a command, which receives their values as one argument, `name=build(**values)`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**values: Any) -> None:
            group = build(**{str(option.name): values.pop(str(option.name)) for option in options})
            command(**values, **{name: group})

        # click reads this list from its end, as decorators apply from the bottom up.
        with_group.__click_params__ = [*getattr(command, "__click_params__", ()), *reversed(options)]  # type: ignore[attr-defined]
        return with_group

    return decorate


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def column(flag: str, help: str) -> click.Option:
    return click.Option([flag], metavar="COLUMN", help=help)


def outputs(out: str, plot: str) -> Callable[[Command], Command]:
    return grouped(
        "outputs",
        Outputs,
        click.Option(["--out"], metavar="FILE", help=f"Write {out} (.csv, .tsv, .xlsx or .parquet)."),
        click.Option(["--plot"], metavar="FILE", help=f"Draw {plot} (.png, .svg or .pdf)."),
        click.Option(
            ["--json", "as_json"], is_flag=True, help="Print one JSON object in place of the summary."
        ),
    )


SEED = click.Option(
    ["--seed"], type=click.IntRange(0, 2**32 - 1), metavar="N", default=0, help="Seed of the search."
)

file = click.argument("file")

search = grouped(
    "search",
    Search,
    click.Option(
        ["--solver"],
        metavar="NAME",
        help="auto, greedy, local-search, grow-shrink, branch-and-bound, cp-sat, tree-dp or exhaustive.",
    ),
    click.Option(
        ["--time-limit"], type=NOT_NEGATIVE, metavar="SECONDS", help="Return the best found by then."
    ),
    SEED,
)

layout = grouped(
    "layout",
    given,
    click.Option(["--decimal"], type=click.Choice([".", ","]), help="The decimal mark.  [default: detected]"),
    click.Option(
        ["--delimiter"],
        type=Parsed("CHAR", _delimiter, "one character, tab or space"),
        help="One character, tab or space.  [default: detected]",
    ),
    click.Option(["--encoding"], metavar="NAME", help="Such as cp1252.  [default: detected]"),
    click.Option(
        ["--header/--no-header"], default=None, help="The first row names the columns.  [default: detected]"
    ),
    click.Option(
        ["--skip"],
        type=click.IntRange(0),
        metavar="N",
        help="Filled rows above the header.  [default: detected]",
    ),
    click.Option(["--sheet"], metavar="NAME", help="The sheet of a workbook.  [default: the first]"),
)
