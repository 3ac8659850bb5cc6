"""`UncertainObjects`."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from attrs import evolve, frozen

from pwsc.core.arrays import Flags, Floats, read_only, whole_number
from pwsc.core.memory import require_memory
from pwsc.core.names import Axis
from pwsc.problems.uncertain.checks import Cells, Labels
from pwsc.problems.uncertain.families import NORMAL, UNIFORM, Family, Parametric
from pwsc.problems.uncertain.readings import read_readings


@frozen(eq=False, repr=False)
class UncertainObjects:
    """Objects with a distribution for each value. Build them with `normal` and its siblings.

    A parameter is a table of objects x columns, a number per column, or one number; at least one is a
    table, and a DataFrame gives its labels. A NaN in any parameter makes that value unknown.

    Attributes:
        mean, std: Objects x columns; NaN where unknown. A `std` of 0 is a certain value.
        correlation: Objects x columns x columns, or None if all values are independent.
        columns, names: The labels of the columns and of the objects, or None.
    """

    mean: Floats
    std: Floats
    families: tuple[Family, ...]
    correlation: Floats | None = None
    columns: Sequence[Hashable] | None = None
    names: Sequence[Hashable] | None = None

    @classmethod
    def normal(cls, mean: Any, std: Any, *, columns: Labels = None, names: Labels = None) -> Self:
        cells = Cells(columns, names, mean=mean)
        std = cells.read(std, "std")
        cells.refuse(std < 0, std, "an error (std) must not be negative")
        return cls._of(cells, cells.read(mean, "mean"), std, [NORMAL] * cells.columns.size)

    @classmethod
    def uniform(cls, low: Any, high: Any, *, columns: Labels = None, names: Labels = None) -> Self:
        cells = Cells(columns, names, low=low, high=high)
        low, high = cells.read(low, "low"), cells.read(high, "high")
        cells.refuse(high < low, high - low, "the width high - low must not be negative")
        return cls._of(cells, (low + high) / 2, (high - low) / np.sqrt(12), [UNIFORM] * cells.columns.size)

    @classmethod
    def exponential(
        cls, rate: Any, start: Any = 0.0, *, columns: Labels = None, names: Labels = None
    ) -> Self:
        """Densities that fall from `start`, with their mean at `start + 1 / rate`."""
        return cls._gamma(Cells(columns, names, rate=rate, start=start), 1.0, rate, start)

    @classmethod
    def gamma(
        cls, shape: Any, rate: Any, start: Any = 0.0, *, columns: Labels = None, names: Labels = None
    ) -> Self:
        """Densities above `start`, with their mean at `start + shape / rate`."""
        return cls._gamma(Cells(columns, names, shape=shape, rate=rate, start=start), shape, rate, start)

    @classmethod
    def binomial(cls, trials: Any, probability: Any, *, columns: Labels = None, names: Labels = None) -> Self:
        """Counts of successes."""
        cells = Cells(columns, names, trials=trials, probability=probability)
        trials, chance = cells.read(trials, "trials"), cells.read(probability, "probability")
        cells.refuse((trials < 0) | (trials % 1 > 0), trials, "trials must be a whole number, not negative")
        cells.refuse((chance < 0) | (chance > 1), chance, "a probability must lie between 0 and 1")
        std = np.sqrt(trials * chance * (1 - chance))
        # The scores of certain and unknown values are never used, but they must exist.
        parameters = zip(np.where(std > 0, trials, 1.0).T, np.where(std > 0, chance, 0.5).T, strict=True)
        return cls._of(cells, trials * chance, std, [Parametric("binom", pair) for pair in parameters])

    @classmethod
    def multivariate_normal(
        cls, mean: Any, covariance: Any, *, columns: Labels = None, names: Labels = None
    ) -> Self:
        """With a covariance matrix per object, or one for all. A row of zeros marks a certain value."""
        cells = Cells(columns, names, mean=mean)
        mean = cells.read(mean, "mean")
        std, correlation = cells.split_covariance(covariance, mean)
        return evolve(cls._of(cells, mean, std, [NORMAL] * cells.columns.size), correlation=correlation)

    @classmethod
    def readings(cls, readings: Any, *, columns: Labels = None, names: Labels = None) -> Self:
        """`readings[object][column]` lists equally likely values, any number of them. NaN is no reading."""
        return cls._of(*read_readings(readings, columns, names))

    @classmethod
    def from_table(cls, table: Any, columns: Sequence[Hashable], errors: Sequence[Hashable | None]) -> Self:
        """Normal values from a DataFrame or a dict of columns.

        `errors` names the column of standard deviations for each of `columns`; None makes one certain.
        """
        import pandas as pd

        frame = pd.DataFrame(table)
        columns, errors = ([names] if isinstance(names, str) else list(names) for names in (columns, errors))
        if len(errors) != len(columns):
            raise ValueError(f"each of the columns {columns} needs one error column, but there are {errors}")
        available = Axis("column", frame.shape[1], frame.columns)
        values = frame.iloc[:, available.positions(columns, "columns")]
        cells = Cells(None, None, values=values)
        std = np.zeros(cells.shape)
        for position, name in enumerate(errors):
            if name is not None:
                error = frame.iloc[:, available.positions([name], "errors")]
                column = Cells(None, None, errors=error).read(error, "an error")
                std[:, position] = column[:, 0]
                cells.refuse(std < 0, std, f"the errors in {name!r} must not be negative")
        return cls.normal(values, std)

    @classmethod
    def join(cls, *parts: "UncertainObjects") -> Self:
        """The columns of several descriptions of the same objects, side by side: a way to mix families."""
        sizes = [len(part) for part in parts]
        if len(set(sizes)) != 1:
            raise ValueError(f"join needs parts with the same number of objects, not {sizes}")
        names = [part.names for part in parts if part.names is not None]
        if any(other != names[0] for other in names):
            raise ValueError("join needs parts that name the same objects in the same order")
        mean, std = np.hstack([part.mean for part in parts]), np.hstack([part.std for part in parts])
        columns = [name for part in parts for name in part.columns or ()]
        return cls(
            mean,
            std,
            tuple(family for part in parts for family in part.families),
            _joined_correlation(parts),
            columns if len(columns) == mean.shape[1] else None,
            names[0] if names else None,
        )

    @classmethod
    def _gamma(cls, cells: Cells, shape: Any, rate: Any, start: Any) -> Self:
        shape, rate = cells.read(shape, "shape"), cells.read(rate, "rate")
        cells.refuse(shape <= 0, shape, "a shape must be positive")
        cells.refuse(rate <= 0, rate, "a rate must be positive")
        families = [Parametric("gamma", (column,)) for column in np.nan_to_num(shape, nan=1.0).T]
        mean = cells.read(cells.read(start, "start") + shape / rate, "the mean")
        return cls._of(cells, mean, np.sqrt(shape) / rate, families)

    @classmethod
    def _of(cls, cells: Cells, mean: Floats, std: Floats, families: Sequence[Family]) -> Self:
        unknown = np.isnan(mean + std)
        mean[unknown] = std[unknown] = np.nan
        columns, names = (axis.names if axis.is_named else None for axis in (cells.columns, cells.objects))
        return cls(read_only(mean), read_only(std), tuple(families), None, columns, names)

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> Self:
        """The objects at these positions: an index, a slice, a list or a mask."""
        if isinstance(rows, tuple) and rows[1:] != (...,):
            raise TypeError("UncertainObjects takes one index, which picks objects")
        rows = np.atleast_1d(np.arange(len(self))[rows])
        return evolve(
            self,
            mean=self.mean[rows],
            std=self.std[rows],
            families=tuple(family.take(rows) for family in self.families),
            correlation=None if self.correlation is None else self.correlation[rows],
            names=None if self.names is None else [self.names[row] for row in rows.tolist()],
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("UncertainObjects is not an array of numbers; its `mean` is")

    def __repr__(self) -> str:
        return f"UncertainObjects({len(self):,} objects, {self.shape[1]:,} columns)"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.mean.shape[1]

    @property
    def known(self) -> Flags:
        return np.asarray(~np.isnan(self.mean))

    @property
    def is_complete(self) -> Flags:
        """Which objects have no unknown value."""
        return np.asarray(self.known.all(axis=1))

    @property
    def is_blank(self) -> Flags:
        """Which objects have no known value."""
        return np.asarray(~self.known.any(axis=1))

    @property
    def variance(self) -> Floats:
        return self.std**2

    def correlations(self) -> Floats:
        """A correlation matrix per object, also where the values are independent."""
        if self.correlation is not None:
            return self.correlation
        return np.broadcast_to(np.eye(self.shape[1]), (*self.shape, self.shape[1]))

    def covariances(self) -> Floats:
        """A covariance matrix per object, with NaN in the rows and columns of unknown values."""
        return self.correlations() * self.std[:, :, None] * self.std[:, None, :]

    def region(self, coverage: float = 0.95) -> tuple[Floats, Floats]:
        """The low and high corners of each object's box.

        A side ends where its distribution does; one that never ends is cut so as to hold `coverage`.
        """
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1, not {coverage}")
        scores = np.empty((2, *self.shape))
        for column, family in enumerate(self.families):
            ends = family.span(0.0)
            open_ends = sum(bool(np.isinf(end).any()) for end in ends)
            cuts = family.span((1 - coverage) / max(open_ends, 1))
            for side in (0, 1):
                scores[side, :, column] = np.where(np.isinf(ends[side]), cuts[side], ends[side])
        low, high = self.mean + self.std * scores
        return low, high

    def sample(self, n_draws: int = 1, random_state: Any = None) -> Floats:
        """Draws x objects x columns; NaN where unknown."""
        size = whole_number(n_draws, "n_draws"), len(self)
        require_memory(24 * n_draws * self.mean.size, f"{n_draws:,} draws of {self}", "ask for fewer draws")
        rng = np.random.default_rng(random_state)
        scores = np.stack([family.draw(rng, size) for family in self.families], axis=2)
        if self.correlation is not None:
            scores = np.einsum("oab,dob->doa", np.linalg.cholesky(self.correlation), scores)
        return np.asarray(self.mean + self.std * scores)

    def rescaled(self, origin: Any, unit: Any) -> Self:
        """The distributions of `(value - origin) / unit`, with a number or one per column for each."""
        if not (np.isfinite(origin).all() and np.isfinite(unit).all() and np.all(np.asarray(unit) > 0)):
            raise ValueError("the origin must be finite, and the unit finite and positive")
        return evolve(self, mean=(self.mean - origin) / unit, std=self.std / unit)


def require_objects(objects: Any, user: str) -> UncertainObjects:
    if not isinstance(objects, UncertainObjects):
        raise TypeError(
            f"{user} needs UncertainObjects, such as UncertainObjects.normal(values, errors), "
            f"not a {type(objects).__name__}"
        )
    if len(objects) == 0:
        raise ValueError(f"{user} was given no objects")
    return objects


def require_same_columns(objects: UncertainObjects, count: int, columns: Sequence[Hashable] | None) -> None:
    if objects.shape[1] != count:
        raise ValueError(f"the objects have {objects.shape[1]} columns where {count} are expected")
    if columns is not None and objects.columns is not None and list(objects.columns) != list(columns):
        raise ValueError(f"the objects have the columns {objects.columns} where {list(columns)} are expected")


def _joined_correlation(parts: Sequence[UncertainObjects]) -> Floats | None:
    if all(part.correlation is None for part in parts):
        return None
    ends = np.cumsum([part.shape[1] for part in parts])
    correlation = np.zeros((len(parts[0]), ends[-1], ends[-1]))
    for part, end in zip(parts, ends, strict=True):
        block = slice(end - part.shape[1], end)
        correlation[:, block, block] = part.correlations()
    return correlation
