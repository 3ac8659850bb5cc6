import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pwsc
from pwsc import Problem, SetSystem
from pwsc.problems import PMedian

SYSTEM = SetSystem.from_sets({"north": {"a": 1.0, "b": 0.5}, "south": ["b", "c"], "empty": []})


class Given(SetSystem):
    n_sets, n_elements = 2, 3

    def __init__(self, elements, weights):
        self.row = elements, weights

    def members(self, index):
        return self.row


class GivenInBulk(Given):
    def entries_above(self, level, sets):
        elements, weights = self.row
        return pwsc.Block.of(
            np.arange(len(sets) + 1) * len(elements), elements * len(sets), weights * len(sets)
        )


@pytest.mark.parametrize(
    "layout", [np.array, sparse.csr_array, lambda rows: [dict(enumerate(row)) for row in rows]]
)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "inf"), (-1.0, "negative")])
def test_a_bad_weight_is_located(layout, value, cause):
    weights = layout([[1.0, 1.0], [value, 1.0]])
    with pytest.raises(ValueError, match=f"set 1 gives element 0 .*{cause}"):
        (SetSystem.from_sets if isinstance(weights, list) else SetSystem.from_matrix)(weights)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_bad_cost_is_located(layout, value):
    with pytest.raises(ValueError, match="site 0 gives client 1"):
        PMedian(layout([[1.0, 1.0], [value, 1.0]]), 1)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: SetSystem.from_sets({}), "empty"),
        (lambda: SetSystem.from_sets({"a": []}), "no elements"),
        (lambda: SetSystem.from_sets({"a": "text"}), "set 'a' must list"),
        (lambda: SetSystem.from_sets({"a": [1]}, generality={"b": 1}), "unknown set 'b'"),
        (lambda: SetSystem.from_sets({"a": [1]}, generality=-1), "generality"),
        (lambda: SetSystem.from_matrix(np.empty((0, 3))), "empty"),
        (lambda: SetSystem.from_matrix([1, 2]), "2 dimensions"),
        (lambda: SetSystem.from_matrix([["a"]]), "only numbers"),
        (lambda: PMedian.from_points([], 1), "empty"),
        (lambda: PMedian.from_points(pd.DataFrame({"x": [1, np.nan]}, ["p", "q"]), 1), "row 'q', column 'x'"),
        (lambda: PMedian.from_points([[0, 0]], 1, sites=[[0, 0, 0]]), "columns"),
        (lambda: PMedian.from_points([[120, 10]], 1, metric="haversine"), "latitude"),
        (lambda: pwsc.solve(PMedian.from_points([0, 1], 1, metric="nearness")), "nearness"),
        (lambda: Problem(np.eye(2), k=1), "SetSystem"),
        (lambda: Problem(SYSTEM).replace(kk=1), "kk"),
        (lambda: Problem(SYSTEM).evaluate(["west"]), "unknown set 'west'"),
        (lambda: Problem(SYSTEM).evaluate(["north", "north"]), "twice"),
        (lambda: pwsc.solve(SYSTEM), "needs a Problem"),
        (lambda: PMedian([[1]], 1, overlap=pwsc.Disjoint()), "floors of 0"),
        (lambda: pwsc.KeepHighest(-1), "scale"),
        (lambda: pwsc.solve(Problem(SYSTEM, 1, overlap=lambda system, chosen: -1)), "negative"),
    ],
)
def test_bad_data_is_refused_with_the_cause(build, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        build()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": 4}, "only 3"),
        ({"k": 1.5}, "whole number"),
        ({"k": True}, "whole number"),
        ({"k": 1, "max_sets": 2}, "not both"),
        ({"k": 3, "forbidden": ["north"]}, "only 2"),
        ({"k": 1, "forced": ["north", "south"]}, "2 sets are forced"),
        ({"forced": ["west"]}, "unknown set 'west'"),
        ({"forced": [0]}, "unknown set 0"),
        ({"forced": ["north"], "forbidden": ["north"]}, "both forced and forbidden"),
        ({"budget": 1}, "go together"),
        ({"budget": np.nan, "prices": 1}, "budget"),
        ({"budget": 1, "prices": {"north": 1}}, "no value for set 'south'"),
        ({"budget": 1, "prices": [1, -1, 1]}, "set 'south' has -1"),
        ({"outliers": 3}, "leaves nothing"),
        ({"outliers": 0.5}, "count"),
        ({"outliers": -1}, "outliers"),
        ({"outliers": 1, "overlap": pwsc.KeepHighest(2)}, "no outliers"),
        ({"element_weights": [1, 2]}, "each of 3"),
        ({"element_weights": [1, np.nan, 1]}, "element 'b' has NaN"),
        ({"element_weights": pd.Series([1, 2, 3])}, "unknown element 0"),
        ({"overlap": pwsc.Disjoint}, "overlap must be"),
    ],
)
def test_a_bad_option_is_refused_with_the_cause(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Problem(SYSTEM, **options)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"solver": "magic"}, "no solver named 'magic'.*greedy"),
        ({"solver": pwsc.solvers.Greedy}, "instance"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": np.nan}, "time_limit"),
        ({"start": ["west"]}, "start has the unknown set"),
    ],
)
def test_a_bad_setting_is_refused_with_the_cause(settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pwsc.solve(Problem(SYSTEM, 1), **settings)


@pytest.mark.parametrize("system", [Given, GivenInBulk])
@pytest.mark.parametrize(
    ("elements", "weights", "cause"),
    [
        ([3], [1.0], "out of range"),
        ([-1], [1.0], "out of range"),
        ([2**32], [1.0], "out of range"),
        ([1, 1], [1.0, 2.0], "twice"),
        ([0], [np.nan], "NaN"),
        ([0], [-1.0], "negative"),
        ([0, 1], [1.0], "weights"),
    ],
)
def test_a_faulty_system_never_reaches_a_kernel(system, elements, weights, cause):
    with pytest.raises(ValueError, match=cause):
        pwsc.solve(Problem(system(elements, weights), 1))


@pytest.mark.parametrize("chosen", [[3], [-1], [0, 0]])
def test_a_faulty_solver_never_reaches_a_kernel(chosen):
    class Faulty(pwsc.Solver):
        def solve(self, problem, run):
            run.offer(chosen)

    with pytest.raises(ValueError, match="distinct set indices"):
        pwsc.solve(Problem(SYSTEM), Faulty())


def test_unsorted_and_repeated_sparse_entries_mean_what_they_do_in_scipy():
    matrix = sparse.csr_array(([1.0, 2.0, 4.0, 0.0, 5.0], [2, 0, 2, 1, 0], [0, 4, 5]))
    assert Problem(SetSystem.from_matrix(matrix)).evaluate([0, 1]).values.tolist() == [5, 0, 5]
    assert matrix.indices.tolist() == [2, 0, 2, 1, 0]


def test_sets_that_cannot_fit_in_memory_are_refused_with_a_way_out():
    system = Given(np.arange(10**5), 1.0)
    system.n_sets, system.n_elements = 10**7, 10**5
    with pytest.raises(pwsc.TooLargeError, match=r"GB.*entries_above"):
        Problem(system, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 2, "budget": 1, "prices": 1}, "over the budget"),
        ({"forced": ["north", "south"], "overlap": pwsc.Disjoint()}, "element 'b'"),
        ({"k": 3, "overlap": pwsc.Disjoint()}, "no overlap"),
    ],
)
def test_infeasibility_is_explained(options, cause):
    with pytest.raises(pwsc.InfeasibleError, match=cause):
        pwsc.solve(Problem(SYSTEM, **options))
