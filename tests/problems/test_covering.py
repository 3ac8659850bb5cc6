import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pwsc
from pwsc.problems import MaxCoverage, SetCover

SETS = [[0, 1, 2], [2, 3], [3, 4, 5], [], [0, 5]]
MATRIX = np.array([[element in members for element in range(6)] for members in SETS])
FORMS = [
    SETS,
    [members * 2 for members in SETS],
    dict(enumerate(map(set, SETS))),
    MATRIX,
    3 * MATRIX,
    pd.DataFrame(MATRIX),
    sparse.csr_matrix(MATRIX),
    sparse.coo_array((np.ones(20), np.tile(np.nonzero(MATRIX), 2))),
    pwsc.SetSystem.from_sets(SETS),
]
MINUTES = pd.DataFrame({"west": [0, 5, 9], "east": [9, 6, 5]}, ["Ash", "Birch", "Cedar"])


@pytest.mark.parametrize("sets", FORMS)
def test_every_form_of_the_sets_means_the_same(sets):
    assert pwsc.solve(MaxCoverage(sets, 1)).objective == 3
    cover = pwsc.solve(SetCover(sets))
    assert (cover.names, cover.objective, cover.status) == ([0, 2], 2, "optimal")


def test_weight_is_covered_not_count():
    result = pwsc.solve(MaxCoverage([{0, 1}, {2}], 1, element_weights=[1, 1, 5]))
    assert (result.names, result.objective) == ([1], 5)


@pytest.mark.parametrize("solver", ["auto", "greedy", "local-search"])
def test_a_budget_is_not_wasted_on_the_best_ratio(solver):
    problem = MaxCoverage([{0}, {1, 2, 3, 4}], budget=5, prices=[1, 5])
    assert pwsc.solve(problem, solver).objective == 4


def test_shares_cover_in_part():
    sets = {"a": {"x": 0.5, "y": 0.0}, "b": {"x": 0.75}, "c": {"y": 0.1}}
    assert MaxCoverage(sets, 2).evaluate(["a", "b"]).objective == 0.75
    assert not SetCover(sets).evaluate(["a"]).is_feasible


def test_costs_and_outliers_change_the_cover():
    assert pwsc.solve(SetCover(SETS, [1, 1, 9, 1, 1], outliers=1)).objective == 3
    assert pwsc.solve(SetCover(SETS, [1, 1, 9, 1, 1])).objective == 10


def test_set_cover_leaves_a_given_system_as_it_was():
    system = pwsc.SetSystem.from_sets(SETS)
    SetCover(system, 4)
    assert pwsc.Problem(system).evaluate([0]).objective == 3


@pytest.mark.parametrize(
    ("radius", "covered"), [(0, 1), (np.nextafter(5, 0), 1), (5, 2), ({"Cedar": 9, "Birch": 5, "Ash": 0}, 3)]
)
def test_the_radius_is_inclusive(radius, covered):
    assert MaxCoverage.from_costs(MINUTES, radius, 1).evaluate(["west"]).objective == covered


def test_a_missing_cost_is_beyond_any_radius():
    cost = sparse.coo_array(([0.0, 1.0], ([0, 1], [0, 1])))
    assert pwsc.solve(SetCover.from_costs(cost, 100)).objective == 2


def test_a_client_outside_every_radius_is_named():
    with pytest.raises(pwsc.InfeasibleError, match="client 'Birch', client 'Cedar'"):
        pwsc.solve(SetCover.from_costs(MINUTES, 4))
    assert pwsc.solve(MaxCoverage.from_costs(MINUTES, 4, 2)).labels.tolist() == [0, -1, -1]


def test_a_radius_that_reaches_nobody_covers_nothing():
    result = pwsc.solve(MaxCoverage.from_costs(MINUTES + 1, 0, 1))
    assert (result.objective, result.status) == (0, "optimal")


def test_a_hard_case_under_a_time_limit_is_not_called_optimal():
    sets = np.random.default_rng(0).random((600, 1500)) < 0.02
    result = pwsc.solve(MaxCoverage(sets, 40), time_limit=0.2)
    assert result.status == "feasible"
    assert result.bound > result.objective == sets[result.chosen].any(axis=0).sum()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: MaxCoverage(MATRIX.astype(int).tolist(), 1), "0/1 matrix"),
        (lambda: MaxCoverage([[0.5, 0, 0.2], [0, 1, 0.3]], 1), "shares"),
        (lambda: MaxCoverage(-1.0 * MATRIX, 1), "negative"),
        (lambda: SetCover(np.where(MATRIX, np.nan, 0)), "NaN"),
        (lambda: SetCover(SETS, [1, 2]), "costs needs one value for each of 5"),
        (lambda: SetCover(SETS, -1), "costs must be finite and not negative"),
        (lambda: SetCover([]), "empty"),
        (lambda: SetCover.from_costs(MINUTES, -1), "radius"),
        (lambda: MaxCoverage.from_costs(MINUTES.replace(6, np.nan), 5, 1), "'east'.*'Birch'.*NaN"),
    ],
)
def test_bad_input_is_refused_with_the_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
