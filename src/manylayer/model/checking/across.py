"""Blame for the rules that read other rows, which takes whole columns.

Other rows are read as they are recorded, and again as they are mended. So a mistyped balance does
not convict the next one, and a slip that carries on convicts only the row where it entered.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Ref
from manylayer.model.checking.blame import Blame, Ruling, nearest
from manylayer.model.checking.carrying import carried_slips, laps, repetition
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.values import agree, as_written
from manylayer.tables.column import Floats, Mask

_EXPECTED, _BREAKS = Ref("expected "), Ref("breaks ")  # No column's name ends in a space.


def blame_across(graph: Graph, rules: Mapping[str, Concept], blame: Blame) -> dict[str, Ruling]:
    """The rulings on those of the `rules` that read other rows."""
    rulings: dict[str, Ruling] = {}
    for stage in graph.stages():
        names = [name for name in stage if name in rules]
        for lap in range(laps(graph, stage)):
            for name in names if lap else ():
                blame.accept(name, _convicted_only(rulings[name], blame.recorded.values[name]))
            for name in names:
                ruling = _without_echoes(rules[name], blame.judge(rules[name]), blame)
                if lap:
                    ruling = ruling._replace(is_wrong=ruling.is_wrong & rulings[name].is_wrong)
                blame.accept(name, ruling)
                rulings[name] = ruling
    return {name: rulings[name] for name in graph.across if name in rulings}


def _convicted_only(ruling: Ruling, actual: Floats) -> Ruling:
    mended = np.where(ruling.is_wrong, ruling.mended, actual)
    return ruling._replace(mended=mended, slack=ruling.slack * ruling.is_wrong)


def _without_echoes(concept: Concept, ruling: Ruling, blame: Blame) -> Ruling:
    """The ruling less the cells that only carry on or repeat another's fault."""
    if not concept.hidden or not ruling.is_wrong.any():
        return ruling
    recorded, own = blame.recorded, Ref(concept.name)
    actual, is_wrong, written = recorded.values[own.name], ruling.is_wrong.copy(), ruling.written

    def supposed(expected: Floats) -> Scope:
        breaks = disagree(actual, expected, concept.allowance).astype(float)
        added = {_EXPECTED.name: expected, _BREAKS.name: breaks}
        return recorded.holding(len(actual), recorded.values | added)

    def follows(expected: Floats) -> Mask:
        # The earlier cell was rounded too.
        spread = np.full(len(actual), concept.tolerance + concept.noise)
        return agree(actual, nearest(actual, expected, spread), concept.allowance)

    scope = supposed(written)
    if slips := list(carried_slips(concept, _EXPECTED, own, _BREAKS)):
        carried = [written + scope.evaluate(slip) for slip in slips]
        unmended = recorded.evaluate(concept.formula)
        for expected in (*carried, unmended + supposed(unmended).evaluate(slips[0])):
            is_wrong &= ~follows(expected)
        for nearer, further in reversed([*pairwise(carried)]):
            is_carrying = agree(nearer, further, concept.allowance)
            written = np.where(is_carrying, as_written(concept, nearer), written)
    if repeats := repetition(concept, _EXPECTED, own):
        is_wrong &= scope.evaluate(repeats) == 0
    return ruling._replace(is_wrong=is_wrong, written=written)
