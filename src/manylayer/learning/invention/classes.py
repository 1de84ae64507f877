"""Invention for a concept with classes: screen helpers, then fit again with them in the pool."""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr, parents
from manylayer.learning.fitters.bands import band, best_bands
from manylayer.learning.fitters.logic import fit_logic
from manylayer.learning.fitters.threshold import fit_threshold
from manylayer.learning.invention.agreements import agreements
from manylayer.learning.invention.limits import fit_limits
from manylayer.learning.invention.quantities import quantities
from manylayer.learning.invention.screen import Screen
from manylayer.learning.task import Task

LIMITED = 6
"""How many of the most telling numbers are tried against cuts that differ by category."""


def fit_with_helpers(task: Task) -> Iterator[Expr]:
    screen = Screen(task)
    invented = [e for e in (*quantities(task, screen), *agreements(task, screen)) if parents(e)]
    richer = task.with_helpers(invented)
    numbers = [variable for variable in richer.pool if variable.is_number]
    if numbers:
        bits = screen.by_value(np.array([variable.values[screen.rows] for variable in numbers]))[0]
        yield from fit_limits(
            richer, [numbers[i] for i in np.argsort(bits, kind="stable")[:LIMITED]]
        )
    if invented:
        bandings = [band(task, v.ref, v.values, v.order) for v in richer.helpers]
        yield from best_bands(bandings, task.target)
        yield from fit_logic(richer)
        yield from fit_threshold(richer)
