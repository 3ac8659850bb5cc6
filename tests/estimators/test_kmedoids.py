import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pwsc.estimators import KMedoids

BLOBS = make_blobs(300, 3, centers=4, random_state=0)[0]


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([KMedoids(3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "cosine", "mahalanobis", lambda a, b: abs(a - b).max()]
)
def test_a_certified_fit_is_the_best_of_all_choices(metric):
    X = BLOBS[:14]
    distances = pairwise_distances(X, metric=metric)
    best = min(distances[:, rows].min(axis=1).sum() for rows in combinations(range(14), 3))
    model = KMedoids(3, metric, certify=True).fit(X)
    assert (model.inertia_, model.bound_, model.gap_) == pytest.approx((best, best, 0))
    assert_allclose(model.transform(X), distances[:, model.medoid_indices_], atol=1e-7)
    assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float32])
def test_a_large_asymmetric_matrix_is_read_as_rows_by_medoids(layout):
    rng = np.random.default_rng(0)
    matrix = layout(rng.random((2100, 2100)) + 1)
    matrix[:1000, 5], matrix[1000:, 9] = 0.5, 0.25
    model = KMedoids(2, "precomputed").fit(matrix)
    assert (model.medoid_indices_.tolist(), model.inertia_) == ([5, 9], 775)
    assert_array_equal(model.predict(matrix[995:1005]), [0] * 5 + [1] * 5)


def test_precomputed_and_sparse_input_agree_with_points():
    expected = KMedoids(4, certify=True).fit(BLOBS)
    distances = pairwise_distances(BLOBS)
    near_pairs = sparse.csr_array(np.where(distances < 6, distances, 0))
    for X, metric in (
        (distances, "precomputed"),
        (near_pairs, "precomputed"),
        (sparse.csr_array(BLOBS), "euclidean"),
    ):
        model = KMedoids(4, metric, certify=True).fit(X)
        assert set(model.medoid_indices_) == set(expected.medoid_indices_)
        assert model.inertia_ == pytest.approx(expected.inertia_)


def test_weights_stand_for_repeated_rows():
    X = np.array([(0, 0), (1, 0), (0, 1), (9, 9), (9, 8), (8, 9)])
    assert KMedoids(1).fit(X, sample_weight=[1, 100, 1, 1, 1, 1]).medoid_indices_.tolist() == [1]


def test_a_fixed_medoid_counts_towards_k_and_is_found_by_name():
    table = pd.DataFrame({"x": [0, 1, 10, 11, 0]}, index=list("abcde"))
    model = KMedoids(2, fixed=["e"]).fit(table)
    assert model.inertia_ == 2
    assert "e" in model.medoid_names_
    assert table.index[model.medoid_indices_].tolist() == model.medoid_names_


def test_one_wild_value_is_left_out():
    X = column(0, 1, 2, 10, 11, 12, 1000)
    model = KMedoids(2, outliers=1).fit(X)
    assert sorted(model.cluster_centers_.ravel()) == [1, 11]
    assert model.labels_[-1] == -1
    assert_array_equal(model.predict(X), model.labels_)


def test_too_few_distinct_points_get_a_warning_and_no_repeated_pick():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct points"):
        model = KMedoids(4).fit(column(0, 0, 0, 5, 5, 5))
    assert (len(set(model.medoid_indices_)), model.inertia_) == (4, 0)


@pytest.mark.parametrize("to_unit", [np.asarray, np.radians])
def test_longitude_wraps_around(to_unit):
    labels = KMedoids(2, "haversine").fit_predict(to_unit([(0, 179), (0, -179), (0, 0)]))
    assert labels[0] == labels[1] != labels[2]


@pytest.mark.parametrize("as_start", [lambda rows: rows, lambda rows: BLOBS[rows] + 1e-6])
def test_with_no_iterations_the_start_is_the_answer(as_start):
    model = KMedoids(3, init=as_start([7, 8, 200]), max_iter=0).fit(BLOBS)
    assert sorted(model.medoid_indices_) == [7, 8, 200]


@pytest.mark.parametrize(("metric", "outliers"), [("euclidean", 0), ("manhattan", 0.02)])
def test_a_summarised_fit_is_nearly_as_good_and_claims_no_bound(metric, outliers):
    X = make_blobs(3000, 4, centers=8, center_box=(-30, 30), random_state=1)[0]
    whole = KMedoids(8, metric, outliers=outliers, fixed=[11]).fit(X)
    model = KMedoids(8, metric, outliers=outliers, fixed=[11], summary_size=300, certify=True).fit(X)
    costs = np.sort(pairwise_distances(X, X[model.medoid_indices_], metric).min(axis=1))
    assert model.inertia_ == pytest.approx(costs[: round(3000 * (1 - outliers))].sum())
    assert model.inertia_ < 1.01 * whole.inertia_
    assert 11 in model.medoid_indices_
    assert model.bound_ is model.gap_ is None


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_screening_does_not_overlook_lone_far_rows(seed):
    X = np.random.default_rng(seed).normal(size=(6000, 8))
    X[:5] += 1e5 * np.eye(5, 8)
    assert set(range(5)) < set(KMedoids(8, random_state=seed).fit(X).medoid_indices_)


def test_it_works_in_a_searched_and_pickled_pipeline():
    pipeline = make_pipeline(StandardScaler(), KMedoids(init="k-medoids++", method="alternate"))
    search = GridSearchCV(pipeline, {"kmedoids__n_clusters": [2, 4]}, cv=2).fit(BLOBS)
    assert search.best_params_ == {"kmedoids__n_clusters": 4}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(BLOBS), search.best_estimator_[-1].labels_)


def test_a_fit_on_a_matrix_does_not_store_it_in_its_pickle():
    model = KMedoids(4, "precomputed").fit(distances := pairwise_distances(BLOBS))
    assert len(pickle.dumps(model)) < distances.nbytes / 10


def test_scaling_undoes_the_units():
    stretched = BLOBS * [1, 1e6, 1e-3]
    first, second = KMedoids(4, scale=True).fit(BLOBS), KMedoids(4, scale=True).fit(stretched)
    assert_array_equal(first.medoid_indices_, second.medoid_indices_)
    assert_allclose(second.cluster_centers_, stretched[second.medoid_indices_])


@pytest.mark.parametrize(
    ("settings", "X", "cause"),
    [
        ({}, column(0, np.nan, 2), "NaN.*row 1"),
        ({"metric": "precomputed"}, [[0, np.nan], [1, 0]], "column 1 gives row 0 the cost NaN"),
        ({"metric": "precomputed"}, [[0, -1], [1, 0]], "negative cost"),
        ({"metric": "precomputed"}, np.ones((3, 2)), "square"),
        ({"n_clusters": 9}, column(0, 1), "n_samples=2"),
        ({"fixed": [5]}, column(0, 1), "unknown row 5"),
        ({"metric": "nearness"}, column(0, 1, 2), "nearness"),
    ],
)
def test_bad_input_is_refused_with_the_cause(settings, X, cause):
    with pytest.raises(ValueError, match=cause):
        KMedoids(**{"n_clusters": 2} | settings).fit(X)
