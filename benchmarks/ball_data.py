"""The data and the score of the BallCover benchmarks."""

from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score


def labelled(path: Path):
    """The columns and the label, which comes last."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


def with_noise(X, y, share: float, seed: int = 0):
    """With `share` times as many points added, uniform over the bounding box and labelled -1."""
    noise = np.random.default_rng(seed).uniform(
        X.min(axis=0), X.max(axis=0), (int(share * len(X)), X.shape[1])
    )
    return np.vstack([X, noise]), np.concatenate([y, np.full(len(noise), -1)])


def paper_draw(seed: int):
    """Bothe and Horváth's four Gaussians in noise: points, classes, and the Bayes classifier's labels."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.uniform(0, 20, (4, 2)), np.sqrt(rng.uniform(0, 1, (4, 2)))
    margin, classes = 3 * widths.max(), np.repeat(np.arange(4), 1000)
    X = np.vstack(
        [rng.normal(centres[classes], widths[classes]), rng.uniform(-margin, 20 + margin, (800, 2))]
    )
    squares = (((X[:, None] - centres) / widths) ** 2).sum(axis=2)
    densities = 1000 * np.exp(-squares / 2) / (2 * np.pi * widths.prod(axis=1))
    bayes = np.where(densities.max(axis=1) > 800 / (20 + 2 * margin) ** 2, densities.argmax(axis=1), -1)
    return X, np.concatenate([classes, np.full(800, -1)]), bayes


def weighted_f1(classes, labels) -> float:
    """Each cluster stands for its majority class; noise is a class, and outliers are taken for it."""
    predicted = np.full(len(classes), -1)
    for label in np.unique(labels[labels >= 0]):
        predicted[labels == label] = np.bincount(classes[labels == label] + 1).argmax() - 1
    return float(f1_score(classes, predicted, average="weighted"))
