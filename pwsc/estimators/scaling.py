"""Column scales for estimators that leave out outliers."""

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.estimators.conventions import column_scales
from pwsc.estimators.partitions import Partitions
from pwsc.estimators.summary import uniform_sample

_SCALING_ROWS = 10_000


def trimmed_scales(data: Partitions, outlier_share: float, rng: np.random.Generator) -> Floats:
    """Wild values are clipped first, or they would flatten their column."""
    sample = uniform_sample(data, _SCALING_ROWS, rng).distinct()
    ends = np.cumsum(sample.weights)
    steps = (np.arange(_SCALING_ROWS) + 0.5) * (ends[-1] / _SCALING_ROWS)
    equally_weighted = sample.points[np.searchsorted(ends, steps)]
    tail = min(2 * outlier_share, 0.4)
    low, high = np.quantile(equally_weighted, [tail, 1 - tail], axis=0, method="nearest")
    return column_scales(np.where(low < high, np.clip(equally_weighted, low, high), equally_weighted))
