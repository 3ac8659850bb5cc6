"""Every feature at n and at 10n, to show what grows faster than its job needs."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import pwsc
from benchmarks.harness import print_table, timed
from benchmarks.speed import points
from pwsc import estimators, problems
from pwsc.files import read_table

_HEADER = ("n", "s", "s at 10n", "growth")
_SOLVERS = ("greedy", "grow-shrink", "local-search", "auto", "tree-dp")


class Windows(pwsc.SetSystem):
    def __init__(self, n):
        self.signal = np.random.default_rng(0).random(n)
        self.n_elements, self.n_sets = n, n - 6

    def members(self, index):
        days = np.arange(index, index + 7)
        return days, self.signal[days]


def random_sets(n):
    """n sets of 20 over n / 5 elements."""
    members = np.random.default_rng(0).integers(n // 5, size=20 * n)
    return sparse.csr_array((np.ones(20 * n), members, np.arange(0, 20 * n + 1, 20)), (n, n // 5))


def site_costs(n):
    return np.linalg.norm(points(n, 2)[:, None] - points(200, 2, seed=1), axis=2)


def with_errors(n):
    return problems.UncertainObjects.normal(points(n, 4), np.random.default_rng(0).uniform(0.1, 2, (n, 4)))


_ADAPTERS = {
    "a subclass": (5000, lambda n: pwsc.Problem(Windows(n), 20)),
    "MaxCoverage": (5000, lambda n: problems.MaxCoverage(random_sets(n), 20)),
    "SetCover": (2000, lambda n: problems.SetCover(random_sets(n), 1 + np.arange(n) % 7)),
    "FacilityLocation": (2000, lambda n: problems.FacilityLocation(site_costs(n), n / 10)),
    "PMedian.from_points": (1000, lambda n: problems.PMedian.from_points(points(n, 4), 20)),
    "KMeansOutliers": (1000, lambda n: problems.KMeansOutliers(points(n, 4), 20, outliers=n // 20)),
    "BallCover": (5000, lambda n: problems.BallCover(points(n, 4), 20)),
    "UncertainCover": (1000, lambda n: problems.UncertainCover(with_errors(n), 20)),
}


def growth(n, work):
    """`work(n)` gives the call to time."""
    work(n)()
    small, large = (timed(work(size))[1] for size in (n, 10 * n))
    return f"{n:,}", small, large, f"{large / small:.0f}x"


def solvers(_):
    def rows():
        for name, (n, build) in _ADAPTERS.items():
            for solver in _SOLVERS:
                gaps = []

                def solve(size, build=build, solver=solver, gaps=gaps):
                    gaps.append(pwsc.solve(build(size), solver).gap)

                try:
                    size = n // 10 if solver == "tree-dp" else n
                    yield name, solver, *growth(size, lambda size: partial(solve, size)), f"{gaps[-1]:.1%}"
                except (pwsc.UnsupportedProblemError, pwsc.NoSolutionFoundError) as error:
                    yield name, solver, type(error).__name__, "", "", "", ""

    print_table("Building and solving, with a bound", ("problem", "solver", *_HEADER, "gap at 10n"), rows())


def fitting(_):
    models = {
        "BallCoverClustering": estimators.BallCoverClustering(20),
        "BallCoverDetector": estimators.BallCoverDetector(),
        "KMedoids": estimators.KMedoids(20),
        "TrimmedKMeans": estimators.TrimmedKMeans(20),
        "UncertainClustering": estimators.UncertainClustering(20),
    }

    def rows():
        for name, model in models.items():
            data = with_errors if name.startswith("Uncertain") else partial(points, n_columns=8)
            for method in (model.fit, model.predict):
                work = lambda n, method=method, data=data: partial(method, data(n))  # noqa: E731
                yield f"{name}.{method.__name__}", *growth(50_000, work)

    print_table("Estimators", ("call", *_HEADER), rows())


def files(_):
    with tempfile.TemporaryDirectory() as folder:

        def table(n):
            path = Path(folder) / f"{n}.csv"
            pd.DataFrame(points(n, 4), columns=list("abcd")).to_csv(path, index=False)
            return str(path)

        def command(*words):
            def work(n):
                line = [
                    sys.executable,
                    "-m",
                    "pwsc",
                    words[0],
                    table(n),
                    *words[1:],
                    "--out",
                    f"{folder}/out.csv",
                ]
                return partial(subprocess.run, line, check=True, capture_output=True)

            return work

        works = {
            "read_table": lambda n: partial(read_table, table(n)),
            "pwsc cluster --out": command("cluster", "-k", "20"),
            "pwsc outliers --out": command("outliers"),
        }
        print_table(
            "Files", ("call", *_HEADER), ((name, *growth(50_000, work)) for name, work in works.items())
        )


PARTS = {part.__name__: part for part in (solvers, fitting, files)}
