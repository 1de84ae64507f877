"""How far rounding alone can put a right cell from its rule's value."""

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.language.noise import carried
from manylayer.learning.arrays import Floats
from manylayer.learning.numbers import significant
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable
from manylayer.model.concept import Allowance, disagree

ROUNDED_SHARE = 0.004
"""Rounding shows on many rows. A small miss on fewer than this share is a wrong cell."""

WHOLE_ROUNDED_SHARE = 0.1
"""The same for whole numbers, which are more often counted than rounded."""


WIDESPREAD_SHARE = 0.2
LARGE = 1000


def hidden_error(variable: Variable, target: Variable) -> Floats:
    """What a parent's printing may hide. Whole numbers are taken as counts, so exact, unless
    they are large and the target is whole too, as with money kept to the unit."""
    is_large = len(variable.levels) and abs(variable.levels[len(variable.levels) // 2]) >= LARGE
    counted = not variable.field.decimals and (target.field.decimals or not is_large)
    return variable.step * (0.0 if counted else 0.5)


def slack(rule: Expr, study: Study, target: Variable) -> Floats:
    """The parents' hidden errors carried through a rule, to first order, on every row."""
    with np.errstate(all="ignore"):
        _, errors = carried(
            rule, study.scope, lambda name: hidden_error(study.variables[name], target)
        )
    return np.nan_to_num(errors, posinf=0.0) + target.step / 2


def tolerance(rule: Expr, expected: Floats, study: Study, target: Variable, noise: float) -> float:
    """The rounding that the data shows, as far as the printed precision can account for it."""
    off = disagree(target.values, expected, Allowance.of(target.field, 0.0, noise))
    usable = np.count_nonzero(target.known & ~np.isnan(expected))
    least = usable * (ROUNDED_SHARE if target.field.decimals else WHOLE_ROUNDED_SHARE)
    if not target.is_number or np.count_nonzero(off) <= max(least, 2):
        return 0.0
    with np.errstate(over="ignore"):
        misses = np.abs(target.values - expected)[off] - noise
    rounded = misses <= slack(rule, study, target)[off] * (1 + 1e-6)
    if np.count_nonzero(rounded) <= max(least, 2):
        return 0.0
    if np.count_nonzero(rounded) > 0.9 * usable and np.ptp(misses[rounded]) <= 2 * noise:
        return 0.0  # always off by the same amount, which is a wrong constant and no rounding
    misses, half_steps = misses[rounded], target.step[off][rounded] / 2
    # Rounding that reaches beyond the last place shows on many rows, and has no outliers.
    is_widespread = len(misses) >= WIDESPREAD_SHARE * np.count_nonzero(np.abs(expected) > 0)
    widest = np.maximum(2 * half_steps, is_widespread * 4 * np.quantile(misses, 0.9)) * (1 + 1e-6)
    allowed = (np.ceil(misses / half_steps - 1e-6) * half_steps)[misses <= widest]
    return significant(allowed.max(), 12) if len(allowed) > max(least, 2) else 0.0
