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

_USUAL_NAMES = {
    "set": ("set", "site", "facility"),
    "element": ("element", "client", "item", "customer"),
    "weight": ("weight",),
    "cost": ("cost", "distance"),
}


class Pairs(NamedTuple):
    """Each row's set and element, as positions among their names."""

    table: Table
    sets: Indices
    elements: Indices
    set_names: list[str]
    element_names: list[str]

    @classmethod
    def of(cls, table: Table, set_column: int, element_column: int) -> "Pairs":
        if set_column == element_column:
            raise ValueError(f"column {table.names[set_column]!r} cannot name both ends of a pair")
        (sets, set_names), (elements, element_names) = (
            _names(table, set_column),
            _names(table, element_column),
        )
        return cls(table, sets, elements, set_names, element_names)

    def matrix(self, value_column: int | None) -> Any:
        """Sparse, sets x elements, with its zeros stored. A repeated pair must repeat its value."""
        from scipy.sparse import csr_array

        pairs = self.sets * len(self.element_names) + self.elements
        if value_column is None:
            rows = np.unique(pairs, return_index=True)[1]
            values = np.ones(len(rows))
        else:
            rows, values = _agreed_values(self.table, pairs, value_column, "pair")
        shape = len(self.set_names), len(self.element_names)
        return csr_array((values, (self.sets[rows], self.elements[rows])), shape=shape)

    def per_element(self, column: int) -> Floats:
        """A column that repeats one value for each element, such as a client's demand."""
        return _agreed_values(self.table, self.elements, column, "client")[1]

    def naming(self, problem: Problem) -> Problem:
        return named(problem, self.set_names, self.element_names)


def long_table_problem(table: Table, k: int | None, columns: Mapping[str, str]) -> Problem:
    """With costs a p-median; with weights the general problem; else max coverage, or set cover without `k`."""
    roles = _roles(table, columns)
    pairs = Pairs.of(table, roles["set"], roles["element"])
    matrix = pairs.matrix(roles.get("cost", roles.get("weight")))
    if len(roles) == 2:
        problem: Problem = problems.SetCover(matrix) if k is None else problems.MaxCoverage(matrix, k)
    elif k is None:
        raise ValueError("a table of weights or costs needs the number of sets to choose: give k (-k)")
    elif "cost" in roles:
        problem = problems.PMedian(matrix.T, k)
    else:
        problem = Problem(SetSystem.from_matrix(matrix), k)
    used = ", ".join(f"{role} = {table.names[column]}" for role, column in roles.items())
    problem.system.notes += (f"columns: {used}", *table.notes)
    return pairs.naming(problem)


def _roles(table: Table, columns: Mapping[str, str]) -> dict[str, int]:
    """Each role's column: as given, else by its usual name, else what is left for set and element."""
    if unknown := set(columns) - set(_USUAL_NAMES):
        raise ValueError(f"a column's role is one of {', '.join(_USUAL_NAMES)}, not {min(unknown)!r}")
    roles = {role: table.find(name) for role, name in columns.items()}
    has_value = "weight" in roles or "cost" in roles
    for role, names in _USUAL_NAMES.items():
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
            f"it is not evident whether {table.listing(spare)} is a weight or a cost: give --weight or --cost, "
            "or --set and --element to use neither"
        )
    return {role: roles[role] for role in _USUAL_NAMES if role in roles}


def _names(table: Table, column: int) -> tuple[Indices, list[str]]:
    positions, names = table.categories(column)
    if "" in names:
        raise ValueError(table.cell(int(np.argmax(positions == names.index(""))), column))
    return positions, names


def _agreed_values(table: Table, keys: Indices, column: int, noun: str) -> tuple[Indices, Floats]:
    """The first row of each key and its value, which the key's other rows must repeat."""
    values = table.numbers(column)
    if not (values >= 0).all():
        raise ValueError(
            f"{table.cell(int(np.argmin(values >= 0)), column)}, but must be a number of at least 0"
        )
    _, rows, key_of_row = np.unique(keys, return_index=True, return_inverse=True)
    differs = values != values[rows][key_of_row]
    if differs.any():
        row = int(np.argmax(differs))
        raise ValueError(
            f"{table.cell(row, column)}, but for the same {noun} {table.cell(rows[key_of_row[row]], column)}"
        )
    return rows, values[rows]
