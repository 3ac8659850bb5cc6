"""k-means with outliers: `TrimmedKMeans` beside tclust and scikit-learn, and the tree DP."""

import shutil
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import pwsc
from benchmarks.harness import in_fresh_process, print_table, timed
from pwsc.estimators import TrimmedKMeans
from pwsc.problems import KMeansOutliers
from pwsc.solvers import TreeDP

K, COLUMNS, SHARE = 20, 10, 0.05

TCLUST = """
files <- commandArgs(TRUE)
x <- matrix(readBin(files[1], "double", file.size(files[1]) / 8), ncol = {columns}, byrow = TRUE)
set.seed(0)
invisible(loadNamespace("tclust"))
seconds <- system.time(fit <- tclust::tkmeans(x, {k}, alpha = {share}, nstart = 50))[["elapsed"]]
writeBin(c(seconds, fit$centers), files[2])
"""


def planted_centres(seed, n_columns=COLUMNS):
    return np.random.default_rng([seed, 0]).uniform(-10, 10, (K, n_columns))


def blobs(n_rows, centres, seed):
    """Unit blobs, after a first 5% of the rows that are uniform in [-50, 50]."""
    rng = np.random.default_rng([seed, 1])
    points = rng.normal(size=(n_rows, centres.shape[1]))
    points += centres[rng.integers(len(centres), size=n_rows)]
    n_outliers = round(SHARE * n_rows)
    points[:n_outliers] = rng.uniform(-50, 50, (n_outliers, centres.shape[1]))
    return points


def trimmed_cost(points, centres):
    costs = np.sort(cdist(points, centres, "sqeuclidean").min(axis=1))
    return costs[: len(points) - round(SHARE * len(points))].sum()


def centres_found(planted, centres):
    return int((cdist(planted, centres).min(axis=1) < 1).sum())


def fitted(points, seed=0):
    return TrimmedKMeans(K, SHARE, random_state=seed).fit(points)


def quality(_):
    def rows():
        for seed in range(10):
            planted = planted_centres(seed)
            points = blobs(100_000, planted, seed)
            model = fitted(points, seed)
            ratio = trimmed_cost(points, model.cluster_centers_) / trimmed_cost(points, planted)
            yield (
                seed,
                centres_found(planted, model.cluster_centers_),
                f"{ratio - 1:+.3%}",
                (model.labels_ < 0).sum(),
            )

    header = ["seed", "centres found", "cost against the planted centres", "dropped"]
    print_table("TrimmedKMeans on 20 blobs with 5% outliers, 100,000 x 10", header, rows())


def tclust(points):
    with tempfile.TemporaryDirectory() as folder:
        script, given, found = (Path(folder, name) for name in ("fit.R", "points", "centres"))
        script.write_text(TCLUST.format(columns=COLUMNS, k=K, share=SHARE))
        points.tofile(given)
        subprocess.run(["Rscript", script, given, found], check=True, stdout=subprocess.DEVNULL)
        output = np.fromfile(found)
    return output[1:].reshape(-1, COLUMNS), output[0]


def scikit_learn(points):
    runs = [timed(lambda seed=seed: KMeans(K, random_state=seed).fit(points)) for seed in range(3)]
    model, seconds = sorted(runs, key=lambda run: run[1])[1]
    return model.cluster_centers_, seconds


def speed(_):
    planted = planted_centres(0)
    fitted(blobs(50_000, planted, 0))
    peers = [(100_000, "KMeans", scikit_learn), (1_000_000, "KMeans", scikit_learn)]
    if shutil.which("Rscript"):
        peers.insert(0, (100_000, "tclust, 50 starts", tclust))
    else:
        print("\nRscript is not on the PATH, so tclust is left out.")

    def rows():
        for n_rows, name, peer in peers:
            points = blobs(n_rows, planted, 0)
            model, seconds = timed(lambda points=points: fitted(points), repeats=3)
            centres, peer_seconds = peer(points)
            ours = (seconds, centres_found(planted, model.cluster_centers_))
            yield (
                f"{n_rows:,}",
                *ours,
                name,
                peer_seconds,
                centres_found(planted, centres),
                peer_seconds / seconds,
            )

    header = ["rows", "seconds", "centres found", "peer", "its seconds", "its centres found", "times faster"]
    print_table("TrimmedKMeans: speed on the 20 blobs", header, rows())


def memory(_):
    points = blobs(1_000_000, planted_centres(0), 0)
    fitted(points[::20])
    tracemalloc.start()
    fitted(points)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row = (points.nbytes / 1e6, extra / 1e6, extra / points.nbytes)
    print_table("TrimmedKMeans: memory at 1,000,000 x 10", ["data, MB", "peak allocated, MB", "ratio"], [row])


def no_outliers(data):
    def rows():
        for name in ("s1", "s3", "a3", "unbalance", "birch1"):
            table = pd.read_csv(data / "clusters" / f"{name}.csv")
            points, k = table.drop(columns="label").to_numpy(float), table["label"].nunique()
            peer, peer_seconds = timed(lambda k=k, X=points: KMeans(k, n_init=10, random_state=0).fit(X))
            models = [TrimmedKMeans(k, 0, random_state=seed) for seed in range(5)]
            seconds = np.median([timed(lambda model=model, X=points: model.fit(X))[1] for model in models])
            excess = np.array([model.inertia_ for model in models]) / peer.inertia_ - 1
            yield name, k, f"{excess.mean():+.4%}", f"{excess.max():+.4%}", seconds, peer_seconds

    header = ["data", "k", "mean of 5 seeds", "worst", "seconds", "KMeans seconds"]
    print_table("TrimmedKMeans with no outliers: cost against KMeans with ten starts", header, rows())


def invariance(_):
    points = blobs(100_000, planted_centres(0), 0)
    labels, far = fitted(points).labels_, points.copy()
    far[: round(SHARE * len(far))] *= 1e12 / 50
    changes = {"outliers at 1e12": far, "shifted by 1e9": points + 1e9, "multiplied by 1e-9": points * 1e-9}
    changed = ((name, fitted(data).labels_) for name, data in changes.items())
    rows = ((name, f"{adjusted_rand_score(labels, new):.6f}", (new < 0).sum()) for name, new in changed)
    print_table("TrimmedKMeans: the same clusters", ["change", "ARI with the original", "dropped"], rows)


def run_tree_dp(n_rows, k, outliers):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 40, (k, 2))[rng.integers(k, size=n_rows)] + rng.normal(size=(n_rows, 2))
    points[:outliers] = rng.uniform(-20, 60, (outliers, 2))
    pwsc.solve(KMeansOutliers(points[:50], k, outliers=2), TreeDP())
    result = pwsc.solve(KMeansOutliers(points, k, outliers=outliers), TreeDP())
    return result.seconds, f"{result.gap:.3%}"


def tree_dp(_):
    def rows():
        for size in ((1000, 10, 20), (5000, 10, 250)):
            output, megabytes = in_fresh_process(run_tree_dp, *size)
            yield *size, *output, megabytes

    header = ["points", "k", "outliers", "seconds, with the bound", "gap", "peak MB"]
    print_table("TreeDP on KMeansOutliers", header, rows())


PARTS = {
    "quality": quality,
    "speed": speed,
    "memory": memory,
    "no_outliers": no_outliers,
    "invariance": invariance,
    "tree_dp": tree_dp,
}
