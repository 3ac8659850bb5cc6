from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import pwsc
from pwsc.problems import UncertainCover, UncertainObjects
from pwsc.problems.uncertain import cover
from pwsc.solvers import BranchAndBound, CpSat, Exhaustive, Greedy, GrowShrink, LocalSearch, TreeDP
from tests.uncertain_cases import blobs, correlated, scattered

WEIGHTS = ["likelihood", "expected", "balls"]
EXACT = [BranchAndBound(), CpSat(), Exhaustive()]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("outliers", [0, 2])
def test_every_solver_brackets_the_optimum(weights, outliers):
    values, errors, _ = blobs(9)
    values[0], values[1, 0] = np.nan, np.nan
    problem = UncertainCover(UncertainObjects.normal(values, errors), 2, weights=weights, outliers=outliers)
    sign = -1 if problem.system.is_cost else 1
    best = max(
        problem.model.score(np.array(pair)).utility for pair in combinations(problem.model.candidates(), 2)
    )
    for solver in [Greedy(), GrowShrink(), LocalSearch(), TreeDP(), *EXACT]:
        result = pwsc.solve(problem, solver)
        assert sign * result.objective - 1e-9 <= best <= sign * result.bound + 1e-9, solver
        assert solver not in EXACT or sign * result.objective == pytest.approx(best)
        assert result.labels[0] == -1
        assert problem.system.home[result.chosen].min() > 1
        assert weights == "balls" or (result.labels < 0).sum() == 1 + outliers


@pytest.mark.parametrize("objects", [scattered(6, 3), correlated()[0]], ids=["independent", "correlated"])
def test_likelihood_costs_differ_as_the_log_densities_do(objects):
    spread = np.array([0.3, 0.5, 0.2])
    problem = UncertainCover(objects, 1, spread=spread)
    costs = np.array([problem.evaluate([centre]).values for centre in range(6)])
    for index, covariance in enumerate(objects.covariances()):
        densities = stats.multivariate_normal(objects.mean[index], covariance + np.diag(spread**2)).logpdf(
            objects.mean
        )
        assert costs[:, index] - costs[0, index] == pytest.approx(-2 * (densities - densities[0]))


def test_the_expected_objective_agrees_with_monte_carlo():
    objects = scattered()
    result = pwsc.solve(UncertainCover(objects, 3, weights="expected", scale=False), Greedy())
    draws = objects.sample(20_000, 0)
    squares = (draws - draws[:, result.chosen[result.labels]]) ** 2
    assert result.objective == pytest.approx(squares.sum(axis=(1, 2)).mean(), rel=0.02)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_clusters_are_found_in_any_units(weights):
    values, errors, classes = blobs()
    units = np.array([1e-6, 1, 1e6])
    plain, changed = (
        pwsc.solve(UncertainCover(objects, 3, weights=weights), LocalSearch(effort=0))
        for objects in (
            UncertainObjects.normal(values, errors),
            UncertainObjects.normal((values + 50) * units, errors * units),
        )
    )
    assert adjusted_rand_score(classes, plain.labels) > 0.9
    assert changed.objective == pytest.approx(plain.objective)


@pytest.mark.parametrize("weights", WEIGHTS[:2])
def test_costs_on_demand_equal_stored_ones(weights, monkeypatch):
    stored = UncertainCover(scattered(600), 3, weights=weights).evaluate([1, 5, 599])
    monkeypatch.setattr(cover, "_MOST_STORED_COSTS", 0)
    assert UncertainCover(scattered(600), 3, weights=weights).evaluate([1, 5, 599]).values == pytest.approx(
        stored.values
    )


def test_trimming_does_not_favour_vague_objects():
    objects = UncertainObjects.normal([0, 0.1, -0.1, 0, 9, -7, 4, -3, 6], [0.1] * 3 + [30] + [0.1] * 5)
    result = pwsc.solve(UncertainCover(objects, 1, outliers=6, spread=0.05), Exhaustive())
    assert result.labels.tolist() == [0] * 3 + [-1] * 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, "only 2 of the centres have no unknown value"),
        ({"k": 1, "forced": [2]}, "centre 2 is forced, but has an unknown value"),
        ({"k": 1, "outliers": 3}, "leaves nothing"),
        ({"k": 1, "weights": "near"}, "weights must be"),
        ({"k": 1, "spread": 0}, "spread must be positive"),
        ({}, "give k or max_sets"),
    ],
)
def test_bad_options_are_named(options, message):
    objects = UncertainObjects.normal([[0, 1], [2, 3], [4, np.nan], [np.nan, np.nan]], 1)
    with pytest.raises(ValueError, match=message):
        UncertainCover(objects, **options)
