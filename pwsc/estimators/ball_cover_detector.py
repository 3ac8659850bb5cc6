"""Outlier detection: how far a row lies from the balls that cover the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pwsc.core.arrays import Floats, Indices, non_negative, whole_number
from pwsc.core.names import is_pandas
from pwsc.core.solver import Solver
from pwsc.core.threads import parallel_map, slices
from pwsc.estimators.ball_shape import BallShape
from pwsc.estimators.conventions import column_scales, seed_from
from pwsc.problems.ball_cover import BallCover
from pwsc.problems.balls.profile import Profile
from pwsc.solving import solve

# Beyond this many deviations a value counts logarithmically, so that one skewed column does not decide all.
_LINEAR_RANGE = 4.0
# A ball with less than this share of an average ball's points may be a clump of outliers.
_SMALLEST_BALL = 0.5
_POINTS_PER_BALL = 8
# Added to a relative distance, so that lying at the very centre of one ball does not outweigh other covers.
_NEARNESS = 0.2
_LEAST_BLAME = 0.2
_CELLS_PER_PART = 250_000


class _Cover(NamedTuple):
    shape: BallShape
    rows: Indices
    """The training rows at the centres."""
    typical_distance: float


class BallCoverDetector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Cover several small samples with balls, and score a row by its distance to the nearest of each cover.

    Distances follow the covariance within the balls, so a row also stands out by breaking a correlation.
    A row with blanks (NaN) is scored on the columns that it has; one with nothing else gets the median score.

    Args:
        n_balls: The number of balls, for one cover or for each of several. The first explains the scores.
        contamination: The share of the training rows that `predict` calls outliers.
        max_samples: The rows drawn for each cover.
        scale: Divide each column by its mean absolute deviation first, and compress its far tails.
        profile, solver: As for `BallCover` and `pwsc.solve`; the default solver is `Greedy`.

    Attributes:
        offset_: The score below which a row is an outlier.
        center_indices_, cluster_centers_: The rows at the centres of the first cover; medians fill blanks.
        radii_: How far each of those balls' normal rows reach, with the columns divided by `scales_`.
    """

    def __init__(
        self,
        n_balls: int | Sequence[int] = (8, 2, 4, 4, 8, 16),
        *,
        contamination: float = 0.1,
        max_samples: int = 384,
        scale: bool = True,
        profile: Profile | str = "likelihood",
        solver: Solver | str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_balls = n_balls
        self.contamination = contamination
        self.max_samples = max_samples
        self.scale = scale
        self.profile = profile
        self.solver = solver
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 < non_negative(self.contamination, "contamination") <= 0.5:
            raise ValueError(f"contamination must be above 0 and at most 0.5, not {self.contamination}")
        counts = [whole_number(count, "n_balls") for count in np.ravel(self.n_balls).tolist()]
        if not counts:
            raise ValueError("n_balls is empty")
        X = self._checked(X, reset=True)
        usable = np.flatnonzero(~np.isnan(X).all(axis=1))
        if len(usable) == 0:
            raise ValueError("X holds only blanks")
        self._medians = pd.DataFrame(X).median().fillna(0.0).to_numpy()
        self.scales_ = column_scales(X) if self.scale else np.ones(X.shape[1])
        rng = np.random.default_rng(seed_from(self.random_state))
        draws = list(zip(counts, rng.spawn(len(counts)), strict=True))
        self._covers = parallel_map(lambda draw: self._cover(X, usable, *draw), draws)
        scores, balls, distances = self._measured(X[usable])
        self._median_score = float(np.median(scores))
        self.offset_ = float(np.quantile(scores, self.contamination))
        self._cut_off = (
            float(np.quantile(distances, 1 - self.contamination)) or self._covers[0].typical_distance
        )
        self._describe_balls(X, usable[scores >= self.offset_], balls[scores >= self.offset_])
        return self

    def score_samples(self, X: Any) -> Floats:
        """Higher is more normal: about -1 for a typical row, and -3 for one three times as far out."""
        scores = self._measured(self._checked(X))[0]
        return np.where(np.isnan(scores), self._median_score, scores)

    def decision_function(self, X: Any) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Indices:
        """-1 for outliers and 1 for the rest."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any, n_columns: int = 3) -> pd.DataFrame:
        """For each row: its `score`, its nearest `ball`, the training row at that ball's `center`, its
        `distance` (above 1 is outside) and up to `n_columns` `columns` that put it there, worst first.
        """
        values, first = self._checked(X), self._covers[0]
        scores, balls, distances = self._measured(values)
        is_known = ~np.isnan(scores)
        blame = np.zeros(values.shape)
        blame[is_known] = first.shape.blame(self._scaled(values[is_known]), balls[is_known])
        worst = np.argsort(-blame, axis=1)[:, : whole_number(n_columns, "n_columns")]
        counts = (blame > _LEAST_BLAME * blame.max(axis=1, keepdims=True)).sum(axis=1)
        index, names = (X.index, X.columns) if is_pandas(X, "DataFrame") else (None, range(values.shape[1]))
        names = list(getattr(self, "feature_names_in_", names))
        table = {
            "score": np.where(is_known, scores, self._median_score),
            "ball": np.where(is_known, balls, -1),
            "center": np.where(is_known, first.rows[balls], -1),
            "distance": distances / self._cut_off,
            "columns": [
                tuple(names[column] for column in columns[:count])
                for columns, count in zip(worst.tolist(), counts.tolist(), strict=True)
            ],
        }
        return pd.DataFrame(table, index)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool = False) -> Floats:
        if not reset:
            check_is_fitted(self)
        values: Floats = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return values

    def _scaled(self, X: Floats) -> Floats:
        centred: Floats = X - self._medians
        return _LINEAR_RANGE * np.arcsinh(centred / (_LINEAR_RANGE * self.scales_)) if self.scale else centred

    def _cover(self, X: Floats, usable: Indices, n_balls: int, rng: np.random.Generator) -> _Cover:
        size = min(whole_number(self.max_samples, "max_samples"), len(usable))
        rows = rng.choice(usable, size, replace=False)
        points = np.nan_to_num(self._scaled(X[rows]))
        problem = BallCover(points, max(1, min(n_balls, size // _POINTS_PER_BALL)), profile=self.profile)
        result = solve(problem, self.solver or "greedy", seed=int(rng.integers(2**31)), certify=False)
        loads = np.bincount(result.labels + 1, minlength=len(result.chosen) + 1)[1:]
        kept = np.flatnonzero(loads >= _SMALLEST_BALL * loads.mean())
        shape = BallShape([points[result.labels == ball] for ball in kept])
        typical = float(shape.nearest(points)[1].mean()) or 1.0
        return _Cover(shape, rows[problem.centres[result.chosen[kept]]], typical)

    def _measured(self, X: Floats) -> tuple[Floats, Indices, Floats]:
        """The scores, and the nearest ball of the first cover with the distance to it."""

        def of_part(rows: slice) -> tuple[Floats, Indices, Floats]:
            points = self._scaled(X[rows])
            nearest = [cover.shape.nearest(points) for cover in self._covers]
            relative = np.array([distances for _, distances in nearest]).T / typical
            return -np.exp(np.log(relative + _NEARNESS).mean(axis=1)), *nearest[0]

        typical = np.array([cover.typical_distance for cover in self._covers])
        parts = parallel_map(of_part, slices(len(X), 1 + _CELLS_PER_PART // max(X.shape[1], 16)))
        scores, balls, distances = map(np.concatenate, zip(*parts, strict=True))
        return scores, balls, distances

    def _describe_balls(self, X: Floats, normal_rows: Indices, balls: Indices) -> None:
        self.center_indices_ = self._covers[0].rows
        centres = X[self.center_indices_]
        self.cluster_centers_ = np.where(np.isnan(centres), self._medians, centres)
        offsets = np.nan_to_num((X[normal_rows] - self.cluster_centers_[balls]) / self.scales_)
        self.radii_ = np.zeros(len(centres))
        np.maximum.at(self.radii_, balls, np.linalg.norm(offsets, axis=1))
