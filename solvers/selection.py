"""The easy problem that is left when elements are priced: take the sets with the highest gains."""

from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.compiled import as_int, inner_kernel
from pwsc.core.trimming import lowest_kept

# Rows of Selection.picks: the latest selection, and two that bracket the budget.
LATEST, OVER, WITHIN = range(3)
_MAX_RATE_STEPS = 50


class Selection(NamedTuple):
    """Working space. The arrays are indexed by place in the list of free sets."""

    gains: Floats
    prices: Floats
    net_gains: Floats
    picks: Indices
    n_picks: Indices
    ones: Floats
    scratch: Floats


@inner_kernel
def select(space: Selection, n_free: int, need: int, room: int, budget: float) -> tuple[float, float, float]:
    """Bound the total gain of `need` to `room` free sets within `budget`; -inf if there are none.

    Returns the bound, the size of the terms in it, and the share of the OVER picks in the fractional
    optimum, whose rest is the WITHIN picks. The budget is charged at the rate where the two break even.
    """
    over_gain, over_price, size = _take_best(space, n_free, need, room, 1.0, 0.0)
    if over_price <= budget:
        _keep_as(space, as_int(WITHIN))
        space.n_picks[OVER] = 0
        return over_gain, size, 0.0
    _keep_as(space, as_int(OVER))
    within_gain, within_price, _ = _take_best(space, n_free, need, room, 0.0, 1.0)
    if within_price > budget:
        return -np.inf, 0.0, 0.0
    _keep_as(space, as_int(WITHIN))
    bound = np.inf
    for _ in range(_MAX_RATE_STEPS):
        rate = max((over_gain - within_gain) / (over_price - within_price), 0.0)
        gain, price, size = _take_best(space, n_free, need, room, 1.0, rate)
        bound, size = gain + rate * (budget - price), size + rate * (budget + price)
        if bound <= over_gain + rate * (budget - over_price) + 1e-13 * size:
            break
        if price > budget:
            over_gain, over_price = gain, price
        else:
            within_gain, within_price = gain, price
        _keep_as(space, OVER if price > budget else WITHIN)
    return bound, size, (budget - within_price) / (over_price - within_price)


@inner_kernel
def margins(space: Selection, n_free: int, need: int, room: int) -> tuple[float, float]:
    """The net gain lost to make room for one more set, and that won by the stand-in for one left out."""
    count, last, runner_up, pick = space.n_picks[LATEST], np.inf, -np.inf, 0
    for place in range(n_free):
        if pick < count and space.picks[LATEST, pick] == place:
            last, pick = min(last, space.net_gains[place]), pick + 1
        else:
            runner_up = max(runner_up, space.net_gains[place])
    return last if count == room else min(last, 0.0), runner_up if count == need else max(runner_up, 0.0)


@inner_kernel
def _take_best(
    space: Selection, n_free: int, need: int, room: int, gain_weight: float, rate: float
) -> tuple[float, float, float]:
    net, n_positive = space.net_gains, 0
    for place in range(n_free):
        net[place] = gain_weight * space.gains[place] - rate * space.prices[place]
        n_positive += net[place] > 0
    count, threshold, n_ties = min(max(n_positive, need), room), 0.0, 0
    if count != n_positive:
        threshold = np.inf
        if count > 0:
            threshold = lowest_kept(net[:n_free], space.ones, float(n_free - count), space.scratch)
        n_ties = count
        for place in range(n_free):
            n_ties -= net[place] > threshold
    gain, price, size, count = 0.0, 0.0, 0.0, 0
    for place in range(n_free):
        if net[place] > threshold or (net[place] == threshold and n_ties > 0):
            n_ties -= net[place] == threshold
            space.picks[LATEST, count], count = place, count + 1
            gain, price, size = (
                gain + space.gains[place],
                price + space.prices[place],
                size + abs(space.gains[place]),
            )
    space.n_picks[LATEST] = count
    return gain, price, size


@inner_kernel
def _keep_as(space: Selection, which: int) -> None:
    space.n_picks[which] = space.n_picks[LATEST]
    for pick in range(space.n_picks[LATEST]):
        space.picks[which, pick] = space.picks[LATEST, pick]
