"""The terms that a fit is offered next: a short list out of far too many to weigh one by one.

Plain features are ranked by their correlation with the residuals. Shapes and products are screened
by one cut in a histogram, and only for the best few is every shape tried at every cut.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from manylayer.learning.arrays import Floats, highest
from manylayer.learning.statistical.basis import (
    PRODUCT_NATS,
    SHAPE_PRICES,
    Basis,
    Covariate,
    Factor,
    Shape,
    product,
)
from manylayer.learning.statistical.fit import Fit, discount
from manylayer.learning.statistical.kernels import shape_gains, split_gains
from manylayer.learning.statistical.pool import Design

LEADERS, PLAIN = 128, 24
"""How many plain features have their gains worked out, and how many of those are offered."""

SCREENED, PARTNERS = 32, 14
"""How many features are screened for shapes, and how many factors for products with them."""

SHAPED, PAIRED = 8, 10
"""How many features, and how many pairs, have their shapes tried."""


def plain_terms(fit: Fit, design: Design, count: int = PLAIN) -> list[Basis]:
    """The features that promise most, in the table's order, so that the first of twins is kept."""
    slopes, curvatures = fit.derivatives
    pulls = design.x @ slopes
    leaders = highest(np.abs(pulls), LEADERS)
    x = design.x[leaders]
    unspanned = x**2 @ curvatures - ((x @ fit.span) ** 2).sum(axis=1)
    gains = pulls[leaders] ** 2 / (np.maximum(unspanned, 0) + fit.prior**-2)
    best = np.sort(leaders[highest(gains, count)])
    return [*design.required, *(design.features[at].line for at in best)]


def invented_terms(fit: Fit, design: Design, threshold: float) -> Iterator[Basis]:
    """The lookups, shapes and products that may gain `threshold` nats."""
    features = _screened(fit, design)
    reads = {feature.expr for feature in features}
    for key in design.keys:
        if (key.ref in reads or not key.is_number) and (key.ref, False) not in fit.names:
            term = fit.lookup(key)
            if term.x @ fit.derivatives[0] / 2 > term.price:
                yield term
    if not features:
        return
    partners = _partners(fit, features)
    centred = np.array([fit.terms[0].x, *(_unit(partner.written()[1]) for partner in partners)])
    centred[1:] -= centred[1:].mean(axis=1, keepdims=True)
    gains = split_gains(centred, np.array([f.bins for f in features]), *fit.derivatives)
    gains[0, [feature.is_flag for feature in features]] = -np.inf
    gains[1:][np.array([[p.feature is f for f in features] for p in partners])] = -np.inf
    for at in highest(gains[0], SHAPED):
        yield from filter(None, [features[at].logarithm])
        yield from _shapes(fit, features[at], (), threshold)
    for pair in highest(gains[1:].ravel(), PAIRED):
        partner, feature = partners[pair // len(features)], features[pair % len(features)]
        for side in (partner, partner.opposite()) if partner.is_test else (partner,):
            yield from _shapes(fit, feature, (side,), threshold)


def _screened(fit: Fit, design: Design) -> Sequence[Covariate]:
    """The features of the weightiest terms, and those that follow the residuals or their size."""
    if len(design.features) <= SCREENED:
        return design.features
    slopes = fit.derivatives[0]
    pulls = np.abs(design.x @ slopes)
    pulls[design.numbers] = np.maximum(pulls[design.numbers], np.abs(design.folded @ slopes))
    used = [factor.feature for term in _by_weight(fit) for factor in term.factors]
    promising = (design.features[at] for at in highest(pulls, SCREENED))
    return [*dict.fromkeys([*[*dict.fromkeys(used)][: SCREENED // 2], *promising])][:SCREENED]


def _partners(fit: Fit, features: Sequence[Covariate]) -> list[Factor]:
    """The factors of the weightiest terms, then whole features, which may matter only in pairs."""
    used = [factor for term in _by_weight(fit) for factor in term.factors]
    whole = (Factor(feature, Shape.LINE) for feature in features)
    return [*dict.fromkeys([*used, *whole])][:PARTNERS]


def _by_weight(fit: Fit) -> list[Basis]:
    effects = np.abs(fit.weights) * np.sqrt(np.einsum("ij,ij->i", fit.x, fit.x))
    return [fit.terms[at] for at in np.argsort(-effects, kind="stable")]


def _shapes(
    fit: Fit, feature: Covariate, partner: tuple[Factor, ...], threshold: float
) -> Iterator[Basis]:
    """A feature's best shapes, times a partner if there is one, that may gain enough."""
    times = _unit(partner[0].written()[1]) if partner else fit.terms[0].x
    x, cuts = feature.scaled
    gains = shape_gains(times, x, feature.bins, cuts, *fit.derivatives, fit.span)
    if feature.is_flag:
        gains[[Shape.LINE, Shape.RISE, Shape.FALL]] = 0.0
    elif not partner:
        gains[[Shape.LINE, Shape.BELOW]] = 0.0
    prices = SHAPE_PRICES[: len(gains)] * (not feature.is_flag) + PRODUCT_NATS * len(partner)
    spare = gains.max(axis=1) - prices * discount(threshold) - threshold * (1 + len(partner))
    for shape in highest(np.where(spare > 0, spare, -np.inf), 2 if partner else 3).tolist():
        cut = 0.0 if shape == Shape.LINE else float(feature.cuts[gains[shape].argmax()])
        yield product(*partner, Factor(feature, Shape(shape), cut))


def _unit(values: Floats) -> Floats:
    return values / (float(np.abs(values).max()) or 1.0)
