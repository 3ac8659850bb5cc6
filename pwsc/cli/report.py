"""Handing over a command's answer: as a summary or JSON, a table and a picture."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click
import numpy as np

from pwsc.cli.options import Outputs
from pwsc.cli.terminal import printable
from pwsc.files.output import check_destination, written_whole
from pwsc.files.source import STANDARD_INPUT, Source
from pwsc.plots.canvas import FIGURE_OPTIONS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_ROWS_SHOWN = 20


class Report(NamedTuple):
    """`write` takes a path and returns notes. It and `draw` are called only if the user asks."""

    title: str
    lines: list[tuple[str, str]]
    table: list[str]
    figures: dict[str, Any]
    notes: list[str]
    write: Callable[[str], list[str]]
    draw: Callable[[Axes], object]


def check_outputs(outputs: Outputs, file: str) -> None:
    """Before the work, so that a mistyped name does not waste it."""
    if outputs.plot and Path(outputs.plot).suffix.lower() not in _PICTURE_SUFFIXES:
        raise ValueError(f"the name after --plot must end in one of {', '.join(_PICTURE_SUFFIXES)}")
    if outputs.out == STANDARD_INPUT:
        raise ValueError("--out needs the name of a file; --json prints the answer")
    if outputs.out and outputs.plot and Path(outputs.out).resolve() == Path(outputs.plot).resolve():
        raise ValueError("--out and --plot name the same file")
    for path in filter(None, (outputs.out, outputs.plot)):
        check_destination(path, Source(file))


def deliver(report: Report, outputs: Outputs) -> None:
    notes = report.notes + (report.write(outputs.out) if outputs.out else [])
    if outputs.plot:
        _save_picture(report.draw, outputs.plot)
    if outputs.as_json:
        click.echo(json.dumps(_plain(report.figures | {"notes": notes})))
        return
    lines = report.lines + [("note", note) for note in notes]
    lines += [("wrote", path) for path in (outputs.out, outputs.plot) if path]
    captioned = [f"  {caption:<10} {text}" for caption, text in lines]
    click.echo(
        "\n".join(map(printable, [report.title, *captioned, *([""] if report.table else []), *report.table]))
    )


def aligned(columns: Mapping[str, Sequence[Any]], limit: int | None = _ROWS_SHOWN) -> list[str]:
    """The lines of a small table, with text to the left and numbers to the right."""
    padded = []
    for name, values in columns.items():
        texts = [name, *map(_shown, values[:limit])]
        pad = (
            str.ljust
            if any(isinstance(value, str) and not value.endswith("%") for value in values)
            else str.rjust
        )
        padded.append([pad(text, max(map(len, texts))) for text in texts])
    more = 0 if limit is None else len(next(iter(columns.values()))) - limit
    lines = ["  " + "  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    return lines + [f"  ... and {more:,} more"] * (more > 0)


def as_percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.3%}"


def _shown(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _plain(value: Any) -> Any:
    """JSON has no NaN, no infinity and no numpy."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return (np.ma.masked_invalid(value) if value.dtype.kind == "f" else value).tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _save_picture(draw: Callable[[Axes], object], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(**FIGURE_OPTIONS)
    # Warnings here are about looks, such as a letter that the font lacks.
    with written_whole(path) as draft, warnings.catch_warnings(action="ignore"):
        draw(figure.add_subplot())
        figure.savefig(draft, dpi=150, format=Path(path).suffix[1:].lower())
