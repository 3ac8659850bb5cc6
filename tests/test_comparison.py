import numba
import pytest

import pwsc
from pwsc.problems import MaxCoverage, PMedian, SetCover
from pwsc.solvers import Greedy
from pwsc.solvers.catalogue import SOLVER_NAMES

# Greedy takes the middle site first, and ends at 5; the two outer sites cost 2.
PROBLEM = PMedian([[1, 4, 10], [10, 4, 1]], 2)


class Fixed(pwsc.Solver):
    gives_bound = True

    def __init__(self, chosen, bound):
        self.chosen, self.bound = chosen, bound

    def solve(self, problem, run):
        run.offer(self.chosen)
        run.tighten(self.bound)


class Fussy(Fixed):
    def declines(self, problem):
        return ["it dislikes <this>"]


@pytest.mark.parametrize(
    ("problem", "loose", "best", "gap"),
    [(PROBLEM, -1, 2, 3 / 5), (MaxCoverage([[1, 2], [2, 3], [3, 4]], 2), 9, 4, 1 / 4)],
)
def test_gaps_are_to_the_best_proof(problem, loose, best, gap):
    comparison = pwsc.compare(problem, [Fixed([0, 1], loose), "exhaustive"])
    frame = comparison.to_frame()
    assert comparison.bound == best
    assert frame["bound"].tolist() == [abs(loose), best]
    assert frame["gap"].tolist() == [gap, 0]
    assert frame["status"].tolist() == ["feasible", "optimal"]
    assert comparison.rows[1].result.history[-1].objective == best


def test_a_solver_without_an_answer_gets_a_row_with_the_reason():
    comparison = pwsc.compare(PROBLEM, [Fussy([], 0), Fixed([0], 0), Greedy()])
    assert [row.status for row in comparison.rows] == ["declined", "no solution", "feasible"]
    assert comparison.to_frame()["objective"].isna().tolist() == [True, True, False]
    assert "Fussy: it dislikes <this>" in str(comparison)
    assert "&lt;this&gt;" in comparison._repr_html_()


def test_it_prints_when_all_decline():
    assert "declined" in str(pwsc.compare(PROBLEM, Fussy([], 0)))


def test_by_default_every_built_in_solver_runs():
    comparison = pwsc.compare(PROBLEM)
    assert len(comparison.rows) == len(SOLVER_NAMES)
    assert {row.solver: row.objective for row in comparison.rows}.items() >= {"Greedy": 5, "CpSat": 2}.items()


def test_solvers_of_one_class_are_told_apart():
    rows = pwsc.compare(PROBLEM, ["greedy", "exhaustive", "greedy"]).rows
    assert [row.solver for row in rows] == ["Greedy #1", "Exhaustive", "Greedy #2"]


def test_the_reported_run_is_not_the_one_that_compiled():
    double = numba.njit(lambda number: 2 * number)

    class Compiling(Fixed):
        def solve(self, problem, run):
            self.chosen = [0, 2] if double.signatures else [0, 1]
            double(1)
            super().solve(problem, run)

    assert pwsc.compare(PROBLEM, [Compiling([], 0)]).rows[0].objective == 2


def test_a_proof_of_infeasibility_is_raised():
    with pytest.raises(pwsc.InfeasibleError):
        pwsc.compare(SetCover([[1], [2]], k=1), ["exhaustive"])
