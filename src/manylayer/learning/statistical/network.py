"""Give every concept that has no rule a statistical unit, in the order of prediction.

A unit meets its parents' predicted values in use, so it is fitted on their held-out predictions.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from manylayer.learning.score import Candidate
from manylayer.learning.statistical.calibration import best_cut
from manylayer.learning.statistical.decision import Estimate, Leaning
from manylayer.learning.statistical.estimate import Estimator
from manylayer.learning.statistical.gates import Gate, find_gates
from manylayer.learning.statistical.pool import Pool
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable
from manylayer.learning.watch import Watch

PROVISIONAL_CUT = 0.4
"""What later units see of a yes/no concept, until all are fitted and the cut-off is known."""


def prediction_order(study: Study, units: Mapping[str, Candidate]) -> Iterator[str]:
    """Each rule as soon as it can be computed. Of the rest, flags come last, the commoner first."""

    def rarity(name: str) -> tuple[bool, float]:
        variable = study.variables[name]
        return variable.is_flag, -float(np.nansum(variable.values)) if variable.is_flag else 0.0

    waiting = sorted((name for name in study.variables if name in units), key=rarity)
    known = study.variables.keys() - units.keys()
    while waiting:
        ready = [n for n in waiting if units[n].is_rule and known.issuperset(units[n].parents)]
        loose = [name for name in waiting if not units[name].is_rule]
        free = (name for name in loose if known.issuperset(study.knowledge.required.get(name, ())))
        batch = ready or [next(free, loose[0])]
        yield from batch
        known.update(batch)
        waiting = [name for name in waiting if name not in known]


def estimate_all(pool: Pool, units: Mapping[str, Candidate], watch: Watch) -> dict[str, Estimate]:
    """The units of the concepts that have no rule. The pool starts with the inputs alone."""
    study = pool.study
    flags = [v for name, v in study.variables.items() if name in units and v.is_flag]
    count = sum(not unit.is_rule for unit in units.values())
    found: dict[str, Estimate | Leaning] = {}
    for name in prediction_order(study, units) if count else ():
        target, unit = study.variables[name], units[name]
        if unit.is_rule:
            pool.add(target.field, pool.scope.evaluate(unit.rule))
            continue
        watch.report("Estimating", len(found), count)
        own = pool.seen_by(name)
        gates = _gates(target, flags, own) if target.is_flag else []
        fit = found[name] = Estimator(target, unit, own, hurried=watch.is_past()).estimate(gates)
        pool.add(target.field, pool.held_out(_decided(fit, PROVISIONAL_CUT).rule))
    cut = _cut(flags, found, pool)
    return {name: _decided(fit, cut) for name, fit in found.items()}


def _gates(target: Variable, flags: list[Variable], pool: Pool) -> list[Gate]:
    """A gate that is predicted never to close would only lengthen the rule."""
    earlier = [flag for flag in flags if flag.name in pool.variables]
    gates = find_gates(target, flags, earlier)
    return [gate for gate in gates if gate.decides(pool.scope.values[gate.flag.name]).any()]


def _cut(flags: list[Variable], found: Mapping[str, Estimate | Leaning], pool: Pool) -> float:
    chances = {
        name: fit.chances
        for name, fit in found.items()
        if isinstance(fit, Leaning) and fit.target.is_flag
    }
    if not chances:
        return 0.5
    is_lone = len(chances) == 1
    chances |= {f.name: pool.scope.values[f.name] for f in flags if f.name not in chances}
    labels = [pool.study.variables[name] for name in chances]
    rows = [label.known & pool.folds.scored & (pool.weights > 0) for label in labels]
    return best_cut(
        [np.nan_to_num(chance[r]) for chance, r in zip(chances.values(), rows, strict=True)],
        [label.values[r] == 1 for label, r in zip(labels, rows, strict=True)],
        [pool.weights[r] for r in rows],
        is_lone=is_lone,
    )


def _decided(fit: Estimate | Leaning, cut: float) -> Estimate:
    if isinstance(fit, Estimate):
        return fit
    return fit.at(cut if fit.target.is_flag else 0.5)
