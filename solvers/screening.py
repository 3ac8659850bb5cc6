"""Finding which sets outside the working set are worth bringing in."""

import numpy as np
from attrs import evolve

from pwsc.core.arrays import Floats, Indices
from pwsc.core.model import Model
from pwsc.core.rows import Ranking
from pwsc.core.threads import slices
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.swap_search import SwapSearch
from pwsc.solvers.working_set import highest

_SAMPLED_PER_SET, _LEAST_SAMPLE = 30, 1500
_LEAST_SAMPLED_MEMBERS = 500
_PROBE_STRIDE = 24
# The rest is rated if it seems to beat the shortlist by this share of what that gains.
_STALE_SHARE = 0.3


def screen(
    judge: SwapSearch, ordered: Indices, shortlist: int, negligible: float, allowance: Allowance
) -> tuple[Indices, bool]:
    """`ordered` in a new order, by the best move that brings each set into the judge's choice.

    Past the first `shortlist` only a few are rated, unless those show that the old order has gone stale.
    Also returns whether it had.
    """
    changes, regions = np.full(len(ordered), -np.inf), np.full(len(ordered), -1)
    places = np.arange(len(ordered))
    is_probe = (places >= shortlist) & (places % _PROBE_STRIDE == 0)
    is_rated = (places < shortlist) | is_probe
    changes[is_rated], regions[is_rated] = _rate(judge, ordered[is_rated], allowance)
    gains, best_in_region = np.clip(changes, 0.0, 1e200), np.zeros(regions.max() + 2)
    np.maximum.at(best_in_region, regions[:shortlist], gains[:shortlist])
    missed = np.maximum(gains[is_probe] - best_in_region[regions[is_probe]], 0.0)
    is_stale = bool(_PROBE_STRIDE * missed.sum() > _STALE_SHARE * best_in_region.sum() + negligible)
    if is_stale:
        changes[~is_rated], regions[~is_rated] = _rate(judge, ordered[~is_rated], allowance)
        is_rated[:] = True
    return np.concatenate(
        [ordered[is_rated][_most_promising_first(changes[is_rated], regions[is_rated])], ordered[~is_rated]]
    ), is_stale


def on_sampled_elements(model: Model, ranking: Ranking, n_chosen: int, rng: np.random.Generator) -> Model:
    """The model with its mass moved to a random sample, large enough to tell promising sets from the rest."""
    size = max(_SAMPLED_PER_SET * n_chosen, _LEAST_SAMPLE)
    is_dense = model.rows.mean_set_size * size / model.n_elements >= _LEAST_SAMPLED_MEMBERS
    if not is_dense or model.disjoint or size > 0.7 * model.n_elements or not model.mass.any():
        return model
    # Half the draws go to what is badly served, or would be without its set, so a small far cluster is seen.
    values = model.values(ranking, min(1, n_chosen - 1))
    is_served = values > -np.inf
    values = np.maximum(
        np.where(is_served, values, values[is_served].min(initial=0.0)), model.trim(values)[2]
    )
    stakes = model.mass * (values.max() - values)
    shares = model.mass / model.mass.sum() + stakes / (stakes.sum() or 1.0)
    chance = np.minimum(size * shares / shares.sum(), 1.0)
    mass = np.divide(model.mass, chance, out=np.zeros_like(chance), where=rng.random(len(chance)) < chance)
    return evolve(model, mass=mass, outliers=model.outliers * mass.sum() / model.mass.sum())


def _rate(judge: SwapSearch, sets: Indices, allowance: Allowance) -> tuple[Floats, Indices]:
    rows, ascending = judge.model.rows, np.argsort(sets)
    changes, regions = np.full(len(sets), -np.inf), np.full(len(sets), -1)
    for part in slices(len(sets), rows.batch_size):
        if not allowance.run.should_stop():
            changes[ascending[part]], regions[ascending[part]] = judge.rate_outsiders(sets[ascending[part]])
    allowance.spend(len(sets) * rows.mean_set_size / 2)
    changes[judge.holds(sets)] = 0.0
    return changes, regions


def _most_promising_first(changes: Floats, regions: Indices) -> Indices:
    """Best first, but taking turns between regions, since the best sets tend to be near-twins."""
    order = highest(changes, len(changes))
    groups, places = regions[order], np.arange(len(order))
    by_group = np.argsort(groups, kind="stable")
    place_in_group = np.empty(len(order), np.int64)
    place_in_group[by_group] = places - np.searchsorted(groups[by_group], groups[by_group])
    n_groups = np.count_nonzero(place_in_group == 0)
    return order[np.argsort(np.minimum(3 * places, place_in_group * n_groups), kind="stable")]
