"""A guess at where survival falls, from the trials so far. It only chooses levels to test; it certifies nothing."""

from functools import lru_cache
from itertools import product

import numpy as np
from scipy.special import ndtr

WIDTHS = {0.1: 3.0, 0.5: 1.0, 1.0: 1.0, 2.0: 1.0, 4.0: 1.0, 7.0: 1.0, 12.0: 0.5}
"""Prior weights of an edge's width: the sigma, in levels, of the normal curve that survival falls along."""
PLATEAUS = {0.999: 6.0, 0.97: 1.0, 0.93: 1.0}
FLOORS = {0.002: 3.0, 0.5: 1.0}


def fit(survived: np.ndarray, failed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each level, the expected survival, and the expected share of the plateau's survival that is left."""
    prior, survival, left, log_survival, log_failure = _curves(len(survived))
    log_weight = prior + log_survival @ survived.astype(np.float32) + log_failure @ failed.astype(np.float32)
    likely = np.flatnonzero(log_weight > log_weight.max() - 20)
    weight = np.exp(log_weight[likely] - log_weight.max())
    weight /= weight.sum()
    return weight @ survival[likely], weight @ left[likely]


@lru_cache(8)
def _curves(count: int) -> tuple[np.ndarray, ...]:
    edges = np.linspace(-0.5, count + 7.5, min(count, 160) + 9)[:, None]
    levels = np.arange(count)
    priors, survivals, lefts = [], [], []
    for width, plateau, floor in product(WIDTHS, PLATEAUS, FLOORS):
        survival = floor + (plateau - floor) * ndtr((edges - levels) / width)
        priors.append(np.full(len(edges), np.log(WIDTHS[width] * PLATEAUS[plateau] * FLOORS[floor])))
        survivals.append(survival)
        lefts.append(survival / plateau)
    prior, survival, left = (np.concatenate(parts).astype(np.float32) for parts in (priors, survivals, lefts))
    return prior, survival, left, np.log(survival), np.log1p(-survival)
