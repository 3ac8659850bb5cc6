import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import pwsc
from benchmarks.ball_data import paper_draw, weighted_f1, with_noise
from pwsc.problems import BallCover, Balls, Likelihood, Profile, Published
from pwsc.problems.balls import distances, survey, system

CORNERS = [[0, 0], [12, 0], [0, 12], [14, 14]]
X, CLASSES = make_blobs(400, centers=CORNERS, random_state=0)
FEW = np.random.default_rng(1).normal(size=(12, 2))


def labels_of(points, k=4, **settings):
    return pwsc.solve(BallCover(points, k, **settings)).labels


def members_of(problem):
    return [
        dict(zip(*map(list, problem.system.members(ball)), strict=True))
        for ball in range(problem.system.n_sets)
    ]


def published_balls(points, theta, penalty, unit):
    """The paper's definition, word for word: for each set of members, the heaviest ball."""
    heaviest = {}
    for row in cdist(points, points):
        weights, level = {}, 0
        while len(weights) < len(points):
            for point in np.flatnonzero(row < unit * (1 + theta) ** level):
                weights.setdefault(point, 1 / (level + 1))
            ball = (round(sum(weights.values()), 9), -penalty * (1 + theta) ** level)
            heaviest[frozenset(weights)] = max(ball, heaviest.get(frozenset(weights), ball))
            level += 1
    return heaviest


@pytest.mark.parametrize("unit", [0.4, "smallest", "neighbour"])
def test_published_balls_follow_the_definition(unit):
    ascending = np.sort(cdist(FEW, FEW))
    length = {"smallest": ascending[:, 1].min(), "neighbour": np.median(ascending[:, 3])}.get(unit, unit)
    problem = BallCover(FEW, 1, profile=Published(theta=0.3, penalty=0.2, unit=unit, plateau=None))
    expected = published_balls(FEW, 0.3, 0.2, length)
    assert problem.system.n_sets == len(expected)
    for members, generality in zip(members_of(problem), problem.system.generality, strict=True):
        assert (sum(members.values()), -generality) == pytest.approx(expected[frozenset(members)])


@pytest.mark.parametrize(("plateau", "spans_clusters"), [(0.15, False), (0.0, False), (None, True)])
def test_the_plateau_stops_a_ball_at_its_own_cluster(plateau, spans_clusters):
    centre = int(np.linalg.norm(X, axis=1).argmin())
    largest = members_of(BallCover(X, max_sets=4, profile=Published(plateau=plateau), centres=[centre]))[-1]
    assert len(largest) > 85
    assert (len(set(CLASSES[list(largest)])) > 1) == spans_clusters


@pytest.mark.parametrize("profile", ["likelihood", "published"])
def test_the_answer_is_the_best_pair_of_balls(profile):
    problem = BallCover(FEW, 2, profile=profile)
    weights = np.array(
        [[members.get(point, 0) for point in range(len(FEW))] for members in members_of(problem)]
    )
    pairs = map(list, combinations(range(len(weights)), 2))
    best = max(weights[pair].max(axis=0).sum() - problem.system.generality[pair].sum() for pair in pairs)
    result = pwsc.solve(problem)
    assert result.objective == pytest.approx(best)
    assert result.bound >= best - 1e-9


@pytest.mark.parametrize(
    "solver", ["auto", "greedy", "grow-shrink", "local-search", "branch-and-bound", "tree-dp"]
)
@pytest.mark.parametrize("profile", ["likelihood", "published"])
def test_solvers_find_the_blobs(solver, profile):
    result = pwsc.solve(BallCover(X[:120], 4, profile=profile), solver, certify=False)
    assert adjusted_rand_score(CLASSES[:120], result.labels) > 0.85


def test_it_comes_close_to_the_bayes_classifier():
    points, classes, bayes = paper_draw(1)
    assert weighted_f1(classes, labels_of(points)) > weighted_f1(classes, bayes) - 0.012


@pytest.mark.parametrize("columns", [2, 10, 50])
def test_the_background_adapts_to_the_noise(columns):
    points, classes = make_blobs(900, columns, centers=4, center_box=(-20, 20), random_state=3)
    assert np.mean(labels_of(points) < 0) < 0.01
    noisy, classes = with_noise(points, classes, 0.15)
    labels = labels_of(noisy)
    assert np.mean(labels[classes < 0] < 0) > 0.75
    assert adjusted_rand_score(classes, labels) > 0.93


def test_a_dense_cluster_is_not_split_to_merge_sparse_ones():
    points, classes = make_blobs(
        [900, 50, 50, 50], centers=CORNERS, cluster_std=[0.3, 1, 1, 1], random_state=0
    )
    assert adjusted_rand_score(classes, labels_of(points)) > 0.99


def test_scale_shift_order_and_a_near_duplicate_change_nothing():
    points = make_blobs(900, centers=CORNERS, cluster_std=3, random_state=0)[0]
    labels = labels_of(points)
    for changed in (
        labels_of(points * 1e-30),
        labels_of(points * 1e30),
        labels_of(points + 1e9),
        labels_of(points[::-1])[::-1],
        labels_of(np.vstack([points[7] + 1e-10, points]))[1:],
    ):
        assert adjusted_rand_score(labels, changed) > 0.99


@pytest.mark.parametrize("profile", ["likelihood", "published"])
@pytest.mark.parametrize("wild", [1e12, 3e38, 1e70])
def test_a_wild_point_is_only_an_outlier(wild, profile):
    labels = labels_of(np.vstack([[wild, 0], X]), profile=profile)
    assert labels[0] == -1
    assert adjusted_rand_score(CLASSES, labels[1:]) > 0.95


@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "chebyshev", "cosine", "mahalanobis", "sqeuclidean"]
)
def test_a_metric_acts_as_its_matrix(metric, monkeypatch):
    monkeypatch.setattr(distances, "_MOST_STORED_POINTS", 0)
    points = X[:150] - 6
    labels = labels_of(points, metric=metric)
    assert adjusted_rand_score(CLASSES[:150], labels) > 0.9
    assert np.array_equal(labels, labels_of(cdist(points, points, metric).clip(0), metric="precomputed"))


def test_sparse_points_and_a_function_as_metric():
    labels = labels_of(X[:60])
    assert np.array_equal(labels, labels_of(sparse.csr_array(X[:60])))
    assert np.array_equal(labels, labels_of(X[:60], metric=lambda a, b: np.hypot(*(a - b))))


def test_the_tree_of_a_matrix_is_as_short_as_that_of_its_points():
    def length(parents):
        return np.linalg.norm(FEW - FEW[parents], axis=1)[parents >= 0].sum()

    from_matrix = BallCover(cdist(FEW, FEW), 2, metric="precomputed").system.tree()
    assert length(from_matrix) == pytest.approx(length(BallCover(FEW, 2).system.tree()))


def test_weights_act_as_repeats():
    weights = np.random.default_rng(0).integers(4, size=len(X))
    weighted = pwsc.solve(BallCover(X, 4, element_weights=weights))
    repeated = pwsc.solve(BallCover(np.repeat(X, weights, axis=0), 4))
    assert weighted.objective == pytest.approx(repeated.objective)


@pytest.mark.parametrize("weights", [None, np.linspace(0.001, 0.002, len(X))])
def test_a_sample_is_enough_to_fit_the_balls(weights, monkeypatch):
    monkeypatch.setattr(survey, "_WHOLE_UP_TO", 100)
    result = pwsc.solve(BallCover(X, 4, element_weights=weights))
    assert adjusted_rand_score(CLASSES, result.labels) > 0.97
    assert "centres are a sample" in result.notes[0]


@pytest.mark.parametrize("stored", [0, 10**6])
def test_bulk_operations_agree_with_the_distances(stored, monkeypatch):
    monkeypatch.setattr(system, "_MOST_STORED_DISTANCES", stored)
    monkeypatch.setattr(distances, "_CELLS_PER_CHUNK", 300)
    problem, rng = BallCover(X[:60], 4, centres="all"), np.random.default_rng(0)
    sets, level = rng.permutation(problem.system.n_sets)[:100], rng.uniform(0, 3, 60)
    weights = problem.balls.weights(cdist(X[:60], X[problem.centres])).T
    block, found = problem.system.entries_above(level, sets), np.zeros((100, 60))
    found[block.row_of_entry(), block.elements] = block.weights
    assert found == pytest.approx(np.where(weights[sets] > level, weights[sets], 0))
    members = [set(np.flatnonzero(row)) for row in weights]
    for ball in sets[:10]:
        assert list(problem.system.supersets(ball)) == [
            i for i, other in enumerate(members) if other > members[ball]
        ]
        assert list(problem.system.subsets(ball)) == [
            i for i, other in enumerate(members) if other < members[ball]
        ]


def test_memberships_are_shares_of_the_weights():
    points = pd.DataFrame(
        np.vstack([make_blobs(400, centers=CORNERS, cluster_std=3, random_state=0)[0], [[90, 90]]]),
        index=[f"p{i}" for i in range(401)],
    )
    problem = BallCover(points, 4, outliers=5)
    result = pwsc.solve(problem)
    shares, is_kept = problem.memberships(result), result.labels >= 0
    assert shares.sum(axis=1) == pytest.approx(1.0 * is_kept)
    assert np.array_equal(shares.argmax(axis=1)[is_kept], result.labels[is_kept])
    assert ((shares > 0.05) & (shares < 0.95)).any()
    assert result.per_element()["set"]["p400"] is None
    assert pickle.loads(pickle.dumps(problem)).evaluate(result.chosen).objective == result.objective


class Discs(Profile):
    def __init__(self, radius=3.0, share=1.0):
        self.radius, self.share = radius, share

    def balls(self, survey, centres):
        centres = survey.central_points()[0]
        ones = np.ones(len(centres))
        return Balls(
            centres, self.radius * ones, 0 * ones, ones, lambda distances, _: 0 * distances + self.share
        )


def test_a_profile_plugs_in():
    problem = BallCover(X, 4, profile=Discs())
    result = pwsc.solve(problem)
    assert result.objective == (cdist(X, X[problem.centres[result.chosen]]).min(axis=1) < 3).sum() > 380


@pytest.mark.parametrize(
    ("points", "k", "expected"),
    [
        ([[5.0]], 1, [0]),
        ([[1.0, 2.0]] * 30, 1, [0] * 30),
        ([[1.0, 2.0]] * 30, 3, [0] * 30),
        ([0.0, 4, 9], 3, [0, 1, 2]),
        ([0.0] * 20 + [1.0] * 20, 2, [0] * 20 + [1] * 20),
        ([0.0, 1, 2, 10, 11, 12, 1000], 2, [0, 0, 0, 1, 1, 1, -1]),
    ],
)
def test_degenerate_data(points, k, expected):
    labels = labels_of(np.array(points), k)
    assert adjusted_rand_score(expected, labels) == 1
    assert np.array_equal(labels < 0, np.less(expected, 0))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: BallCover([[0, 1], [2, np.nan]], 1), "row 1, column 1"),
        (lambda: BallCover(np.empty((0, 2)), 1), "empty"),
        (lambda: BallCover(FEW, 13), "only 12 points"),
        (lambda: BallCover(FEW, 0), "k must be at least 1"),
        (lambda: BallCover(FEW, 2, profile="flat"), "profile must be"),
        (lambda: BallCover(FEW, 2, metric="nearness"), "nearness"),
        (lambda: BallCover(FEW, 2, metric="precomputed"), "square"),
        (lambda: BallCover(-np.ones((2, 2)), 1, metric="precomputed"), "row 0, column 0"),
        (lambda: BallCover(FEW, 2, centres=[12]), "unknown point 12"),
        (lambda: BallCover(FEW, 2, element_weights=-np.ones(12)), "negative"),
        (lambda: BallCover(FEW, 2, profile=Published(theta=1e-12, plateau=None)), "raise theta"),
        (lambda: BallCover(FEW, 2, profile=Discs(radius=-1)), "radii must be positive"),
        (lambda: labels_of(FEW, 2, profile=Discs(share=-1)), "falloff"),
        (lambda: Published(theta=0), "theta"),
        (lambda: Published(unit="mile"), "unit must be"),
        (lambda: Likelihood(evenness=2), "evenness"),
    ],
)
def test_bad_input_is_named(build, cause):
    with pytest.raises((ValueError, pwsc.TooLargeError), match=cause):
        build()
