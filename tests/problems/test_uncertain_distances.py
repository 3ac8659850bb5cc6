import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.integrate import trapezoid

from pwsc.problems import UncertainObjects, expected_squared_distance, hellinger_distance, uncertain_distance
from tests.uncertain_cases import correlated, scattered

BUILDERS = {
    "normal": lambda mean, std: stats.norm(mean, std),
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "exponential": lambda rate, start: stats.expon(start, 1 / rate),
    "gamma": lambda shape, rate, start: stats.gamma(shape, start, 1 / rate),
    "binomial": stats.binom,
}
CLOSED_FORMS = [
    (("normal", 0, 1), ("normal", 1.5, 0.4)),
    (("uniform", 0, 3), ("uniform", 2, 7)),
    (("uniform", 0, 3), ("uniform", 1, 2)),
    (("uniform", 0, 1), ("uniform", 2, 3)),
    (("exponential", 2, 0), ("exponential", 0.7, 1)),
    (("exponential", 2, 1), ("exponential", 0.7, -1)),
    (("gamma", 2, 1, 1), ("gamma", 5, 3, 1)),
    (("gamma", 3, 2, 0), ("exponential", 1, 0)),
]
ON_A_GRID = [
    (("normal", 0, 1), ("uniform", -1, 2)),
    (("normal", 1, 0.01), ("exponential", 1, 0)),
    (("gamma", 2, 1, 0), ("gamma", 5, 3, 1)),
]


def single(family, first, *others):
    return getattr(UncertainObjects, family)([[first]], *others), BUILDERS[family](first, *others)


def overlap(first, second=None, **options):
    return 1 - hellinger_distance(first, second, **options) ** 2


@pytest.mark.parametrize("pair", CLOSED_FORMS + ON_A_GRID, ids=str)
def test_overlaps_agree_with_numerical_integration(pair):
    (first, law), (second, other_law) = (single(*side) for side in pair)
    x = np.linspace(-10, 30, 400_001)
    expected = trapezoid(np.sqrt(law.pdf(x) * other_law.pdf(x)), x)
    assert overlap(first, second)[0, 0] == pytest.approx(expected, abs=2e-4 if pair in CLOSED_FORMS else 2e-3)


def test_binomial_overlaps_agree_with_the_sum_over_counts():
    trials, chance = np.array([[10], [14], [60], [10]]), np.array([[0.3], [0.5], [0.1], [0.0]])
    roots = np.sqrt(stats.binom(trials, chance).pmf(np.arange(61)))
    assert_allclose(overlap(UncertainObjects.binomial(trials, chance)), roots @ roots.T, atol=1e-4)


def test_many_readings_overlap_as_the_distributions_behind_them():
    readings = np.random.default_rng(0).normal([[[0]], [[1]]], 1, (2, 1, 5000))
    assert overlap(UncertainObjects.readings(readings))[0, 1] == pytest.approx(0.882497, abs=0.02)


def test_the_joint_overlap_agrees_with_numerical_integration():
    objects, covariances = correlated(size=3, width=2)
    grid = np.stack(np.meshgrid(*[np.linspace(-10, 10, 201)] * 2), axis=-1).reshape(-1, 2)
    roots = np.sqrt(
        [stats.multivariate_normal(*law).pdf(grid) for law in zip(objects.mean, covariances, strict=True)]
    )
    assert_allclose(overlap(objects, multivariate=True), roots @ roots.T * 0.1**2, atol=1e-6)


def test_independent_columns_have_the_joint_distance_of_a_diagonal_covariance():
    objects, (linked, _) = scattered(width=3), correlated()
    diagonal = UncertainObjects.multivariate_normal(objects.mean, objects.covariances())
    mixed = UncertainObjects.multivariate_normal(
        np.vstack([diagonal.mean, linked.mean]), np.vstack([diagonal.covariances(), linked.covariances()])
    )
    expected = uncertain_distance(objects, multivariate=True)
    assert_allclose(uncertain_distance(mixed, multivariate=True)[:12, :12], expected)


@pytest.mark.parametrize("multivariate", [False, True])
def test_known_values_of_the_uncertain_distance(multivariate):
    normals, uniforms = UncertainObjects.normal([0, 1], 1), UncertainObjects.uniform([0, 0.5], [1, 1.5])
    distances = [uncertain_distance(pair, multivariate=multivariate)[0, 1] for pair in (normals, uniforms)]
    assert distances == pytest.approx([0.331344, 0.491328], abs=1e-6)


def test_attributes_combine_by_their_root_mean_square():
    both = UncertainObjects.join(
        UncertainObjects.normal([0, 1], 1), UncertainObjects.uniform([0, 0.5], [1, 1.5])
    )
    assert uncertain_distance(both)[0, 1] == pytest.approx(np.hypot(0.331344, 0.491328) / 2**0.5, abs=1e-6)


def test_the_expected_distance_agrees_with_monte_carlo():
    objects = UncertainObjects.join(scattered(4), UncertainObjects.gamma([1, 2, 3, 4], 2))
    offsets = objects.sample(30_000, 0)[:, :, None] - objects.sample(30_000, 1)[:, None]
    assert_allclose(expected_squared_distance(objects), (offsets**2).sum(axis=3).mean(axis=0), rtol=0.03)


def test_a_certain_value_overlaps_only_its_equal():
    assert_array_equal(overlap(UncertainObjects.normal([1, 1, 2, 1], [0, 0, 0, 1]))[0], [1, 1, 0, 0])


@pytest.mark.parametrize("multivariate", [False, True])
def test_pairs_are_measured_on_the_columns_that_both_know(multivariate):
    objects, covariances = correlated(size=3)
    mean = objects.mean.copy()
    mean[0, 2] = mean[2, :2] = np.nan
    distances = uncertain_distance(
        UncertainObjects.multivariate_normal(mean, covariances), multivariate=multivariate
    )
    shared = UncertainObjects.multivariate_normal(mean[:2, :2], covariances[:2, :2, :2])
    assert_allclose(distances[:2, :2], uncertain_distance(shared, multivariate=multivariate))
    assert np.isnan(distances[0, 2])


def test_a_table_of_several_tiles_equals_its_rows():
    objects = scattered(450)
    assert_allclose(
        uncertain_distance(objects)[[3, 440]], uncertain_distance(objects[[3, 440]], objects), atol=1e-7
    )


@pytest.mark.parametrize("unit", [1e-200, 1e100])
def test_overlaps_do_not_depend_on_the_unit(unit):
    for build in (UncertainObjects.normal, UncertainObjects.uniform):
        first, second = np.array([0.0, 1.0]), np.array([2.0, 4.0])
        assert_allclose(overlap(build(first * unit, second * unit)), overlap(build(first, second)))
