"""What enumeration of tiny problems does not reach: refusals, limits, interrupts, and larger cross-checks."""

import threading
from itertools import pairwise
from math import comb

import numpy as np
import pytest

import pwsc
from pwsc.problems import FacilityLocation, MaxCoverage, PMedian, SetCover
from pwsc.solvers import BranchAndBound, CpSat, Exhaustive
from pwsc.solvers.bounding import tighten_bound
from pwsc.solvers.cp_sat_menu import menu_of, useful_entries

HARD = MaxCoverage(np.random.default_rng(0).random((150, 400)) < 0.04, 20)


def middling_problems(seed):
    """Too large for the oracle. Random costs, unlike distances, leave a gap for the search to close."""
    rng = np.random.default_rng(seed)
    cost, demand = rng.random((24, 15)) * 10.0 ** rng.integers(-9, 10), rng.random(24)
    sets = (rng.random((15, 24)) < 0.25) | (np.arange(15)[:, None] == np.arange(24) % 15)
    return [
        PMedian(cost, 4, element_weights=demand),
        PMedian(cost, 3, outliers=3),
        PMedian(cost, 3, element_weights=np.ceil(9 * demand), outliers=13),
        PMedian(cost, 3, element_weights=demand, outliers=1.3),
        FacilityLocation(cost, cost.mean(), forced=[1]),
        MaxCoverage(sets, budget=1.2, prices=rng.random(15), element_weights=demand),
        SetCover(sets, cost[0], outliers=2),
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("solver", [CpSat(), CpSat(shrink=False), BranchAndBound()], ids=repr)
def test_exact_solvers_agree_on_middling_problems(solver, seed):
    for problem in middling_problems(seed):
        result = pwsc.solve(problem, solver)
        assert result.status == "optimal"
        assert result.objective == pytest.approx(pwsc.solve(problem, Exhaustive()).objective, rel=1e-9, abs=0)


def test_shrinking_around_a_poor_answer_keeps_the_optimum():
    for problem in middling_problems(5):
        best, run = pwsc.solve(problem, Exhaustive()), pwsc.Run(problem)
        pwsc.solvers.Greedy().solve(problem, run)
        menu = menu_of(problem.model, useful_entries(run, tighten_bound(run)))
        if problem.in_own_terms(best.objective) > run.incumbent:
            offered = set(zip(menu.element.tolist(), menu.value.tolist(), strict=True))
            served = np.flatnonzero(best.labels >= 0)
            assert set(best.chosen) <= set(menu.sets)
            assert set(zip(served, problem.in_own_terms(best.values[served]), strict=True)) <= offered


def test_shrinking_removes_most_of_a_p_median_model():
    problem = PMedian(np.random.default_rng(0).random((60, 60)), 8)
    run = pwsc.Run(problem, start=pwsc.solve(problem).chosen)
    assert len(useful_entries(run, tighten_bound(run)).rows.weights) < 60 * 60 / 2


@pytest.mark.parametrize("shrink", [True, False])
def test_cp_sat_out_of_work_is_honest_and_repeatable(shrink):
    first, second = (pwsc.solve(HARD, CpSat(shrink, work_limit=0.05)) for _ in range(2))
    assert first.status == "feasible"
    assert first.objective < first.bound <= 400
    assert (first.names, first.bound) == (second.names, second.bound)
    assert all(a.objective <= b.objective for a, b in pairwise(first.history))


def test_an_interrupt_stops_cp_sat_and_leaves_no_thread():
    threads = set(threading.enumerate())

    def interrupt(progress):
        if set(threading.enumerate()) - threads:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pwsc.solve(HARD, CpSat(shrink=False, work_limit=1e6), progress=interrupt)
    for thread in set(threading.enumerate()) - threads:
        thread.join(timeout=60)
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize(
    ("solver", "problem", "cause"),
    [
        (CpSat(), PMedian.from_points(np.arange(20_000), 5), "400,000,000 entries"),
        (CpSat(shrink=False), PMedian.from_points(np.arange(2000), 5), "4,000,000 entries"),
        (CpSat(), HARD.replace(overlap=lambda system, chosen: 0), "overlap function"),
        (Exhaustive(), HARD.replace(k=6), f"{comb(150, 6):,} choices"),
        (Exhaustive(), SetCover(np.eye(300)), r"over 10\^18"),
    ],
)
def test_a_refusal_gives_the_reason_and_the_solvers_that_can(solver, problem, cause):
    with pytest.raises(pwsc.UnsupportedProblemError, match=f"{cause}.*LocalSearch"):
        pwsc.solve(problem, solver)


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({}, 2**10),
        ({"k": 3}, comb(10, 3)),
        ({"max_sets": 2}, 1 + 10 + comb(10, 2)),
        ({"k": 3, "forced": [0], "forbidden": [1]}, comb(8, 2)),
        ({"budget": 1.5, "prices": 1}, 11),
    ],
)
def test_exhaustive_counts_its_choices(options, count):
    assert Exhaustive().n_choices(MaxCoverage(np.eye(10), **options)) == count
