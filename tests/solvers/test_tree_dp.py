import networkx as nx
import numpy as np
import pytest

import pwsc
from pwsc.problems import KMeansOutliers, PMedian
from pwsc.solvers import BranchAndBound, CpSat, Exhaustive, Greedy, LocalSearch, TreeDP


def separated(seed, k=3, size=12, n_outliers=3):
    rng = np.random.default_rng(seed)
    sites = 100.0 * rng.permutation(np.indices((4, 4)).reshape(2, -1).T)
    blobs = np.repeat(sites[:k], size, axis=0) + rng.normal(size=(k * size, 2))
    return rng.permutation(np.vstack([blobs, sites[k : k + n_outliers]]))


@pytest.mark.parametrize("anchored", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_it_reaches_the_optimum_of_separated_clusters(seed, anchored):
    problem = KMeansOutliers(separated(seed), 3, outliers=3)
    exact = pwsc.solve(problem, CpSat())
    assert exact.status == "optimal"
    assert pwsc.solve(problem, TreeDP(anchored=anchored)).objective == pytest.approx(exact.objective)


@pytest.mark.parametrize("solver", [Greedy(), LocalSearch(), CpSat(), BranchAndBound(), TreeDP()], ids=repr)
def test_every_solver_leaves_out_one_wild_value(solver):
    result = pwsc.solve(KMeansOutliers([0, 1, 2, 10, 11, 12, 1000], 2, outliers=1), solver)
    assert result.labels.tolist() in ([0, 0, 0, 1, 1, 1, -1], [1, 1, 1, 0, 0, 0, -1])
    assert solver == Greedy() or sorted(result.chosen) == [1, 4]
    assert "centres are data points" in result.notes


@pytest.mark.parametrize("weight", [0.37, 1e6])
def test_a_price_stands_in_for_a_budget_that_cannot_be_counted(weight):
    points = separated(0)
    weighted = KMeansOutliers(points, 3, outliers=3 * weight, element_weights=np.full(len(points), weight))
    optimum = pwsc.solve(KMeansOutliers(points, 3, outliers=3), BranchAndBound()).objective
    assert pwsc.solve(weighted, TreeDP()).objective == pytest.approx(weight * optimum)


def test_a_bad_tree_gives_a_worse_answer_that_is_not_called_optimal():
    problem = KMeansOutliers([0, 1, 2, 10, 11, 12, 30, 31, 32], 3)
    result = pwsc.solve(problem, TreeDP(tree=[-1, 0, 0, 0, 0, 0, 0, 0, 0]))
    assert result.bound <= 6 < result.objective
    assert result.status == "feasible"
    assert pwsc.solve(problem, TreeDP(), certify=False).status == "feasible"


def test_a_networkx_tree_is_matched_by_name():
    graph = nx.relabel_nodes(nx.random_labeled_tree(12, seed=1), lambda node: f"town {11 - node}")
    problem = PMedian.from_graph(graph, 3)
    optimum = pwsc.solve(problem, Exhaustive()).objective
    assert pwsc.solve(problem, TreeDP(graph)).objective == optimum
    assert pwsc.solve(problem, TreeDP()).objective == optimum


class Windows(pwsc.SetSystem):
    n_elements, n_sets, generality = 16, 14, 0.8
    signal = np.random.default_rng(0).random(16) ** 2

    def members(self, index):
        days = np.arange(index, index + 3)
        return days, self.signal[days]


class WindowsOnAPath(Windows):
    def tree(self):
        return nx.path_graph(self.n_elements)


@pytest.mark.parametrize("options", [{"k": 2}, {"max_sets": 3}, {}, {"k": 2, "forbidden": [4, 9]}])
def test_a_users_own_intervals_are_solved_exactly_on_their_path(options):
    problem = pwsc.Problem(WindowsOnAPath(), **options)
    assert pwsc.solve(problem, TreeDP()).objective == pytest.approx(
        pwsc.solve(problem, Exhaustive()).objective
    )


def test_it_separates_blobs_with_balls():
    points = separated(0, size=40, n_outliers=0)
    labels = pwsc.solve(pwsc.problems.BallCover(points, 3), TreeDP()).labels
    covered = labels >= 0
    assert covered.mean() > 0.8
    assert len(set(zip(labels[covered], map(tuple, np.rint(points[covered] / 100)), strict=True))) == 3


def test_a_long_path_needs_no_recursion():
    positions = np.arange(5000.0)
    problem = PMedian(abs(positions[:, None] - [100, 1250, 2500, 3750]), 2)
    result = pwsc.solve(problem, TreeDP(tree=np.arange(5000) - 1), certify=False)
    assert result.chosen.tolist() == [1, 3]


def test_it_answers_with_no_time():
    assert len(pwsc.solve(KMeansOutliers(separated(0), 3, outliers=3), TreeDP(), time_limit=0).chosen) == 3


def test_a_table_too_large_is_refused_with_its_size():
    problem = KMeansOutliers(np.arange(300_000.0), 50, outliers=1000)
    with pytest.raises(pwsc.UnsupportedProblemError, match=r"300,000 elements x 300,000 sets.* GB"):
        pwsc.solve(problem, TreeDP())


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"forced": [0]}, "forced"),
        ({"budget": 2, "prices": 1}, "money"),
        ({"overlap": pwsc.Disjoint()}, "overlap"),
    ],
)
def test_it_declines_what_it_cannot_honour(options, reason):
    with pytest.raises(pwsc.UnsupportedProblemError, match=reason):
        pwsc.solve(pwsc.Problem(Windows(), 2, **options), TreeDP())


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ([-1, 0, 1], "4 whole numbers"),
        ([-1, 0, 1, 7], "out of range"),
        ([-1, -1, 0, 1], "one root"),
        ([-1, 0, 3, 2], "does not connect point 2"),
        (nx.cycle_graph(4), "cycle"),
        (nx.path_graph(3), "does not connect point 3"),
        (nx.path_graph(5), "unknown point 4"),
    ],
)
def test_what_is_no_tree_over_the_elements_is_refused(tree, cause):
    with pytest.raises(ValueError, match=cause):
        pwsc.solve(KMeansOutliers([0, 1, 2, 3], 2), TreeDP(tree))
