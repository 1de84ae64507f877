"""Running a learner on a training set."""

from collections.abc import Sequence

from manylayer.errors import InputError
from manylayer.learning.across.derived import Derived, revealed
from manylayer.model.concept import Concept
from manylayer.model.functions import with_functions
from manylayer.model.graph import Graph
from manylayer.parallel import Workers
from manylayer.progress import Progress, no_progress
from manylayer.training.hiding import derived_columns, with_hidden
from manylayer.training.marks import check_marks
from manylayer.training.options import check_seed, check_time_limit
from manylayer.training.profiling import profiled
from manylayer.training.refinement import sample
from manylayer.training.refinement.evidence import counted
from manylayer.training.refinement.loop import Refinement, with_concepts
from manylayer.training.refinement.verification import one_pass
from manylayer.training.settings import warn_unmet
from manylayer.training.streams.stream import LearnerName
from manylayer.training.training_set import TrainingSet


def train_graph(
    training_set: TrainingSet,
    seed: int,
    progress: Progress | None = None,
    time_limit: float | None = None,
    learner: LearnerName = "frontier",
    *,
    workers: Workers | None = None,
) -> Graph:
    """Run the named learner on a training set, and give the graph with its profile."""
    check_seed(seed)
    check_time_limit(time_limit)
    if learner != "frontier" and not training_set.targets:
        raise InputError(f"The {learner} learner cannot find its own targets. Name at least one.")
    if learner == "stl":
        from manylayer.online.stl import Stl
        from manylayer.training.stl import cycle

        graph = cycle(Stl.start(seed=seed), training_set, progress=progress, time_limit=time_limit)
    else:
        graph = solve(training_set, seed, progress, time_limit, workers)
    graph = profiled(graph, training_set)
    graph = with_functions(graph) if learner == "frontier" else graph
    warn_unmet(graph, training_set.knowledge)
    return graph


def solve(
    training_set: TrainingSet,
    seed: int,
    progress: Progress | None,
    time_limit: float | None,
    workers: Workers | None,
) -> Graph:
    """Run the frontier learner."""
    derived = derived_columns(training_set, seed)
    concepts, graph = solve_with(derived, training_set, seed, progress, time_limit, workers)
    graph = with_concepts(graph, concepts, training_set.columns) if derived else graph
    check_marks(graph, training_set.columns)
    return graph


def solve_with(
    derived: Sequence[Derived],
    training_set: TrainingSet,
    seed: int,
    progress: Progress | None,
    time_limit: float | None,
    workers: Workers | None,
) -> tuple[dict[str, Concept], Graph]:
    """The concepts whose rules may read these columns, and the graph in which those are hidden."""
    graph = _sampled(with_hidden(training_set, derived), seed, progress, time_limit, workers)
    return {name: revealed(one, derived) for name, one in graph.concepts.items()}, graph


def _sampled(
    training_set: TrainingSet,
    seed: int,
    progress: Progress | None,
    time_limit: float | None,
    workers: Workers | None,
) -> Graph:
    """Learn a short table whole, and a long one by way of a sample."""
    if not training_set.population and len(training_set.columns[0].values) > sample.ROWS:
        drawn = sample.fair_sample(training_set.columns, seed)
        training_set = training_set.sampled(
            drawn, sample.Population.of(training_set.columns, drawn)
        )
    graph = Refinement(training_set, seed, progress, time_limit, workers).run()
    if not training_set.population:
        return graph
    parts = (
        part for _, part in one_pass(training_set.population, "Counting", progress or no_progress)
    )
    concepts = counted(graph, parts, given := training_set.knowledge.rules)
    if not training_set.targets:
        concepts = {n: c for n, c in concepts.items() if c.status.is_rule or n in given}
    return with_concepts(graph, concepts, training_set.columns)
