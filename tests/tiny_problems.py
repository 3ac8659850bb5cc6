"""Seeded tiny problems over every option and penalty, and the check of an answer against the oracle."""

from dataclasses import fields
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

import pwsc
from pwsc.problems import FacilityLocation, SetCover
from tests.oracle import Case

_ROUNDING = 1e-13
_NOT_OPTIONS = {"sets", "floor", "generality", "is_cost", "overlap"}


@cache
def tiny_case(seed, most_sets=7, most_elements=7):
    rng = np.random.default_rng(seed)
    n_sets, n_elements = int(rng.integers(1, most_sets + 1)), int(rng.integers(1, most_elements + 1))
    if rng.random() < 0.6:
        n_sets, n_elements = most_sets, most_elements
    kind = str(rng.choice(["coverage", "cost", "set cover", "floors"], p=[0.45, 0.3, 0.15, 0.1]))
    scale = 1.0 if rng.random() < 0.4 else 10.0 ** rng.integers(-9, 10)
    has_ties = rng.random() < 0.5

    def amounts(*shape):
        return scale * (rng.integers(1, 5, shape) if has_ties else rng.uniform(0.1, 4, shape))

    weights, generality = amounts(n_sets, n_elements), amounts(n_sets)
    generality *= 1.0 if kind == "set cover" else rng.choice([0, 0, 0.5, 2])
    if rng.random() < 0.2:
        wild = generality if kind == "set cover" or rng.random() < 0.3 else weights
        wild.flat[rng.integers(wild.size)] *= 1e9
    if kind == "cost":
        weights *= rng.random(weights.shape) > 0.1
    weights *= {"coverage": 1, "set cover": 0}.get(kind, -1)
    floor = np.full(n_elements, 0.0 if kind == "coverage" else -np.inf)
    if kind == "floors":
        floor = np.where(rng.random(n_elements) < 0.7, -amounts(n_elements), floor)
    is_member = rng.random(weights.shape) < rng.choice([0.3, 0.5, 0.8, 1.0])
    is_member[rng.random(n_sets) < 0.05] = False
    overlap = _overlap(rng, n_sets, scale) if kind == "coverage" else 1.0
    return Case(
        sets=[{int(e): float(weights[i, e]) for e in np.flatnonzero(is_member[i])} for i in range(n_sets)],
        floor=floor.tolist(),
        generality=generality.tolist(),
        is_cost=kind != "coverage",
        overlap=overlap,
        **_set_options(rng, n_sets),
        **_element_options(rng, n_elements, may_trim=overlap == 1),
    )


def _overlap(rng, n_sets, scale):
    clashes = {
        pair: float(rng.choice([scale, 6 * scale, np.inf]))
        for pair in combinations(range(n_sets), 2)
        if rng.random() < 0.4
    }
    return [1.0, 1.0, 1.0, 1.0, 0.0, 0.5, 2.5, "disjoint", "disjoint", clashes][rng.integers(10)]


def _set_options(rng, n_sets):
    order = rng.permutation(n_sets).tolist()
    n_forbidden = int(rng.integers(min(3, n_sets))) if rng.random() < 0.3 else 0
    limit = int(rng.integers(1, min(n_sets - n_forbidden, 2 + n_sets // 2) + 1))
    n_forced = int(rng.integers(min(limit, 2) + 1)) if rng.random() < 0.3 else 0
    options = {"forced": tuple(order[:n_forced]), "forbidden": tuple(order[n_sets - n_forbidden :])}
    options |= [{"k": limit}, {"k": limit}, {"max_sets": limit}, {}][rng.integers(4)]
    if rng.random() < 0.3:
        unit = rng.choice([1, 10, 1024])
        prices = rng.uniform(0, 5, n_sets) if rng.random() < 0.3 else rng.integers(0, 6, n_sets)
        options |= {"prices": (prices / unit).tolist(), "budget": float(rng.integers(0, 12) / unit)}
    return options


def _element_options(rng, n_elements, may_trim):
    options, total = {}, n_elements
    if rng.random() < 0.4:
        choices = [0.0, 1.0, 2.0, 5.0] if rng.random() < 0.5 else [0.0, 0.1, 0.2, 0.75, 1.0, 2.5]
        options["element_weights"] = rng.choice(choices, n_elements).tolist()
        total = sum(options["element_weights"])
    outliers = float(rng.choice([0.3, 0.5, 1, 2, 2.75] if options else [1, 2, 3]))
    if may_trim and rng.random() < 0.35 and outliers < total - 0.01:
        options["outliers"] = outliers
    return options


class ListedSystem(pwsc.SetSystem):
    def __init__(self, case):
        self.sets, self.floor, self.generality, self.is_cost = (
            case.sets,
            case.floor,
            case.generality,
            case.is_cost,
        )
        self.n_sets, self.n_elements = len(case.sets), len(case.floor)

    def members(self, index):
        return list(self.sets[index]), list(self.sets[index].values())


def as_problem(case, storage=0):
    """The case as a pwsc problem. `storage` picks among dense, sparse and a plain subclass."""
    options = {
        field.name: getattr(case, field.name) for field in fields(case) if field.name not in _NOT_OPTIONS
    }
    options["overlap"] = _as_overlap(case.overlap)
    if storage % 3 == 2 or set(case.floor) != {-np.inf if case.is_cost else 0.0}:
        return pwsc.Problem(ListedSystem(case), **options)
    weights = np.array([[row.get(e, -np.inf) for e in range(len(case.floor))] for row in case.sets])
    is_member, layout = weights > -np.inf, [np.array, sparse.csr_array][storage % 3]
    if not case.is_cost:
        return pwsc.Problem(pwsc.SetSystem.from_matrix(layout(weights.clip(0)), case.generality), **options)
    if not weights[is_member].any():
        return SetCover(layout(is_member), case.generality, **options)
    cost = -weights
    if storage % 3:
        cost = sparse.coo_array((cost[is_member], np.nonzero(is_member)), shape=cost.shape)
    return FacilityLocation(cost.T, case.generality, **options)


def _as_overlap(overlap):
    if isinstance(overlap, dict):
        return lambda system, chosen: sum(overlap.get(pair, 0.0) for pair in combinations(chosen.tolist(), 2))
    return pwsc.Disjoint() if overlap == "disjoint" else pwsc.KeepHighest(overlap)


def check_solver(case, problem, solver, is_exact, **settings):
    """Solve, and hold the answer or the error against enumeration."""
    try:
        result = pwsc.solve(problem, solver, **settings)
    except pwsc.InfeasibleError:
        assert case.best is None, f"called infeasible, but {case.best} is feasible"
    except pwsc.NoSolutionFoundError:
        assert not is_exact, "an exact solver ended with neither an answer nor a proof"
    else:
        check_result(case, result)
        assert result.status == "optimal" or not is_exact, f"an exact solver left a gap of {result.gap}"


def check_result(case, result):
    chosen, sign = result.chosen.tolist(), -1 if case.is_cost else 1
    terms = case.terms(chosen)
    assert terms is not None, f"{chosen} is infeasible"
    rounding = _ROUNDING * float(sum(map(abs, terms + case.terms(case.best))))
    utility, optimum = float(sum(terms)), float(case.utility(case.best))
    assert sign * result.objective == pytest.approx(utility, rel=0, abs=rounding), "wrong objective"
    if result.bound is not None:
        assert sign * result.bound >= optimum - rounding, f"{case.best} beats the bound with {optimum}"
    if result.status == "optimal":
        assert utility == pytest.approx(optimum, rel=1e-9, abs=rounding), f"{case.best} beats the optimum"
