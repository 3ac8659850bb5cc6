"""Solving from threads, after a fork, in a second process and from an install that cannot be written to."""

import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import pwsc
from pwsc.problems import FacilityLocation, MaxCoverage, PMedian, SetCover
from pwsc.solvers import LocalSearch

# Enough pairs for the work to be cut into several chunks.
POINTS = np.random.default_rng(0).normal(size=(1800, 3))


def answer(seed=0):
    result = pwsc.solve(PMedian.from_points(POINTS, 6), LocalSearch(effort=0), seed=seed, certify=False)
    return result.chosen.tolist(), result.objective


def output_of(program, folder, **environment):
    finished = subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def test_the_number_of_threads_does_not_change_the_answer(monkeypatch):
    def answers(threads):
        monkeypatch.setenv("PWSC_THREADS", threads)
        certified = pwsc.solve(PMedian.from_points(POINTS[:300], 12), seed=3)
        return answer(), certified.chosen.tolist(), certified.bound

    assert answers("1") == answers("2") == answers("3")


def test_several_threads_get_the_answers_that_one_does(monkeypatch):
    monkeypatch.setenv("PWSC_THREADS", "2")
    shared = PMedian.from_points(POINTS[:40], 4)

    def both(seed):
        return answer(seed), pwsc.solve(shared, ["auto", "cp-sat"][seed % 2], seed=seed).chosen.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, range(4))) == list(map(both, range(4)))


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_solves_after_its_parent_did(monkeypatch):
    monkeypatch.setenv("PWSC_THREADS", "2")
    expected = answer()
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(answer()), daemon=True)
    child.start()
    assert answers.get(timeout=120) == expected
    child.join()


@pytest.mark.parametrize("solver", ["auto", "greedy", "cp-sat"])
@pytest.mark.parametrize("is_writable", [True, False])
def test_the_callers_arrays_are_left_alone(solver, is_writable):
    rng = np.random.default_rng(1)
    cost, demand, prices, start = rng.random((12, 8)), rng.random(12), rng.random(8), np.array([5, 1])
    sets = sparse.csr_array(2 * (cost.T < 0.6) * cost.T)
    given = [cost, demand, prices, start, sets.data, sets.indices, sets.indptr]
    before = [array.copy() for array in given]
    for array in given:
        array.flags.writeable = is_writable
    for problem in [
        PMedian(cost, 2, element_weights=demand, outliers=0.5),
        PMedian.from_points(cost, 2, metric="cosine"),
        FacilityLocation(sets.T, prices),
        MaxCoverage(sets, budget=1, prices=prices),
        SetCover(sets, prices),
        pwsc.Problem(pwsc.SetSystem.from_matrix(sets, prices), 2, overlap=pwsc.KeepHighest(0.5)),
    ]:
        pwsc.solve(problem, solver, start=start).per_set()
    assert all(map(np.array_equal, given, before))


def test_importing_and_solving_load_no_heavy_library(tmp_path):
    program = """
import json, sys, pwsc, pwsc.problems, pwsc.solvers
pwsc.solve(pwsc.problems.PMedian([[1, 2], [3, 1]], 1))
print(json.dumps(sorted({"sklearn", "pandas", "ortools", "matplotlib", "networkx"} & set(sys.modules))))
"""
    assert output_of(program, tmp_path) == []


def test_a_second_process_compiles_nothing(tmp_path):
    program = """
import json, numpy as np, pwsc
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compiled:
    pwsc.solve(pwsc.problems.PMedian.from_points(np.random.default_rng(0).random((80, 2)), 9))
print(json.dumps(sorted({event.data["dispatcher"].__name__ for _, event in compiled.buffer})))
"""
    pwsc.solve(PMedian.from_points(np.random.default_rng(0).random((80, 2)), 9))
    assert output_of(program, tmp_path) == []


def test_solving_works_where_no_cache_can_be_written(tmp_path):
    # File permissions do not bind root, so the test for a writable folder is what is made to fail.
    program = """
import json, tempfile
from unittest import mock
with mock.patch.object(tempfile, "TemporaryFile", side_effect=PermissionError):
    import pwsc
    from pwsc.core.trimming import trimmed_sum
    result = pwsc.solve(pwsc.problems.MaxCoverage([[1, 2], [3]], 1), "exhaustive")
print(json.dumps([result.objective, trimmed_sum.stats.cache_path]))
"""
    assert output_of(program, tmp_path) == [2, None]
