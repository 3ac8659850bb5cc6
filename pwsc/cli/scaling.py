"""Whether one column would drown the others."""

from collections.abc import Sequence

import numpy as np

from pwsc.core.arrays import Floats

_SAMPLE_ROWS = 20_000
_DROWNING_RATIO = 10
_QUANTILES = 64


def drowning_column(values: Floats, names: Sequence[str], n_clusters: int) -> str | None:
    """In words, the column that is far wider than most others, if there is one.

    Its fine grain must be far coarser too: clusters strung out along one axis make that column wide, and
    scaling it down would merge them.
    """
    quantiles = np.quantile(
        values[:: 1 + len(values) // _SAMPLE_ROWS], np.linspace(0.05, 0.95, _QUANTILES), axis=0
    )
    varying = np.flatnonzero(quantiles[-1] > quantiles[0])
    if len(varying) < 2:
        return None
    steps = np.diff(quantiles[:, varying], axis=0)
    widths = steps.sum(axis=0)
    grains = np.minimum(np.nanmedian(np.where(steps > 0, steps, np.nan), axis=0), widths / len(steps))
    widest = int(widths.argmax())
    width_ratio, grain_ratio = (
        sizes[widest] / np.quantile(np.delete(sizes, widest), 0.5, method="lower")
        for sizes in (widths, grains)
    )
    if width_ratio < _DROWNING_RATIO or grain_ratio < max(_DROWNING_RATIO, 2 * n_clusters):
        return None
    return f"{names[varying[widest]]} is {width_ratio:,.0f} times as wide as the typical other column"
