from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

PLACES = """Name,Pop,Latitude,Longitude
Nowhere,5,,3
Suva ,90,-18.1,178.4
Apia,40,-13.8,-171.8
Newport,15,51.6,-3.0
Newport,3,41.5,-71.3
Bristol,47,51.5,-2.6
Boston,65,42.4,-71.1
"""
COSTS = "--site store --client tract --cost km --weight people"


@pytest.fixture
def places(run):
    Path("places.csv").write_text(PLACES)
    return pd.read_csv("places.csv").dropna()


@pytest.fixture
def costs(run):
    """Five stores and twelve tracts, saved as a shuffled long table."""
    rng = np.random.default_rng(0)
    cost, people = rng.integers(20, size=(5, 12)), rng.integers(1, 9, 12)
    rows = [(f"S{store}", f"{tract:03}", km, people[tract]) for (store, tract), km in np.ndenumerate(cost)]
    frame = pd.DataFrame(rows, columns=["store", "tract", "km", "people"])
    frame.sample(frac=1, random_state=0).to_csv("costs.csv", index=False)
    return cost, people


def plans(n_sites, k):
    return map(list, combinations(range(n_sites), k))


def test_places_are_served_over_the_globe(run, places):
    answer = run.json("locate places.csv -k 3 --weight pop --out out.csv --plot p.png")
    km = 6371.0088 * haversine_distances(np.radians(places[["Latitude", "Longitude"]]))
    assert answer["objective"] == pytest.approx(
        min(km[plan].min(axis=0) @ places["Pop"] for plan in plans(6, 3))
    )
    assert (answer["names"], answer["chosen"]) == (["Suva", "Bristol", "Boston"], [1, 5, 6])
    written = pd.read_csv("out.csv", keep_default_na=False)
    assert written["site"].tolist() == ["", "Suva", "Suva", "Bristol", "Boston", "Bristol", "Boston"]
    assert written["left_out"][0] == "blank in Latitude"


def test_kept_sites_stay_and_an_unclear_name_is_refused(run, places):
    answer = run.json("locate places.csv -k 3 --weight pop --keep apia", "Newport (row 5)")
    assert answer["names"] == ["Apia", "Newport (row 5)", "Bristol"]
    assert "'Newport (row 4)' at 51.6, -3" in run.error("locate places.csv -k 3 --keep Newport")
    assert "'Boston'" in run.error("locate places.csv -k 3 --keep Bostn")


def test_a_radius_covers_the_most_weight(run, places):
    summary = run("locate places.csv -k 2 --radius 200 --weight pop")
    assert "covered    158 of 260 (60.8%) within 200 km" in summary
    assert "left out 1 of 7 rows" in summary


def test_travel_costs_give_the_optima_of_enumeration(run, costs):
    cost, people = costs
    median = run.json(f"locate costs.csv -k 2 {COSTS} --out out.csv")
    assert median["objective"] == min(cost[plan].min(axis=0) @ people for plan in plans(5, 2))
    written = pd.read_csv("out.csv", dtype={"tract": str}).sort_values("tract")
    assert (written["tract"].iloc[0], written["km"] @ people) == ("000", median["objective"])
    covering = run.json(f"locate costs.csv -k 2 --radius 5 {COSTS} --plot p.png")
    assert covering["objective"] == max((cost[plan] <= 5).any(axis=0) @ people for plan in plans(5, 2))
    assert covering["covered"] == covering["objective"]
    radius = cost.min(axis=0).max()
    fewest = min(k for k in range(1, 6) for plan in plans(5, k) if (cost[plan] <= radius).any(axis=0).all())
    assert run.json(f"locate costs.csv --radius {radius} {COSTS}")["objective"] == fewest


def test_a_range_of_k_gives_a_result_for_each(run, costs):
    cost, people = costs
    answer = run.json(f"locate costs.csv -k 1-3 {COSTS} --plot p.png --out out.csv")
    best = [min(cost[plan].min(axis=0) @ people for plan in plans(5, k)) for k in (1, 2, 3)]
    assert (
        [each["objective"] for each in answer["sweep"]]
        == pd.read_csv("out.csv")["objective"].tolist()
        == best
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("places.csv", "give -k"),
        ("places.csv -k 7", "only 6 sites"),
        ("places.csv -k 1 --lat longitude --lon latitude", "data row 2, column 'Longitude' holds '178.4'"),
        ("costs.csv -k 1", "--site --client --cost"),
        (f"costs.csv --radius 0 {COSTS}", "serves client '0"),
        ("costs.csv -k 1 --site store --client tract --cost people --weight km", "for the same client"),
    ],
)
def test_a_mistake_gets_its_cause(run, places, costs, options, cause):
    assert cause in run.error(f"locate {options}")
