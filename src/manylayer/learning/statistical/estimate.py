"""Choose a statistical unit for one concept: a mean, a choice among classes, or a yes or no."""

import math
from collections.abc import Sequence

import numpy as np

from manylayer.language.nodes import Choice, Const, Expr, Option, parents, weighted
from manylayer.language.size import size
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import simplest
from manylayer.learning.score import Candidate
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.statistical.calibration import calibrate, calibrate_answers
from manylayer.learning.statistical.closest import SIZE_BITS, better_closest
from manylayer.learning.statistical.decision import Estimate, Leaning, constant
from manylayer.learning.statistical.gates import Gate, decided, gated
from manylayer.learning.statistical.pool import Fitted, Pool
from manylayer.learning.statistical.scores import Response, fit_score, terms_and_bias
from manylayer.learning.variable import MOST_CLASSES, Variable
from manylayer.model.concept import Odds, Status
from manylayer.model.scoring import score

LEAST_ROWS = 4
"""Every fold needs so many rows to learn from."""

CLASS_ERRORS = 0.4
"""A number with few values is predicted as one of them if that leaves at most this share of a
constant's errors. Otherwise its mean is the more useful answer."""

FEW_CLASSES = 6

HOPELESS_R2 = 0.2
"""Below this, and with nothing close to a rule, a number's classes are not worth trying."""


class Estimator:
    """Searches one target on what the pool holds now."""

    def __init__(self, target: Variable, closest: Candidate, pool: Pool, *, hurried: bool) -> None:
        self.target, self.closest, self.pool, self.hurried = target, closest, pool, hurried
        self.scored = target.known & pool.folds.scored
        self.levels: Ints = np.sort(np.argsort(-target.counts, kind="stable")[:MOST_CLASSES])
        self.classes = tuple(map(target.value, self.levels))

    def estimate(self, gates: Sequence[Gate]) -> Estimate | Leaning:
        target = self.target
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
        """Classes take a fit each, so many of them are tried only if the mean already hits them."""
        target, means = self.target, self.pool.held_out(mean.rule)
        if len(target.levels) <= FEW_CLASSES:
            explained = score(target.values, means, classed=False)
            hopeful = explained >= HOPELESS_R2 or self.closest.status is Status.STATISTICAL
        else:
            nearest = np.searchsorted(target.levels[1:] / 2 + target.levels[:-1] / 2, means)
            hits = max(np.sum(nearest == target.codes), self.closest.rows - self.closest.exceptions)
            hopeful = bool(2 * hits > len(target.order))
        return hopeful and self._suffice(target.known)

    def _suffice(self, rows: Mask) -> bool:
        """Whether these rows are enough to learn from and to test on."""
        trains, tests = ((part & rows).sum(axis=1) for part in self.pool.folds)
        return bool(tests.any() and trains.min() >= LEAST_ROWS)

    def _score(self, values: Floats, rows: Mask, *, logistic: bool) -> Fitted:
        return fit_score(self.pool, Response(values, rows, logistic), hurried=self.hurried)

    def _mean(self) -> Estimate:
        target, actual = self.target, self.target.values[self.scored]
        known = target.values[target.known]
        mean, spread = float(np.sum(known / len(known))), float(standardised(known)[1])
        if not self._suffice(target.known):
            return Estimate(Fitted((), Const(simplest(mean - spread / 1000, mean + spread / 1000))))

        def bits(answers: Floats) -> float:
            unexplained = 1 - score(actual, answers[self.scored], classed=False)
            return len(actual) / 2 * math.log2(unexplained + 1e-12)

        fitted = self._score(target.values, target.known, logistic=False)
        if isinstance(fitted.whole, Const):
            fitted = Fitted((), fitted.whole)
        rival = bits(self.pool.held_out(fitted)) + SIZE_BITS * size(fitted.whole)
        closest = (
            None if self.hurried else better_closest(self.closest, target, self.pool, bits, rival)
        )
        return Estimate(closest or fitted)

    def _classes(self) -> Estimate:
        target, usual = self.target, constant(self.target, self.levels)
        if not self._suffice(target.known):
            return usual
        members = target.codes == self.levels[:, None]
        scores = [self._score(m.astype(float), target.known, logistic=True) for m in members]
        rows = self.scored & members.any(axis=0)
        held_out = np.array([self.pool.held_out(one)[rows] for one in scores])
        odds, bits = calibrate(np.nan_to_num(held_out), members[:, rows])
        # The offsets join the scores, so that the rule gives the likeliest class.
        shifts = [offset / odds.slope for offset in odds.offsets]
        rule = Fitted.of(
            Choice(tuple(map(Option, self.classes, map(_shifted, exprs, shifts))))
            for exprs in zip(*(one.exprs for one in scores), strict=True)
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
            fitted = self._score(yes.astype(float), rows, logistic=True)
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
            return calibrate_answers(answers[rows] == values, target.values[rows] == values)

        def bits(answers: Floats) -> float:
            return calibrated(answers, rows)[1] if np.isin(answers, values).all() else math.inf

        if not (found := better_closest(self.closest, target, self.pool, bits, rival)):
            return None
        rule = Fitted.of(gated(expr, gates) for expr in found.exprs)
        odds, _ = calibrated(self.pool.held_out(rule), self.scored & np.isin(target.values, values))
        return Estimate(rule, self.classes, odds)


def _shifted(score: Expr, by: float) -> Expr:
    terms, bias = terms_and_bias(score)
    return weighted(terms, round(bias + by, 3))
