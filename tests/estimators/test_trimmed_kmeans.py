import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pwsc.estimators import TrimmedKMeans
from pwsc.solvers import TreeDP

WILD = np.array([0, 1, 2, 10, 11, 12, 1000.0])[:, None]


def blobs(n_rows, k=6, seed=0):
    """Points and their classes. The first 5% are outliers."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n_rows)
    points = 15.0 * np.eye(k)[truth] + rng.normal(size=(n_rows, k))
    truth[: n_rows // 20] = -1
    points[truth < 0] = rng.uniform(30, 80, (n_rows // 20, k)) * rng.choice([-1, 1], (n_rows // 20, k))
    return points, truth


@parametrize_with_checks([TrimmedKMeans()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("solver", [None, "cp-sat", "branch-and-bound", TreeDP()])
def test_one_wild_value_moves_no_centre(solver):
    model = TrimmedKMeans(2, outliers=1, solver=solver).fit(WILD)
    assert sorted(model.cluster_centers_.ravel()) == [1, 11]
    assert (model.inertia_, model.labels_[-1]) == (4, -1)


@pytest.mark.parametrize("n_rows", [400, 6000, 70_000])
@pytest.mark.parametrize("change", ["none", "far outliers", "shifted", "shrunk", "float32", "sorted"])
def test_the_planted_clusters_are_found_and_exactly_the_outliers_dropped(n_rows, change):
    points, truth = blobs(n_rows)
    order = np.argsort(truth) if change == "sorted" else np.arange(n_rows)
    changed = {
        "far outliers": np.where(truth[:, None] < 0, points * 1e10, points),
        "shifted": points + 1e9,
        "shrunk": points * 1e-9,
        "float32": points.astype(np.float32),
    }.get(change, points)[order]
    changed.flags.writeable = False
    model = TrimmedKMeans(6).fit(changed)
    assert adjusted_rand_score(truth[order], model.labels_) == 1
    assert ((model.labels_ < 0) == (truth[order] < 0)).all()
    assert (model.predict(changed) == model.labels_).all()


def test_the_cost_is_that_of_the_centres_and_they_are_the_means():
    points = np.random.default_rng(0).standard_t(3, size=(3000, 2))
    model = TrimmedKMeans(4, outliers=100, tol=0).fit(points)
    costs = np.sort(cdist(points, model.cluster_centers_, "sqeuclidean").min(axis=1))
    means = [points[model.labels_ == label].mean(axis=0) for label in range(4)]
    assert model.inertia_ == pytest.approx(costs[:-100].sum()) == -model.score(points)
    np.testing.assert_allclose(model.cluster_centers_, means)


def test_with_no_outliers_a_tiny_far_cluster_is_kept_and_kmeans_is_matched():
    points, truth = blobs(60_000)
    points = np.vstack([points[truth >= 0], np.full((3, 6), 900.0)])
    model = TrimmedKMeans(7, outliers=0).fit(points)
    assert np.bincount(model.labels_).min() == 3
    assert model.inertia_ <= 1.0001 * KMeans(7, n_init=3, random_state=0).fit(points).inertia_
    assert model.predict([[1e9] * 6]) >= 0


@pytest.mark.parametrize("scale", [False, True])
def test_weights_act_as_repeated_rows(scale):
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(200, 2)), rng.integers(4, size=200)
    weighted = TrimmedKMeans(5, outliers=17, scale=scale).fit(points, sample_weight=weights)
    repeated = TrimmedKMeans(5, outliers=17, scale=scale).fit(np.repeat(points, weights, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_a_share_of_small_weights_is_not_rounded_away():
    points, truth = blobs(4000)
    model = TrimmedKMeans(6).fit(points, sample_weight=np.full(4000, 1 / 4000))
    assert ((model.labels_ < 0) == (truth < 0)).all()


def test_scaling_undoes_a_columns_unit_in_spite_of_wild_values():
    points, truth = blobs(2000)
    points[:50, 0] = 1e12
    points *= [1, 1e6, 1e-6, 1, 1, 1]
    model = TrimmedKMeans(6, scale=True).fit(points)
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_allclose(model.cluster_centers_[0], points[model.labels_ == 0].mean(axis=0))
    assert (model.predict(points) == model.labels_).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_bound_holds_for_free_centres(seed):
    points = np.random.default_rng(seed).normal(size=(7, 5))
    optimum = min(
        sum(points[list(part)].var(axis=0).sum() * len(part) for part in (some, set(kept) - set(some)))
        for kept in combinations(range(7), 6)
        for size in (1, 2, 3)
        for some in combinations(kept, size)
    )
    model = TrimmedKMeans(2, outliers=1, certify=True).fit(points)
    assert 0 < model.bound_ <= optimum * (1 + 1e-12) <= model.inertia_ * (1 + 1e-9)


def test_a_bound_on_a_summary_is_not_shown():
    model = TrimmedKMeans(6, certify=True, summary_size=60, solver="branch-and-bound").fit(blobs(1000)[0])
    assert (model.bound_, model.gap_, model.result_.bound) == (None, None, None)
    assert "summary" in model.notes_[0]


def test_too_few_distinct_points_get_a_warning_and_no_repeated_pick():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct points"):
        model = TrimmedKMeans(4, outliers=0).fit([[0.0], [5.0]] * 3)
    assert (model.inertia_, len(set(model.center_indices_)), len(model.cluster_centers_)) == (0, 4, 4)


@pytest.mark.parametrize("n_rows", [20, 40_000])
def test_equal_points_still_lose_exactly_the_outliers(n_rows):
    model = TrimmedKMeans(1, outliers=7).fit(np.ones((n_rows, 2)))
    assert (model.inertia_, (model.labels_ < 0).sum()) == (0, 7)


def test_the_answer_does_not_depend_on_the_threads(monkeypatch):
    points, centres = np.random.default_rng(0).random((70_000, 2)), []
    for threads in "13":
        monkeypatch.setenv("PWSC_THREADS", threads)
        centres.append(TrimmedKMeans(5, max_iter=3).fit(points).cluster_centers_)
    assert (centres[0] == centres[1]).all()


def test_progress_ends_at_the_cost_and_no_time_still_gives_an_answer():
    points, reports = blobs(3000)[0], []
    model = TrimmedKMeans(6, time_limit=0).fit(points, progress=reports.append)
    assert reports[-1].objective == pytest.approx(model.inertia_)
    assert (model.labels_ < 0).sum() == 150


def test_it_works_in_a_searched_and_pickled_pipeline():
    points, truth = blobs(600)
    frame = pd.DataFrame(points, columns=list("abcdef")).sample(frac=1, random_state=0)
    pipeline = make_pipeline(RobustScaler(), TrimmedKMeans(outliers=0.1)).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"trimmedkmeans__n_clusters": [2, 6]}, cv=2).fit(frame)
    labels = pickle.loads(pickle.dumps(search)).predict(frame)
    assert adjusted_rand_score(truth[frame.index][labels >= 0], labels[labels >= 0]) == 1


@pytest.mark.parametrize(
    ("settings", "X", "weights", "cause"),
    [
        ({}, pd.DataFrame({"a": [1, 2, 3], "b": [1, np.nan, 3]}), None, "NaN.*row 1, column 'b'"),
        ({"n_clusters": 8}, WILD, None, "n_clusters=8 is more than n_samples=7"),
        ({"outliers": 7}, WILD, None, "leaves nothing"),
        ({"outliers": 1.5}, WILD, None, "share below 1"),
        ({"solver": "best"}, WILD, None, "no solver named"),
        ({}, WILD, [1, 1, 1, -1, 1, 1, 1], "row 3 has -1"),
    ],
)
def test_bad_input_names_its_cause(settings, X, weights, cause):
    with pytest.raises(ValueError, match=cause):
        TrimmedKMeans(**{"n_clusters": 2} | settings).fit(X, sample_weight=weights)
