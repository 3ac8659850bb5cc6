import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import mahalanobis
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.ball_data import with_noise
from pwsc.estimators import BallCoverDetector
from pwsc.estimators.ball_shape import BallShape

X, CLASSES = with_noise(*make_blobs(1000, 6, centers=5, random_state=0), 0.05)


@parametrize_with_checks([BallCoverDetector()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_it_ranks_the_noise_lowest_in_any_units():
    scores = BallCoverDetector().fit(X).score_samples(X)
    assert roc_auc_score(CLASSES >= 0, scores) > 0.99
    changed = X * np.logspace(-6, 6, 6) + 1
    assert BallCoverDetector().fit(changed).score_samples(changed) == pytest.approx(scores, rel=1e-5)


def test_a_clump_of_outliers_does_not_hide_itself():
    points = np.vstack([X[CLASSES >= 0], 20 + 0.1 * X[:25]])
    assert (BallCoverDetector(contamination=0.03).fit_predict(points)[-25:] == -1).all()


def test_blanks_are_scored_on_the_other_columns():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    holed[0] = np.nan
    detector = BallCoverDetector().fit(holed)
    assert roc_auc_score(CLASSES >= 0, detector.score_samples(holed)) > 0.98
    blank = detector.explain(holed).iloc[0]
    assert (blank["ball"], blank["columns"], detector.predict(holed)[0]) == (-1, (), 1)


@pytest.mark.parametrize("n_points", [4, 50])
def test_a_distance_with_blanks_is_that_of_the_marginal(n_points):
    rng = np.random.default_rng(0)
    group = rng.normal(size=(n_points, 5)) @ rng.normal(size=(5, 5))
    covariance = np.cov(group.T, ddof=0)
    covariance += (0.01 + min(1, 5 / n_points)) * np.trace(covariance) / 5 * np.eye(5)
    points = np.where(rng.random((20, 5)) < [0, 0.3, 0.3, 0.3, 0.3], np.nan, rng.normal(size=(20, 5)))
    shape = BallShape([group])
    balls, distances = shape.nearest(points)
    for point, distance, blame in zip(points, distances, shape.blame(points, balls), strict=True):
        known = ~np.isnan(point)
        expected = mahalanobis(
            point[known], group.mean(axis=0)[known], np.linalg.inv(covariance[known][:, known])
        )
        assert distance == pytest.approx(expected / np.sqrt(known.mean()))
        assert blame.sum() == pytest.approx(expected**2)


def test_it_names_the_column_that_puts_a_row_outside():
    table = pd.DataFrame(X[CLASSES >= 0], columns=list("abcdef")).rename(index="row {}".format)
    table.loc["row 7", "d"] += 40
    detector = BallCoverDetector().fit(table)
    reasons = detector.explain(table)
    assert reasons["score"].idxmin() == "row 7"
    assert reasons.loc["row 7", "columns"] == ("d",)
    assert reasons.loc["row 7", "distance"] > 1 > reasons["distance"].median()
    assert np.mean(CLASSES[reasons["center"]] == CLASSES[: len(table)]) > 0.95


def test_a_search_over_a_pipeline_prefers_enough_balls():
    search = GridSearchCV(
        make_pipeline(BallCoverDetector()),
        {"ballcoverdetector__n_balls": [1, 5]},
        scoring="roc_auc",
        cv=StratifiedKFold(2),
    )
    assert search.fit(X, CLASSES >= 0).best_params_ == {"ballcoverdetector__n_balls": 5}


def test_equal_rows_are_all_normal():
    detector = BallCoverDetector().fit(np.ones((40, 3)))
    assert detector.predict([[1, 1, 1], [1, 5, 1]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("settings", "points", "cause"),
    [
        ({"contamination": 0.7}, X, "contamination"),
        ({"n_balls": []}, X, "n_balls"),
        ({}, X * np.nan, "only blanks"),
    ],
)
def test_bad_input_is_named(settings, points, cause):
    with pytest.raises(ValueError, match=cause):
        BallCoverDetector(**settings).fit(points)
