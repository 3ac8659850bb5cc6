"""From the options of `pwsc cluster` to an estimator, and from the fitted estimator to its figures."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pwsc import estimators
from pwsc.cli.options import Search, given
from pwsc.cli.scaling import drowning_column
from pwsc.core.arrays import Floats, Indices
from pwsc.core.result import OPTIMAL_GAP, figure, relative_gap


class _Method(NamedTuple):
    estimator: str
    options: tuple[str, ...]
    cheaply_certified_rows: int


_METHODS = {
    "ball-cover": _Method("BallCoverClustering", ("metric",), 20_000),
    "kmedoids": _Method("KMedoids", ("metric", "outliers"), 5_000),
    "trimmed-kmeans": _Method("TrimmedKMeans", ("outliers",), 0),
    "uncertain": _Method("UncertainClustering", ("errors", "outliers"), 0),
}
_GUESSED_CLUSTERS = 8


class Request(NamedTuple):
    """The options as given: None leaves the choice to the command."""

    k: int | str
    method: str | None
    columns: list[str] | None
    errors: list[str] | None
    outliers: float | None
    metric: str | None
    scale: bool | None
    certify: bool | None
    search: Search

    @property
    def method_name(self) -> str:
        return self.method or ("uncertain" if self.errors else "ball-cover")

    def check(self) -> None:
        for option in given(metric=self.metric, outliers=self.outliers, errors=self.errors):
            if option not in _METHODS[self.method_name].options:
                takers = " or ".join(name for name, method in _METHODS.items() if option in method.options)
                raise ValueError(f"--{option} goes with --method {takers}, not with {self.method_name}")
        if self.metric == "precomputed":
            raise ValueError("cluster takes points, not distances; locate takes a table of distances")
        if self.k == "auto" and self.method_name != "ball-cover":
            raise ValueError("only --method ball-cover can choose k itself")
        if self.method_name == "uncertain" and not (
            self.columns and len(self.errors or ()) == len(self.columns)
        ):
            raise ValueError("--method uncertain needs --columns, and as many --errors in the same order")

    def scaling(self, values: Floats, names: Sequence[str]) -> str | None:
        """Why the columns are scaled; None if they are not."""
        if self.scale is not None:
            return "as asked" if self.scale else None
        if self.method_name == "uncertain":
            return "so that their units do not matter"
        if self.metric not in (
            None,
            "euclidean",
            "l2",
            "sqeuclidean",
            "manhattan",
            "cityblock",
            "l1",
            "chebyshev",
        ):
            return None
        cause = drowning_column(values, names, self.k if isinstance(self.k, int) else _GUESSED_CLUSTERS)
        return cause and f"because {cause}; --no-scale keeps the units"

    def estimator(self, n_rows: int, scale: bool) -> Any:
        if isinstance(self.k, int) and self.k > n_rows:
            raise ValueError(f"k is {self.k:,}, but there are only {n_rows:,} rows to cluster")
        method = _METHODS[self.method_name]
        return getattr(estimators, method.estimator)(
            self.k,
            scale=scale,
            certify=n_rows <= method.cheaply_certified_rows if self.certify is None else self.certify,
            random_state=self.search.seed,
            **given(
                metric=self.metric,
                outliers=self.outliers,
                solver=self.search.solver,
                time_limit=self.search.time_limit,
            ),
        )


class Outcome(NamedTuple):
    """`centre_rows` count the rows that the estimator was given."""

    objective_name: str
    objective: float
    bound: float | None
    centre_rows: Indices
    notes: tuple[str, ...]

    @classmethod
    def of(cls, method: str, model: Any) -> "Outcome":
        result = model.result_
        if method == "trimmed-kmeans":
            return cls("cost", model.inertia_, model.bound_, model.center_indices_, model.notes_)
        if method == "kmedoids":
            return cls("cost", model.inertia_, model.bound_, model.medoid_indices_, result.notes)
        if method == "ball-cover":
            return cls("objective", result.objective, result.bound, model.center_indices_, result.notes)
        if result is None:
            return cls("cost", model.objective_, None, model.medoid_indices_, ())
        return cls("cost", result.objective, result.bound, result.chosen, result.notes)

    def figures(self) -> dict[str, Any]:
        gap = None if self.bound is None else relative_gap(self.objective, self.bound)
        status = "optimal" if gap is not None and gap <= OPTIMAL_GAP else "feasible"
        return {"objective": self.objective, "bound": self.bound, "gap": gap, "status": status}

    def lines(self) -> list[tuple[str, str]]:
        figures = self.figures()
        lines = [("status", figures["status"]), (self.objective_name, figure(self.objective))]
        return lines + (
            [] if self.bound is None else [("bound", f"{figure(self.bound)} (gap {figures['gap']:.3%})")]
        )
