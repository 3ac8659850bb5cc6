"""Ending with one line and a status, whatever went wrong."""

import io
import os
import signal
import sys
import threading
from typing import Any, NoReturn

import click

from pwsc.cli.terminal import printable

_INTERRUPTED_STATUS = 130
_SECONDS_TO_CLEAN_UP = 0.5

_interrupted = threading.Event()


class OneLineErrors(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        kwargs["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message(), err=True)
            sys.exit(error.exit_code)
        except (Exception, KeyboardInterrupt) as error:
            # numba and DuckDB wrap an interrupt in errors of their own.
            if _interrupted.is_set() or isinstance(error, click.Abort | KeyboardInterrupt):
                _fail("interrupted", _INTERRUPTED_STATUS)
            if os.environ.get("PWSC_TRACEBACK"):
                raise
            _fail(_cause(error), error.exit_code if isinstance(error, click.ClickException) else 1)


def stop_promptly_on_interrupt() -> None:
    """A timer backs up KeyboardInterrupt, which the compiler can swallow and busy threads delay."""

    def on_interrupt(*_: object) -> NoReturn:
        _interrupted.set()
        sys.unraisablehook = lambda _: None
        timer = threading.Timer(_SECONDS_TO_CLEAN_UP, os._exit, [_INTERRUPTED_STATUS])
        timer.daemon = True
        timer.start()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, on_interrupt)


def _cause(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError | RuntimeError | MemoryError):
        return str(error) or "out of memory"
    return f"{type(error).__name__}: {error} (set PWSC_TRACEBACK=1 to see where)"


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"pwsc: error: {printable(' '.join(message.split()))}", err=True)
    sys.exit(status)
