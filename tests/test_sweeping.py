import numpy as np
import pandas as pd
import pytest

import pwsc
from pwsc.problems import MaxCoverage, PMedian, SetCover

# The best single site is in no best pair.
COST = pd.DataFrame({"west": [0, 10], "<middle>": [4, 4], "east": [10, 0]})


def test_each_k_gets_its_own_optimum():
    problem = PMedian(np.random.default_rng(0).integers(1, 99, (20, 9)), max_sets=2)
    results = pwsc.sweep(problem, k=[5, 1, 3, 3])
    assert results.k == (1, 3, 5)
    for k, result in zip(results.k, results, strict=True):
        assert result.objective == pwsc.solve(problem.replace(k=k, max_sets=None), "exhaustive").objective
    assert results.to_frame().loc[3, "gain"] == (results[0].objective - results[1].objective) / 2


def test_the_table_shows_what_changes():
    frame = pwsc.sweep(PMedian(COST), k=range(1, 3)).to_frame()
    assert frame.loc[2, ["objective", "gain", "added", "removed"]].tolist() == [
        0,
        8,
        ["west", "east"],
        ["<middle>"],
    ]


def test_gains_are_positive_for_coverage_too():
    frame = pwsc.sweep(MaxCoverage([[1, 2, 3], [3, 4]]), k=[1, 2], certify=False, solver="greedy").to_frame()
    assert frame.loc[2, "gain"] == 1


def test_nested_keeps_earlier_picks_and_says_what_its_bound_means():
    first, second = pwsc.sweep(PMedian(COST), k=range(1, 3), nested=True)
    assert set(first.names) < set(second.names)
    assert (second.objective, first.notes) == (4, ())
    assert "only among plans that keep them" in second.notes[0]


def test_a_k_without_an_answer_is_skipped_with_the_reason():
    problem = SetCover({"a": [1], "b": [2], "c": [3], "d": [1]}, forced=["a", "b"])
    results = pwsc.sweep(problem, k=range(1, 5))
    assert (results.k, list(results.skipped)) == ((3, 4), [1, 2])
    assert "k=2: no choice" in str(results)
    with pytest.raises(pwsc.InfeasibleError):
        pwsc.sweep(problem, k=[1, 2])


def test_names_print_as_text():
    results = pwsc.sweep(PMedian(COST), k=[1, 2])
    assert "<middle>" in str(results)
    assert "&lt;middle&gt;" in results._repr_html_()


@pytest.mark.parametrize(
    ("k", "cause"), [(3, "range"), ([], "empty"), ([0, 1], "at least 1"), ([1, 4], "only 3")]
)
def test_bad_sizes_are_refused(k, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        pwsc.sweep(PMedian(COST), k=k)
