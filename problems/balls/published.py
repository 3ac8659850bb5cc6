"""The weights of Bothe and Horváth (2016): annuli of growing width, and balls that stop at a plateau."""

from functools import partial
from typing import Literal

import numpy as np
from attrs import frozen

from pwsc.core.arrays import AnyArray, Floats, Indices, non_negative, whole_number
from pwsc.core.memory import require_memory
from pwsc.problems.balls.profile import Balls, Profile
from pwsc.problems.balls.survey import Survey

_ALL_CENTRES_UP_TO = 1000
_BYTES_PER_LEVEL = 100


@frozen
class Published(Profile):
    """Ball (P, l) holds the points at less than (1 + theta)^l units from P, for l from 0 to a cap.

    A point weighs 1 / (i + 1), where i is the first level that holds it, and a ball's generality is
    `penalty` times (1 + theta)^l. Of balls with the same members, only the heaviest is kept.

    Args:
        theta: The growth of the radius from one level to the next.
        penalty: The paper's λ.
        unit: A length; "neighbour", the median distance to the (n / 4k)-th neighbour; or the paper's
            "smallest" distance between two points, with which balls are seldom worth their generality.
        plateau: The cap is where the slope of points covered against radius, past its peak, has a minimum or
            falls to this share of the peak. 0 is the paper's rule, the first zero; None is no cap.
        grid_size: The number of radii at which that slope is taken.
        smoothing: The number of those that it is averaged over.
    """

    theta: float = 0.1
    penalty: float = 0.05
    unit: float | Literal["neighbour", "smallest"] = "neighbour"
    plateau: float | None = 0.15
    grid_size: int = 100
    smoothing: int = 3

    def __attrs_post_init__(self) -> None:
        if 1 + non_negative(self.theta, "theta") == 1:
            raise ValueError("theta must be positive")
        non_negative(self.penalty, "penalty")
        if self.unit not in ("neighbour", "smallest") and (
            isinstance(self.unit, str) or non_negative(self.unit, "unit") == 0
        ):
            raise ValueError(f'unit must be "neighbour", "smallest" or a positive length, not {self.unit!r}')
        if self.plateau is not None and non_negative(self.plateau, "plateau") >= 1:
            raise ValueError(f"plateau is a share below 1, not {self.plateau}")
        whole_number(self.grid_size, "grid_size", minimum=whole_number(self.smoothing, "smoothing"))

    def balls(self, survey: Survey, centres: Indices | None) -> Balls:
        if centres is None:
            size = survey.distances.points.size
            centres = np.arange(size) if size <= _ALL_CENTRES_UP_TO else survey.central_points()[0]
        unit = self._length_unit(survey)
        caps = survey.unit * np.concatenate(survey.scan(centres, lambda rows, _: self._caps(rows)))
        last_levels = _levels(caps, unit, self.theta)
        n_levels = int(last_levels.max()) + 2
        require_memory(
            _BYTES_PER_LEVEL * n_levels * len(centres),
            f"{n_levels:,} levels around each of {len(centres):,} centres",
            "raise theta, or name fewer centres",
        )
        places, levels = self._heaviest_of_equals(survey, centres, unit, last_levels)
        growth = (1 + self.theta) ** levels
        falloff = partial(_annulus_weights, unit, self.theta)
        return Balls(centres[places], unit * growth, self.penalty * growth, np.ones(len(places)), falloff)

    def _length_unit(self, survey: Survey) -> float:
        if not isinstance(self.unit, str):
            return float(self.unit)
        if self.unit == "neighbour":
            size = len(survey.sample)
            rank = min(size - 1, max(1, size // (4 * survey.k)))
            reaches = survey.scan(survey.sample, lambda ascending, _: ascending[:, rank].copy())
            if (median := float(np.median(np.concatenate(reaches)))) > 0:
                # The median is itself a distance, and rounding must not decide on which side it falls.
                return survey.unit * median * (1 - 5e-7)
        smallest = survey.distances.scan(
            np.arange(survey.distances.points.size), lambda rows, _: rows.min(where=rows > 0, initial=np.inf)
        )
        return float(min(smallest)) if min(smallest) < np.inf else 1.0

    def _caps(self, ascending: AnyArray) -> Floats:
        """For each row of distances, the radius of its first plateau."""
        if self.plateau is None:
            return ascending[:, -1].astype(np.float64) * (1 + 1e-6)
        return np.array([self._cap(row, self.plateau) for row in ascending])

    def _cap(self, distances: AnyArray, plateau: float) -> float:
        # A few wild points must not stretch the grid until it misses the clusters.
        end = min(distances[-1], 2 * distances[int(0.95 * len(distances))]) * (1 + 1e-6)
        grid = np.linspace(0, end, self.grid_size + 1)
        rises = np.diff(np.searchsorted(distances, grid))
        slopes = np.convolve(rises, np.ones(self.smoothing), "same")
        peaks = np.maximum.accumulate(slopes)
        is_flat = slopes <= plateau * peaks
        if plateau > 0:
            # A dip within the noise of the counts is no minimum.
            is_flat[:-1] |= ((np.sqrt(slopes) < np.sqrt(peaks) - 2)[:-1]) & (np.diff(slopes) > 0)
        return float(grid[1 + is_flat.argmax()] if is_flat.any() else end)

    def _heaviest_of_equals(
        self, survey: Survey, centres: Indices, unit: float, last_levels: Indices
    ) -> tuple[Indices, Indices]:
        """Places in `centres` and levels: one ball per set of members, which a sum of random keys names."""
        n_levels = int(last_levels.max()) + 2
        keys = np.random.default_rng(0).integers(2**64, size=survey.distances.width, dtype=np.uint64)

        def of_chunk(rows: Floats, _: slice) -> tuple[AnyArray, Floats]:
            levels = np.minimum(_levels(rows, unit, self.theta), n_levels - 1)
            cells = (levels + n_levels * np.arange(len(rows))[:, None]).ravel()
            names = np.zeros(len(rows) * n_levels, np.uint64)
            np.add.at(names, cells, np.tile(keys, len(rows)))
            weights = np.bincount(cells, (survey.weights / (levels + 1)).ravel(), len(names))
            return names.reshape(-1, n_levels).cumsum(axis=1), weights.reshape(-1, n_levels).cumsum(axis=1)

        names, weights = map(np.concatenate, zip(*survey.distances.scan(centres, of_chunk), strict=True))
        places, levels = (np.arange(n_levels) <= last_levels[:, None]).nonzero()
        order = np.lexsort((levels, -weights[places, levels].round(9)))
        kept = order[np.unique(names[places, levels][order], return_index=True)[1]]
        return places[kept], levels[kept]


def _levels(distances: Floats, unit: float, theta: float) -> Indices:
    """The first level whose ball holds each distance."""
    levels = np.rint(np.log(np.maximum(distances / unit, 1.0)) / np.log1p(theta)).astype(np.int64)
    # Comparing with the radius itself settles the points that lie exactly on a boundary.
    return np.asarray(levels + (distances >= unit * (1 + theta) ** levels))


def _annulus_weights(unit: float, theta: float, distances: Floats, _radii: Floats) -> Floats:
    return 1 / (_levels(distances, unit, theta) + 1.0)
