"""Saying why a problem has no answer."""

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.errors import InfeasibleError, NoSolutionFoundError
from pwsc.core.model import Model
from pwsc.core.problem import Problem

_ELEMENTS_NAMED = 3


def refuse_if_plainly_infeasible(model: Model) -> None:
    """Raise InfeasibleError for the causes that need no search."""
    if model.budget < np.inf:
        cheapest = np.sort(model.prices[model.optional()])[: max(0, model.min_sets - len(model.forced))]
        least = model.prices[model.forced].sum() + cheapest.sum()
        if least > model.budget:
            raise InfeasibleError(
                f"the cheapest allowed choice costs {least:g}, over the budget of {model.budget:g}"
            )
    if model.disjoint and (clash := model.shared_element(model.forced)):
        raise InfeasibleError(f"the forced choice is not disjoint: {clash}")
    # In a dense problem the first set serves everything, which spares a pass over the rest.
    is_in_doubt = model.must_serve.any() and _unserved(model, model.candidates()[:1])
    if is_in_doubt and (unreached := _unserved(model, model.candidates())):
        beyond = f", more than the {model.outliers:g} outliers allowed" if model.outliers else ""
        raise InfeasibleError(f"no {model.sets.noun} that may be chosen serves {unreached}{beyond}")


def failure(problem: Problem, closest: Indices | None, solver: str, is_proved: bool) -> Exception:
    """The error for a search that ended with no feasible choice."""
    model = problem.model
    conditions = {
        f"exactly {model.sets.count(model.max_sets)}": problem.k,
        f"at most {model.sets.count(model.max_sets)}": problem.max_sets,
        f"a budget of {model.budget:g}": problem.budget is not None,
        "those forced and forbidden": problem.forced or problem.forbidden,
        "no overlap": model.disjoint,
        "a finite overlap penalty": model.penalty,
        f"every {model.elements.noun} served": model.must_serve.any(),
    }
    text = ", ".join(condition for condition, applies in conditions.items() if applies)
    if closest is not None and (unserved := _unserved(model, closest)):
        text += f"; the closest choice found leaves out {unserved}"
    if is_proved:
        return InfeasibleError(f"no choice meets all the conditions ({text})")
    return NoSolutionFoundError(
        f"{solver} found neither a choice that meets all the conditions ({text}) nor a proof that there is "
        "none; try more time or an exact solver"
    )


def _unserved(model: Model, sets: Indices) -> str | None:
    """The elements that `sets` leave unserved, in words, if they are more than the outliers."""
    values = model.values(model.rows.rank(sets, 1))
    if model.trim(values)[0] == 0:
        return None
    unserved = np.flatnonzero((values == -np.inf) & model.must_serve)
    more = len(unserved) - _ELEMENTS_NAMED
    return ", ".join(map(model.elements.label, unserved[:_ELEMENTS_NAMED])) + f" and {more:,} more" * (
        more > 0
    )
