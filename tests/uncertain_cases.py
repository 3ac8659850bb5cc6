"""Uncertain objects for the tests."""

import numpy as np

from pwsc.problems import UncertainObjects

CENTRES = np.array([[0.0, 0.0, 0.0], [10.0, 10.0, 0.0], [20.0, 20.0, 10.0]])


def blobs(size=90, seed=0):
    """Values, errors and classes of three clusters that lie far apart."""
    rng = np.random.default_rng(seed)
    classes = np.arange(size) % 3
    errors = rng.uniform(0.1, 0.4, (size, 3))
    return CENTRES[classes] + rng.normal(0, np.hypot(0.5, errors)), errors, classes


def scattered(size=12, width=2, seed=0):
    rng = np.random.default_rng(seed)
    return UncertainObjects.normal(rng.normal(size=(size, width)), rng.uniform(0.2, 1.0, (size, width)))


def correlated(size=6, width=3, seed=0):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(size, width, width))
    covariances = (factors @ factors.mT + np.eye(width)) / 4
    return UncertainObjects.multivariate_normal(rng.normal(size=(size, width)), covariances), covariances


def observed(clean, errors, rng):
    return UncertainObjects.normal(clean + errors * rng.normal(size=clean.shape), errors)
