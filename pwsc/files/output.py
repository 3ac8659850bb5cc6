"""Writing a file whole or not at all, and never over the input."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pwsc.files.source import PathLike, Source


def check_destination(path: PathLike, source: Source) -> None:
    """Cheap, so that a command can call it before its work."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if _is_input(target, source):
        raise ValueError(f"cannot write {path}: the input is never overwritten, so choose another name")


@contextmanager
def written_whole(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block has succeeded."""
    if Path(path).exists() and not Path(path).is_file():  # A device or a pipe must not be replaced.
        yield Path(path)
        return
    target = Path(path).resolve()
    with TemporaryDirectory(prefix=".pwsc-", dir=target.parent) as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _is_input(target: Path, source: Source) -> bool:
    if not source.is_standard_input:
        return source.path.resolve() in target.parents or (target.exists() and target.samefile(source.path))
    try:
        return target.is_file() and os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
    except OSError:  # Standard input has been replaced by something that is not a file.
        return False
