"""What holds for every estimator on uncertain objects."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from pwsc.estimators import FDBSCAN, FOPTICS, UAHC, UCPC, MMVar, UKMeans, UKMedoids, UncertainClustering
from pwsc.problems import UncertainObjects
from tests.uncertain_cases import blobs, observed

WITH_K = [UncertainClustering(3), UKMeans(3), UCPC(3), MMVar(3), UKMedoids(3), UAHC(3)]
DEFAULTS = [*WITH_K, FDBSCAN(), FOPTICS()]
ALL = [*DEFAULTS, UAHC(3, linkage="prototype")]


def with_k(estimator, k):
    return clone(estimator).set_params(**({"n_clusters": k} if hasattr(estimator, "n_clusters") else {}))


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_clusters_are_found_in_any_units_and_survive_pickling(estimator):
    values, errors, classes = blobs()
    units = np.array([1e-9, 1, 1e9])
    model = pickle.loads(pickle.dumps(clone(estimator).fit(UncertainObjects.normal(values, errors))))
    assert adjusted_rand_score(classes, model.labels_) > 0.95
    changed = UncertainObjects.normal((values + 1e4) * units, errors * units)
    assert adjusted_rand_score(model.labels_, clone(estimator).fit_predict(changed)) == 1


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_every_family_is_accepted(estimator):
    values, errors, classes = blobs(45)
    objects = UncertainObjects.join(
        UncertainObjects.uniform(values - errors, values + errors),
        UncertainObjects.gamma(2, 3, values[:, 0]),
        UncertainObjects.binomial(200, 0.1 + 0.4 * classes),
        UncertainObjects.readings(np.stack([values, values + errors], axis=2)),
        UncertainObjects.multivariate_normal(values[:, :2], [[0.1, 0.05], [0.05, 0.1]]),
    )
    assert adjusted_rand_score(classes, clone(estimator).fit_predict(objects)) > 0.9


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_an_object_is_placed_by_what_is_known_of_it(estimator):
    values, errors, _ = blobs()
    values[0], values[3, 1:], values[5, :2] = np.nan, np.nan, np.nan
    labels = clone(estimator).fit_predict(UncertainObjects.normal(values, errors))
    assert_array_equal(labels[[0, 3, 5]], [-1, labels[6], labels[8]])
    assert labels[[6, 8]].min() >= 0


@pytest.mark.parametrize("estimator", DEFAULTS, ids=repr)
def test_no_default_collapses_on_wine(estimator):
    rng, wine = np.random.default_rng(0), load_wine().data
    labels = clone(estimator).fit_predict(
        observed(wine, wine.std(axis=0) * rng.uniform(0.1, 0.5, wine.shape), rng)
    )
    assert np.bincount(labels + 1).max() <= 2 / 3 * len(wine)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("estimator", ALL, ids=repr)
@pytest.mark.parametrize(
    ("objects", "k"),
    [
        (UncertainObjects.normal([[1, 2]], 0.5), 1),
        (UncertainObjects.normal(np.ones((8, 2)), 0), 3),
        (UncertainObjects.normal([0, 1, 5], 0), 3),
        (UncertainObjects.readings([[[1, 2, 3, 2], [5]], [[1.5], []], [[9, 8], [0, 1, 1]]]), 2),
    ],
    ids=["one object", "all equal", "k = n", "readings"],
)
def test_tiny_inputs_get_labels(estimator, objects, k):
    labels = with_k(estimator, k).fit_predict(objects)
    assert labels.shape == (len(objects),)
    if hasattr(estimator, "n_clusters") and np.ptp(objects.mean[:, 0]):
        assert set(labels) == set(range(k))


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_bad_input_is_named(estimator):
    with pytest.raises(TypeError, match="needs UncertainObjects"):
        clone(estimator).fit(np.ones((5, 2)))
    with pytest.raises(ValueError, match="no object has a known value in column 'y'"):
        clone(estimator).fit(UncertainObjects.normal([[1, np.nan]] * 5, 1, columns="xy"))


@pytest.mark.parametrize("estimator", WITH_K, ids=repr)
@pytest.mark.parametrize("k", [0, 4])
def test_k_out_of_range_is_refused(estimator, k):
    with pytest.raises(ValueError, match=f"(n_clusters|k).*{k}"):
        with_k(estimator, k).fit(UncertainObjects.normal([0, 1, 2], 1))
