"""One additive model on one set of rows: which terms it has, and their weights.

It minimises the negative log likelihood, plus `weight**2 / (2 * prior**2)` for each weight, plus a
price for each term. Selection with shrinkage of this kind predicts about as well as the lasso where
the signal is weak, with fewer terms (Mazumder, Radchenko and Dedieu, "Subset Selection with
Shrinkage", 2017).
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.statistical.basis import SHAPE_NATS, Basis, Effects
from manylayer.learning.statistical.kernels import LEAST_ROWS, shrunk_effects, stepwise
from manylayer.learning.statistical.links import IDENTITY, TINY, Response
from manylayer.learning.variable import Variable

NEWTON_STEPS = 12

SETTLED_NATS = 0.02
"""A Newton step that promises less is the last."""

TWINS = 1 - 1e-6
"""A term that is this correlated with an earlier one offers nothing new."""


class Fit:
    """Terms, of which the first is the constant, and weights. Every change makes a new fit."""

    def __init__(
        self, response: Response, prior: float, terms: Sequence[Basis], weights: Floats
    ) -> None:
        self.response, self.prior, self.terms, self.weights = response, prior, terms, weights
        self.x = np.array([term.x for term in terms])
        self.scores: Floats = weights @ self.x

    @classmethod
    def constant(cls, response: Response) -> "Fit":
        y, weights, link, *_ = response
        mean = (weights @ y + (link is not IDENTITY) * 1e-3) / (weights.sum() + 2e-3)
        return cls(response, link.loosest, [Basis.constant(len(y))], np.array([link.score(mean)]))

    @cached_property
    def dispersion(self) -> float:
        """The noise's variance over that of the link's family, by Pearson's statistic."""
        y, weights, link, *_ = self.response
        if not link.is_dispersed:
            return 1.0
        means, rows = link.mean(self.scores), weights.sum()
        # An expected count near zero would let one row decide.
        squares = weights @ ((y - means) ** 2 / np.maximum(link.variance(means), 0.05))
        used = sum(term.effects.freedom if term.effects else 1 for term in self.terms)
        spare = max(rows - used, rows / 4)
        return max(float(squares / spare), 1e3 * TINY)

    @cached_property
    def derivatives(self) -> tuple[Floats, Floats]:
        """Each row's slope and curvature, for judging a new term.

        Where a class or a count is rare, the model's own curvature would promise far too much, so
        it is averaged with the squared error.
        """
        y, weights, link, *_ = self.response
        means = link.mean(self.scores)
        errors, variances = y - means, link.variance(means)
        if link is not IDENTITY:
            variances = (variances + errors**2 / self.dispersion) / 2
        return weights * errors / self.dispersion, weights * variances / self.dispersion

    @cached_property
    def span(self) -> Floats:
        """Shaped `(rows, terms)`: a column times this is its projection on the present terms."""
        weighed = self.x * self.derivatives[1]
        root = np.linalg.cholesky(_penalised(weighed @ self.x.T, self._ridges(self.terms)))
        return np.asarray(weighed.T @ solve_triangular(root, np.eye(len(root)), lower=True).T)

    def lookup(self, key: Variable, effects: Floats | None = None) -> Basis:
        """A term with an effect for each level of a key, given those that the model has now."""
        effects = np.zeros(len(key.levels)) if effects is None else effects
        widest = 1.5 * self.response.link.prior
        values, precisions, ridge, flattery = shrunk_effects(
            key.codes, effects, *self.derivatives, widest
        )
        own = Effects(key, values, precisions, ridge)
        # A number should be given a shape, unless its values really are only codes.
        size = 2 + own.freedom / 4 if key.is_number else 1 + math.sqrt(own.freedom) / 2
        price = flattery + SHAPE_NATS * (1 + key.is_number)
        return Basis((), key.ref, values[key.codes], price=price, size=size, effects=own)

    def selected(self, candidates: Iterable[Basis], threshold: float) -> "Fit":
        """The fit with those of its terms and the candidates that gain `threshold` nats apiece."""
        fit = self._backfitted()._stepped(candidates, threshold)
        # The gains were those of a parabola, so the new terms are judged again once fitted.
        is_parabola = self.response.link is IDENTITY
        return fit if is_parabola or fit.names <= self.names else fit._stepped((), threshold)

    @cached_property
    def shrunk(self) -> "Fit":
        """The fit in which each weight is shrunk the more, the less sure it is.

        A term that was picked for its large weight has less of one on new rows. This takes about
        `1 / z**2` of it away, as the non-negative garrote would, and more if it had many rivals.
        """
        if self.prior < self.response.link.loosest:  # which has shrunk them all already
            return self
        rivals = [0.0 if t.effects or t.price < 0 else 1 + t.price for t in self.terms[1:]]
        return self._refitted(np.append(0.0, rivals / (self.weights[1:] ** 2 + 1e-9)))

    def under(self, prior: float) -> "Fit":
        """The same terms, refitted under another prior."""
        return Fit(self.response, prior, self.terms, self.weights)._refitted()

    @cached_property
    def names(self) -> set[object]:
        return {term.name for term in self.terms}

    def _stepped(self, candidates: Iterable[Basis], threshold: float) -> "Fit":
        fresh = {one.name: one for one in candidates if one.name not in self.names}
        terms, (slopes, curvatures) = [*self.terms, *fresh.values()], self.derivatives
        x, old = np.array([term.x for term in terms]), len(self.terms)
        rooted = x * np.sqrt(curvatures)
        gram = rooted @ rooted.T
        system = np.zeros((len(terms) + 1,) * 2)
        system[-1, :-1] = system[:-1, -1] = x @ slopes + gram[:, :old] @ self.weights
        system[:-1, :-1] = _penalised(gram, self._ridges(terms))
        prices, sizes = np.array([(term.price, term.size) for term in terms]).T.copy()
        prices[old:][_twins(gram)[old:] | self._rest_on_one_row(x[old:])] = np.inf
        prices *= discount(threshold)
        kept = np.arange(len(terms)) < old
        stepwise(system, prices, sizes, threshold, kept)
        if kept[:old].all() and not kept[old:].any():
            return self
        weights = np.append(self.weights, np.zeros(len(fresh)))[kept]
        chosen = [term for term, is_kept in zip(terms, kept, strict=True) if is_kept]
        return Fit(self.response, self.prior, chosen, weights)._refitted()

    def _rest_on_one_row(self, x: Floats) -> Mask:
        """The columns in which few rows stand out, and that gain little without the furthest."""
        slopes, curvatures = self.derivatives
        squares = x * x * (curvatures > 0)
        rests = squares.sum(axis=1) ** 2 < LEAST_ROWS * np.einsum("ij,ij->i", squares, squares)
        if rests.any():
            others = np.arange(x.shape[1]) != squares[rests].argmax(axis=1, keepdims=True)
            few, masses = x[rests], curvatures * others
            few -= (few * masses).sum(axis=1, keepdims=True) / masses.sum(axis=1, keepdims=True)
            pulls = (few * others) @ slopes * np.sign(x[rests] @ slopes)
            rests[rests] = pulls <= np.sqrt((few * few * masses).sum(axis=1)) + 1e-9
        return np.asarray(rests)

    def _backfitted(self) -> "Fit":
        """Each lookup's effects are fitted anew to what the other terms leave."""
        fit = self
        for at, term in enumerate(self.terms):
            if term.effects:
                terms, weights = list(fit.terms), fit.weights.copy()
                terms[at] = fit.lookup(term.effects.key, weights[at] * term.effects.values)
                weights[at] = 1.0
                fit = Fit(self.response, self.prior, terms, weights)
        return fit if fit is self else fit._refitted()

    def _refitted(self, shrinkage: Floats | float = 0.0) -> "Fit":
        """Newton's method, with steps that are halved until they help."""
        y, rows, link, *_ = self.response
        x, weights, scores = self.x, self.weights, self.scores
        rows, ridges = rows / self.dispersion, self._ridges(self.terms) + shrinkage

        def loss(weights: Floats, scores: Floats) -> float:
            return float(rows @ link.deviance(y, scores) + ridges @ weights**2) / 2

        for _ in range(NEWTON_STEPS):
            means = link.mean(scores)
            rooted = x * np.sqrt(rows * link.variance(means))
            gradient = x @ (rows * (y - means)) - ridges * weights
            step = np.linalg.solve(_penalised(rooted @ rooted.T, ridges), gradient)
            if link is IDENTITY or step @ gradient < 2 * SETTLED_NATS:
                weights = weights + step
                break
            before, moved, share = loss(weights, scores), step @ x, 1.0
            while (
                share > 1e-6 and not loss(weights + share * step, scores + share * moved) < before
            ):
                share /= 2
            weights, scores = weights + share * step, scores + share * moved
        return Fit(self.response, self.prior, self.terms, weights)

    def _ridges(self, terms: Sequence[Basis]) -> Floats:
        """The precision of each weight's prior. A lookup's weight scales all of its effects."""
        ridges = np.full(len(terms), self.prior**-2)
        for at, term in enumerate(terms):
            if own := term.effects:
                ridges[at] = own.ridge * (own.values @ own.values)
        ridges[0] = 0.0
        return np.asarray(ridges + 1e-6)


def _penalised(gram: Floats, ridges: Floats) -> Floats:
    return np.asarray(gram + np.diag(ridges + 1e-11 * np.diag(gram)))


def discount(threshold: float) -> float:
    """The share of its price that a term pays. Below one nat, prices fall with the threshold."""
    return min(threshold, 1.0)


def _twins(gram: Floats) -> Mask:
    """The columns that only restate an earlier one. The first is the constant."""
    centred = gram - np.outer(gram[0], gram[0] / gram[0, 0])
    lengths = np.sqrt(np.abs(np.diag(centred)))
    alike = np.abs(centred) > TWINS * np.outer(lengths, lengths)
    return np.asarray(np.tril(alike[:, 1:], k=-2).any(axis=1))
