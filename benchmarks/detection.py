"""Outlier detection, and the experiments of the BallCover paper."""

from pathlib import Path

import numpy as np
from sklearn.cluster import DBSCAN, KMeans
from sklearn.ensemble import IsolationForest
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.svm import OneClassSVM

import pwsc
from benchmarks.ball_data import labelled, paper_draw, weighted_f1
from benchmarks.harness import print_table, timed
from pwsc.estimators import BallCoverDetector
from pwsc.problems import BallCover

PAPER_SETS = ("adult", "annthyroid", "arrhythmia", "ionosphere", "pima", "wilt")
PAPER_ROWS, PAPER_DRAWS, PAPER_K = 8000, 5, 4
FLAGGED = 0.1


def all_sets(data: Path) -> None:
    """The detector's defaults were chosen on the first, third, fifth... set in alphabetical order."""
    BallCoverDetector().fit(np.random.default_rng(0).normal(size=(2000, 3)))
    paths = sorted((data / "outliers").glob("*.csv"))
    figures = np.array([_beside_the_forest(*labelled(path)) for path in paths])
    rows = [(path.stem, *row) for path, row in zip(paths, figures, strict=True)]
    for name, part in (("tuning half", figures[::2]), ("held-out half", figures[1::2]), ("all", figures)):
        rows.append((f"**{name}**", *part[:, :2].mean(axis=0), *part[:, 2:].sum(axis=0)))
    header = ["set", "BallCoverDetector AUC", "Isolation Forest AUC", "its seconds", "the forest's"]
    print_table("ROC AUC on raw columns, with seconds to fit and score", header, rows)


def _beside_the_forest(X, is_outlier):
    scores, seconds = zip(
        timed(lambda: BallCoverDetector().fit(X).score_samples(X)),
        timed(lambda: IsolationForest(random_state=0).fit(X).score_samples(X)),
        strict=True,
    )
    return *(roc_auc_score(is_outlier, -score) for score in scores), *seconds


def _lowest(scores):
    return scores, scores < np.quantile(scores, FLAGGED)


def _uncovered(X, profile):
    problem = BallCover(X, PAPER_K, profile=profile)
    result = pwsc.solve(problem, "grow-shrink" if profile == "published" else None)
    balls = problem.balls.take(result.chosen)
    distances = np.linalg.norm(X[:, None] - X[balls.centres], axis=2)
    return -(distances / balls.radii).min(axis=1), result.labels < 0


def _dbscan(X):
    reaches = NearestNeighbors(n_neighbors=10).fit(X).kneighbors(X)[0][:, -1]
    is_noise = DBSCAN(np.quantile(reaches, 1 - FLAGGED), min_samples=10).fit_predict(X) < 0
    return -1.0 * is_noise, is_noise


# Each gives scores, higher for normal rows, and flags.
DETECTORS = {
    "everything normal": lambda X: (np.zeros(len(X)), np.zeros(len(X), bool)),
    "uncovered, published": lambda X: _uncovered(X, "published"),
    "uncovered, likelihood": lambda X: _uncovered(X, "likelihood"),
    "BallCoverDetector": lambda X: _lowest(BallCoverDetector().fit(X).score_samples(X)),
    "LOF": lambda X: _lowest(LocalOutlierFactor().fit(X).negative_outlier_factor_),
    "one-class SVM": lambda X: _lowest(OneClassSVM(nu=FLAGGED).fit(X).score_samples(X)),
    "DBSCAN": _dbscan,
    "Isolation Forest": lambda X: _lowest(IsolationForest(random_state=0).fit(X).score_samples(X)),
    "k-means": lambda X: _lowest(-KMeans(PAPER_K, random_state=0).fit_transform(X).min(axis=1)),
}


def paper_sets(data: Path) -> None:
    tasks = []
    for name in PAPER_SETS:
        X, is_outlier = labelled(data / "outliers" / f"{name}.csv")
        rows = np.random.default_rng(0).permutation(len(X))[:PAPER_ROWS]
        tasks.append((scale(X[rows]), is_outlier[rows] == 1))
    draws = [(X, classes < 0) for X, classes, _ in map(paper_draw, range(PAPER_DRAWS))]

    def cell(detect, tasks):
        f1, auc = np.mean([_f1_and_auc(is_outlier, *detect(X)) for X, is_outlier in tasks], axis=0)
        return f"{f1:.3f} / {auc:.3f}"

    print_table(
        f"F1 with normal rows as positives / ROC AUC; standardised, at most {PAPER_ROWS:,} rows",
        ["method", *PAPER_SETS, "synthetic"],
        (
            (name, *(cell(detect, [task]) for task in tasks), cell(detect, draws))
            for name, detect in DETECTORS.items()
        ),
    )


def _f1_and_auc(is_outlier, scores, flags):
    return f1_score(~is_outlier, ~flags), roc_auc_score(is_outlier, -scores)


def paper_clusters(data: Path) -> None:
    draws = [paper_draw(seed) for seed in range(PAPER_DRAWS)]
    methods = {
        "BallCover": lambda X: [pwsc.solve(BallCover(X, 4)).labels],
        "published weights and search": lambda X: [
            pwsc.solve(BallCover(X, 4, profile="published"), "grow-shrink", certify=False).labels
        ],
        "DBSCAN, best of six by the labels": lambda X: [
            DBSCAN(eps, min_samples=count).fit_predict(X) for eps in (0.3, 0.5, 0.7) for count in (10, 30)
        ],
        "k-means, k = 5": lambda X: [KMeans(5, n_init=10, random_state=0).fit_predict(X)],
    }
    rows = [("Bayes classifier", np.mean([weighted_f1(classes, bayes) for _, classes, bayes in draws]))]
    for name, cluster in methods.items():
        scores = [max(weighted_f1(classes, labels) for labels in cluster(X)) for X, classes, _ in draws]
        rows.append((name, np.mean(scores)))
    print_table(f"The paper's synthetic data, {PAPER_DRAWS} draws", ["method", "weighted F1"], rows)


PARTS = {"all_sets": all_sets, "paper_sets": paper_sets, "paper_clusters": paper_clusters}
