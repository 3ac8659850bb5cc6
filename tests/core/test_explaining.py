"""Names, `evaluate`, and the two tables that explain a result."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pwsc
from pwsc.problems import MaxCoverage, PMedian
from tests.tiny_problems import as_problem, tiny_case

MINUTES = pd.DataFrame(
    {"mill": [4, 9, 22, 30], "quay": [12, 5, 11, 25], "yard": [28, 19, 8, 6]},
    ["Ash", "Birch", "Cedar", "Dale"],
)
PEOPLE = pd.Series({"Dale": 3, "Ash": 12, "Cedar": 5, "Birch": 8})


def test_the_tables_say_what_each_site_serves():
    result = PMedian(MINUTES, 2, element_weights=PEOPLE).evaluate(["yard", "mill"])
    assert result.per_set().to_dict("index") == {
        "yard": {"load": 8, "mean": 58 / 8, "worst": 8, "drop_cost": 14 * 5 + 24 * 3},
        "mill": {"load": 20, "mean": 6, "worst": 9, "drop_cost": 24 * 12 + 10 * 8},
    }
    assert result.per_element().to_dict("list") == {
        "set": ["mill", "mill", "yard", "yard"],
        "value": [4, 9, 8, 6],
    }
    assert list(result.per_element().index) == list(MINUTES.index)


def test_an_element_that_is_partly_an_outlier_keeps_its_label():
    result = PMedian(MINUTES, 1, element_weights=PEOPLE, outliers=4).evaluate(["mill"])
    assert (result.labels.tolist(), result.objective) == ([0, 0, 0, -1], 4 * 12 + 9 * 8 + 22 * 4)
    assert result.per_set()["load"].tolist() == [24]
    assert result.per_element()["set"].isna().tolist() == [False, False, False, True]


def test_drop_costs_agree_with_the_oracle():
    for seed in range(120):
        case = tiny_case(seed)
        if not case.best:
            continue
        free = replace(case, k=None, forced=())
        whole = free.terms(case.best)
        rests = [free.utility([other for other in case.best if other != index]) for index in case.best]
        expected = [np.inf if rest is None else float(sum(whole) - rest) for rest in rests]
        found = as_problem(case, seed).evaluate(case.best).per_set()["drop_cost"].tolist()
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12 * float(sum(map(abs, whole)))), seed


@pytest.mark.parametrize(
    ("options", "plan", "cause"),
    [
        ({"k": 2}, ["mill"], "exactly 2"),
        ({"forced": ["yard"]}, ["mill"], "forced site 'yard'"),
        ({"forbidden": ["mill"]}, ["mill"], "forbidden site 'mill'"),
        ({"budget": 1, "prices": 2}, ["mill"], "over the budget"),
    ],
)
def test_a_plan_that_breaks_an_option_is_scored_and_says_so(options, plan, cause):
    result = PMedian(MINUTES, **options).evaluate(plan)
    assert (result.status, result.objective, result.bound) == ("infeasible", 65, None)
    assert cause in str(result)


def test_the_order_of_rows_and_columns_does_not_matter():
    shuffled = MINUTES.iloc[[2, 0, 3, 1], ::-1]
    for table, people in [(MINUTES, PEOPLE), (shuffled, PEOPLE), (shuffled, PEOPLE.to_dict())]:
        result = pwsc.solve(PMedian(table, 2, element_weights=people))
        assert (sorted(result.names), result.objective) == (["mill", "yard"], 178)


@pytest.mark.parametrize(
    ("people", "cause"),
    [
        (PEOPLE.drop("Ash"), "no value for client 'Ash'"),
        (PEOPLE.rename({"Ash": "Elm"}), "unknown client 'Elm'"),
        (PEOPLE.rename({"Ash": "Dale"}), "'Dale' twice"),
    ],
)
def test_labels_that_do_not_match_are_an_error(people, cause):
    with pytest.raises(ValueError, match=cause):
        PMedian(MINUTES, 2, element_weights=people)


def test_integer_names_are_names_not_positions():
    problem = PMedian(MINUTES.set_axis([2, 0, 1], axis=1), 1, forced=[0])
    result = pwsc.solve(problem)
    assert (result.names, result.chosen.tolist()) == ([0], [1])
    assert 0 in pwsc.solve(problem.replace(k=2, forced=result.names)).names


def test_a_result_carries_over_to_another_problem_by_name():
    old = pwsc.solve(PMedian(MINUTES, 1))
    assert PMedian(MINUTES.iloc[:, [1, 2, 0]], 1).evaluate(old).objective == old.objective


def test_a_result_prints_its_names_as_text():
    result = pwsc.solve(MaxCoverage({"<b>": [1, 2], "plain": [3]}, 1))
    assert "<b>" in str(result)
    assert "<b>" not in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict()))["names"] == ["<b>"]
