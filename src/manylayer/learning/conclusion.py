"""From candidates to concepts: count each rule's evidence, and give the others an estimate."""

from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Bands, Choice, Const, Expr, Lookup, Op, parents, walk
from manylayer.language.noise import float_noise
from manylayer.language.printing import rule_text
from manylayer.learning.arrays import Floats
from manylayer.learning.domain import unsure
from manylayer.learning.score import Candidate
from manylayer.learning.statistical.decision import Estimate
from manylayer.learning.statistical.folds import Split, weighed_folds
from manylayer.learning.statistical.network import estimate_all, prediction_order
from manylayer.learning.statistical.pool import Pool
from manylayer.learning.study import Study
from manylayer.learning.tolerance import Rounding, hidden_error
from manylayer.learning.validation import FEW_EXCEPTIONS
from manylayer.learning.variable import Variable
from manylayer.learning.watch import Watch
from manylayer.model.concept import Allowance, Closest, Concept, Evidence, Status, disagree
from manylayer.model.scoring import baseline, f1_score, score
from manylayer.model.values import significant
from manylayer.tables.column import Kind

LONG_SHARE = 0.25
"""Of a column's bits: a rule that takes more to write is long."""


def conclude(
    study: Study,
    candidates: dict[str, Candidate],
    watch: Watch,
    split: Split | None = None,
    weights: Floats | None = None,
) -> dict[str, Concept]:
    """Go through the concepts as prediction will, each after those that it reads."""
    candidates = _without_patchwork(study, candidates)
    opaque = [
        n for n, one in candidates.items() if study.variables[n].is_opaque and not one.is_rule
    ]
    candidates = {name: one for name, one in candidates.items() if name not in opaque}
    inputs = [variable for name, variable in study.variables.items() if name not in candidates]
    targets = (
        v
        for name, v in study.variables.items()
        if name in candidates and not candidates[name].is_rule
    )
    strata = [target.codes for target in targets if target.has_classes]
    columns = [
        v.values for name, v in study.variables.items() if name not in study.knowledge.hidden
    ]
    folds, weights = weighed_folds(study.shuffled, columns, strata, split, weights)
    estimates = estimate_all(Pool(study, inputs, folds, weights), candidates, watch)
    pool, concepts = Pool(study, inputs, folds, weights), dict[str, Concept]()
    for name in prediction_order(study, candidates):
        watch.report("Scoring", len(concepts), len(candidates))
        target, candidate = study.variables[name], candidates[name]
        if candidate.is_rule:
            values = pool.scope.evaluate(candidate.rule)
            concepts[name] = _from_rule(target, candidate, values, study)
        else:
            values = pool.held_out(estimates[name].rule)
            concept = _from_estimate(target, estimates[name], values, pool)
            concepts[name] = replace(
                concept, closest=_closest(target, candidate, concept.rule, study)
            )
        pool.add(target.field, values)
    return concepts | {name: Concept.unlearned(study.fields[name]) for name in opaque}


def _without_patchwork(study: Study, candidates: dict[str, Candidate]) -> dict[str, Candidate]:
    """Demote each rule for classes that errs and is two of: long, often wrong, on estimates.

    Such a rule can be pieced together from correlated labels, or along a noisy boundary. It is no
    use for checking, and it may still become the statistical unit if it predicts best.
    """
    kept, estimated = dict(candidates), set[str]()
    for name in prediction_order(study, candidates):
        target, candidate = study.variables[name], candidates[name]
        rests = not estimated.isdisjoint(candidate.parents)
        is_learned = candidate.is_rule and name not in study.knowledge.rules
        if is_learned and target.has_classes and (errors := _errors(target, candidate, study)):
            is_long = candidate.written > LONG_SHARE * target.whole_bits
            if is_long + (errors > FEW_EXCEPTIONS) + rests >= 2:
                kept[name] = replace(candidate, status=Status.STATISTICAL)
        if rests or not kept[name].is_rule:
            estimated.add(name)
    return kept


def _errors(target: Variable, candidate: Candidate, study: Study) -> float:
    """The share of rows on which a rule errs, and no parent is suspected of it."""
    allowance = Allowance.of(
        target.field, candidate.tolerance, float_noise(candidate.rule, study.scope)
    )
    wrong = disagree(target.values, study.scope.evaluate(candidate.rule), allowance)
    return float((wrong & study.trusted(candidate.parents)).sum() / max(target.size, 1))


def _from_rule(
    target: Variable, candidate: Candidate, from_inputs: Floats, study: Study
) -> Concept:
    given_parents, noise = (
        study.scope.evaluate(candidate.rule),
        float_noise(candidate.rule, study.scope),
    )
    classed = (not target.is_number and target.field.kind is not Kind.TEXT) or (
        target.has_classes and _chooses(candidate.rule)
    )
    # A number that only a wrong cell holds is no class.
    given = np.isin(target.levels, given_parents) | (not target.is_number)
    classes = tuple(map(target.value, np.flatnonzero(given).tolist())) if classed else ()
    if (
        target.is_flag and candidate.parents
    ):  # a shared rule may give what no row of this column holds
        classes = (False, True)
    allowance = Allowance.of(target.field, candidate.tolerance, noise)
    evidence = _evidence(target.values, given_parents, from_inputs, allowance, classed=classed)
    status = Status.NEAR if evidence.exceptions else Status.EXACT
    if candidate.is_approximate:  # a given rule that does not hold
        status = Status.STATISTICAL if evidence.score > evidence.baseline else Status.UNLEARNED
    rule, tolerance = candidate.rule, significant(candidate.tolerance, 12)
    concept = Concept(target.field, rule, status, evidence, classes, tolerance, noise=noise)
    if candidate.rounding is Rounding.PARENTS:
        errors = {n: hidden_error(study.variables[n]) for n in (target.name, *candidate.parents)}
        errors[target.name] = target.step / 2
        rounded = {n: significant(e.max(), 12) for n, e in errors.items() if e.any()}
        concept = replace(concept, rounded=rounded)
    is_learned = target.name not in study.knowledge.rules
    guessed = unsure(candidate, target, study) if is_learned else None
    return replace(concept, unsure=guessed, reversible=candidate.reversible)


def _from_estimate(target: Variable, estimate: Estimate, held_out: Floats, pool: Pool) -> Concept:
    fitted, classes, odds = estimate
    rule, scored = fitted.whole, pool.folds.scored
    is_tested = (scored & target.known).any()
    actual = np.where(scored, target.values, np.nan) if is_tested else target.values
    evidence = _evidence(actual, held_out, held_out, Allowance(0.0), classed=bool(classes))
    if target.is_flag:
        labelled = ~np.isnan(actual)
        evidence = replace(evidence, f1=f1_score(actual[labelled], held_out[labelled]))
    status = Status.UNLEARNED if isinstance(rule, Const) else Status.STATISTICAL
    fills = pool.fills(parents(rule))
    return Concept(target.field, rule, status, evidence, classes, odds=odds, fills=fills, noise=0.0)


def _closest(target: Variable, candidate: Candidate, chosen: Expr, study: Study) -> Closest | None:
    """The best try at a rule, if it holds on most rows and is no part of the chosen candidate."""
    if candidate.status is not Status.STATISTICAL or candidate.rule in walk(chosen):
        return None
    closest = _tally(target, candidate, study)
    return closest if 2 * closest.exceptions < closest.rows else None


def _tally(target: Variable, candidate: Candidate, study: Study) -> Closest:
    """How often a candidate holds on the whole table, suspect cells included."""
    expected = study.scope.evaluate(candidate.rule)
    allowance = Allowance.of(
        target.field, candidate.tolerance, float_noise(candidate.rule, study.scope)
    )
    rows = np.count_nonzero(target.known & ~np.isnan(expected))
    wrong = np.count_nonzero(disagree(target.values, expected, allowance))
    return Closest(rule_text(candidate.rule), int(rows), int(wrong))


def _chooses(rule: Expr) -> bool:
    """Whether a rule picks among values that it lists, rather than computing one."""
    if isinstance(rule, Op) and rule.operator == "if":
        return all(map(_chooses, rule.args[1:]))
    return isinstance(rule, Const | Bands | Lookup | Choice)


def _evidence(
    actual: Floats,
    given_parents: Floats,
    from_inputs: Floats,
    allowance: Allowance,
    *,
    classed: bool,
) -> Evidence:
    def scored(expected: Floats) -> float:
        rows = ~np.isnan(expected)
        return score(actual[rows], expected[rows], classed=classed, allowance=allowance)

    return Evidence(
        rows=int(np.count_nonzero(~np.isnan(actual) & ~np.isnan(given_parents))),
        exceptions=int(disagree(actual, given_parents, allowance).sum()),
        score=scored(given_parents),
        from_inputs=scored(from_inputs),
        baseline=baseline(actual, classed=classed),
    )
