"""The two kinds of table that `pwsc locate` reads, each as a p-median problem."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from pwsc import plots
from pwsc.cli.dataset import Dataset
from pwsc.cli.solve import per_element, write_columns
from pwsc.core.arrays import Floats, Indices
from pwsc.core.problem import Problem
from pwsc.core.result import Result
from pwsc.files.long_table import USUAL_NAMES, Pairs
from pwsc.files.naming import named
from pwsc.files.table import Table
from pwsc.files.table_writer import write_table
from pwsc.problems import PMedian

_USUAL_NAMES = {
    "lat": ("lat", "latitude"),
    "lon": ("lon", "long", "lng", "longitude"),
    "x": ("x",),
    "y": ("y",),
    "site": USUAL_NAMES["set"],
    "client": USUAL_NAMES["element"],
    "cost": USUAL_NAMES["cost"],
}
_KINDS = (("lat", "lon"), ("site", "client", "cost"), ("x", "y"))
_NAME_COLUMNS = ("name", "city", "place", "site", "town")


class Siting(Protocol):
    nearest: Problem
    """A p-median problem with the user's names and weights, and no k yet."""
    unit: str
    notes: list[str]
    roles: dict[str, int]

    def rows_of(self, sites: Indices) -> Indices:
        """The numbers by which the output gives these sites."""

    def write(self, served: Result, path: str) -> list[str]: ...

    def draw(self, served: Result, ax: Any) -> object: ...


def siting_in(table: Table, columns: Mapping[str, str]) -> Siting:
    roles = _roles(table, columns)
    return TravelCosts(table, roles) if "cost" in roles else Places(table, roles)


class Places:
    """Each row is a client and a candidate site."""

    def __init__(self, table: Table, roles: dict[str, int]) -> None:
        self._is_geographic = "lat" in roles
        numeric = [roles[role] for role in ("lat", "lon", "x", "y", "weight") if role in roles]
        self._data = data = Dataset.of_columns(table, numeric)
        if self._is_geographic:
            self._require(abs(data.values[:, 0]) <= 90, roles["lat"], "a latitude lies between -90 and 90")
            self._require(
                abs(data.values[:, 1]) <= 360, roles["lon"], "a longitude lies between -360 and 360"
            )
        if "weight" in roles:
            self._require(data.values[:, 2] >= 0, roles["weight"], "a weight cannot be negative")
        self.roles = roles if "name" in roles else roles | _name_role(table, numeric)
        self.unit, self.notes = " km" if self._is_geographic else "", data.notes()
        problem = PMedian.from_points(
            np.ascontiguousarray(data.values[:, :2]),
            metric="haversine" if self._is_geographic else "euclidean",
            element_weights=data.values[:, 2] if "weight" in roles else None,
        )
        problem.system.element_noun = "place"
        names = self._names()
        self.nearest = named(problem, names, names)

    def rows_of(self, sites: Indices) -> Indices:
        return self._data.rows[sites]

    def write(self, served: Result, path: str) -> list[str]:
        data = self._data
        added = {
            "site": data.for_all_rows(per_element(served.names, served.labels), None),
            "distance_km" if self._is_geographic else "distance": data.for_all_rows(served.values, np.nan),
            "is_site": np.isin(np.arange(len(data.table)), self.rows_of(served.chosen)).astype(int),
        }
        return write_table(path, data.table, added | data.marks())

    def draw(self, served: Result, ax: Any) -> object:
        return plots.plot_sites(served, columns=self._data.names, ax=ax)

    def _require(self, is_valid: Any, column: int, rule: str) -> None:
        if not is_valid.all():
            raise ValueError(
                f"{self._data.table.cell(int(self._data.rows[is_valid.argmin()]), column)}, but {rule}"
            )

    def _names(self) -> list[str]:
        """A name that is blank or used twice gets its row number."""
        rows = self._data.rows.tolist()
        if "name" not in self.roles:
            return [f"row {row + 1}" for row in rows]
        positions, texts = self._data.table.categories(self.roles["name"])
        names = [texts[position] for position in positions[rows]]
        uses = Counter(names)
        return [
            name if name and uses[name] == 1 else f"{name} (row {row + 1})" if name else f"row {row + 1}"
            for name, row in zip(names, rows, strict=True)
        ]


class TravelCosts:
    """Each row is a pair of a site and a client. A pair that is not listed is out of reach."""

    unit = ""

    def __init__(self, table: Table, roles: dict[str, int]) -> None:
        self._table, self.roles = table, roles
        pairs = Pairs.of(table, roles["site"], roles["client"], roles["cost"])
        weights: Floats | None = pairs.per_element(roles["weight"]) if "weight" in roles else None
        self.nearest = pairs.naming(PMedian(pairs.matrix().T, element_weights=weights))
        self.notes = pairs.notes()

    def rows_of(self, sites: Indices) -> Indices:
        return sites

    def write(self, served: Result, path: str) -> list[str]:
        client, site, cost = (self._table.names[self.roles[role]] for role in ("client", "site", "cost"))
        columns = {
            client: list(served.problem.model.elements.names),
            site: per_element(served.names, served.labels),
            cost: np.where(np.isfinite(served.values), served.values, np.nan),
        }
        return write_columns(path, self._table.source, columns, self._table.decimal)

    def draw(self, served: Result, ax: Any) -> object:
        return plots.plot_loads(served, ax=ax)


def _roles(table: Table, columns: Mapping[str, str]) -> dict[str, int]:
    """Each role's column, as given or else by its usual name."""
    asked = [kind for kind in _KINDS if set(kind) & set(columns)]
    if len(asked) > 1:
        raise ValueError(
            f"--{asked[0][0]} and --{asked[1][0]} describe different kinds of table: give one kind"
        )
    usual = {
        role: found[0] for role, names in _USUAL_NAMES.items() if len(found := table.named_any_of(names)) == 1
    }
    known = usual | {role: table.find(name) for role, name in columns.items()}
    for kind in asked or _KINDS:
        if set(kind) <= set(known):
            return {role: known[role] for role in (*kind, "weight", "name") if role in known}
    wanted = ", or ".join(" ".join(f"--{role}" for role in kind) for kind in asked or _KINDS)
    raise ValueError(f"say which columns to use with {wanted}; the columns are {table.listing()}")


def _name_role(table: Table, taken: list[int]) -> dict[str, int]:
    others = [
        column for column in range(len(table.names)) if column not in taken and len(table.sample(column))
    ]
    by_name = [column for name in _NAME_COLUMNS for column in table.named_any_of([name]) if column in others]
    texts = [column for column in others if not table.is_numeric(column)]
    candidates = (
        by_name + texts + [column for column in table.named_any_of(["id", "zip", "code"]) if column in others]
    )
    return {"name": candidates[0]} if candidates else {}
