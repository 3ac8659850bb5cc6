"""Speed beside the peers at their best. Needs the `peers` extra."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min

import pwsc
from benchmarks.harness import in_fresh_process, print_table, timed
from pwsc.estimators import KMedoids
from pwsc.problems import MaxCoverage, PMedian
from pwsc.solvers import Greedy, LocalSearch

SEEDS = range(6)


def points(n_rows, n_columns, kind="blobs", seed=0):
    """Fifty overlapping blobs, or one normal cloud, which has no structure to help."""
    rng = np.random.default_rng(seed)
    cloud = rng.standard_normal((n_rows, n_columns), np.float32)
    if kind == "blobs":
        centres = rng.uniform(-1, 1, (50, n_columns)).astype(np.float32) * (20 / n_columns**0.5)
        for start in range(0, n_rows, 10_000):
            part = cloud[start : start + 10_000]
            part += centres[rng.integers(50, size=len(part))]
    return cloud


def distance_matrix(X):
    """A float32 matrix product, which is faster than scikit-learn's way."""
    squares = np.einsum("ij,ij->i", X, X)[:, None]
    ones = np.ones_like(squares)
    matrix = np.hstack([-2 * X, squares, ones]) @ np.hstack([X, ones, squares]).T
    np.fill_diagonal(matrix, 0)
    return np.sqrt(np.maximum(matrix, 0, out=matrix), out=matrix)


def fasterpam(matrix, k, seed):
    """The faster of one thread and two, with the loss."""
    import kmedoids

    runs = [timed(lambda n=n: kmedoids.fasterpam(matrix.T, k, random_state=seed, n_cpu=n)) for n in (1, 2)]
    result, seconds = min(runs, key=lambda run: run[1])
    return float(matrix[result.medoids].min(axis=0).sum(dtype=np.float64)), seconds


def against_fasterpam(cases, precomputed):
    for n_rows, n_columns, k, kind in cases:
        X = points(n_rows, n_columns, kind)
        matrix, matrix_seconds = timed(lambda X=X: distance_matrix(X), repeats=1 if precomputed else 3)
        given, metric = (matrix, "precomputed") if precomputed else (X, "euclidean")
        KMedoids(k, metric, random_state=99).fit(given)
        ours, theirs = [], []
        for seed in SEEDS:
            model, seconds = timed(lambda: KMedoids(k, metric, random_state=seed).fit(given))  # noqa: B023
            ours.append((model.inertia_, seconds))
            theirs.append(fasterpam(matrix, k, seed))
        (loss, seconds), (peer_loss, peer_seconds) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
        peer_seconds += 0 if precomputed else matrix_seconds
        figures = (seconds, peer_seconds, f"{peer_seconds / seconds:.1f}x", f"{loss / peer_loss - 1:+.3%}")
        yield f"{n_rows:,} x {n_columns}, {kind}", k, *figures


_PAM_HEADER = ("data", "k", "pwsc s", "peer s", "speed-up", "loss against peer")


def precomputed(_):
    cases = [(n, 16, k, "blobs") for n in (5_000, 10_000, 20_000) for k in (10, 100, 300)]
    cases += [(10_000, 16, k, "cloud") for k in (10, 100, 300)] + [
        (10_000, 2, k, "blobs") for k in (10, 100, 300)
    ]
    print_table("KMedoids, precomputed, against FasterPAM", _PAM_HEADER, against_fasterpam(cases, True))


def from_points(_):
    cases = [(10_000, d, 100, kind) for d in (2, 16, 128) for kind in ("blobs", "cloud")]
    print_table(
        "KMedoids from points, against matrix and FasterPAM", _PAM_HEADER, against_fasterpam(cases, False)
    )


def fit_large(who, n_columns, k, metric, time_limit=None):
    X = points(200_000, n_columns)
    if who == "onebatch":
        from onebatch import OneBatchPAM

        model, seconds = timed(lambda: OneBatchPAM(k, metric, n_jobs=2, random_state=0).fit(X))
    else:
        KMedoids(k // 10, metric, summary_size=1000).fit(X[:2000])
        model, seconds = timed(lambda: KMedoids(k, metric, time_limit=time_limit).fit(X))
    return np.asarray(model.medoid_indices_).tolist(), seconds


def large(_):
    def rows():
        for case in ((16, 100, "euclidean"), (384, 500, "cosine")):
            X, limit = points(200_000, case[0]), None
            for who in ("onebatch", "pwsc"):
                (medoids, seconds), megabytes = in_fresh_process(fit_large, who, *case, limit)
                loss = pairwise_distances_argmin_min(X, X[medoids], metric=case[2])[1].sum(dtype=np.float64)
                limit = seconds
                yield (
                    f"200,000 x {case[0]}, k = {case[1]}, {case[2]}",
                    who,
                    seconds,
                    f"{loss:,.0f}",
                    round(megabytes),
                )

    print_table("KMedoids on large data", ("data", "who", "s", "loss", "peak MB"), rows())


def subset_selection(_):
    from apricot import FacilityLocationSelection
    from submodlib import FacilityLocationFunction

    X, k = points(10_000, 16, "cloud"), 100
    distances = pairwise_distances(X.astype(np.float64))
    similarity = distances.max() - distances

    def by_matrix():
        return pwsc.solve(
            pwsc.Problem(pwsc.SetSystem.from_matrix(similarity), k), Greedy(), certify=False
        ).chosen

    def by_points():
        return pwsc.solve(PMedian.from_points(X, k), Greedy(), certify=False).chosen

    def by_apricot():
        return FacilityLocationSelection(k, metric="precomputed", optimizer="lazy").fit(similarity).ranking

    def by_submodlib():
        function = FacilityLocationFunction(n=len(X), mode="dense", sijs=similarity, separate_rep=False)
        return [pick for pick, _ in function.maximize(k, optimizer="LazyGreedy", show_progress=False)]

    def rows():
        FacilityLocationSelection(2, metric="precomputed", optimizer="lazy").fit(similarity[:50, :50].copy())
        ways = {
            "Greedy, matrix": by_matrix,
            "Greedy, points": by_points,
            "apricot": by_apricot,
            "submodlib": by_submodlib,
        }
        for name, way in ways.items():
            picks, seconds = timed(way, repeats=3 if "Greedy" in name else 1)
            yield name, seconds, f"{distances[picks].min(axis=0).sum():,.1f}"

    print_table("Subset selection, 10,000 x 16, k = 100", ("who", "s", "total distance"), rows())


def max_coverage(_):
    from submodlib import SetCoverFunction

    n, size, k = 100_000, 50, 1000
    members = np.random.default_rng(0).integers(n, size=n * size, dtype=np.int32)
    sets = sparse.csr_array((np.ones(n * size), members, np.arange(0, n * size + 1, size, np.int32)), (n, n))
    sets.sum_duplicates()
    sets.data[:] = 1

    def by_submodlib():
        python_sets = [set(row.tolist()) for row in np.split(sets.indices, sets.indptr[1:-1])]
        function = SetCoverFunction(n=n, cover_set=python_sets, num_concepts=n)
        return [pick for pick, _ in function.maximize(k, optimizer="LazyGreedy", show_progress=False)]

    ways = {
        "Greedy": (lambda: pwsc.solve(MaxCoverage(sets, k), Greedy(), certify=False).chosen, 5),
        "LocalSearch": (lambda: pwsc.solve(MaxCoverage(sets, k), LocalSearch(), certify=False).chosen, 3),
        "submodlib": (by_submodlib, 1),
    }
    results = ((name, *timed(*way)) for name, way in ways.items())
    rows = ((name, seconds, len(np.unique(sets[picks].indices))) for name, picks, seconds in results)
    print_table("Max coverage, 5 million entries, k = 1,000", ("who", "s", "covered"), rows)


def small_problems(_):
    def coverage(rng):
        return MaxCoverage(rng.random((100, 300)) < 0.05, 10)

    def weighted(rng):
        weights = rng.random((100, 200)) * (rng.random((100, 200)) < 0.1)
        return pwsc.Problem(pwsc.SetSystem.from_matrix(weights, generality=rng.random(100)), 5)

    def p_median(rng):
        return PMedian(pairwise_distances(rng.random((100, 2))), 10)

    def rows():
        for make in (coverage, weighted, p_median):
            problems = [make(np.random.default_rng(seed)) for seed in range(41)]
            for solver in ("auto", "local-search", "greedy"):
                runs = [timed(lambda: pwsc.solve(problem, solver)) for problem in problems][1:]  # noqa: B023
                proved = sum(result.status == "optimal" for result, _ in runs)
                gap = np.mean([result.gap for result, _ in runs])
                yield (
                    make.__name__,
                    solver,
                    1e3 * np.mean([s for _, s in runs]),
                    f"{proved} of 40",
                    f"{gap:.2%}",
                )

    print_table("100 sets, with a bound", ("problem", "solver", "ms", "proved", "mean gap"), rows())


def start_up(data):
    def seconds(*command, repeats=5, **environment):
        def run():
            subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

        return timed(run, repeats)[1]

    def rows():
        tool = str(Path(sys.executable).parent / "pwsc")
        solve = (tool, "solve", str(data / "orlib-pmed" / "pmed2.txt"))
        cluster = (tool, "cluster", str(data / "clusters" / "s1.csv"), "-k", "15", "--columns", "x1,x2")
        yield "pwsc --help", seconds(tool, "--help")
        imports = "import numba, scipy.sparse.csgraph, click, rich.progress, attrs"
        yield f"`{imports}`", seconds(sys.executable, "-c", imports)
        for name, command in (("pwsc solve pmed2", solve), ("pwsc cluster s1", cluster)):
            with tempfile.TemporaryDirectory() as cache:
                yield f"{name}, first ever", seconds(*command, repeats=1, NUMBA_CACHE_DIR=cache)
                yield name, seconds(*command, NUMBA_CACHE_DIR=cache)

    print_table("Start-up", ("command", "s"), rows())


PARTS = {
    part.__name__: part
    for part in (precomputed, from_points, large, subset_selection, max_coverage, small_problems, start_up)
}
