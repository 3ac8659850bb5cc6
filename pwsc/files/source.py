"""A file or standard input, read once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, TypedDict

import charset_normalizer

from pwsc.core.memory import require_memory

PathLike: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"

SHEET_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
TOO_LARGE_ADVICE = "use a part of it; `pwsc cluster` takes a folder of Parquet files of any size"

# A table has too few words to judge by: given every code page, charset-normalizer reads "Genève" as
# "Genčve", and it rejects valid UTF-8 that it finds messy.
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_ANY_MESS = 100.0
_COPIES_WHILE_READING = 4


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
        if self.is_standard_input:
            return sys.stdin.buffer.read()
        require_memory(
            _COPIES_WHILE_READING * self.path.stat().st_size, f"reading {self.name}", TOO_LARGE_ADVICE
        )
        return self.path.read_bytes()

    @property
    def is_sheet(self) -> bool:
        return self.suffix in SHEET_SUFFIXES or self.content.startswith(b"PK\x03\x04")

    @property
    def is_parquet(self) -> bool:
        return self.path.is_dir() or self.suffix in PARQUET_SUFFIXES or self.content.startswith(b"PAR1\x15")

    @cached_property
    def decoded(self) -> charset_normalizer.CharsetMatch:
        candidates = [self.encoding] if self.encoding else _USUAL_ENCODINGS
        matches = charset_normalizer.from_bytes(self.content, cp_isolation=candidates, threshold=_ANY_MESS)
        if not matches:
            raise ValueError(f"it is not text in {self.encoding or 'a usual encoding'}: give --encoding")
        return min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset)

    @cached_property
    def text(self) -> str:
        """The decoded content, with "\\n" for every kind of line end."""
        text = str(self.decoded).replace("\r\n", "\n").replace("\r", "\n")
        if not text or text.isspace():
            raise ValueError("it is empty")
        return text

    def encoding_notes(self) -> list[str]:
        is_guess = not self.encoding and self.decoded.encoding.startswith("cp")
        return [f"read as {self.decoded.encoding}; give --encoding if the names look wrong"] * is_guess

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise ValueError(f"{self.name}: {error}") from None
