"""Each concept's status and evidence, from all the rows of a long table.

Scores in which a statistical unit takes part stay the sample's, where it was tried on rows that it
was not fitted on.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Value
from manylayer.model.concept import Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.model.scoring import Scorecard, outcomes
from manylayer.tables.column import Floats, Kind
from manylayer.training.long.trial import Trial


def with_evidence(graph: Graph, trial: Trial, given: Collection[str]) -> dict[str, Concept]:
    """The concepts with their evidence. The `given` rules were not the learner's to choose."""
    counts = {
        name: Scorecard(concept, skips_blanks=True) for name, concept in graph.concepts.items()
    }
    for _, part in trial.parts("Counting") if counts else ():
        for name, *values in outcomes(graph, trial.fair, part, counts):
            counts[name].add(*values)
    fitted = [n for n, c in graph.concepts.items() if not c.status.is_rule and n not in given]
    resting, concepts = set(graph.downstream(fitted)), {}
    for name, concept in graph.concepts.items():
        count = counts[name]
        if name in fitted:
            rows, wrong = count.from_inputs.rows, count.from_inputs.wrong
            evidence = replace(concept.evidence, rows=rows, exceptions=wrong)
            concepts[name] = replace(concept, evidence=evidence)
            continue
        tally = count.given_parents
        evidence = Evidence(
            tally.rows, tally.wrong, tally.score, count.from_inputs.score, count.baseline
        )
        if name in resting:
            evidence = replace(evidence, from_inputs=concept.evidence.from_inputs)
        status = _status(concept, evidence, is_given=name in given)
        classes = _classes(concept, np.array(list(count.values)), trial.fair)
        concepts[name] = replace(concept, evidence=evidence, status=status, classes=classes)
    return concepts


def _status(concept: Concept, evidence: Evidence, *, is_given: bool) -> Status:
    """What was a rule on the sample is none if it errs half as often as a constant does."""
    if not evidence.exceptions:
        return Status.EXACT if concept.status.is_rule else concept.status
    beats_a_constant = bool(concept.parents) and (
        not concept.classes or 2 * (1 - evidence.score) <= 1 - evidence.baseline
    )
    if concept.status.is_rule and (beats_a_constant or is_given):
        return Status.NEAR
    return Status.STATISTICAL if evidence.score > evidence.baseline else Status.UNLEARNED


def _classes(concept: Concept, values: Floats, scope: Scope) -> tuple[Value, ...]:
    """The concept's classes, and those of its column that the sample lacked."""
    if concept.field.kind is Kind.FLAG and len(values) > 1 and concept.classes:
        return False, True
    labels = sorted(scope.labels(values)) if concept.field.kind is Kind.CATEGORY else []
    return tuple(dict.fromkeys([*concept.classes, *labels]))
