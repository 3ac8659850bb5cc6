"""Uncertain objects: quality under the fair protocol, a star cluster, speed and memory.

The fair protocol: z-score a data set, draw an error σ for each value, and observe value + σ·noise. The
errors say nothing about the classes, and no method sees the clean values.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.harness import in_fresh_process, print_table, timed
from pwsc.estimators import (
    FDBSCAN,
    FOPTICS,
    UAHC,
    UCPC,
    MMVar,
    UKMeans,
    UKMedoids,
    UncertainClustering,
    f_score,
    q_score,
    theta_score,
)
from pwsc.problems import UncertainObjects

MAIN_SETS = ("iris", "wine", "glass", "ecoli", "yeast", "segmentation")
ALL_SETS = (*MAIN_SETS, "abalone", "letter")
ERRORS = {
    "mild": lambda rng, shape: rng.uniform(0.1, 0.5, shape),
    "uneven": lambda rng, shape: np.exp(rng.uniform(np.log(0.1), np.log(4), shape)),
}
METHODS = {
    "UncertainClustering": UncertainClustering,
    "UKMeans": UKMeans,
    "UCPC": UCPC,
    "MMVar": MMVar,
    "MMVar, published": partial(MMVar, min_share=0, init="random"),
    "UKMedoids": UKMedoids,
    "UAHC": UAHC,
    "UAHC, published": partial(UAHC, linkage="prototype"),
    "FDBSCAN": lambda k: FDBSCAN(),
    "FOPTICS": lambda k: FOPTICS(),
}


def observed(data, name, errors, seed, most_rows=None):
    """The objects, their classes and the number of classes."""
    rng = np.random.default_rng(seed)
    table = pd.read_csv(data / "uci" / f"{name}.csv")
    if most_rows and len(table) > most_rows:
        table = table.sample(most_rows, random_state=rng)
    classes = table.pop("label").to_numpy()
    clean = scale(table.select_dtypes("number").to_numpy(float))
    std = ERRORS[errors](rng, clean.shape)
    return (
        UncertainObjects.normal(clean + std * rng.normal(size=clean.shape), std),
        classes,
        len(set(classes)),
    )


def k_means_labels(objects, k):
    return KMeans(k, n_init=10, random_state=0).fit_predict(objects.mean)


def labels_of(method, objects, k):
    return method(k).fit_predict(objects)


def mean_ari(cluster, draws):
    return float(
        np.mean([adjusted_rand_score(classes, cluster(objects, k)) for objects, classes, k in draws])
    )


def against_k_means(data):
    def rows():
        for errors in ERRORS:
            draws = [[observed(data, name, errors, seed) for seed in range(5)] for name in MAIN_SETS]
            ours, theirs = (
                [mean_ari(cluster, of_set) for of_set in draws]
                for cluster in (partial(labels_of, UncertainClustering), k_means_labels)
            )
            yield errors, "k-means on the means", *theirs, np.mean(theirs), 1.0
            yield errors, "UncertainClustering", *ours, np.mean(ours), np.mean(ours) / np.mean(theirs)

    header = ("errors", "method", *MAIN_SETS, "mean", "ratio")
    print_table("ARI under the fair protocol, five draws", header, rows())


def all_methods(data):
    clusterers = {"k-means on the means": k_means_labels}
    clusterers |= {name: partial(labels_of, method) for name, method in METHODS.items()}

    def rows(draws):
        for name, cluster in clusterers.items():
            scores = [mean_ari(cluster, [draw]) for draw in draws]
            yield name, *(f"{score:.3f}" for score in (*scores, np.mean(scores)))

    for errors in ERRORS:
        draws = [observed(data, name, errors, seed=0, most_rows=500) for name in ALL_SETS]
        print_table(f"ARI with {errors} errors, at most 500 rows", ("method", *ALL_SETS, "mean"), rows(draws))


def published_scores(data):
    objects, classes, k = observed(data, "wine", "mild", seed=0)

    def rows():
        for name, method in METHODS.items():
            labels = labels_of(method, objects, k)
            largest = np.bincount(labels + 1, minlength=2)[1:].max() / len(labels)
            scores = (
                f_score(classes, labels),
                q_score(objects, labels),
                theta_score(method(k), objects, classes),
            )
            yield name, largest, adjusted_rand_score(classes, labels), *scores

    print_table("Wine with mild errors", ("method", "largest cluster", "ARI", "F", "Q", "Θ"), rows())


def gaia(data):
    stars = pd.read_csv(data / "real-world" / "gaia_dr3_field.csv")
    columns = ["pmRA", "pmDE", "Plx"]
    objects = UncertainObjects.from_table(stars, columns, [f"e_{name}" for name in columns])
    degrees = np.hypot((stars.RA_ICRS - 6.31) * np.cos(np.radians(61.33)), stars.DE_ICRS - 61.33)
    is_near, is_blank = degrees.to_numpy() < 5 / 60, ~objects.known.all(axis=1)
    UncertainClustering(1, outliers=0.96).fit(objects[:200])

    def rows():
        for seed in range(5):
            model, seconds = timed(
                partial(UncertainClustering(1, outliers=0.96, random_state=seed).fit, objects)
            )
            members = model.labels_ == 0
            counts = members.sum(), f"{is_near[members].mean():.1%}", is_blank[members].sum()
            yield seed, *model.cluster_centers_[0], *counts, seconds

    header = ("seed", *columns, "members", "within 5 arcminutes", "blank rows", "seconds")
    print_table(
        f"The star cluster in a Gaia field ({is_near.mean():.1%} of which is that near)", header, rows()
    )


def blobs(size, width, seed=0):
    """Twenty unit blobs in 16 columns, with centres within `width` of the origin."""
    rng = np.random.default_rng(seed)
    means = rng.uniform(-width, width, (20, 16))[rng.integers(20, size=size)] + rng.normal(size=(size, 16))
    return UncertainObjects.normal(means, ERRORS["mild"](rng, means.shape))


def speed(data):
    for method in (UCPC, MMVar):
        method(20).fit(blobs(5000, 1))

    def seconds(make, given):
        return float(np.mean([timed(partial(make(random_state=seed).fit, given))[1] for seed in range(3)]))

    def rows():
        for name, width in (("separate", 10), ("overlapping", 2), ("none", 0)):
            objects = blobs(100_000, width)
            theirs = seconds(partial(KMeans, 20, n_init=1), np.array(objects.mean))
            ours = [seconds(partial(method, 20), objects) for method in (UCPC, MMVar)]
            yield name, theirs, *ours, *(each / theirs for each in ours)

    header = ("clusters", "KMeans, one start", "UCPC", "MMVar", "UCPC / KMeans", "MMVar / KMeans")
    print_table("Seconds on 100,000 x 16, k = 20", header, rows())


def fit_seconds(name, size):
    METHODS[name](20).fit(blobs(200, 3))
    return timed(partial(METHODS[name](20).fit, blobs(size, 3)))[1]


def size(data):
    cases = (("UncertainClustering", 100_000), ("UAHC", 5000), ("UAHC, published", 5000), ("FDBSCAN", 5000))
    rows = ((name, f"{count:,}", *in_fresh_process(fit_seconds, name, count)) for name, count in cases)
    print_table("16 columns, k = 20", ("method", "objects", "seconds", "peak MB"), rows)


PARTS = {part.__name__: part for part in (against_k_means, all_methods, published_scores, gaia, speed, size)}
