from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import pwsc
from pwsc.core import rows
from pwsc.problems import MaxCoverage, PMedian, SetCover
from pwsc.solvers import Greedy, LocalSearch, greedy


def utility(weights, chosen, floor=0.0, outliers=0):
    return np.sort(weights[list(chosen)].max(axis=0, initial=floor))[outliers:].sum()


def plain_greedy(weights, k, **terms):
    chosen = []
    for _ in range(k):
        others = [index for index in range(len(weights)) if index not in chosen]
        chosen.append(max(others, key=lambda index: utility(weights, [*chosen, index], **terms)))
    return chosen


@pytest.mark.parametrize("tabulated_entries", [0, 10**6])
@pytest.mark.parametrize("outliers", [0, 5])
@pytest.mark.parametrize("kind", ["dense", "sparse", "euclidean", "sqeuclidean", "cosine", "cityblock"])
def test_lazy_picks_are_those_of_plain_greedy_in_order(kind, outliers, tabulated_entries, monkeypatch):
    monkeypatch.setattr(greedy, "_TABULATED_ENTRIES", tabulated_entries)
    monkeypatch.setattr(rows, "_ENTRIES_PER_CHUNK", 500)
    rng = np.random.default_rng(1)
    if kind in ("dense", "sparse"):
        weights, floor = rng.random((60, 90)) * (rng.random((60, 90)) < 0.5), 0.0
        system = pwsc.SetSystem.from_matrix(sparse.csr_array(weights) if kind == "sparse" else weights)
        problem = pwsc.Problem(system, 8, outliers=outliers)
    else:
        points, sites = rng.normal(size=(90, 3)), rng.normal(size=(60, 3))
        weights, floor = -cdist(sites, points, kind), -np.inf
        problem = PMedian.from_points(points, 8, kind, sites, outliers=outliers)
    picks = pwsc.solve(problem, Greedy(), certify=False).chosen.tolist()
    assert picks == plain_greedy(weights, 8, floor=floor, outliers=outliers)


def test_greedy_breaks_ties_towards_the_first_set():
    holds = (np.random.default_rng(2).random((200, 80)) < 0.05).astype(float)
    assert pwsc.solve(MaxCoverage(holds, 12), Greedy()).chosen.tolist() == plain_greedy(holds, 12)


@pytest.mark.parametrize(
    ("sets", "prices", "covered"),
    [([{0}, {1, 2, 3, 4}], [1, 5], 4), ([{0, 1}, {2, 3}, {4, 5}, {6, 7, 8}], [1, 1, 1, 5], 6)],
)
def test_greedy_is_fooled_neither_by_a_cheap_set_nor_by_a_large_one(sets, prices, covered):
    assert pwsc.solve(MaxCoverage(sets, budget=5, prices=prices), Greedy()).objective == covered


def test_greedy_covers_by_cost_per_element():
    problem = SetCover([{0, 1, 2, 3}, {0, 1}, {2, 3}], [100, 1, 1])
    assert pwsc.solve(problem, Greedy()).objective == 2


@pytest.mark.parametrize(("k", "utility"), [(None, 6), (3, 3)])
def test_greedy_packs_small_sets_where_a_large_one_would_block_them(k, utility):
    small = {"a": {0: 1, 1: 2}, "b": {2: 1, 3: 2}} if k is None else {"a": [0], "b": [1], "c": [2]}
    system = pwsc.SetSystem.from_sets({"large": range(4), "rich": {0: 2, 1: 1, 2: 1}, **small})
    assert pwsc.solve(pwsc.Problem(system, k, overlap=pwsc.Disjoint()), Greedy()).objective == utility


@pytest.mark.parametrize("seed", range(5))
def test_no_swap_improves_on_a_descent(seed):
    points = np.random.default_rng(seed).normal(size=(120, 2))
    weights = -cdist(points, points)
    result = pwsc.solve(PMedian.from_points(points, 9), LocalSearch(effort=0), certify=False, seed=seed)
    chosen = set(result.chosen.tolist())
    swaps = (chosen - {out} | {into} for out, into in product(chosen, range(120)))
    assert max(utility(weights, swap, -np.inf) for swap in swaps) == pytest.approx(-result.objective)


def test_local_search_finds_a_planted_exact_cover():
    rng = np.random.default_rng(3)
    planted = rng.permutation(120).reshape(12, 10)
    decoys = [rng.choice(120, 10, replace=False) for _ in range(100)]
    result = pwsc.solve(MaxCoverage([*decoys, *planted], 12), LocalSearch(effort=100))
    assert (result.objective, result.status) == (120, "optimal")


def test_a_descent_ejects_all_the_disjoint_sets_that_a_better_one_overlaps():
    system = pwsc.SetSystem.from_sets({"a": {0: 3}, "b": {1: 3}, "c": {2: 3}, "all": {0: 4, 1: 4, 2: 4}})
    problem = pwsc.Problem(system, overlap=pwsc.Disjoint())
    assert pwsc.solve(problem, LocalSearch(effort=0), start=["a", "b", "c"]).names == ["all"]


def test_history_only_improves_and_ends_at_the_result():
    reports = []
    problem = PMedian.from_points(np.random.default_rng(4).random((200, 2)), 20)
    result = pwsc.solve(problem, progress=reports.append)
    seconds, objectives, bounds = zip(*result.history, strict=True)
    bounds = [bound for bound in bounds if bound is not None]
    assert list(seconds) == sorted(seconds)
    assert list(objectives) == sorted(objectives, reverse=True)
    assert bounds == sorted(bounds)
    assert reports[-1][1:] == result.history[-1][1:] == (result.objective, result.bound)


@pytest.mark.parametrize("n_points", [50, 2000])
def test_a_partial_start_is_completed(n_points):
    problem = PMedian.from_points(np.random.default_rng(5).random((n_points, 2)), 5, forbidden=[1])
    result = pwsc.solve(problem, LocalSearch(effort=0), start=[0, 1], certify=False)
    assert len(result.chosen) == 5
    assert 1 not in result.chosen
