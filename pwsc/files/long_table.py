"""A table with a row per pair of a set and an element, or of a site and a client."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pwsc import problems
from pwsc.core.arrays import Floats, Indices
from pwsc.core.problem import Problem
from pwsc.core.system import SetSystem
from pwsc.files.naming import named
from pwsc.files.table import Table

USUAL_NAMES = {
    "set": ("set", "site", "facility"),
    "element": ("element", "client", "item", "customer"),
    "weight": ("weight",),
    "cost": ("cost", "distance"),
}


class Pairs(NamedTuple):
    """Each row's set and element, as positions among their names (-1 for a blank), and its value."""

    table: Table
    sets: Indices
    elements: Indices
    set_names: list[str]
    element_names: list[str]
    value_column: int | None
    values: Floats

    @classmethod
    def of(cls, table: Table, set_column: int, element_column: int, value_column: int | None) -> "Pairs":
        if len({set_column, element_column, value_column}) < 3:
            raise ValueError("one column cannot play two roles")
        (sets, set_names), (elements, element_names) = (
            _names(table, set_column),
            _names(table, element_column),
        )
        values = np.ones(len(table)) if value_column is None else _amounts(table, value_column)
        values = np.where((sets < 0) | (elements < 0), np.nan, values)
        if np.isnan(values).all():
            raise ValueError("every row has a blank")
        return cls(table, sets, elements, set_names, element_names, value_column, values)

    def matrix(self) -> Any:
        """Sparse, sets x elements, with its zeros stored. A repeated pair must repeat its value."""
        from scipy.sparse import csr_array

        pairs = self.sets * len(self.element_names) + self.elements
        rows = self._agreeing_rows(pairs, self.values, self.value_column or 0, "pair")
        shape = len(self.set_names), len(self.element_names)
        return csr_array((self.values[rows], (self.sets[rows], self.elements[rows])), shape=shape)

    def per_element(self, column: int) -> Floats:
        """A column that repeats one value for each element, such as a client's demand."""
        values = np.where(self.elements < 0, np.nan, _amounts(self.table, column))
        rows = self._agreeing_rows(self.elements, values, column, "client")
        for element in np.setdiff1d(np.arange(len(self.element_names)), self.elements[rows])[:1]:
            raise ValueError(
                f"column {self.table.names[column]!r} is blank for {self.element_names[element]!r}"
            )
        return values[rows]

    def naming(self, problem: Problem) -> Problem:
        return named(problem, self.set_names, self.element_names)

    def notes(self) -> list[str]:
        blank = np.flatnonzero(np.isnan(self.values))
        if len(blank) == 0:
            return list(self.table.notes)
        return [*self.table.notes, self.table.left_out_note(blank)]

    def _agreeing_rows(self, keys: Indices, values: Floats, column: int, noun: str) -> Indices:
        """The first filled row of each key, whose value the key's other rows must repeat."""
        filled = np.flatnonzero(~np.isnan(values))
        _, first, key_of_row = np.unique(keys[filled], return_index=True, return_inverse=True)
        rows = filled[first]
        for clash in np.flatnonzero(values[filled] != values[rows][key_of_row])[:1]:
            cells = (self.table.cell(int(row), column) for row in (rows[key_of_row[clash]], filled[clash]))
            raise ValueError(f", but for the same {noun} ".join(cells))
        return rows


def long_table_problem(table: Table, k: int | None, columns: Mapping[str, str]) -> Problem:
    """Costs give a p-median, weights a plain problem, and bare pairs max coverage or set cover."""
    roles = _roles(table, columns)
    pairs = Pairs.of(table, roles["set"], roles["element"], roles.get("cost", roles.get("weight")))
    matrix = pairs.matrix()
    if len(roles) == 2:
        problem: Problem = problems.SetCover(matrix) if k is None else problems.MaxCoverage(matrix, k)
    elif k is None:
        raise ValueError("a table of weights or costs needs the number of sets to choose: give k (-k)")
    elif "cost" in roles:
        problem = problems.PMedian(matrix.T, k)
    else:
        problem = Problem(SetSystem.from_matrix(matrix), k)
    used = ", ".join(f"{role} = {table.names[column]}" for role, column in roles.items())
    problem.system.notes += (f"columns: {used}", *pairs.notes())
    return pairs.naming(problem)


def _roles(table: Table, columns: Mapping[str, str]) -> dict[str, int]:
    """Each role's column: as given, else by its usual name, else what is left for set and element."""
    if unknown := set(columns) - set(USUAL_NAMES):
        raise ValueError(f"a column's role is one of {', '.join(USUAL_NAMES)}, not {min(unknown)!r}")
    roles = {role: table.find(name) for role, name in columns.items()}
    has_value = "weight" in roles or "cost" in roles
    for role, names in USUAL_NAMES.items():
        found = [column for column in table.named_any_of(names) if column not in roles.values()]
        if role not in roles and len(found) == 1 and not (has_value and role in ("weight", "cost")):
            roles[role] = found[0]
    spare = [column for column in range(len(table.names)) if column not in roles.values()]
    missing = [role for role in ("set", "element") if role not in roles]
    if missing and len(spare) != len(missing):
        raise ValueError(
            f"it is not evident what its columns ({table.listing()}) are: give --set and --element, and "
            "--weight or --cost if there is one; or --format sets for a set a line"
        )
    roles |= dict(zip(missing, spare, strict=False))
    if "weight" in roles and "cost" in roles:
        raise ValueError("a pair has a weight or a cost, not both: give --weight or --cost alone")
    if len(roles) == 2 and not columns and not missing and any(map(table.is_numeric, spare)):
        raise ValueError(
            f"it is not evident whether {table.listing(spare)} is a weight or a cost: "
            "give --weight or --cost, or --set and --element to use neither"
        )
    return {role: roles[role] for role in USUAL_NAMES if role in roles}


def _names(table: Table, column: int) -> tuple[Indices, list[str]]:
    positions, names = table.categories(column)
    if "" not in names:
        return positions, names
    blank = names.index("")
    return np.where(positions == blank, -1, positions - (positions > blank)), names[:blank] + names[
        blank + 1 :
    ]


def _amounts(table: Table, column: int) -> Floats:
    values = table.numbers(column)
    if (values < 0).any():
        raise ValueError(f"{table.cell(int(np.argmax(values < 0)), column)}, which is negative")
    return values
