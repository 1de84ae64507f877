"""From units to concepts: weigh each rule's evidence, and give every other concept an estimate."""

from dataclasses import replace

import numpy as np

from manylayer.language.nodes import Bands, Choice, Const, Expr, Lookup, Op, parents, walk
from manylayer.language.noise import float_noise
from manylayer.language.printing import rule_text
from manylayer.learning.arrays import Floats
from manylayer.learning.confidence import is_patchwork
from manylayer.learning.statistical.decision import Estimate
from manylayer.learning.statistical.folds import Split, deal
from manylayer.learning.statistical.network import estimate_all, prediction_order
from manylayer.learning.statistical.pool import Pool
from manylayer.learning.study import Study
from manylayer.learning.unit import Unit
from manylayer.learning.variable import Variable
from manylayer.learning.watch import Watch
from manylayer.model.concept import Allowance, Closest, Concept, Evidence, Status, disagree
from manylayer.model.scoring import baseline, f1_score, score

PRINTING_DECIMALS = 5
"""Rounding to this many places or more is how a number was printed, not how it was defined."""


def conclude(
    study: Study, units: dict[str, Unit], watch: Watch, split: Split | None = None
) -> dict[str, Concept]:
    """Go through the concepts as prediction will, each after those that it reads."""
    units = _without_patchwork(study, units)
    inputs = [variable for name, variable in study.variables.items() if name not in units]
    targets = (
        v for name, v in study.variables.items() if name in units and not units[name].is_rule
    )
    folds = deal(study.shuffled, [target.codes for target in targets if target.has_classes], split)
    estimates = estimate_all(Pool(study, inputs, folds), units, watch)
    pool, concepts = Pool(study, inputs, folds), dict[str, Concept]()
    for name in prediction_order(study, units):
        watch.report("Scoring", len(concepts), len(units))
        target, unit = study.variables[name], units[name]
        if unit.is_rule:
            values = pool.scope.evaluate(unit.rule)
            concepts[name] = _from_rule(target, unit, values, study)
        else:
            values = pool.held_out(estimates[name].rule)
            concept = _from_estimate(target, estimates[name], values, pool)
            concepts[name] = replace(concept, closest=_closest(target, unit, concept.rule, study))
        pool.add(target.field, values)
    return concepts


def _without_patchwork(study: Study, units: dict[str, Unit]) -> dict[str, Unit]:
    """Only now is it known which rules rest on estimates, however indirectly."""
    kept, estimated = dict(units), set[str]()
    for name in prediction_order(study, units):
        target, unit = study.variables[name], units[name]
        rests = not estimated.isdisjoint(unit.parents)
        is_learned = unit.is_rule and name not in study.knowledge.rules
        if is_learned and is_patchwork(
            unit, target, _errors(target, unit, study), on_estimates=rests
        ):
            kept[name] = replace(unit, status=Status.STATISTICAL)
        if rests or not kept[name].is_rule:
            estimated.add(name)
    return kept


def _errors(target: Variable, unit: Unit, study: Study) -> float:
    """The share of rows on which a rule errs, and no parent is suspected of it."""
    allowance = Allowance.of(target.field, unit.tolerance, float_noise(unit.rule, study.scope))
    wrong = disagree(target.values, study.scope.evaluate(unit.rule), allowance)
    return float((wrong & study.trusted(unit.parents)).sum() / max(len(target.order), 1))


def _from_rule(target: Variable, unit: Unit, from_inputs: Floats, study: Study) -> Concept:
    given_parents, noise = study.scope.evaluate(unit.rule), float_noise(unit.rule, study.scope)
    classed = not target.is_number or (target.has_classes and _chooses(unit.rule))
    # A number that only a wrong cell holds is no class.
    given = np.isin(target.levels, given_parents) | (not target.is_number)
    classes = tuple(map(target.value, np.flatnonzero(given).tolist())) if classed else ()
    classes = () if target.is_opaque else classes
    if target.is_flag and unit.parents:  # a shared rule may give what no row of this column holds
        classes = (False, True)
    allowance = Allowance.of(target.field, unit.tolerance, noise)
    evidence = _evidence(target.values, given_parents, from_inputs, allowance, classed=classed)
    status = Status.NEAR if evidence.exceptions else Status.EXACT
    if unit.is_approximate:  # a given rule that does not hold
        status = Status.STATISTICAL if evidence.score > evidence.baseline else Status.UNLEARNED
    concept = Concept(
        target.field, unit.rule, status, evidence, classes, unit.tolerance, noise=noise
    )
    if target.name in study.knowledge.rules or (bare := _unrounded(unit.rule)) == unit.rule:
        return concept
    return replace(concept, rule=bare, tolerance=float(f"5e-{target.field.decimals + 1}"))


def _unrounded(rule: Expr) -> Expr:
    """A rule without the rounding that came only of printing its values."""
    match rule:
        case Op("round", (formula, Const(float(decimals)))) if decimals >= PRINTING_DECIMALS:
            return formula
        case Op("if", (guard, Const() as value, formula)):
            return Op("if", (guard, value, _unrounded(formula)))
    return rule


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


def _closest(target: Variable, unit: Unit, chosen: Expr, study: Study) -> Closest | None:
    """The best try at a rule, if it holds on most rows and is no part of the chosen unit."""
    if unit.status is not Status.STATISTICAL or unit.rule in walk(chosen):
        return None
    closest = _tally(target, unit, study)
    return closest if 2 * closest.exceptions < closest.rows else None


def _tally(target: Variable, unit: Unit, study: Study) -> Closest:
    """How often a unit holds on the whole table, suspect cells included."""
    expected = study.scope.evaluate(unit.rule)
    allowance = Allowance.of(target.field, unit.tolerance, float_noise(unit.rule, study.scope))
    rows = np.count_nonzero(target.known & ~np.isnan(expected))
    wrong = np.count_nonzero(disagree(target.values, expected, allowance))
    return Closest(rule_text(unit.rule), int(rows), int(wrong))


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
