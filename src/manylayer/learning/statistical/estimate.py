"""Choose a statistical unit for one concept: a mean, a choice among classes, or a yes or no."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from manylayer.language.nodes import Choice, Const, Expr, Option, parents, weighted
from manylayer.language.size import size
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import simplest
from manylayer.learning.score import Candidate
from manylayer.learning.statistical.calibration import calibrate, calibrate_answers
from manylayer.learning.statistical.closest import SIZE_BITS, better_closest
from manylayer.learning.statistical.decision import Estimate, Leaning, constant
from manylayer.learning.statistical.gates import Gate, decided, gated
from manylayer.learning.statistical.links import IDENTITY, LOG, LOGIT, Link, Response, moments
from manylayer.learning.statistical.path import fit_score
from manylayer.learning.statistical.pool import Fitted, Pool
from manylayer.learning.statistical.writing import expected, terms_and_bias
from manylayer.learning.variable import MOST_CLASSES, Variable
from manylayer.model.concept import Odds, Status
from manylayer.model.scoring import score

LEAST_ROWS = 4
"""Every fold needs so many rows to learn from."""

CLASS_ERRORS = 0.4
"""A number with few values is predicted as one of them if that leaves at most this share of a
constant's errors. Otherwise its mean is the more useful answer."""

HOPELESS_R2 = 0.3
"""If less than this of a number's commonest class is explained, the others are not tried."""

LEAST_SKEW = 0.7
"""Above this, an amount that is never negative may be a product of effects and not their sum."""

MOST_OPTIONS, LEAST_MEMBERS = 256, 8
"""Beyond the commonest few, so many classes are told apart, if each has so many rows."""


class Estimator:
    """Searches one target on what the pool holds now."""

    def __init__(self, target: Variable, closest: Candidate, pool: Pool, *, hurried: bool) -> None:
        self.target, self.closest, self.pool, self.hurried = target, closest, pool, hurried
        self.scored = target.known & pool.folds.scored
        ranked = np.argsort(-target.counts, kind="stable")[:MOST_OPTIONS]
        count = max(MOST_CLASSES, int(np.count_nonzero(target.counts >= LEAST_MEMBERS)))
        self.levels: Ints = np.sort(ranked[:count])
        self._odds: dict[int, Fitted] = {}
        self.classes = tuple(map(target.value, self.levels))

    def estimate(self, gates: Sequence[Gate]) -> Estimate | Leaning:
        target = self.target
        if target.name in self.pool.study.knowledge.quantities:
            return self._mean()
        if len(target.levels) == 2 and (target.repeats or not target.is_number):
            return self._two_classes(gates)
        if not target.is_number:
            return self._classes()
        mean = self._mean()
        if target.has_classes and not self.hurried and self._may_have_classes(mean):
            classes = self._classes()
            wrong = self.pool.held_out(classes.rule) != target.values
            unusual = 1 - target.counts.max() / target.counts.sum()
            if wrong[self.scored].mean() <= CLASS_ERRORS * unusual:
                return classes
        return mean

    def _may_have_classes(self, mean: Estimate) -> bool:
        """Classes take a fit each, so they are tried only if the commonest is easy to tell."""
        target, closest = self.target, self.closest
        if not self._suffice(target.known):
            return False
        if closest.status is Status.STATISTICAL and 2 * closest.exceptions < closest.rows:
            return True
        if not parents(mean.rule.whole):
            return False
        level = int(target.counts.argmax())
        chances = expit(self.pool.held_out(self._odds_of(level)))
        members = (target.codes == level).astype(float)
        return score(members[self.scored], chances[self.scored], classed=False) >= HOPELESS_R2

    def _suffice(self, rows: Mask) -> bool:
        """Whether these rows are enough to learn from and to test on."""
        rows = rows & (self.pool.weights > 0)
        trains, tests = ((part & rows).sum(axis=1) for part in self.pool.folds)
        return bool(tests.any() and trains.min() >= LEAST_ROWS)

    def _score(self, values: Floats, rows: Mask, link: Link) -> Fitted:
        response = Response.of(values, self.pool.weights * rows, link)
        return fit_score(self.pool, response, hurried=self.hurried)

    def _odds_of(self, level: int) -> Fitted:
        """The log odds of one class against the rest."""
        if level not in self._odds:
            members = (self.target.codes == level).astype(float)
            self._odds[level] = self._score(members, self.target.known, LOGIT)
        return self._odds[level]

    def _mean(self) -> Estimate:
        """The expected value, by whichever link predicts better."""
        target, pool = self.target, self.pool
        known, weights = target.values[target.known], pool.weights[target.known]
        mean, spread = moments(known, weights)
        usual = Fitted((), Const(simplest(mean - spread / 1000, mean + spread / 1000)))
        if not spread or not self._suffice(target.known):
            return Estimate(usual)
        actual, counted = target.values[self.scored], pool.weights[self.scored]

        def bits(answers: Floats) -> float:
            squares = ((actual - answers[self.scored]) / spread) ** 2
            unexplained = np.nan_to_num(counted @ squares / counted.sum(), nan=np.inf)
            return float(counted.sum() / 2 * math.log2(unexplained + 1e-12))

        def price(fitted: Fitted) -> float:
            return bits(pool.held_out(fitted)) + SIZE_BITS * size(fitted.whole)

        links = _links(known, weights)
        scores = [(self._score(target.values, target.known, link), link) for link in links]
        fits = [
            Fitted.of(expected(expr, link, known, spread) for expr in fitted.exprs)
            for fitted, link in scores
            if parents(fitted.whole)
        ]
        best = min(fits, key=price, default=usual)
        if self.hurried:
            return Estimate(best)
        return Estimate(better_closest(self.closest, target, pool, bits, price(best)) or best)

    def _classes(self) -> Estimate:
        target, weights = self.target, self.pool.weights
        usual = constant(target, self.levels, weights)
        if not self._suffice(target.known):
            return usual
        members = target.codes == self.levels[:, None]
        scores = [self._odds_of(level) for level in self.levels.tolist()]
        rows = self.scored & members.any(axis=0)
        held_out = np.array([self.pool.held_out(one)[rows] for one in scores])
        odds, bits = calibrate(np.nan_to_num(held_out), members[:, rows], weights[rows])
        # The offsets join the scores, so that the rule gives the likeliest class.
        shifts = [offset / odds.slope for offset in odds.offsets]
        count = len(self.pool.folds.tests) + 1
        by_class = (one.exprs if one.by_fold else one.exprs * count for one in scores)
        rule = Fitted.of(
            Choice(tuple(map(Option, self.classes, map(_shifted, exprs, shifts))))
            for exprs in zip(*by_class, strict=True)
        )
        if closest := self._closest_classes(bits + SIZE_BITS * size(rule.whole), rows):
            return closest
        level = Odds(odds.slope, (0.0,) * len(self.classes))
        return Estimate(rule, self.classes, level) if parents(rule.whole) else usual

    def _two_classes(self, gates: Sequence[Gate]) -> Estimate | Leaning:
        target = self.target
        rows, yes = target.known & ~decided(gates), target.codes == 1
        fitted = Fitted((), Const(0.0))
        if self._suffice(rows) and 0 < yes[rows].mean() < 1:
            fitted = self._score(yes.astype(float), rows, LOGIT)
        leaning = Leaning(target, fitted, gates, self.pool)
        rival = leaning.bits + SIZE_BITS * size(fitted.whole)
        return self._closest_classes(rival, rows & self.scored, gates) or leaning

    def _closest_classes(
        self, rival: float, rows: Mask, gates: Sequence[Gate] = ()
    ) -> Estimate | None:
        target, values = self.target, self.target.levels[self.levels, None]
        if self.hurried or not self._suffice(rows | ~self.scored & target.known):
            return None

        def calibrated(answers: Floats, rows: Mask) -> tuple[Odds, float]:
            said, members = answers[rows] == values, target.values[rows] == values
            return calibrate_answers(said, members, self.pool.weights[rows])

        def bits(answers: Floats) -> float:
            return calibrated(answers, rows)[1] if np.isin(answers, values).all() else math.inf

        if not (found := better_closest(self.closest, target, self.pool, bits, rival)):
            return None
        rule = Fitted.of(gated(expr, gates) for expr in found.exprs)
        odds, _ = calibrated(self.pool.held_out(rule), self.scored & np.isin(target.values, values))
        return Estimate(rule, self.classes, odds)


def _links(values: Floats, weights: Floats) -> list[Link]:
    """Those worth trying. Counts that are mostly 0 are too noisy to tell the log link's merit."""
    mean, spread = moments(values, weights)
    if (
        values.min() < 0
        or np.average(((values - mean) / spread) ** 3, weights=weights) < LEAST_SKEW
    ):
        return [IDENTITY]
    return [LOG] if mean < 1 and values.max() > 1 and not (values % 1).any() else [IDENTITY, LOG]


def _shifted(score: Expr, by: float) -> Expr:
    terms, bias = terms_and_bias(score)
    return weighted(terms, round(bias + by, 3))
