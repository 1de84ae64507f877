"""How a score becomes an expected value: as it is, as log odds, or as a logarithm.

Each link is the canonical one of its family (normal, binomial, Poisson), so the slope of a row's
log likelihood is `y - mean` and its curvature is `variance(mean)`, both over the dispersion.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, xlogy

from manylayer.learning.arrays import Floats

TINY = 1e-12


class Link(NamedTuple):
    score: Callable[[float], float]
    mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    deviance: Callable[[Floats, Floats], Floats]
    """Of each row, given its value and its score."""
    prior: float
    """A large weight for a standardised term."""
    loosest: float
    """The standard deviation of the loosest prior. Nearly collinear terms need large weights."""
    is_dispersed: bool
    """Whether the size of the noise must be estimated."""


def _exp(score: Floats) -> Floats:
    return np.exp(np.clip(score, -25, 25))


IDENTITY = Link(float, np.asarray, np.ones_like, lambda y, score: (y - score) ** 2, 1.0, 10.0, True)
LOGIT = Link(
    logit,
    expit,
    lambda mean: np.maximum(mean * (1 - mean), TINY),
    lambda y, score: 2 * (np.log1p(np.exp(-np.abs(score))) + np.maximum(score, 0) - y * score),
    2.0,
    2.0,
    False,
)
LOG = Link(
    math.log,
    _exp,
    np.asarray,
    lambda y, score: 2 * (xlogy(y, y) - y * score - y + _exp(score)),
    1.0,
    10.0,
    True,
)


class Response(NamedTuple):
    """What is fitted, as `y = (values - centre) / scale`. A row of weight 0 takes no part."""

    y: Floats
    weights: Floats
    link: Link
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, values: Floats, weights: Floats, link: Link) -> "Response":
        values = np.where(weights > 0, values, 0.0)
        if link is LOGIT:
            return cls(values, weights, link)
        mean, spread = moments(values, weights)
        centre, scale = (0.0, mean or 1.0) if link is LOG else (mean, spread or 1.0)
        return cls((values / scale - centre / scale) * (weights > 0), weights, link, centre, scale)

    def nats(self, scores: Floats, weights: Floats) -> float:
        """The negative log likelihood of some rows, up to a constant."""
        deviance = float(weights @ self.link.deviance(self.y, scores))
        if not self.link.is_dispersed:
            return deviance / 2
        rows = float(weights.sum())
        return rows / 2 * math.log(max(deviance / rows, TINY))


def moments(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean and standard deviation, even of values whose squares would overflow."""
    peak, shares = float(np.abs(values).max()) or 1.0, weights / weights.sum()
    scaled = values / peak
    mean = float(shares @ scaled)
    return mean * peak, math.sqrt(shares @ (scaled - mean) ** 2) * peak
