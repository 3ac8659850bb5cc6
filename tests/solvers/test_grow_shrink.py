import numpy as np
import pytest

import pwsc
from pwsc.solvers import Greedy, GrowShrink
from pwsc.solvers.subset_order import SubsetOrder


def names_from(start, sets, generality=0.0, solver=None, **options):
    problem = pwsc.Problem(pwsc.SetSystem.from_sets(sets, generality), len(start), **options)
    return set(pwsc.solve(problem, solver or GrowShrink(), start=start, certify=False).names)


def test_a_set_grows_to_its_best_superset_but_never_moves():
    sets = {"small": [0], "middle": [0, 1], "large": [0, 1, 2, 3], "dear": range(5), "far": range(5, 20)}
    assert names_from(["small"], sets, {"dear": 3}, GrowShrink(max_rounds=1)) == {"large"}


def test_a_set_shrinks_when_that_pays():
    sets = {"small": [0], "middle": [0, 1], "large": [0, 1, 2]}
    assert names_from(["large"], sets, {"middle": 2, "large": 5}) == {"small"}


@pytest.mark.parametrize(("sideways", "expected"), [(0.0, "large"), (1.0, "small")])
def test_only_sideways_moves_cross_a_level_stretch(sideways, expected):
    sets = {"small": [0], "middle": [0, 1], "large": [0, 1, 2]}
    assert names_from(["large"], sets, {"middle": 1.5, "large": 2.5}, GrowShrink(sideways=sideways)) == {
        expected
    }


@pytest.mark.parametrize(("may_overlap", "expected"), [(True, "greedy"), (False, "modest")])
def test_growth_onto_held_elements_can_be_forbidden(may_overlap, expected):
    sets = {
        "left": [0],
        "modest": [0, 1, 2],
        "dear": [0, 1, 2, 3],
        "greedy": [0, 1, 2, 3, 4, 9],
        "right": [9],
    }
    solver = GrowShrink(may_overlap=may_overlap)
    assert names_from(["left", "right"], sets, {"dear": 9}, solver, forced=["right"]) == {expected, "right"}


def test_an_overlap_function_decides_the_growth():
    sets = {"left": [0], "wide": [0, 1], "widest": [0, 1, 2], "right": [9]}
    assert names_from(["left", "right"], sets, overlap=lambda _, chosen: 5.0 * (2 in chosen)) == {
        "wide",
        "right",
    }


@pytest.mark.parametrize("seed", range(8))
def test_neighbours_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 3, (25, 5)) * (rng.random((25, 5)) < 0.55)
    members = [set(np.flatnonzero(row)) for row in weights]
    order = SubsetOrder(pwsc.Problem(pwsc.SetSystem.from_matrix(weights), 2), lambda: False)
    for index, own in enumerate(members):
        expected = set()
        for is_before in (set.__lt__, set.__gt__):
            beyond = [i for i, other in enumerate(members) if is_before(own, other)]
            nearest = [i for i in beyond if not any(is_before(members[j], members[i]) for j in beyond)]
            gaps = {i: sum(abs(weights[i, e] - weights[index, e]) for e in own & members[i]) for i in nearest}
            expected |= {i for i in nearest if gaps[i] == min(gaps.values())}
        assert set(order.neighbours(index)) == expected


def test_it_is_never_worse_than_greedy():
    weights = np.random.default_rng(0).random((60, 6)) * (np.random.default_rng(1).random((60, 6)) < 0.5)
    problem = pwsc.Problem(pwsc.SetSystem.from_matrix(weights, 0.2), 3)
    assert pwsc.solve(problem, GrowShrink()).objective >= pwsc.solve(problem, Greedy()).objective


def test_a_superset_out_of_range_is_refused():
    system = pwsc.SetSystem.from_sets([[0], [0, 1]])
    system.supersets = lambda index: [7]
    with pytest.raises(ValueError, match="indices from 0 to 1"):
        pwsc.solve(pwsc.Problem(system, 1), GrowShrink(), certify=False)
