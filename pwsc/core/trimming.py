"""Summing element values with the lowest left out as outliers."""

import numpy as np

from pwsc.core.arrays import Flags, Floats
from pwsc.core.compiled import kernel

# Weights such as ten times 0.1 must count as an outlier budget of 1.
_WEIGHT_SLACK = 1 + 1e-12


@kernel
def lowest_kept(values: Floats, weights: Floats, outliers: float, scratch: Floats) -> float:
    """The lowest value that keeps some of its weight when the lowest `outliers` of weight go.

    This is a weighted quickselect. `scratch` has two rows as long as `values`.
    """
    size = len(values)
    for index in range(size):
        scratch[0, index], scratch[1, index] = values[index], weights[index]
    spare, pivot = outliers * _WEIGHT_SLACK, -np.inf
    while size > 0:
        first, middle, last = scratch[0, 0], scratch[0, size // 2], scratch[0, size - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        below, equal = 0.0, 0.0
        for index in range(size):
            below += scratch[1, index] * (scratch[0, index] < pivot)
            equal += scratch[1, index] * (scratch[0, index] == pivot)
        go_lower = below > spare
        if not go_lower:
            if below + equal > spare:
                break
            spare -= below + equal
        remaining = 0
        for index in range(size):
            value = scratch[0, index]
            scratch[0, remaining], scratch[1, remaining] = value, scratch[1, index]
            remaining += value < pivot if go_lower else value > pivot
        size = remaining
    return pivot


@kernel
def trimmed_sum(
    values: Floats, weights: Floats, outliers: float, scratch: Floats
) -> tuple[float, float, float]:
    """The unserved (-inf) weight beyond the outliers, the sum of the rest, and the lowest kept value."""
    cut = lowest_kept(values, weights, outliers, scratch) if outliers > 0 else -np.inf
    total, at_or_below = 0.0, 0.0
    for index in range(len(values)):
        if values[index] > cut:
            total += weights[index] * values[index]
        else:
            at_or_below += weights[index]
    kept_at_cut = max(at_or_below - outliers, 0.0)
    if cut == -np.inf:
        return kept_at_cut, total, cut
    return 0.0, total + kept_at_cut * cut, cut


def kept_weights(values: Floats, weights: Floats, outliers: float) -> tuple[Floats, Flags]:
    """The weight that each element keeps, and which elements are wholly outliers."""
    if outliers == 0:
        return weights, np.zeros(len(values), bool)
    cut = lowest_kept(values, weights, outliers, np.empty((2, len(values))))
    dropped, tied = values < cut, np.flatnonzero(values == cut)
    weight_so_far = weights[dropped].sum() + np.cumsum(weights[tied])
    dropped[tied] = weight_so_far <= outliers * _WEIGHT_SLACK
    kept = np.where(dropped, 0.0, weights)
    kept[tied] = np.clip(weight_so_far - outliers, 0.0, kept[tied])
    return kept, dropped
