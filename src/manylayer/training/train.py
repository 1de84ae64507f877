"""Running a learner on a training set."""

import time as clock
from functools import partial

from manylayer.errors import InputError
from manylayer.model.graph import Graph
from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress
from manylayer.training.long import sample
from manylayer.training.long.mending import mended
from manylayer.training.long.trial import Trial
from manylayer.training.marks import check_marks
from manylayer.training.options import check_seed, check_time_limit
from manylayer.training.profiling import profiled
from manylayer.training.settings import (
    warn_unmet,
)
from manylayer.training.streams.stream import LearnerName
from manylayer.training.training_set import TrainingSet


def teach(
    lesson: TrainingSet,
    seed: int,
    progress: Progress | None = None,
    time_limit: float | None = None,
    learner: LearnerName = "frontier",
    *,
    workers: Workers | None = None,
) -> Graph:
    """Run a learner."""
    check_seed(seed)
    check_time_limit(time_limit)
    if learner != "frontier" and not lesson.targets:
        raise InputError(f"The {learner} learner cannot find its own targets. Name at least one.")
    if learner == "stl":
        from manylayer.online.stl import Stl
        from manylayer.training.stl import cycle

        graph = cycle(Stl.start(seed=seed), lesson, progress=progress, time_limit=time_limit)
    else:
        graph = solve(lesson, seed, progress, time_limit, workers)
    graph = profiled(graph, lesson)
    warn_unmet(graph, lesson.knowledge)
    return graph


def solve(
    lesson: TrainingSet,
    seed: int,
    progress: Progress | None,
    time_limit: float | None,
    workers: Workers | None,
) -> Graph:
    """Run the frontier learner: on a short table whole, and on a long one by way of a sample."""
    from manylayer.learning.learner import learn_graph

    deadline = None if time_limit is None else clock.monotonic() + time_limit
    if not lesson.long and len(lesson.columns[0].values) > sample.ROWS:
        drawn = sample.drawn_from(lesson.columns, seed)
        lesson = lesson.sampled(drawn.sampled, drawn)
    columns, targets, skipped, split, knowledge, long, *_ = lesson
    run = partial(learn_graph, seed=seed, skipped=skipped, progress=progress, workers=workers)
    graph = run(columns, targets, time_limit=time_limit, split=split, knowledge=knowledge)
    check_marks(graph, columns)
    if not long:
        return graph
    trial = Trial(columns, long, seed, progress or no_progress)
    return mended(graph, trial, run, targets=targets, knowledge=knowledge, deadline=deadline)
