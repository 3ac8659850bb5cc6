"""The two tables that explain a result."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.trimming import kept_weights

if TYPE_CHECKING:
    import pandas as pd

    from pwsc.core.result import Result


def set_table(result: Result) -> pd.DataFrame:
    import pandas as pd

    problem, n_chosen = result.problem, len(result.chosen)
    utilities = problem.in_own_terms(result.values)
    kept = kept_weights(utilities, problem.weights, problem.model.outliers)[0]
    served = (result.labels >= 0) & (kept > 0)
    labels, kept, utilities = result.labels[served], kept[served], utilities[served]
    load = np.bincount(labels, kept, n_chosen)
    worst = np.full(n_chosen, np.nan)
    np.fmin.at(worst, labels, utilities)
    mean = np.bincount(labels, kept * utilities, n_chosen) / np.where(load > 0, load, np.nan)
    columns = {
        "load": load,
        "mean": problem.in_own_terms(mean),
        "worst": problem.in_own_terms(worst),
        "drop_cost": _drop_costs(result),
    }
    return pd.DataFrame(
        columns, index=pd.Index(result.names, name=problem.system.set_noun, tupleize_cols=False)
    )


def element_table(result: Result) -> pd.DataFrame:
    import pandas as pd

    elements = result.problem.model.elements
    index = pd.Index(elements.names, name=elements.noun, tupleize_cols=False)
    names = pd.Series([*result.names, None], dtype=object).to_numpy()
    return pd.DataFrame(
        {"set": pd.Series(names[result.labels], index, dtype=object), "value": result.values}, index
    )


def _drop_costs(result: Result) -> Floats:
    """How much worse the objective gets without each set; inf if something is then left unserved."""
    model, chosen = result.problem.model, result.chosen
    ranking = model.rows.rank(chosen, 2)
    best, second = model.values(ranking), model.values(ranking, 1)
    whole = model.score_values(best, chosen)
    costs = np.empty(len(chosen))
    for position in range(len(chosen)):
        rest = model.score_values(
            np.where(ranking.owner == position, second, best), np.delete(chosen, position)
        )
        costs[position] = np.inf if rest.served < whole.served else whole.utility - rest.utility
    return costs
