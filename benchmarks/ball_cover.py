"""BallCover as a clustering method: quality, invariance, the choice of k, speed and memory."""

from pathlib import Path

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import pwsc
from benchmarks.ball_data import labelled, paper_draw, weighted_f1, with_noise
from benchmarks.harness import in_fresh_process, print_table, timed
from pwsc.estimators import BallCoverClustering
from pwsc.problems import BallCover

# Around the best value for unit blobs; a larger one only makes DBSCAN slower.
DBSCAN_EPS = {2: (0.3, 0.5, 0.8), 10: (2.5, 3.0, 3.5)}


def paper(data: Path) -> None:
    pwsc.solve(BallCover(paper_draw(0)[0], 4))
    figures = []
    for X, classes, bayes in map(paper_draw, range(30)):
        result, seconds = timed(lambda X=X: pwsc.solve(BallCover(X, 4)))
        figures.append(
            (weighted_f1(classes, result.labels), weighted_f1(classes, bayes), seconds, result.gap)
        )
    print_table(
        "The paper's synthetic data, thirty draws, k = 4",
        ["weighted F1", "Bayes classifier", "mean seconds", "most seconds", "largest gap"],
        [(*np.mean(figures, axis=0)[:3], *np.max(figures, axis=0)[2:])],
    )


def _blob_sets(data: Path):
    names = ("s[0-9]", "a[0-9]", "r15", "unbalance")
    paths = [path for name in names for path in sorted((data / "clusters").glob(f"{name}.csv"))]
    return {path.stem: labelled(path) for path in paths}


def _labels(X, k):
    return pwsc.solve(BallCover(X, k)).labels


def _scores(X, y):
    k, (noisy, classes) = len(set(y)), with_noise(X, y, 0.15)
    k_means = KMeans(k, n_init=10, random_state=0)
    clean = [adjusted_rand_score(y, labels) for labels in (_labels(X, k), k_means.fit_predict(X))]
    ours, theirs = (
        adjusted_rand_score(classes, labels) for labels in (_labels(noisy, k), k_means.fit_predict(noisy))
    )
    hdbscan = max(
        adjusted_rand_score(classes, HDBSCAN(size, copy=True).fit_predict(noisy)) for size in (15, 50)
    )
    return *clean, ours, theirs, hdbscan


def blobs(data: Path) -> None:
    scores = {name: _scores(X, y) for name, (X, y) in _blob_sets(data).items()}
    scores["**mean**"] = np.mean(list(scores.values()), axis=0)
    for columns in (10, 50):
        widths = np.linspace(1, 3, 10)
        scores[f"{columns}-D blobs"] = _scores(
            *make_blobs(3000, columns, centers=10, cluster_std=widths, random_state=0)
        )
    print_table(
        "ARI with only k given: clean, then with 15% uniform noise as a class",
        [
            "set",
            "BallCover",
            "KMeans, ten starts",
            "noisy: BallCover",
            "KMeans",
            "HDBSCAN, better of two sizes",
        ],
        ((name, *row) for name, row in scores.items()),
    )


def invariance(data: Path) -> None:
    def agreement(X, k):
        labels, twin = _labels(X, k), X[len(X) // 3] + 1e-9 * X.std(axis=0)
        changed = (X * 1e-6, X + 1e3 * X.std(), np.vstack([X, twin]))
        return [adjusted_rand_score(labels, _labels(points, k)[: len(X)]) for points in changed]

    print_table(
        "ARI with the clustering of the unchanged data",
        ["set", "scaled", "shifted", "near-duplicate added"],
        ((name, *agreement(X, len(set(y)))) for name, (X, y) in _blob_sets(data).items()),
    )


def auto_k(data: Path) -> None:
    def found(X):
        return BallCoverClustering("auto").fit(X).n_clusters_

    print_table(
        'n_clusters="auto"',
        ["set", "true k", "found", "found with 10% noise"],
        (
            (name, len(set(y)), found(X), found(with_noise(X, y, 0.1)[0]))
            for name, (X, y) in _blob_sets(data).items()
        ),
    )


def _large(n_rows: int, columns: int):
    """Twenty unit blobs, and a twentieth of the rows as noise."""
    box = 60 if columns == 2 else 10
    X, y = make_blobs(round(n_rows / 1.05), columns, centers=20, center_box=(-box, box), random_state=0)
    return with_noise(X, y, 0.05)


def speed(data: Path) -> None:
    def run(estimator, X, y):
        labels, seconds = timed(lambda: estimator.fit_predict(X))
        return adjusted_rand_score(y, labels), seconds

    def rows():
        for columns, eps_values in DBSCAN_EPS.items():
            X, y = _large(100_000, columns)
            BallCoverClustering(20).fit(X)
            ours = run(BallCoverClustering(20), X, y)
            tries = [(*run(DBSCAN(eps, min_samples=20, n_jobs=-1), X, y), eps) for eps in eps_values]
            *dbscan, eps = max(tries, key=lambda figures: round(figures[0], 3))
            hdbscan = run(HDBSCAN(100, min_samples=20, n_jobs=-1, copy=True), X, y)
            for name, (score, seconds) in (
                ("BallCoverClustering", ours),
                (f"DBSCAN, eps {eps}", dbscan),
                ("HDBSCAN", hdbscan),
            ):
                yield columns, name, score, seconds, seconds / ours[1]

    print_table("100,000 points, k = 20", ["columns", "method", "ARI", "seconds", "times ours"], rows())


def large_fit(how: str, n_rows: int, columns: int):
    X, y = _large(n_rows, columns)
    _labels(X[::50], 20)
    labels, seconds = timed(
        lambda: _labels(X, 20) if how == "solve" else BallCoverClustering(20).fit_predict(X)
    )
    return adjusted_rand_score(y, labels), seconds


def memory(data: Path) -> None:
    def rows():
        for case in (("solve", 100_000, 2), ("estimator", 1_000_000, 2), ("estimator", 1_000_000, 10)):
            figures, megabytes = in_fresh_process(large_fit, *case)
            yield *case, *figures, megabytes

    print_table("Large data, k = 20", ["through", "rows", "columns", "ARI", "seconds", "peak MB"], rows())


PARTS = {
    "paper": paper,
    "blobs": blobs,
    "invariance": invariance,
    "auto_k": auto_k,
    "speed": speed,
    "memory": memory,
}
