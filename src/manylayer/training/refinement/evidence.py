"""A concept's status and evidence, from more rows than it was learned on.

Scores in which a statistical unit takes part stay the sample's, where it was tried on rows that it
was not fitted on.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Value
from manylayer.model.concept import Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.model.scoring import Scorecard, outcomes
from manylayer.tables.column import Kind, Part


def counted(graph: Graph, parts: Iterable[Part], given: Collection[str]) -> dict[str, Concept]:
    """The concepts with the evidence of all these rows. The `given` rules were not learned."""
    cards = {name: Scorecard(one, skips_blanks=True) for name, one in graph.concepts.items()}
    codes = Scope(0)
    for part in parts if cards else ():
        for name, *values in outcomes(graph, codes, part, cards):
            cards[name].add(*values)
    fitted = [n for n, c in graph.concepts.items() if not c.status.is_rule and n not in given]
    resting, concepts = set(graph.downstream(fitted)), {}
    for name, concept in graph.concepts.items():
        card, old = cards[name], concept.evidence
        tally = card.from_inputs if name in fitted else card.given_parents
        if name in fitted:
            evidence = replace(old, rows=tally.rows, exceptions=tally.wrong)
            concepts[name] = replace(concept, evidence=evidence)
            continue
        from_inputs = old.from_inputs if name in resting else card.from_inputs.score
        # The values of dates and texts are not counted, since they may all differ.
        baseline = old.baseline if concept.is_classed and not concept.classes else card.baseline
        evidence = Evidence(tally.rows, tally.wrong, tally.score, from_inputs, baseline)
        concept = replace(concept, classes=_classes(concept, [*card.values], codes))
        concepts[name] = judged(concept, evidence, is_given=name in given)
    return concepts


def judged(concept: Concept, evidence: Evidence, *, is_given: bool = False) -> Concept:
    """The concept with this evidence, and the status that it earns.

    What was a rule on the sample is none if it errs half as often as a constant does.
    """
    concept = replace(concept, evidence=evidence)
    if not evidence.exceptions:
        return replace(concept, status=Status.EXACT) if concept.status.is_rule else concept
    beats_a_constant = bool(concept.parents) and (
        not concept.classes or 2 * (1 - evidence.score) <= 1 - evidence.baseline
    )
    is_near = concept.status.is_rule and (beats_a_constant or is_given)
    return replace(concept, status=Status.NEAR) if is_near else demoted(concept)


def demoted(concept: Concept) -> Concept:
    """A refuted rule, as an estimate if it beats the best constant, and otherwise as unlearned."""
    is_useful = concept.evidence.score > concept.evidence.baseline
    return replace(concept, status=Status.STATISTICAL if is_useful else Status.UNLEARNED)


def _classes(concept: Concept, values: list[float], codes: Scope) -> tuple[Value, ...]:
    """The concept's classes, and those of its column that the sample lacked."""
    if concept.field.kind is Kind.FLAG and len(values) > 1 and concept.classes:
        return False, True
    labels = sorted(codes.labels(np.array(values))) if concept.field.kind is Kind.CATEGORY else []
    return tuple(dict.fromkeys([*concept.classes, *labels]))
