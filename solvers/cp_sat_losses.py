"""The objective in whole numbers, rounded so that a bound on it holds for the true one.

CP-SAT's own scaling of small floats can call a wrong answer optimal.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.model import Model
from pwsc.core.result import OPTIMAL_GAP
from pwsc.solvers.cp_sat_menu import Menu

_LARGEST_TOTAL = 2.0**57
_LARGEST_LOSS = 2.0**52


class Losses(NamedTuple):
    """A choice's utility is at most `ideal` less `unit` times the losses that it takes."""

    of_offer: Indices
    """For each portion that takes the offer."""
    of_set: Indices
    """For choosing the set or, if its cost is negative, for not choosing it."""
    ideal: Fraction
    """Exact, since it can be far larger than what the losses leave of it."""
    unit: Fraction

    def utility(self, loss: float) -> float:
        return float(self.ideal - self.unit * Fraction(loss))


def whole_losses(model: Model, menu: Menu, incumbent: float) -> Losses:
    """Losses just fine enough to tell whether `incumbent` is optimal."""
    earned, cost = menu.portions.size[menu.element] * menu.value, model.cost[menu.sets]
    unit = _unit(menu, earned, cost, incumbent)
    losses, ideal = _shortfalls(menu, np.ceil(earned / unit), np.floor(cost / unit))
    ceiling = _ceiling(ideal, incumbent / unit) + 1
    # Whatever loses more than the incumbent's whole loss is out of the race, however much more.
    common = int(np.gcd.reduce(losses[losses < ceiling].astype(np.int64), initial=0)) or 1
    whole = np.minimum(losses, np.ceil(ceiling / common) * common).astype(np.int64) // common
    return Losses(whole[: len(earned)], whole[len(earned) :], ideal * Fraction(unit), Fraction(unit) * common)


def _unit(menu: Menu, earned: Floats, cost: Floats, incumbent: float) -> float:
    """A power of two, since dividing by one is exact, and keeps whole numbers whole."""
    losses, ideal = _shortfalls(menu, earned, cost)
    losses = np.minimum(losses, _ceiling(ideal, incumbent))
    total = float(losses @ np.concatenate([menu.portions.counts[menu.element], np.ones(len(cost))]))
    n_roundings = int(menu.portions.counts.sum()) + len(cost)
    tolerable = 0.1 * OPTIMAL_GAP * (abs(incumbent) if incumbent > -np.inf else total) / n_roundings
    coarsest = max(tolerable, total / _LARGEST_TOTAL, losses.max() / _LARGEST_LOSS)
    fallback = np.abs(np.concatenate([earned, cost])).max() / _LARGEST_LOSS
    return math.ldexp(1.0, math.frexp(coarsest or fallback)[1])


def _shortfalls(menu: Menu, earned: Floats, cost: Floats) -> tuple[Floats, Fraction]:
    """What each offer and set loses against the ideal, in which all take their best; and that ideal."""
    best = np.full(len(menu.portions.counts), -np.inf)
    np.maximum.at(best, menu.element, earned)
    terms = np.concatenate([best, -cost[cost < 0]])
    counts = np.concatenate([menu.portions.counts, np.ones((cost < 0).sum(), np.int64)]) * (terms > -np.inf)
    distinct, position = np.unique(terms[counts > 0], return_inverse=True)
    repeats = np.bincount(position, counts[counts > 0])
    ideal = sum((Fraction(term) * int(n) for term, n in zip(distinct, repeats, strict=True)), Fraction())
    return np.concatenate([best[menu.element] - earned, np.abs(cost)]), ideal


def _ceiling(ideal: Fraction, incumbent: float) -> float:
    """The incumbent's whole loss."""
    return max(float(ideal - Fraction(incumbent)), 0.0) if incumbent > -np.inf else np.inf
