"""Messages and the progress bar, both on standard error."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pwsc.core.result import Progress

_COMPILING = "compiling for this machine; this takes up to 20 s, and only the first time"


def printable(text: str) -> str:
    """A name from a file must not move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def say(message: str) -> None:
    print(f"pwsc: {printable(message)}", file=sys.stderr, flush=True)


@contextmanager
def working(activity: str, time_limit: float | None = None) -> Iterator[Callable[[Progress], None]]:
    """Show that work goes on. Yields the `progress` callback for a solve or a fit."""
    with _compile_notice(), _warnings_as_messages():
        if sys.stderr.isatty():
            with _bar(activity, time_limit) as update:
                yield update
        else:
            yield lambda _: None


@contextmanager
def _bar(activity: str, time_limit: float | None) -> Iterator[Callable[[Progress], None]]:
    from rich import progress
    from rich.console import Console

    from pwsc.core.result import relative_gap

    def update(state: Progress) -> None:
        figures = "" if state.objective is None else f"objective {state.objective:,.8g}"
        if state.objective is not None and state.bound is not None:
            figures += f"  gap {relative_gap(state.objective, state.bound):.3%}"
        bar.update(task, completed=state.seconds, figures=figures)

    columns = activity, progress.BarColumn(24), progress.TimeElapsedColumn(), "{task.fields[figures]}"
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(activity, total=time_limit or None, figures="")
        yield update


@contextmanager
def _compile_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        is_given = False

        def on_start(self, _: object) -> None:
            if not self.is_given:
                self.is_given = True
                say(_COMPILING)

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def _warnings_as_messages() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        yield
