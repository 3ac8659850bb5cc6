from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import pwsc
from pwsc.problems import FacilityLocation, PMedian


def cheapest(cost, k):
    return min(cost[:, sites].min(axis=1).sum() for sites in combinations(range(cost.shape[1]), k))


@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, np.float32, pd.DataFrame, sparse.csc_array, np.ndarray.tolist]
)
def test_every_layout_of_a_cost_table_gives_the_optimum(layout):
    cost = np.random.default_rng(0).integers(1, 100, (12, 7))
    result = pwsc.solve(PMedian(layout(cost), 3))
    assert (result.objective, result.status) == (cheapest(cost, 3), "optimal")
    assert (
        result.chosen[result.labels].tolist() == result.chosen[cost[:, result.chosen].argmin(axis=1)].tolist()
    )


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cityblock", "cosine", lambda a, b: abs(a - b).max()]
)
@pytest.mark.parametrize("has_sites", [False, True])
def test_points_cost_what_scipy_measures(metric, has_sites):
    rng = np.random.default_rng(1)
    points, sites = rng.normal(size=(11, 3)), rng.normal(size=(6, 3)) if has_sites else None
    result = pwsc.solve(PMedian.from_points(points, 2, metric=metric, sites=sites))
    assert result.objective == pytest.approx(
        cheapest(cdist(points, sites if has_sites else points, metric), 2)
    )
    assert bool(result.notes) != has_sites


def test_the_columns_of_sites_are_matched_by_label():
    points = pd.DataFrame({"x": [0.0], "y": [10.0]}, ["home"])
    sites = pd.DataFrame({"y": [0.0, 10.0], "x": [10.0, 0.0]}, ["far", "near"])
    assert pwsc.solve(PMedian.from_points(points, 1, sites=sites)).names == ["near"]
    with pytest.raises(ValueError, match="columns"):
        PMedian.from_points(points, 1, sites=sites.rename(columns={"y": "z"}))


def test_weights_stand_for_repeated_rows():
    points, copies = np.array([(0, 0), (1, 0), (0, 1), (9, 9), (9, 8), (8, 9)]), [1, 100, 1, 1, 1, 1]
    weighted = pwsc.solve(PMedian.from_points(points, 1, element_weights=copies))
    repeated = pwsc.solve(PMedian.from_points(points.repeat(copies, axis=0), 1))
    assert weighted.names == [1]
    assert weighted.objective == pytest.approx(repeated.objective)


def test_k_counts_an_existing_site():
    result = pwsc.solve(PMedian.from_points([0, 1, 10, 11], 2, forced=[0]))
    assert (result.objective, len(result.chosen), result.chosen[0]) == (2, 2, 0)


def test_a_missing_cost_is_out_of_reach_and_a_stored_zero_is_free():
    cost = sparse.coo_array(([0.0, 5.0, 7.0], ([0, 0, 1], [0, 1, 1])), shape=(2, 2))
    assert pwsc.solve(PMedian(cost, 1)).objective == 12
    assert pwsc.solve(PMedian(cost, 2)).objective == 7


def test_haversine_crosses_the_date_line_and_gives_kilometres():
    result = pwsc.solve(PMedian.from_points([(0, 179), (0, -179), (0, 0)], 2, metric="haversine"))
    assert result.labels[0] == result.labels[1] != result.labels[2]
    assert result.objective == pytest.approx(2 * 111.195, rel=1e-5)


def test_haversine_goes_by_the_names_of_the_columns():
    places = pd.DataFrame({"Longitude": [0.0, 1.0], "Latitude": [60.0, 60.0]})
    for sites in (None, places[:1], places.iloc[:1, ::-1]):
        result = pwsc.solve(PMedian.from_points(places, 1, metric="haversine", sites=sites))
        assert result.objective == pytest.approx(111.195 / 2, rel=1e-4)


def test_one_wild_value_is_left_out():
    result = pwsc.solve(PMedian.from_points([0, 1, 2, 10, 11, 12, 1000], 2, outliers=1))
    assert (result.names, result.objective, result.labels[-1]) == ([1, 4], 4, -1)


@pytest.mark.parametrize(("points", "k"), [([0, 0, 0, 5, 5], 4), ([3], 1), ([2, 2, 2], 3), ([1, 2, 3], 3)])
def test_degenerate_points_give_distinct_picks_at_no_cost(points, k):
    result = pwsc.solve(PMedian.from_points(points, k))
    assert (len(set(result.names)), result.objective, result.status) == (k, 0, "optimal")


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_graph_costs_what_networkx_measures(kind):
    rng, graph = np.random.default_rng(2), kind()
    nx.add_cycle(graph, "abcdefgh", length=9)
    for tail, head in rng.choice(list(graph), (25, 2)).tolist():
        graph.add_edge(tail, head, length=int(rng.integers(0, 9)))
    paths = dict(nx.all_pairs_dijkstra_path_length(graph, weight="length"))
    problem = PMedian.from_graph(graph, 1, weight="length", sites=list("hcfa"))
    for site in "hcfa":
        assert problem.evaluate([site]).objective == sum(paths[client][site] for client in graph)


def test_a_disconnected_graph_needs_a_site_in_each_part():
    graph = nx.Graph([("a", "b"), ("b", "c"), ("x", "y")])
    assert pwsc.solve(PMedian.from_graph(graph, 2)).objective == 3
    with pytest.raises(pwsc.InfeasibleError, match=r"node '[xy]'"):
        pwsc.solve(PMedian.from_graph(graph, 1))


@pytest.mark.parametrize(
    ("graph", "settings", "cause"),
    [
        (nx.Graph([(1, 2, {"weight": -1})]), {}, r"edge \(1, 2\)"),
        (nx.Graph([(1, 2, {"weight": np.nan})]), {}, r"edge \(1, 2\)"),
        (nx.Graph([(1, 2, {"km": 3})]), {"weight": "miles"}, "miles"),
        (nx.Graph([(1, 2)]), {"sites": [3]}, "unknown node 3"),
        (nx.Graph(), {}, "empty"),
        (nx.empty_graph(300_000), {}, "GB.*sites="),
    ],
)
def test_a_bad_graph_is_refused_with_the_cause(graph, settings, cause):
    with pytest.raises(ValueError, match=cause):
        PMedian.from_graph(graph, 1, **settings)


def test_opening_costs_decide_how_many_sites_open():
    rng = np.random.default_rng(3)
    cost = rng.integers(1, 100, (15, 7))
    for opening in (0, 40, 1000):
        result = pwsc.solve(FacilityLocation(cost, opening))
        assert result.objective == min(cheapest(cost, k) + k * opening for k in range(1, 8))


def test_opening_costs_are_matched_by_label_and_none_may_be_missing():
    cost = pd.DataFrame({"a": [1, 1], "b": [1, 1]})
    assert pwsc.solve(FacilityLocation(cost, pd.Series({"b": 1, "a": 9}))).names == ["b"]
    with pytest.raises(ValueError, match="opening_cost has no value for site 'a'"):
        FacilityLocation(cost, {"b": 1})
