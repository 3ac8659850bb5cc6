"""A file or standard input, read once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypedDict

import charset_normalizer

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"

SHEET_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")


class Layout(TypedDict, total=False):
    """How a table is saved. What is left out, or None, is worked out from the file."""

    encoding: str | None
    delimiter: str | None
    decimal: str | None
    skip: int | None
    header: bool | None
    sheet: str | None


class Source:
    """The content at `path`, or of standard input if that is "-". `encoding` is detected unless given."""

    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        self.path, self.encoding = Path(path), encoding
        self.is_standard_input = os.fspath(path) == STANDARD_INPUT
        self.name = "standard input" if self.is_standard_input else self.path.name
        self.suffix = self.path.suffix.lower()

    @cached_property
    def content(self) -> bytes:
        return sys.stdin.buffer.read() if self.is_standard_input else self.path.read_bytes()

    @property
    def is_sheet(self) -> bool:
        return self.suffix in SHEET_SUFFIXES or self.content.startswith(b"PK\x03\x04")

    @property
    def is_parquet(self) -> bool:
        return self.path.is_dir() or self.suffix in PARQUET_SUFFIXES or self.content.startswith(b"PAR1\x15")

    @cached_property
    def text(self) -> str:
        """The decoded content, with "\\n" for every kind of line end."""
        match = charset_normalizer.from_bytes(
            self.content, cp_isolation=[self.encoding] if self.encoding else None
        ).best()
        if match is None:
            raise ValueError(f"it is not text in {self.encoding or 'any known encoding'}")
        text = str(match).replace("\r\n", "\n").replace("\r", "\n")
        if not text or text.isspace():
            raise ValueError("it is empty")
        return text

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ValueError(f"{self.name}: {error}") from None
