"""The layers that no column shows: a block is invented or recalled, and the solvers build on it."""

from collections.abc import Iterator, Sequence

from manylayer.language.functions import calls
from manylayer.language.nodes import Expr
from manylayer.language.types import TYPES, type_of
from manylayer.learning.features.alike import like_columns
from manylayer.learning.features.counts import counts
from manylayer.learning.features.known import promising_calls
from manylayer.learning.features.parts import (
    digit_features,
    divisibility_tests,
    known_part_features,
    recodings,
)
from manylayer.learning.features.screen import Screen
from manylayer.learning.simplify import simplified
from manylayer.learning.solvers.bands.segments import MOST_BANDS, fit_bands
from manylayer.learning.solvers.linear.carries import decimal_digits, recoded_sums
from manylayer.learning.solvers.linear.modular import remainders
from manylayer.learning.solvers.linear.sums import plain_sums
from manylayer.learning.solvers.logic.chains import fit_logic
from manylayer.learning.solvers.lookup.keys import fit_lookup
from manylayer.learning.solvers.threshold.weighted import fit_threshold
from manylayer.learning.task import Task
from manylayer.learning.validation import validated

SCREENED_ROWS = 1200


def over_counts(task: Task) -> Iterator[Expr]:
    """Rules over how often one relation holds among like columns."""
    groups = [group for group in like_columns(task.columns) if len(group) > 2]
    screen = Screen(task, SCREENED_ROWS)
    return _over([count for group in groups for count in counts(group, screen)], task)


def over_parts(task: Task) -> Iterator[Expr]:
    """Rules over the quotients and remainders of whole numbers."""
    screen = Screen(task, SCREENED_ROWS)
    for features in (divisibility_tests(task, screen), *digit_features(task, screen)):
        yield from _over(features, task)


def over_digits(task: Task) -> Iterator[Expr]:
    """Sums of a long number's digits."""
    if digits := decimal_digits(task):
        own = task.within(()).with_features(digits)
        yield from (*plain_sums(own), *remainders(own), *recoded_sums(own))


def over_known_functions(task: Task) -> Iterator[Expr]:
    """Only valid rules that call a known function, so that useless ones change nothing."""
    functions, target = [*task.study.functions, *task.study.knowledge.library], task.target
    if not functions or task.is_part or not task.target.varies:
        return
    aside = task.on(target.known)  # since solvers leave notes in a task's findings
    features, gives = promising_calls(task, functions), TYPES[target.field.kind]
    proposed = [one for one in features if type_of(one, task.study.fields) is gives]
    if _has_few_classes(task):
        features += known_part_features(task, Screen(task, SCREENED_ROWS))
        for recoded in recodings(task):
            proposed += remainders(aside.with_features(recoded))
    for rule in (*proposed, *_over(features, aside)):
        is_call = any(calls(rule := simplified(rule, task.study)))
        if is_call and validated(task.judge(rule), task).is_rule:
            yield rule


def _over(features: Sequence[Expr], task: Task) -> Iterator[Expr]:
    """What the quicker solvers propose, given some more features."""
    richer = task.with_features(features)
    if features and task.target.is_number:
        yield from plain_sums(richer)
    if features and _has_few_classes(task):
        for solve in (fit_bands, fit_lookup, fit_logic, fit_threshold, remainders):
            yield from solve(richer)


def _has_few_classes(task: Task) -> bool:
    return task.target.has_classes and len(task.target.levels) <= MOST_BANDS
