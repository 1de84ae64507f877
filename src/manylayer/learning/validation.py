"""Whether a candidate may be claimed as a rule. Nothing else decides that.

A rule must tell more than a trivial one does, by more bits than chance could give. Its exceptions
must look like wrong cells, and its cuts like cuts that somebody made.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from manylayer.language.nodes import (
    Across,
    Bands,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    parents,
    uses,
    walk,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import NUMBER, TEXT
from manylayer.language.types import type_of
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.cuts import gaps
from manylayer.learning.isolation import are_isolated, recur
from manylayer.learning.score import Candidate, choice_bits, unexplained_bits
from manylayer.learning.study import Study, first_rows
from manylayer.learning.task import Task
from manylayer.learning.tolerance import Rounding, carried_error
from manylayer.learning.variable import Variable, arrangement_bits
from manylayer.model.concept import Status
from manylayer.tables.column import Kind

MARGIN_BITS = 3.0
"""A rule that saves this much, after paying for itself, is chance at most one time in 8."""

SEARCH_FACTOR = 2.0
"""A rule that nobody asked for pays this many times its length, for the rivals that were tried."""

EXTRACTED_BITS = 20.0
"""What it tells that a rule spells a column's values, such as 2019, without being given them."""

ORDER_BITS = 22.0
"""A rule may be this much longer than saying where a sorted column changes."""

LEAST_COVER = 0.2
"""A rule must give a value on this share of the rows that have one."""

CLASS_EXCEPTIONS, EXPLORED_CLASS_EXCEPTIONS, SHARP_EXCEPTIONS = 0.05, 0.025, 0.12
"""The most exceptions of a rule for classes: if asked for, if not, and along one number."""

LOPSIDED = 5
"""Exceptions that are so many times as common to one answer as to any other have a cause."""

FEW_EXCEPTIONS = 0.02
"""Up to this share is put down to wrong cells, however near they lie to the rule's values."""

PATCHWORK_BITS = 160.0
"""What so long a chain of branches leaves is more likely another branch than wrong cells."""

LEAST_PATTERNED, MOST_SAMPLED, RIGHT_TO_WRONG = 8, 200, 8
PATTERNED_SHARE = 0.35
"""Exceptions have a cause if columns tell this share of the bits that say where they are."""

ROUND_BITS, WEIGHT_BITS = 2.5, 1.5
"""In a rule over several columns, each cut is this much rounder than chance would make it,
and so much more for each weight that could be chosen to suit."""

LEAST_THINGS, MOST_DESCRIBING, COPIED_BITS = 16, 12, 2.5

LEAST_FILLED = 0.4
"""Of a lookup's cells."""

SHOWN_DIGITS = 4

NEIGHBOURS, WIDEST_GAP = 6, 0.6
"""A cut lies in empty space if its gap is this share of the span of the values around it."""


def validated(candidate: Candidate, task: Task) -> Candidate:
    """The candidate, with a lower status unless it is to be claimed."""
    if not candidate.is_rule:
        return candidate
    study, target = task.study, task.target
    expected = task.scope.evaluate(candidate.rule)
    rows = target.known & ~np.isnan(expected) & study.trusted([target.name, *candidate.parents])
    is_valid = (
        study.knowledge.allows(target.name, set(candidate.parents))
        and _covers_enough(target, expected)
        and _evidence(candidate, task, rows) >= margin_bits(study)
    )
    is_asked = not study.is_exploratory or task.is_part
    is_valid = is_valid and (is_asked or _tables_are_made(candidate.rule, study, rows))
    is_made = is_valid and (is_asked or _cuts_are_made(candidate, task, rows))
    is_clean = is_valid and _are_wrong_cells(candidate, task, expected, rows)
    if is_made and is_clean:
        return candidate
    bits = min(candidate.bits, unexplained_bits(target) + 1)
    is_approximate = (is_made or is_clean) and target.has_classes
    return replace(candidate, status=Status.STATISTICAL, bits=bits, is_approximate=is_approximate)


def margin_bits(study: Study) -> float:
    """What a rule must save. When every column is a candidate, chance has as many tries."""
    return MARGIN_BITS + study.is_exploratory * (math.log2(len(study.variables)) + MARGIN_BITS)


def have_a_pattern(candidate: Candidate, task: Task) -> bool:
    """Whether the readable columns tell where a candidate's exceptions fall."""
    rows = task.rows(task.scope.rows, ~np.isnan(task.scope.evaluate(candidate.rule)))
    wrong = rows[candidate.wrong[rows]][:MOST_SAMPLED]
    right = rows[~candidate.wrong[rows]][: RIGHT_TO_WRONG * len(wrong)]
    if min(len(wrong), len(right)) < LEAST_PATTERNED:
        return False
    return task.study.survey.share_told(wrong, right, task.readable) > PATTERNED_SHARE


def _covers_enough(target: Variable, expected: Floats) -> bool:
    """A rule that is blank on most rows, or on all of a common class, does not define a column."""
    blank, total = np.isnan(expected), target.counts.sum()
    shown = np.bincount(target.codes[target.known & ~blank], minlength=len(target.levels))
    lost = target.counts[shown == 0]
    return bool(shown.sum() >= LEAST_COVER * total and lost.max(initial=0) < 0.1 * total)


def _evidence(candidate: Candidate, task: Task, rows: Mask) -> float:
    """The bits by which a rule beats the trivial ones, on the rows that are no copies of others."""
    study, target = task.study, task.target
    is_explored = study.is_exploratory and not task.is_part
    distinct = rows & _independent_rows(candidate, task)
    trivial, wrong = _trivial_bits(candidate, task, distinct), distinct & candidate.wrong
    left = float(choice_bits(distinct.sum(), wrong.sum()))
    left += target.surprise[target.codes[wrong]].sum() if len(target.levels) > 2 else 0.0
    if candidate.rounding is Rounding.PARENTS:
        blur = 2 * carried_error(candidate.rule, study)[distinct] / target.step[distinct]
        left += float(np.log2(1 + blur).sum())
    if left > trivial / 2:
        return -math.inf
    if not is_explored:
        return trivial - left - candidate.written
    trivial += EXTRACTED_BITS * _is_extracted(candidate, study)
    saving = trivial - left - SEARCH_FACTOR * candidate.written
    if _is_dependency(candidate.rule, study):
        return saving
    in_order = _bits_in_order(target, rows) + ORDER_BITS + margin_bits(study)
    return min(saving, in_order - left - candidate.written)


def _is_extracted(candidate: Candidate, study: Study) -> bool:
    """Whether a rule takes its values out of one date or text, as `year(day)` does."""
    [parent, *others] = study.in_order(candidate.parents)
    steps = (node for node in walk(candidate.rule) if not isinstance(node, Ref | Const))
    is_plain = all(
        isinstance(n, Op) and OPERATORS[n.operator].gives in (NUMBER, TEXT) for n in steps
    )
    is_plain &= not isinstance(candidate.rule, Ref)
    return not others and is_plain and (parent.field.is_temporal or parent.field.is_textual)


def _trivial_bits(candidate: Candidate, task: Task, rows: Mask) -> float:
    """What the rows cost with no rule; for a recurrence, given each one's previous value."""
    study, target = task.study, task.target
    bits = target.bits(rows)
    for name in study.knowledge.hidden.keys() & candidate.parents:
        match study.knowledge.hidden[name].expr:
            case Across("previous", (target.ref,)):
                steps = np.rint((target.values - study.scope.values[name]) / np.median(target.step))
                changes = study.unnamed(steps, Kind.NUMBER)
                bits = min(bits, changes.bits(rows & changes.known))
    return bits


def _independent_rows(candidate: Candidate, task: Task) -> Mask:
    """Rows that each count as evidence. Copies of a row count once, and so do those of a group."""
    study, target = task.study, task.target
    involved = [target, *study.in_order(candidate.parents)]

    def others() -> Iterator[Variable]:
        return (v for v in study.variables.values() if v not in involved and v.repeats)

    rows = np.ones(study.scope.rows, np.bool_)
    # Rows agree by chance if there is little in them, and are then no copies.
    if (distinct := study.originals.sum()) < len(rows):
        varied = sum(math.log2(len(v.levels) or 1) for v in others())
        repeating = (v for v in study.variables.values() if v.repeats)
        is_telling = any(2 * len(v.levels) >= distinct for v in repeating)
        if varied >= 14 or (varied >= 6 and is_telling and distinct >= 16):
            rows = study.originals
    if not study.is_exploratory or not target.repeats or _is_dependency(candidate.rule, study):
        return rows
    # An amount that few others come near recurs only in copies of one thing.
    if is_sparse := any(v.is_sparse for v in involved[1:]):
        rows = rows & first_rows(involved, len(rows))
    # So does a class that belongs to a thing, whatever else varies among the thing's rows.
    things = [key for key in study.owners(target) if len(key.levels) >= LEAST_THINGS]
    if things and len(involved) > 2:
        return rows & first_rows([min(things, key=lambda key: len(key.levels)), target], len(rows))
    if is_sparse:
        return rows
    if (firsts := _things(target, involved[1:])) is not None:
        return rows & firsts
    kinds = int(first_rows(involved, len(rows)).sum())
    things = [v for v in others() if v.names_things]
    for key in (v for v in things if len(v.levels) + v.has_blanks >= max(kinds, 8)):
        if (own := first_rows([key, *involved], len(rows))).sum() <= 1.05 * len(key.levels) + 1:
            rows = min(rows, own, key=np.count_nonzero)
    return rows


def _things(target: Variable, keys: Sequence[Variable]) -> Mask | None:
    """The first row of each thing, if all or all but one of the keys describe a few that recur.

    Those keys then come in far fewer combinations than chance gives, and fix the target.
    """
    rows = len(target.values)
    for some in (
        [*combinations(keys, len(keys) - 1), keys] if 1 < len(keys) <= MOST_DESCRIBING else ()
    ):
        kinds, firsts = first_rows(some, rows).sum(), first_rows([target, *some], rows)
        varied = min(sum(arrangement_bits(key.counts) for key in some) / rows, math.log2(rows))
        if math.log2(kinds) + COPIED_BITS < varied and firsts.sum() <= 1.1 * kinds + 1:
            return firsts
    return None


def _is_dependency(rule: Expr, study: Study) -> bool:
    """Whether a rule only says that one category's labels determine the target."""
    match rule:
        case Lookup((Ref(name),)) | Op("==" | "!=" | "in", (Ref(name), Const(), *_)):
            return study.variables[name].field.kind is Kind.CATEGORY
        case Op("if", (test, Const(), Const())):
            return _is_dependency(test, study)
    return isinstance(rule, Ref)


def _bits_in_order(target: Variable, rows: Mask) -> float:
    """What a column costs if each row is taken to repeat the one above."""
    codes = target.codes[rows]
    changes = np.append(True, codes[1:] != codes[:-1])
    starts = np.zeros(len(rows), np.bool_)
    starts[np.flatnonzero(rows)[changes]] = True
    return float(choice_bits(len(codes), changes.sum() - 1)) + target.bits(starts)


def _are_wrong_cells(candidate: Candidate, task: Task, expected: Floats, rows: Mask) -> bool:
    """Wrong cells are few, fall anywhere, and are no nearer to the rule's values than chance."""
    target, wrong, share = task.target, candidate.wrong, candidate.exceptions / candidate.rows
    if not candidate.exceptions:
        return True
    if target.has_classes:
        return share <= _most_class_exceptions(candidate, task) and are_isolated(candidate, task)
    if share <= FEW_EXCEPTIONS:
        return True
    if candidate.written > PATCHWORK_BITS and uses(candidate.rule, "if"):
        return False
    if target.is_number and 2 * candidate.exceptions > LEAST_PATTERNED:
        allowed = target.step + (
            carried_error(candidate.rule, task.study) if candidate.rounding else 0
        )
        if np.median((np.abs(target.values - expected) / allowed)[wrong]) <= 2:
            return False
    changes = np.count_nonzero(np.diff(wrong[rows]))
    is_in_runs = candidate.exceptions >= LEAST_PATTERNED and changes < 0.7 * candidate.exceptions
    if is_in_runs or have_a_pattern(candidate, task):
        return False
    is_explored = task.study.is_exploratory and not task.is_part
    return not (is_explored and recur(candidate, task, rows & _independent_rows(candidate, task)))


def _most_class_exceptions(candidate: Candidate, task: Task) -> float:
    """Along a number, a sharp boundary tells wrong cells from a mere correlation."""
    parents = task.study.in_order(candidate.parents)
    is_short = candidate.written < 0.05 * task.target.whole_bits
    if len(parents) == 1 and is_short and parents[0].is_number and not parents[0].has_classes:
        # Wrong cells fall on both sides of a cut.
        given = task.scope.evaluate(candidate.rule)
        rates = sorted(
            candidate.wrong[given == level].mean() for level in np.unique(given[~np.isnan(given)])
        )
        if rates[1:] and LOPSIDED * rates[-2] >= rates[-1]:
            return SHARP_EXCEPTIONS
    return EXPLORED_CLASS_EXCEPTIONS if task.study.is_exploratory else CLASS_EXCEPTIONS


def _cuts_are_made(candidate: Candidate, task: Task, rows: Mask) -> bool:
    """Whether values crowd up to each cut from both sides, as they do if the cut came after them.

    Where the class came first, as a car's make does before its price, the cuts lie in empty space.
    With several columns to combine, some cut can be found that has no such space, but no round one.
    """
    every = gaps(candidate.rule, rows & ~candidate.wrong, task.study)
    found = [gap for gap in every if not _has_few_values(gap.of, task.study)]
    if any(_is_in_space(gap.below[-NEIGHBOURS:], gap.above[:NEIGHBOURS]) for gap in found):
        return False
    found = [gap for gap in found if type_of(gap.of, task.study.fields) is NUMBER]
    # Free weights, or rows put down as wrong, can close a gap that nobody made.
    if not candidate.exceptions and any(g.is_narrow and not _free_weights(g.of) for g in found):
        return True
    # A quantity's own digits show that formulas made it, wherever one gives way to another.
    found = [gap for gap in found if task.target.has_classes or _free_weights(gap.of)]
    roundness = [
        gap.roundness - WEIGHT_BITS * _free_weights(gap.of) for gap in found if not gap.is_one_step
    ]
    return len(candidate.parents) < 2 or min(roundness, default=ROUND_BITS) >= ROUND_BITS


def _has_few_values(expr: Expr, study: Study) -> bool:
    """Whether it takes a few values again and again, but for the rounding of what it reads."""
    values = study.scope.evaluate(expr)
    if len(parents(expr)) > 1:
        values = np.round(values / np.nanmax(np.abs(values)), SHOWN_DIGITS)
    return study.unnamed(values, Kind.NUMBER).has_classes


def _free_weights(expr: Expr) -> int:
    return sum(abs(term.weight) != 1 for term in expr.terms) if isinstance(expr, Sum) else 0


def _is_in_space(below: Floats, above: Floats) -> bool:
    around = np.append(below, above)
    scales = [around, np.log(around)] if around[0] > 0 else [around]
    gap = max((own[len(below)] - own[len(below) - 1]) / np.ptp(own) for own in scales)
    # Among values that lie at random, this is the chance that a given gap is so wide.
    return bool(gap > WIDEST_GAP and (1 - gap) ** (len(around) - 2) < 1e-3)


def _tables_are_made(rule: Expr, study: Study, rows: Mask) -> bool:
    """Whether each lookup is one that somebody could have drawn up.

    Measurements, or keys of which few combinations occur, only tell apart the things in the rows.
    """
    for node in walk(rule):
        if isinstance(node, Lookup) and any(_amounts(key, study, rows) for key in node.keys):
            return False
        if isinstance(node, Bands) and _amounts(node.of, study, rows) == len(node.bands) + 1:
            return False
    for lookup in (node for node in walk(rule) if isinstance(node, Lookup)):
        keys = [study.feature(key).masked(rows) for key in lookup.keys]
        amounts = (key for key in keys if key.is_number and len(key.levels) > NEIGHBOURS)
        if any((key.levels % 1).any() or len(parents(key.ref)) > 1 for key in amounts):
            return False
        cells = math.prod(len(key.levels) for key in keys)
        if first_rows(keys, len(rows)).sum() < LEAST_FILLED * cells:
            return False
    return True


def _amounts(expr: Expr, study: Study, rows: Mask) -> int:
    """How many values it has, if it works out fractions from several columns; and otherwise 0."""
    if len(parents(expr)) < 2:
        return 0
    values = np.unique(study.feature(expr).masked(rows).levels.astype(np.float32))
    return len(values) if (values % 1).any() else 0
