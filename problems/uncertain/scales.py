"""Where each column of some objects lies, and how widely it spreads."""

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.names import Axis
from pwsc.problems.uncertain.objects import UncertainObjects

_SAMPLE = 20_000
_SCORING_STEPS = 20
_CLIP_FACTOR = 3
# In its errors. Equal means tell no clusters apart, so their noise is made small.
_CONSTANT_COLUMN_UNIT = 100


def standard_scales(objects: UncertainObjects) -> tuple[Floats, Floats]:
    """Each column's average and standard deviation of the means."""
    scales = np.empty((2, objects.shape[1]))
    for column, (mean, std) in enumerate(_known_values(objects)):
        offsets = mean - mean[0]
        largest = abs(offsets).max()
        scales[:, column] = mean[0] + offsets.mean(), largest and largest * (offsets / largest).std()
        scales[1, column] = scales[1, column] or _CONSTANT_COLUMN_UNIT * std.mean() or 1.0
    return scales[0], scales[1]


def intrinsic_scales(objects: UncertainObjects, outlier_share: float = 0.0) -> tuple[Floats, Floats]:
    """Each column's median, and the standard deviation that is left once the errors are taken out."""
    origins, units = zip(
        *(_intrinsic(*values, outlier_share) for values in _known_values(objects)), strict=True
    )
    return np.array(origins), np.array(units)


def common_scale(units: Floats) -> Floats:
    """One unit for all columns, which leaves them in the proportions that the user gave."""
    return np.full(len(units), units.max() * np.sqrt(np.mean((units / units.max()) ** 2)))


def resolutions(objects: UncertainObjects) -> Floats:
    """The standard deviation that rounding to each column's usual step between values would hide."""
    steps = [np.diff(np.unique(mean)) for mean, _ in _known_values(objects)]
    return np.array([np.median(column) / np.sqrt(12) if len(column) else np.inf for column in steps])


def scored_variance(variance: Floats, excess: Floats, information: Floats) -> Floats:
    """One Fisher scoring step towards the most likely variance, kept above half its standard error."""
    return np.asarray(np.maximum(variance + excess / information, 0.5 / np.sqrt(information)))


def _known_values(objects: UncertainObjects) -> list[tuple[Floats, Floats]]:
    """The known means and deviations of each column: a fixed sample of them, where they are many."""
    rows = np.arange(len(objects))
    if len(rows) > _SAMPLE:
        rows = np.sort(np.random.default_rng(0).choice(rows, _SAMPLE, replace=False))
    columns = []
    for column, (mean, std) in enumerate(zip(objects.mean[rows].T, objects.std[rows].T, strict=True)):
        if not np.fmax.reduce(mean) > np.fmin.reduce(mean):  # What there is to see lies outside the sample.
            mean, std = objects.mean[:, column], objects.std[:, column]
        known = ~np.isnan(mean)
        if not known.any():
            label = Axis("column", objects.shape[1], objects.columns).label(column)
            raise ValueError(f"no object has a known value in {label}")
        columns.append((mean[known], std[known]))
    return columns


def _intrinsic(mean: Floats, std: Floats, outlier_share: float) -> tuple[float, float]:
    origin = float(np.median(mean))
    offsets = mean - origin
    if not offsets.any():
        return origin, float(std.mean()) or 1.0
    # Wild values that will be left out must not flatten their column.
    if reach := _CLIP_FACTOR * np.quantile(abs(offsets), 1 - min(1.5 * outlier_share, 0.5), method="lower"):
        offsets = np.clip(
            offsets, -np.maximum(reach, _CLIP_FACTOR * std), np.maximum(reach, _CLIP_FACTOR * std)
        )
    unit = np.median(abs(offsets[offsets != 0]))
    offsets, errors, variance = offsets / unit, (std / unit) ** 2, np.ones(())
    for _ in range(_SCORING_STEPS):
        weights = 1 / (errors + variance)
        pulls = weights * (offsets - weights @ offsets / weights.sum())
        variance = scored_variance(variance, pulls @ pulls - weights.sum(), weights @ weights)
    return origin, float(unit * np.sqrt(variance))
