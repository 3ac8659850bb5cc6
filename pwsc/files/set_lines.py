"""A set a line, as in market-basket files."""

import csv
from itertools import chain

import numpy as np

from pwsc import problems
from pwsc.core.block import starts_of
from pwsc.core.problem import Problem
from pwsc.files.naming import named
from pwsc.files.orlib import incidence


def read_set_lines(text: str, k: int | None) -> Problem:
    """Max coverage with `k`, else set cover. A set is named by its line number.

    Commas or semicolons separate the elements if there are any, so that names may hold spaces.
    """
    lines = {
        number: line for number, line in enumerate(text.split("\n"), 1) if line.lstrip()[:1] not in ("", "#")
    }
    separator = next((mark for mark in ";," if any(mark in line for line in lines.values())), None)
    sets = [_cells(line, separator) if separator else line.split() for line in lines.values()]
    position = {name: index for index, name in enumerate(dict.fromkeys(chain.from_iterable(sets)))}
    if not position:
        raise ValueError("it holds no sets")
    members = np.fromiter(map(position.__getitem__, chain.from_iterable(sets)), np.int64)
    matrix = incidence(starts_of([len(words) for words in sets]), members, len(position))
    problem = problems.SetCover(matrix) if k is None else problems.MaxCoverage(matrix, k)
    return named(problem, list(lines), list(position))


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return list(filter(None, map(str.strip, cells)))
