import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.ball_data import with_noise
from pwsc.estimators import BallCoverClustering, ball_cover_clustering

CENTRES = [[0, 0], [12, 0], [0, 12], [14, 14], [25, 3]]
CHECKS_ON_POINTS = ("check_clustering", "check_estimators_nan_inf")
CLEAN = make_blobs(500, centers=CENTRES, random_state=0)
X, CLASSES = with_noise(*CLEAN, 0.1)


@parametrize_with_checks([BallCoverClustering(3), BallCoverClustering(2, metric="precomputed")])
def test_scikit_learn_conventions(estimator, check):
    if estimator.metric == "precomputed" and check.func.__name__ in CHECKS_ON_POINTS:
        pytest.skip("this check passes points, whatever the metric")
    check(estimator)


@pytest.mark.parametrize(
    "settings", [{}, {"metric": "mahalanobis"}, {"scale": True}, {"profile": "published"}]
)
def test_predictions_and_memberships_agree_with_the_solver(settings):
    model = BallCoverClustering(5, **settings).fit(X.astype(np.float32))
    assert adjusted_rand_score(CLASSES, model.labels_) > 0.85
    assert np.array_equal(model.labels_, model.result_.labels)
    assert np.array_equal(model.predict(X[::9].astype(np.float32)), model.labels_[::9])
    shares = model.predict_proba(X.astype(np.float32))
    assert shares.sum(axis=1) == pytest.approx(1.0 * (model.labels_ >= 0))
    assert np.array_equal(np.where(shares.any(axis=1), shares.argmax(axis=1), -1), model.labels_)


def test_precomputed_predicts_from_distances_to_the_training_rows():
    model = BallCoverClustering(5, metric="precomputed").fit(cdist(X, X))
    assert np.array_equal(model.predict(cdist(X + 0.3, X)), BallCoverClustering(5).fit(X).predict(X + 0.3))


@pytest.mark.parametrize("points", [CLEAN[0], X, np.vstack([CLEAN[0] * [1, 0.5], [[1e9, 0], [0, -1e6]]])])
def test_auto_counts_the_clusters_and_not_the_outliers(points):
    assert BallCoverClustering("auto").fit(points).n_clusters_ == 5


def test_auto_takes_a_long_cluster_for_one():
    assert (
        BallCoverClustering("auto").fit(np.random.default_rng(0).normal(size=(800, 2)) * [5, 1]).n_clusters_
        == 1
    )


def test_a_sample_has_no_bound_unless_certified(monkeypatch):
    monkeypatch.setattr(ball_cover_clustering, "_WHOLE_UP_TO", 1000)
    points, classes = make_blobs(4000, centers=CENTRES, random_state=0)
    model = BallCoverClustering(5).fit(points)
    assert adjusted_rand_score(classes, model.labels_) > 0.99
    assert np.array_equal(points[model.center_indices_], model.cluster_centers_)
    assert model.result_.bound is None
    assert "a sample of" in model.result_.notes[-1]
    assert BallCoverClustering(5, solver="greedy", certify=True).fit(points).result_.gap < 0.2


def test_scale_makes_the_units_of_columns_irrelevant():
    model = BallCoverClustering(5, scale=True)
    assert np.array_equal(model.fit_predict(X), model.fit_predict(X * [1e6, 1e-3]))


def test_a_search_over_a_pipeline_finds_k():
    pipeline = make_pipeline(StandardScaler(), BallCoverClustering())
    search = GridSearchCV(
        pipeline, {"ballcoverclustering__n_clusters": [2, 5]}, scoring="adjusted_rand_score", cv=2
    )
    assert search.fit(*CLEAN).best_params_ == {"ballcoverclustering__n_clusters": 5}


def test_one_wild_value_and_the_names_of_the_centres():
    table = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12, 1000]}, index=list("abcdefg"))
    reports = []
    model = BallCoverClustering(2).fit(table, progress=reports.append)
    assert model.center_names_ == ["b", "e"]
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert reports[-1].objective == model.result_.objective


def test_longitudes_wrap_around():
    first, second, third = BallCoverClustering(2, metric="haversine").fit_predict(
        [[0, 179], [0, -179], [0, 0]]
    )
    assert first == second != third


def test_too_few_distinct_points_get_a_clear_word():
    with pytest.warns(ConvergenceWarning, match="distinct points"):
        model = BallCoverClustering(4).fit([[0.0, 0]] * 5 + [[3.0, 3]] * 5)
    assert model.labels_.tolist() == [0] * 5 + [1] * 5


def test_a_blank_is_named():
    with pytest.raises(ValueError, match="row 'b', column 'y'"):
        BallCoverClustering(1).fit(pd.DataFrame({"x": [0, 1], "y": [0, np.nan]}, index=["a", "b"]))
