"""What the estimators' common parameters mean."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from pwsc.core.arrays import AnyArray, Floats, non_negative, whole_number

_SCALING_SAMPLE = 100_000


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_sizes(n_clusters: int, n_rows: int, summary_size: int | None = None) -> None:
    if whole_number(n_clusters, "n_clusters") > n_rows:
        raise ValueError(f"n_clusters={n_clusters} is more than n_samples={n_rows}")
    if summary_size is not None:
        whole_number(summary_size, "summary_size", minimum=n_clusters)


def outlier_amount(outliers: float, total_weight: float) -> int:
    """How many points, or how much weight, to leave out: a float is a share, an int a count."""
    amount = non_negative(outliers, "outliers")
    if not isinstance(outliers, Integral):
        if amount >= 1:
            raise ValueError(f"outliers is a share below 1 (a float) or a count (an int), not {outliers}")
        amount = min(round(amount * total_weight), np.ceil(total_weight) - 1)
    if amount >= total_weight:
        raise ValueError(f"outliers={outliers} leaves nothing of n_samples={total_weight:g}")
    return int(amount)


def column_scales(X: AnyArray) -> Floats:
    """Each column's mean absolute deviation from its median, skipping blanks; 1 for a constant column."""
    sample = X[:: 1 + len(X) // _SCALING_SAMPLE].astype(np.float64)
    sample[:, np.isnan(sample).all(axis=0)] = 0.0
    scales = np.nanmean(abs(sample - np.nanmedian(sample, axis=0)), axis=0)
    return np.where(scales > 0, scales, 1.0)
