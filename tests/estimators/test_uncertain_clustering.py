import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from pwsc.estimators import UncertainClustering
from pwsc.problems import UncertainObjects
from tests.uncertain_cases import CENTRES, blobs, correlated, observed


def test_uneven_errors_mislead_it_far_less_than_k_means():
    rng, scores = np.random.default_rng(0), []
    for data in (load_iris(), load_wine()) * 2:
        objects = observed(
            scale(data.data), np.exp(rng.uniform(np.log(0.1), np.log(4), data.data.shape)), rng
        )
        labels = (
            UncertainClustering(3).fit_predict(objects),
            KMeans(3, n_init=10, random_state=0).fit_predict(objects.mean),
        )
        scores.append([adjusted_rand_score(data.target, each) for each in labels])
    ours, theirs = np.mean(scores, axis=0)
    assert ours > 1.4 * theirs


def test_centres_and_spread_are_recovered_from_a_summary():
    values, errors, classes = blobs(6000)
    model = UncertainClustering(3, n_init=1).fit(UncertainObjects.normal(values, errors))
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert_allclose(model.cluster_centers_[model.labels_[:3]], CENTRES, atol=0.05)
    assert_allclose(model.spread_, 0.5, atol=0.02)
    assert_array_equal(model.labels_[model.medoid_indices_], range(3))


@pytest.mark.parametrize("seed", range(3))
def test_a_small_tight_cluster_is_picked_out_of_a_field(seed):
    rng = np.random.default_rng(1)
    clean = np.vstack([rng.normal([1.5, -1], 0.05, (50, 2)), rng.standard_t(3, (950, 2))])
    objects = observed(
        clean, np.exp(rng.uniform(np.log(0.02), np.log(0.3), (1000, 1))).repeat(2, axis=1), rng
    )
    model = UncertainClustering(1, outliers=0.96, random_state=seed).fit(objects)
    assert_allclose(model.cluster_centers_[0], [1.5, -1], atol=0.05)
    assert (model.labels_ == 0).sum() == 40
    assert (model.labels_[:50] == 0).sum() >= 32


def test_the_fit_is_a_peak_of_the_likelihood_under_correlated_errors():
    objects, covariances = correlated(size=60, width=2)
    objects = UncertainObjects.multivariate_normal(
        objects.mean * 2 + 12 * (np.arange(60) % 2)[:, None], covariances
    )
    model = UncertainClustering(2).fit(objects)

    def log_densities(centres, spread):
        laws = map(stats.multivariate_normal, objects.mean, covariances + np.diag(spread**2))
        return np.array([law.logpdf(centres) for law in laws]) + np.log(model.weights_)

    def log_likelihood(centres, spread):
        return logsumexp(log_densities(centres, spread), axis=1).sum()

    fitted = log_densities(model.cluster_centers_, model.spread_)
    assert_allclose(
        model.predict_proba(objects), np.exp(fitted - logsumexp(fitted, axis=1)[:, None]), atol=1e-9
    )
    peak = log_likelihood(model.cluster_centers_, model.spread_)
    for step in 0.05 * np.vstack([np.eye(2), -np.eye(2)]):
        assert log_likelihood(model.cluster_centers_ + step, model.spread_) < peak
        assert log_likelihood(model.cluster_centers_, model.spread_ + step) < peak


@pytest.mark.parametrize("wild", [1e3, 1e12])
def test_exactly_the_wild_objects_are_left_out(wild):
    values, errors, classes = blobs()
    values[:3, 2], values[3], classes[:4] = wild * np.array([1, -1, 2]), np.nan, -1
    objects = UncertainObjects.normal(values, errors)
    model = UncertainClustering(3, outliers=3).fit(objects)
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert_array_equal(model.predict(objects), model.labels_)
    assert_array_equal(model.predict(objects[:4]), [-1] * 4)
    assert_array_equal(model.predict(objects[3]), [-1])


def test_no_object_needs_to_be_fully_known():
    values, errors, classes = blobs()
    values[np.arange(90), np.random.default_rng(0).integers(3, size=90)] = np.nan
    model = UncertainClustering(3).fit(UncertainObjects.normal(values, errors))
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert_array_equal(model.medoid_indices_, -1)


def test_an_exact_flag_does_not_outvote_the_measurements():
    values, errors, classes = blobs()
    flags = UncertainObjects.normal(np.arange(90) % 2, 0)
    objects = UncertainObjects.join(UncertainObjects.normal(values, errors), flags)
    assert adjusted_rand_score(classes, UncertainClustering(3).fit_predict(objects)) == 1


def test_certify_bounds_the_problem_with_objects_as_centres():
    objects, reports = UncertainObjects.normal(*blobs(30)[:2]), []
    model = UncertainClustering(3, solver="greedy", certify=True).fit(objects, progress=reports.append)
    assert model.result_.solver == "Greedy"
    assert 0 < model.result_.bound <= model.result_.objective
    assert reports[-1].objective == model.objective_


def test_certifying_does_not_begin_once_the_time_is_up():
    model = UncertainClustering(3, certify=True, time_limit=0).fit(UncertainObjects.normal(*blobs(30)[:2]))
    assert model.result_ is None
    assert set(model.labels_) == {0, 1, 2}


def test_without_scale_all_columns_have_one_spread():
    values, errors, classes = blobs()
    model = UncertainClustering(3, scale=False, time_limit=30).fit(UncertainObjects.normal(values, errors))
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert_allclose(model.spread_, model.spread_[0])


def test_too_few_distinct_objects_get_a_word():
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        UncertainClustering(4).fit(UncertainObjects.normal([0, 0, 0, 5, 5, 5], 0.1))


def test_predict_refuses_other_columns():
    values, errors, _ = blobs(9)
    model = UncertainClustering(3).fit(UncertainObjects.normal(values, errors, columns="xyz"))
    with pytest.raises(ValueError, match="columns"):
        model.predict(UncertainObjects.normal(values, errors, columns="zyx"))
