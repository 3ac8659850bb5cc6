import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from pwsc.problems import MixturePrototype, UCentroid, UncertainObjects
from tests.uncertain_cases import correlated, scattered

FAMILIES = {
    "normal": (UncertainObjects.normal([[1.0]], 2), stats.norm(1, 2)),
    "uniform": (UncertainObjects.uniform([[1.0]], 4), stats.uniform(1, 3)),
    "exponential": (UncertainObjects.exponential([[4.0]], 1), stats.expon(1, 1 / 4)),
    "gamma": (UncertainObjects.gamma(3, [[2.0]], -1), stats.gamma(3, -1, 1 / 2)),
    "binomial": (UncertainObjects.binomial(12, [[0.3]]), stats.binom(12, 0.3)),
    "readings": (UncertainObjects.readings([[[1, 2, 3, 4]]]), stats.randint(1, 5)),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_moments_regions_and_draws_are_those_of_the_distribution(family):
    objects, law = FAMILIES[family]
    assert_allclose([objects.mean[0, 0], objects.variance[0, 0]], [law.mean(), law.var()])
    low, high = (corner[0, 0] for corner in objects.region(0.9))
    is_bounded = np.isfinite(law.support()).all()
    assert law.cdf(high + 1e-9) - law.cdf(low - 1e-9) == pytest.approx(1.0 if is_bounded else 0.9)
    draws, points = objects.sample(20_000, 0).ravel(), law.ppf([0.1, 0.4, 0.8]) + 1e-9
    assert_allclose((draws[:, None] <= points).mean(axis=0), law.cdf(points), atol=0.015)


def test_multivariate_draws_have_the_covariance():
    objects, covariances = correlated()
    assert_allclose(objects.covariances(), covariances)
    assert_allclose(np.cov(objects.sample(40_000, 0)[:, 2].T), covariances[2], atol=0.04)


def test_readings_may_be_unequal_in_number_and_none_means_unknown():
    objects = UncertainObjects.readings([[[1, 2, 3, 6], []], [[0.1] * 3, [5]], [[], [np.nan, 2, 4]]])
    assert_array_equal(objects.mean, [[3, np.nan], [0.1, 5], [np.nan, 3]])
    assert_array_equal(objects.variance.round(12), [[3.5, np.nan], [0, 0], [np.nan, 1]])
    draws = objects[[2, 0]].sample(200, 0).round(12)
    assert (set(draws[:, 0, 1]), set(draws[:, 1, 0])) == ({2, 4}, {1, 2, 3, 6})


def test_a_padded_array_of_readings_equals_the_lists():
    padded = UncertainObjects.readings(np.array([[[1, 3, np.nan]], [[np.nan] * 3], [[2, 2, 5]]]))
    assert_allclose(padded.std, UncertainObjects.readings([[[1, 3]], [[]], [[2, 2, 5]]]).std)


def test_an_error_of_zero_is_certain_and_a_blank_error_unknown():
    objects = UncertainObjects.normal([[1.0, 2.0]], [[0.0, np.nan]])
    assert_array_equal(objects.sample(3, 0), [[[1, np.nan]]] * 3)
    assert_array_equal(objects.region(), [[[1, np.nan]]] * 2)
    partly = UncertainObjects.multivariate_normal([[1.0, 2.0]], [[0, 0], [0, 4]])
    assert_array_equal(partly.std, [[0, 2]])


def test_the_callers_arrays_are_neither_changed_nor_shared():
    mean, std = np.array([[1.0, 2.0]]), np.array([[np.nan, 1.0]])
    objects = UncertainObjects.normal(mean, std)
    std[0, 1] = 9
    assert (mean[0, 0], objects.std[0, 1]) == (1, 1)


def test_a_table_gives_values_errors_and_labels():
    table = pd.DataFrame({"x": [1, 2], "e": pd.array([0.5, None], "Float64"), "y": [3, 4]}, index=["a", "b"])
    objects = UncertainObjects.from_table(table, ["x", "y"], ["e", None])
    assert_array_equal(objects.std, [[0.5, 0], [np.nan, 0]])
    assert (objects.columns, objects[1].names) == (["x", "y"], ["b"])


def test_frames_of_errors_are_aligned_by_label():
    mean = pd.DataFrame([[1, 2], [3, 4], [5, 6]], index=list("abc"), columns=list("xy"))
    assert_array_equal(UncertainObjects.normal(mean, mean.loc[list("bca"), list("yx")]).std, mean)


def test_families_join_side_by_side():
    linked, covariances = correlated(size=2)
    objects = UncertainObjects.join(UncertainObjects.uniform([0, 1], 7), linked)
    assert_allclose(objects.covariances()[:, 1:, 1:], covariances)
    assert 0 <= objects.sample(500, 0)[..., 0].min() < 0.1


NOT_DEFINITE = [np.eye(3), [[1, 2, 0], [2, 1, 0], [0, 0, 1]]]
TABLE = pd.DataFrame({"x": [1, 2], "e": [1, -1], "t": [1, "?"]}, index=["a", "b"])


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        ("normal", (np.ones((2, 3)), [[1, 1, 1], [1, 1, -1]]), "negative.*object 1, column 2"),
        ("normal", ([[1, np.inf]], 1), "finite.*object 0, column 1"),
        ("normal", (np.ones((4, 3)), np.ones((4, 2))), r"\(4, 2\).*\(4, 3\).*object 0, column 2"),
        ("normal", (np.ones((4, 3)), np.ones((3, 3))), "object 3, column 0"),
        ("normal", ([], []), "empty"),
        ("uniform", ([[0, 2]], 1), "object 0, column 1"),
        ("exponential", ([[1, 0]],), "rate.*object 0, column 1"),
        ("gamma", ([[1], [-1]], 1), "shape.*object 1, column 0"),
        ("binomial", ([[2.5]], 0.5), "whole.*object 0, column 0"),
        ("binomial", (3, [[0.5, 2]]), "probability.*object 0, column 1"),
        (
            "multivariate_normal",
            (np.ones((2, 3)), NOT_DEFINITE),
            "object 1 is not positive definite.*column 1",
        ),
        ("multivariate_normal", ([[0, 0]], np.ones((2, 2))), "object 0 is not positive definite"),
        ("multivariate_normal", ([[0, 0]], [[1, 0.5], [0, 1]]), "object 0 is not symmetric"),
        ("multivariate_normal", ([[0, 0]], [[1, 0], [0, -1]]), "positive definite.*object 0, column 1"),
        ("multivariate_normal", ([[0, 0]], np.eye(3)), "shape"),
        ("readings", ([[[1], [2]], [[1]]],), "object 1, column 1"),
        ("readings", ([[[1], [2, np.inf]]],), "finite.*object 0, column 1"),
        ("from_table", (TABLE, ["x"], ["e"]), "'e'.*negative.*object 'b', column 'x'"),
        ("from_table", (TABLE, ["t"], [None]), "object 'b', column 't'"),
        ("from_table", (TABLE, ["x"], ["f"]), "unknown column 'f'"),
        ("from_table", (TABLE, ["x", "t"], ["e"]), "needs one error column"),
    ],
)
def test_bad_input_is_named(family, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(UncertainObjects, family)(*arguments)


@pytest.mark.parametrize("kind", [MixturePrototype, UCentroid])
def test_summaries_have_the_moments_of_their_draws(kind):
    summary = kind(scattered(5))
    draws = summary.sample(40_000, 0)
    assert_allclose(draws.mean(axis=0), summary.mean, atol=0.02)
    assert_allclose(draws.var(axis=0), summary.variance, rtol=0.03)


def test_the_regions_of_summaries():
    members = UncertainObjects.uniform([[0], [4], [np.nan]], [[2], [10], [1]])
    assert_allclose(MixturePrototype(members).region(), [[0], [10]], atol=1e-12)
    assert_allclose(UCentroid(members).region(), [[2], [6]])
