"""Every solver against the oracle. PWSC_TEST_SEEDS raises the number of problems for a longer run."""

import os

import numpy as np
import pytest

import pwsc
from pwsc import solvers
from tests.tiny_problems import as_problem, check_result, check_solver, tiny_case

N_SEEDS = int(os.environ.get("PWSC_TEST_SEEDS", 300))

# Name, settings, and whether it must prove every tiny problem.
SOLVERS = [
    ("Greedy", {}, False),
    ("GrowShrink", {}, False),
    ("LocalSearch", {}, False),
    ("TreeDP", {}, False),
    ("Auto", {}, True),
    ("BranchAndBound", {}, True),
    ("Exhaustive", {}, True),
    ("CpSat", {}, True),
    ("CpSat", {"shrink": False}, True),
]
every_solver = pytest.mark.parametrize(
    ("name", "settings", "is_exact"),
    SOLVERS,
    ids=["-".join([name, *settings]) for name, settings, _ in SOLVERS],
)


def check_seeds(seeds, solver, check, **sizes):
    """Run `check(case, problem)` on each seed that the solver takes, and report all that fail."""
    failures, n_taken = [], 0
    for seed in seeds:
        case = tiny_case(seed, **sizes)
        problem = as_problem(case, storage=seed)
        if solver.declines(problem):
            continue
        n_taken += 1
        try:
            check(case, problem)
        except Exception as error:
            failures.append(f"seed {seed}: {error!r:.200}")
    assert not failures, f"{len(failures)} of {n_taken} failed:\n" + "\n".join(failures[:20])
    assert n_taken > 0


@every_solver
def test_answers_and_bounds_agree_with_enumeration(name, settings, is_exact):
    solver = getattr(solvers, name)(**settings)
    check_seeds(range(N_SEEDS), solver, lambda case, problem: check_solver(case, problem, solver, is_exact))


@every_solver
def test_larger_problems_agree_with_enumeration(name, settings, is_exact):
    solver = getattr(solvers, name)(**settings)
    check_seeds(
        range(N_SEEDS // 10),
        solver,
        lambda case, problem: check_solver(case, problem, solver, is_exact),
        most_sets=10,
        most_elements=14,
    )


@every_solver
def test_an_answer_given_no_time_is_still_honest(name, settings, is_exact):
    solver = getattr(solvers, name)(**settings)

    def check(case, problem):
        check_solver(case, problem, solver, is_exact=False, time_limit=0)
        if not (case.is_cost or case.budget is not None or case.overlap != 1):
            assert pwsc.solve(problem, solver, time_limit=0).is_feasible

    check_seeds(range(N_SEEDS // 6), solver, check)


@every_solver
def test_a_feasible_start_is_never_made_worse(name, settings, is_exact):
    solver = getattr(solvers, name)(**settings)

    def check(case, problem):
        if case.best is not None:
            result = pwsc.solve(problem, solver, start=case.best, certify=False)
            check_result(case, result)
            assert case.utility(result.chosen.tolist()) == pytest.approx(case.utility(case.best), rel=1e-12)

    check_seeds(range(N_SEEDS // 6), solver, check)


def test_evaluate_scores_any_plan_as_the_oracle_does():
    rng = np.random.default_rng(0)
    for seed in range(N_SEEDS):
        case = tiny_case(seed)
        problem = as_problem(case, storage=seed)
        plans = [rng.permutation(len(case.sets))[: case.k or size].tolist() for size in range(4)]
        for plan in [*plans, case.best or []]:
            result = problem.evaluate(plan)
            assert result.is_feasible == (case.terms(plan) is not None), f"seed {seed}, plan {plan}"
            if result.is_feasible:
                check_result(case, result)


def test_the_generator_reaches_every_option_with_and_without_a_solution():
    cases = [tiny_case(seed) for seed in range(300)]
    feasible = [case for case in cases if case.best is not None]
    for option in (
        "k",
        "max_sets",
        "forced",
        "forbidden",
        "budget",
        "outliers",
        "element_weights",
        "is_cost",
    ):
        assert sum(bool(getattr(case, option)) for case in feasible) >= 10, option
    assert {type(case.overlap) for case in feasible} == {float, str, dict}
    assert len(cases) - len(feasible) >= 20
