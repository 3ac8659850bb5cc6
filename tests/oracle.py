"""The model of docs/model.md in exact arithmetic, solved by enumeration. It imports nothing from pwsc."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from math import inf


def exact(number):
    """The decimal that was typed, so that 0.1 + 0.2 is 0.3."""
    return Fraction(repr(float(number)))


@dataclass(frozen=True)
class Case:
    """A problem as plain data. All values are utilities: a cost problem has weights of minus the cost.

    `sets` holds a dict from element to weight for each set. `overlap` is a scale for the keep-highest
    penalty, "disjoint", or a dict that gives some pairs of sets a penalty for being chosen together.
    """

    sets: list
    floor: list
    generality: list
    is_cost: bool = False
    k: int | None = None
    max_sets: int | None = None
    forced: tuple = ()
    forbidden: tuple = ()
    budget: float | None = None
    prices: list | None = None
    outliers: float = 0
    element_weights: list | None = None
    overlap: object = 1.0

    @cached_property
    def copies(self):
        return [exact(weight) for weight in self.element_weights or [1] * len(self.floor)]

    def keeps_options(self, chosen):
        return (
            len(set(chosen)) == len(chosen)
            and self.k in (None, len(chosen))
            and (self.max_sets is None or len(chosen) <= self.max_sets)
            and set(self.forced) <= set(chosen)
            and not set(self.forbidden) & set(chosen)
            and (self.budget is None or sum(exact(self.prices[i]) for i in chosen) <= exact(self.budget))
        )

    def terms(self, chosen):
        """The numbers whose sum is the utility of `chosen`; None if it is infeasible."""
        if not self.keeps_options(chosen):
            return None
        held = [
            [Fraction(self.sets[i][element]) for i in chosen if element in self.sets[i]]
            for element in range(len(self.floor))
        ]
        earned = self._highest_kept(held) if self.overlap == 1 else self._all_less_penalty(held, chosen)
        return None if earned is None else earned + [-Fraction(self.generality[i]) for i in chosen]

    def utility(self, chosen):
        terms = self.terms(chosen)
        return None if terms is None else sum(terms)

    @cached_property
    def best(self):
        """An optimal choice; None if there is no feasible one."""
        n_sets = len(self.sets)
        choices = (chosen for size in range(n_sets + 1) for chosen in combinations(range(n_sets), size))
        scored = [(utility, chosen) for chosen in choices if (utility := self.utility(chosen)) is not None]
        return max(scored)[1] if scored else None

    def _highest_kept(self, held):
        values = [max([floor, *weights]) for floor, weights in zip(self.floor, held, strict=True)]
        spare, terms = exact(self.outliers), []
        for value, copies in sorted(zip(values, self.copies, strict=True)):
            dropped = min(spare, copies)
            spare -= dropped
            if dropped < copies:
                if value == -inf:
                    return None
                terms.append((copies - dropped) * Fraction(value))
        return terms

    def _all_less_penalty(self, held, chosen):
        weighted = [
            [copies * w for w in weights] for copies, weights in zip(self.copies, held, strict=True) if copies
        ]
        terms = [weight for weights in weighted for weight in weights]
        if self.overlap == "disjoint":
            return None if any(len(weights) > 1 for weights in weighted) else terms
        if isinstance(self.overlap, dict):
            penalties = [self.overlap.get(pair, 0) for pair in combinations(sorted(chosen), 2)]
            return None if inf in penalties else terms + [-Fraction(penalty) for penalty in penalties]
        return terms + [-Fraction(self.overlap) * w for weights in weighted for w in sorted(weights)[:-1]]
