"""Write down a unit with two classes, once it is known from what chance on to say yes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from manylayer.language.nodes import Const, Expr, Ref, Term, Value, op, weighted
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import simplest
from manylayer.learning.statistical.calibration import calibrate, calibrate_answers
from manylayer.learning.statistical.gates import Gate, decided, gated
from manylayer.learning.statistical.pool import Fitted, Pool
from manylayer.learning.statistical.writing import terms_and_bias
from manylayer.learning.terms import is_test, negated
from manylayer.learning.variable import Variable
from manylayer.model.concept import Odds
from manylayer.model.values import significant


class Estimate(NamedTuple):
    """A statistical unit, or a constant where none does better."""

    rule: Fitted
    classes: tuple[Value, ...] = ()
    odds: Odds | None = None


def constant(target: Variable, levels: Ints, weights: Floats, answer: Value = None) -> Estimate:
    """The commonest of these levels unless another answer is given, with their shares as odds."""
    counts = np.bincount(target.codes, weights)[levels]
    classes = tuple(map(target.value, levels))
    rule = Const(classes[counts.argmax()] if answer is None else answer)
    shares = np.round(np.log(counts / counts.sum()), 4)
    return Estimate(Fitted((), rule), classes, Odds(0.0, tuple(shares.tolist())))


class Leaning:
    """The log odds of a target's second class, on the rows that no gate decides."""

    def __init__(self, target: Variable, score: Fitted, gates: Sequence[Gate], pool: Pool) -> None:
        self.target, self.gates, self._pool = target, gates, pool
        self._score = Fitted((), score.whole) if isinstance(score.whole, Const) else score
        scores, yes = np.nan_to_num(pool.held_out(self._score)), target.codes == 1
        scored = target.known & pool.folds.scored

        def calibrated(rows: Mask) -> tuple[Odds, float]:
            members = np.array([~yes, yes])[:, rows]
            return calibrate(np.outer([0, 1], scores[rows]), members, pool.weights[rows])

        self._odds, self.bits = calibrated(scored & ~decided(gates))
        # A gate is itself predicted, so more doubt remains behind it than its true value leaves.
        settled = [pool.evaluate(gated(Const(answer), gates)) for answer in (False, True)]
        undecided = settled[0] != settled[1]
        self._in_use = calibrated(scored & undecided)[0] if gates else self._odds
        chances = expit(self._in_use.slope * scores + self._in_use.offsets[1])
        self.chances: Floats = np.where(undecided, chances, settled[0])
        """Of the second class, from the inputs alone."""

    def at(self, cut: float) -> Estimate:
        """The unit that says yes from this chance on."""
        terms, bias = terms_and_bias(self._score.whole)
        if not terms:
            return self._without_score(self._threshold(0.5) <= bias)
        threshold = self._threshold(cut)
        by_fold = (op(">=", score, threshold) for score in self._score.by_fold)
        test, odds = self._test(terms, bias, threshold)
        rule = Fitted.of(map(self._answer, (*by_fold, test)))
        return Estimate(rule, (self.target.value(0), self.target.value(1)), odds)

    def _threshold(self, cut: float) -> float:
        return float(logit(cut) - self._in_use.offsets[1]) / self._in_use.slope

    def _test(self, terms: tuple[Term, ...], bias: float, threshold: float) -> tuple[Expr, Odds]:
        """`score >= threshold` as a person would write it, with the odds that it then needs."""
        slope, offset = self._odds.slope, self._odds.offsets[1]
        (weight, lone), *others = terms
        if not others and self._is_plain_test(lone, (threshold - bias) / weight):
            middle = round(slope * (bias + weight / 2) + offset, 3)
            odds = Odds(significant(slope * abs(weight) / 2, 3), (0.0, middle), by_answer=True)
            return lone if weight > 0 else negated(lone), odds
        cut = threshold - bias
        if others:
            cut = simplest(cut - 0.02, cut + 0.02)
            test, scale = op(">=", weighted(terms), cut), 1.0
        else:
            at = simplest(*sorted(((cut - 0.02) / weight, (cut + 0.02) / weight)))
            test = op(">=" if weight > 0 else "<=", lone, at)
            cut, scale = at * weight, abs(weight)
        # Rounding an even cut must not let the answer differ from the likelier class.
        is_even = abs(slope * threshold + offset) < 1e-9
        offsets = (0.0, 0.0 if is_even else round(slope * (cut + bias) + offset, 3))
        return test, Odds(significant(slope * scale, 3), offsets)

    def _is_plain_test(self, term: Expr, cut: float) -> bool:
        """Whether comparing a term with this cut only restates the term, or its opposite."""
        is_flag = isinstance(term, Ref) and self._pool.variables[term.name].is_flag
        return not self.gates and 0 < cut < 1 and (is_flag or is_test(term))

    def _answer(self, test: Expr) -> Expr:
        if self.target.is_flag:
            return gated(test, self.gates)
        return op("if", test, self.target.value(1), self.target.value(0))

    def _without_score(self, answer: bool) -> Estimate:
        target, rule, weights = self.target, gated(Const(answer), self.gates), self._pool.weights
        if isinstance(rule, Const):
            return constant(target, np.arange(2), weights, rule.value if self.gates else None)
        answers = self._pool.study.scope.evaluate(rule)
        rows, classes = target.known & ~np.isnan(answers), np.array([[0], [1]])
        said, members = answers[rows] == classes, target.values[rows] == classes
        odds, _ = calibrate_answers(said, members, weights[rows])
        return Estimate(Fitted((), rule), (False, True), odds)
