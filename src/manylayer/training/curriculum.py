"""Training on a table layer by layer: what the estimator and the command line share."""

import math
import time
from collections.abc import Iterable
from numbers import Integral

import numpy as np

from manylayer.errors import InputError, warn
from manylayer.model.graph import Graph
from manylayer.online.constants import Constants
from manylayer.online.conversion import to_graph
from manylayer.online.curriculum import PAPER, Course, TrainingLimits, train_layers
from manylayer.online.features import LinearUnit
from manylayer.online.layers import Plan, resolve
from manylayer.online.vocabulary import Vocabulary
from manylayer.progress import Progress
from manylayer.tables.names import quoted
from manylayer.training.options import check_time_limit
from manylayer.training.profiling import profiled
from manylayer.training.stl import unfit_inputs
from manylayer.training.training_set import TrainingSet
from manylayer.words import counted

EXAMPLES = 10_000_000
FEWEST_EPOCHS, MOST_EPOCHS = 20, 10_000
"""By default a unit has the epochs that come to so many examples, within these bounds."""


def train_curriculum(
    plan: Plan,
    training_set: TrainingSet,
    seed: int,
    progress: Progress | None = None,
    time_limit: float | None = None,
    *,
    constants: Constants = PAPER,
    max_epochs: int | None = None,
    shuffle: bool = True,
    earlier: Iterable[LinearUnit] = (),
) -> tuple[Graph, Course]:
    """Train the targets in the plan's layers, and warn of those that stay unlearned."""
    rows, rng = len(training_set.columns[0].values), np.random.default_rng(seed)
    limits = _limits(rows, max_epochs, time_limit)
    inputs = [
        column.name for column in training_set.columns if column.name not in training_set.targets
    ]
    skipped = training_set.skipped | unfit_inputs(training_set)
    columns = [column for column in training_set.columns if column.name not in skipped]
    Vocabulary().check(columns, training_set.targets)
    plan = resolve(
        plan, [name for name in inputs if name not in skipped], training_set.targets, skipped
    )
    order = rng.permutation(rows) if shuffle else np.arange(rows)
    shuffled = [column.take(order) for column in columns]
    with np.errstate(all="ignore"):  # Weights may diverge, and cells may be huge.
        course = train_layers(shuffled, plan, constants, limits, rng, earlier, progress)
    if course.unlearned:
        spent = "the time limit" if limits.is_late else counted(limits.epochs, "epoch")
        warn(f"Within {spent}, the curriculum did not learn {quoted(course.unlearned)}.")
    return profiled(to_graph(course.units, columns, skipped), training_set), course


def _limits(rows: int, max_epochs: int | None, time_limit: float | None) -> TrainingLimits:
    check_time_limit(time_limit)
    if max_epochs is None:
        max_epochs = min(max(EXAMPLES // rows, FEWEST_EPOCHS), MOST_EPOCHS)
    elif not (isinstance(max_epochs, Integral) and max_epochs > 0):
        raise InputError(f"max_epochs must be a whole number, 1 or more, not {max_epochs!r}.")
    return TrainingLimits(int(max_epochs), time.monotonic() + (time_limit or math.inf))
