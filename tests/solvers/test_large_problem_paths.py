"""Cuts, screening, pricing and threads start only on large problems, so here their thresholds are lowered."""

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.spatial.distance import cdist

import pwsc
from pwsc.core import rows
from pwsc.problems import FacilityLocation, MaxCoverage, PMedian, SetCover
from pwsc.solvers import (
    Auto,
    BranchAndBound,
    Greedy,
    LocalSearch,
    bounding,
    descent,
    greedy,
    incumbent,
    portfolio,
    screening,
    search_tree,
    working_set,
)
from tests.solvers.test_against_enumeration import N_SEEDS, check_seeds
from tests.tiny_problems import check_solver


@pytest.fixture
def everything_is_large(monkeypatch):
    for module, name, value in [
        (rows, "_ENTRIES_PER_CHUNK", 30),
        (working_set, "_UNCUT_ENTRIES", 0),
        (bounding, "_DEPTHS", (2,)),
        (greedy, "_TABULATED_ENTRIES", 0),
        (greedy, "_FIRST_BATCH", 1),
        (greedy, "_WORK_PER_CALL", 100),
        (descent, "_SMALL_ENTRIES", 0),
        (descent, "POOL_ENTRIES", 0),
        (incumbent, "POOL_ENTRIES", 1),
        (incumbent, "_POOL_PER_CHOSEN_SET", 0),
        (incumbent, "_POOL_EXTRA", 2),
        (screening, "_LEAST_SAMPLED_MEMBERS", 0),
        (screening, "_LEAST_SAMPLE", 4),
        (screening, "_SAMPLED_PER_SET", 1),
        (search_tree, "_NODES_PER_PLUNGE", 2),
    ]:
        monkeypatch.setattr(module, name, value)
    monkeypatch.setenv("PWSC_THREADS", "1")


@pytest.mark.parametrize("solver", [Greedy(), LocalSearch(), BranchAndBound()], ids=repr)
def test_cuts_and_screening_keep_answers_honest(everything_is_large, solver):
    is_exact = isinstance(solver, BranchAndBound)
    seeds = range(1000, 1000 + N_SEEDS // 3)
    check_seeds(
        seeds, solver, lambda *args: check_solver(*args, solver, is_exact), most_sets=9, most_elements=10
    )


def test_a_bound_from_pricing_is_valid(everything_is_large, monkeypatch):
    monkeypatch.setattr(bounding, "_BLOCK_ENTRIES", 8)
    monkeypatch.setattr(bounding, "_CORE_ENTRIES", 8)
    check_seeds(range(N_SEEDS // 2), Greedy(), lambda *args: check_solver(*args, Greedy(), False))


def optimum_by_highs(cost, opening, k):
    """The textbook model. A cost of inf is out of reach."""
    clients, sites = np.nonzero(cost < np.inf)
    (n_clients, n_sites), pairs = cost.shape, np.arange(len(clients))
    ones = np.ones(len(pairs))
    served = sparse.coo_array((ones, (clients, n_sites + pairs)), (n_clients, n_sites + len(pairs)))
    opened = sparse.hstack(
        [-sparse.coo_array((ones, (pairs, sites)), (len(pairs), n_sites)), sparse.eye(len(pairs))]
    )
    is_site = np.arange(n_sites + len(pairs)) < n_sites
    rules = [(served, 1, 1), (opened, -np.inf, 0), (is_site[None], k or 0, k or n_sites)]
    return optimize.milp(
        np.concatenate([opening, cost[clients, sites]]),
        constraints=[optimize.LinearConstraint(*rule) for rule in rules],
        integrality=is_site,
        bounds=(0, 1),
        options={"mip_rel_gap": 0},
    ).fun


def medium_problem(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "points":
        points = rng.random((80, 2))
        return PMedian.from_points(points, 15), optimum_by_highs(cdist(points, points), np.zeros(80), 15)
    if kind == "random costs":
        cost, opening = rng.integers(1, 100, (30, 25)).astype(float), rng.uniform(40, 90, 25)
        return FacilityLocation(cost, opening), optimum_by_highs(cost, opening, None)
    holds, costs = rng.random((150, 50)) < 0.07, rng.integers(5, 15, 150)
    holds[np.arange(50), np.arange(50)] = True
    return SetCover(holds, costs), optimum_by_highs(np.where(holds.T, 0.0, np.inf), costs, None)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["points", "random costs", "covering"])
def test_proofs_agree_with_highs_on_one_thread_and_on_two(kind, seed, monkeypatch):
    problem, optimum = medium_problem(kind, seed)
    monkeypatch.setattr(portfolio, "_LEAST_THREADED_ROUND", 0)
    monkeypatch.setenv("PWSC_THREADS", "2")
    for result in (pwsc.solve(problem, BranchAndBound()), pwsc.solve(problem, Auto(), time_limit=600)):
        assert (result.status, result.objective) == ("optimal", pytest.approx(optimum, rel=1e-7))
    heuristic = pwsc.solve(problem, LocalSearch())
    assert heuristic.bound <= optimum * (1 + 1e-7) <= heuristic.objective * (1 + 2e-7) <= 1.1 * optimum


@pytest.mark.parametrize("seed", range(3))
def test_repeated_sites_do_not_keep_a_proof_away(seed):
    cost = np.random.default_rng(seed).uniform(1, 100, (30, 25))
    result = pwsc.solve(PMedian(np.repeat(cost, 6, axis=1), 5), BranchAndBound(), start=range(5))
    assert (result.status, result.objective) == (
        "optimal",
        pytest.approx(optimum_by_highs(cost, np.zeros(25), 5)),
    )


@pytest.mark.parametrize("solver", [LocalSearch(), Auto()], ids=repr)
def test_an_interruption_ends_a_long_solve(solver, monkeypatch):
    monkeypatch.setenv("PWSC_THREADS", "2")
    hard = MaxCoverage(np.random.default_rng(0).random((400, 800)) < 0.03, 30)

    def interrupt(state):
        if state.seconds > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pwsc.solve(hard, solver, time_limit=3600, progress=interrupt)
