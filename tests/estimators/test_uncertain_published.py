from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.cluster import hierarchy
from scipy.integrate import trapezoid
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, OPTICS, KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import pwsc
from pwsc.estimators import (
    FDBSCAN,
    FOPTICS,
    UAHC,
    UCPC,
    MMVar,
    UKMeans,
    UKMedoids,
    f_score,
    q_score,
    theta_score,
)
from pwsc.estimators.conventions import seed_from
from pwsc.estimators.uncertain_relocation import Clusters, Criterion, Relocation
from pwsc.estimators.uncertain_worlds import Worlds
from pwsc.problems import UncertainObjects
from tests.uncertain_cases import blobs, scattered


def recomputed(means, variances, labels, criterion):
    total = 0.0
    for members in (labels == label for label in set(labels)):
        size, variance = members.sum(), variances[members].sum()
        both = size * means[members].var(axis=0).sum() + variance
        total += {"UKMEANS": both, "MMVAR": both / size, "UCPC": both + variance / size}[criterion.name]
    return total


@pytest.mark.parametrize("criterion", Criterion)
def test_each_move_is_the_best_one_and_keeps_the_sums_right(criterion):
    objects = scattered(24, 5)
    means, variances = objects.mean.copy(), objects.variance.sum(axis=1)
    search = Relocation(means, variances, np.arange(24) % 3, criterion, smallest=1)
    for row in range(24):
        own = search.labels[row]
        options = [np.where(np.arange(24) == row, label, search.labels) for label in range(3)]
        totals = np.array([recomputed(means, variances, labels, criterion) for labels in options])
        is_alone = (search.labels == own).sum() == 1
        assert is_alone or search.best_changes()[row] == pytest.approx(
            np.delete(totals, own).min() - totals[own]
        )
        search.sweep(np.array([row]))
        assert search.labels[row] == (own if is_alone else totals.argmin())
        for kept, fresh in zip(search.clusters, Clusters.of(means, variances, search.labels, 3), strict=True):
            assert_allclose(kept, fresh, atol=1e-10)


@pytest.mark.parametrize(("method", "criterion"), [(UKMeans, Criterion.UKMEANS), (UCPC, Criterion.UCPC)])
def test_no_move_is_left_after_a_start_on_a_sample(method, criterion):
    objects = scattered(3000, 5)
    labels = method(4, scale=False).fit_predict(objects)
    search = Relocation(objects.mean.copy(), objects.variance.sum(axis=1), labels, criterion, smallest=1)
    assert search.sweep(np.arange(3000)) == 0


@pytest.mark.parametrize("method", [UKMeans, MMVar, UCPC])
def test_objectives_agree_with_monte_carlo(method):
    objects = scattered()
    model, total = method(3, scale=False).fit(objects), 0.0
    for label, centre in enumerate(model.cluster_centers_):
        draws, others = (objects[model.labels_ == label].sample(20_000, seed) for seed in (0, 1))
        target = others.mean(axis=1, keepdims=True) if method is UCPC else centre
        squares = ((draws - target) ** 2).sum(axis=2).mean(axis=0)
        total += squares.mean() if method is MMVar else squares.sum()
    assert model.objective_ == pytest.approx(total, rel=0.02)


def test_uk_medoids_says_when_its_centres_come_from_a_sample():
    values, errors, classes = blobs(4500)
    model = UKMedoids(3).fit(UncertainObjects.normal(values, errors, names=classes))
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert model.result_.bound is None
    assert "sample" in model.result_.notes[0]


def test_uk_means_is_k_means_on_the_means():
    objects = scattered(40)
    inertia = KMeans(3, n_init=50, random_state=0).fit(objects.mean).inertia_
    assert UKMeans(3, scale=False).fit(objects).objective_ == pytest.approx(inertia + objects.variance.sum())


@pytest.mark.parametrize(
    "published", [MMVar(3, min_share=0, init="random"), UAHC(3, linkage="prototype")], ids=repr
)
def test_the_published_forms_collapse_on_wine(published):
    wine = load_wine().data
    assert (
        np.bincount(published.fit_predict(UncertainObjects.normal(wine, 0.3 * wine.std(axis=0)))).max() > 160
    )


def test_prototype_merges_equal_those_of_mixtures_integrated_afresh():
    objects, x = scattered(9), np.linspace(-9, 9, 1801)
    densities = stats.norm.pdf(x, objects.mean[..., None], objects.std[..., None])

    def distance(*pair):
        first, second = (densities[members].mean(axis=0) for members in pair)
        means = [trapezoid(x * mixture, x) for mixture in (first, second)]
        variances = trapezoid(x**2 * (first + second), x) - means[0] ** 2 - means[1] ** 2
        overlap = trapezoid(np.sqrt(first * second), x)
        separation = (means[0] - means[1]) ** 2 + variances / 3
        return np.sqrt(np.mean((np.sqrt(1 - overlap) - (1 - np.sqrt(overlap)) * np.exp(-separation)) ** 2))

    merges = UAHC(linkage="prototype", scale=False).fit(objects).linkage_matrix_
    clusters = {leaf: [leaf] for leaf in range(9)}
    for step, merge in enumerate(merges):
        height, first, second = min(
            (distance(clusters[a], clusters[b]), a, b) for a, b in combinations(clusters, 2)
        )
        clusters[9 + step] = clusters.pop(first) + clusters.pop(second)
        assert_allclose(merge, [first, second, height, len(clusters[9 + step])], atol=1e-3)


@pytest.mark.parametrize("multivariate", [False, True])
@pytest.mark.parametrize("linkage", ["ward", "prototype"])
def test_the_linkage_matrix_is_scipys(linkage, multivariate):
    model = UAHC(4, linkage=linkage, multivariate=multivariate).fit(scattered(40))
    assert hierarchy.is_valid_linkage(model.linkage_matrix_)
    by_count = np.column_stack([model.linkage_matrix_[:, :2], np.arange(39), model.linkage_matrix_[:, 3]])
    assert adjusted_rand_score(hierarchy.fcluster(by_count, 4, "maxclust"), model.labels_) == 1


@pytest.mark.parametrize("method", [UAHC, FDBSCAN, FOPTICS])
def test_a_table_that_cannot_fit_is_refused(method):
    with pytest.raises(pwsc.TooLargeError, match="UncertainClustering"):
        method().fit(UncertainObjects.normal(np.arange(1e6), 1))


def test_on_certain_values_the_density_methods_are_dbscan_and_optics():
    points = scattered(150).mean
    objects, expected = UncertainObjects.normal(points, 0), DBSCAN(0.3).fit(points)
    labels, cores = FDBSCAN(0.3, scale=False, n_worlds=3).fit_predict(objects), expected.core_sample_indices_
    assert adjusted_rand_score(expected.labels_[cores], labels[cores]) == 1
    assert_array_equal(labels < 0, expected.labels_ < 0)
    model, optics = FOPTICS(scale=False, n_worlds=1).fit(objects), OPTICS().fit(points)
    assert_array_equal(model.ordering_, optics.ordering_)
    assert_allclose(model.reachability_, optics.reachability_)


def test_reachability_follows_its_definition_in_the_sampled_worlds():
    objects, worlds = scattered(30), Worlds(scattered(30), 10, 4, random_state=0)
    distances = np.array([cdist(points, points) for points in objects.sample(10, seed_from(0))])
    core = np.sort(distances)[..., 3:4]
    assert_allclose(worlds.mean_reachability(), np.maximum(distances, core).mean(axis=0))
    for eps in (0.7, 1.0, 1.6):
        chances = (distances <= eps).sum(axis=0) * (core <= eps).sum(axis=0) / 100
        assert_array_equal(worlds.reach_thresholds() <= eps, chances > 0.5)


@pytest.mark.parametrize("method", [FDBSCAN, FOPTICS])
def test_the_default_radius_keeps_a_large_cluster_whole_beside_a_small_one(method):
    values, errors, classes = blobs(450)
    rows = np.flatnonzero((classes == 0) | ((classes == 2) & (np.arange(450) < 45)))
    assert (
        adjusted_rand_score(
            classes[rows], method().fit_predict(UncertainObjects.normal(values, errors)[rows])
        )
        > 0.8
    )


def test_scores_of_small_cases():
    assert f_score(list("aaab"), [0, 0, 1, 1]) == pytest.approx(0.75 * 0.8 + 0.25 * 2 / 3)
    assert f_score(list("aab"), [-1, -1, 0]) == pytest.approx(1 / 3)
    objects = UncertainObjects.normal([0, 1, 10, 99], 1)
    assert q_score(objects, [0, 0, 1, -1]) == pytest.approx(((102 + 83) / 2 - 3 / 2) / 102)


def test_theta_is_positive_where_single_draws_mislead():
    values, _, classes = blobs()
    assert theta_score(UKMeans(3), UncertainObjects.normal(values, 0), classes) == 0
    assert theta_score(UKMeans(3), UncertainObjects.normal(values, 15), classes) > 0.2
