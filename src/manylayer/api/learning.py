"""From a table and the names of its targets to a learned network."""

import time as clock
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from manylayer.api.long import sample
from manylayer.api.long.mending import mended
from manylayer.api.long.surveying import Survey, first_rows, survey
from manylayer.api.long.trial import Trial
from manylayer.api.network import Network
from manylayer.api.parts import Parts
from manylayer.api.settings import (
    Settings,
    SettingsSource,
    knowledge_of,
    read_settings,
    told_fields,
)
from manylayer.api.splitting import read_split
from manylayer.api.spool import spooling
from manylayer.api.unmet import warn_unmet
from manylayer.errors import InputError
from manylayer.frontier.knowledge import Knowledge
from manylayer.frontier.statistical.folds import Split
from manylayer.frontier.watch import Progress
from manylayer.graph.graph import Graph
from manylayer.graph.prediction import Mask
from manylayer.graph.tallies import Part
from manylayer.tables.column import Column, Field, Kind, Skipped
from manylayer.tables.stored import Places
from manylayer.tables.table import Table
from manylayer.workers import Workers

Patterns: TypeAlias = str | int | Iterable[str | int] | None
"""One column's name or a glob, several, or none."""

LearnerName: TypeAlias = Literal["frontier", "stl"]

GROUP = "the group column"
TOO_MANY_LABELS = "identifier or free text"


class Request(NamedTuple):
    """The parts that columns are asked to play, as `prepare` takes them."""

    targets: list[str]
    ignore: list[str]
    group: str | None = None
    time: str | None = None


class Lesson(NamedTuple):
    """What a learner is given."""

    columns: list[Column]
    """Inputs and targets, in the table's order."""
    targets: list[str]
    skipped: dict[str, str]
    """Why each other column takes no part."""
    split: Split | None = None
    """Which rows are held out together, if not any at random."""
    knowledge: Knowledge = Knowledge()
    long: sample.LongTable | None = None
    """All the rows, if the columns hold only a sample."""

    def parts(self) -> Iterable[Part]:
        """One pass over all the rows."""
        whole = Part(len(self.columns[0].values), {c.name: c for c in self.columns})
        return self.long.parts() if self.long else [whole]

    def sampled(self, rows: Places | Mask, long: sample.LongTable) -> "Lesson":
        """The lesson on some of its rows, which stand for those of a long table."""
        columns = [Column(column.field, column.values[rows]) for column in self.columns]
        split = self.split and self.split._replace(keys=self.split.keys[rows])
        return self._replace(columns=columns, split=split, long=long)

    def told(self, settings: Settings, *, share: bool = True) -> "Lesson":
        """The lesson with what the user knows. A column that is given a rule becomes a target."""
        fields = {column.name: column.field for column in self.columns}
        knowledge = replace(knowledge_of(settings, fields, self.skipped), share=share)
        targets = [name for name in fields if name in self.targets or name in knowledge.rules]
        return self._replace(targets=targets if self.targets else [], knowledge=knowledge)


def learn(
    table: object,
    targets: Patterns = None,
    *,
    ignore: Patterns = (),
    group: str | None = None,
    time: str | None = None,
    settings: SettingsSource = None,
    share: bool = True,
    seed: int = 0,
    time_limit: float | None = None,
    n_jobs: int | None = None,
) -> Network:
    """Learn each target as a short rule over the other columns, and find the layers they form.

    The method follows Utgoff and Stracuzzi, "Many-Layered Learning" (2002): learn only what is
    simple given what is known, make it a building block, and repeat.

    Beyond 20,000 rows, rules are sought on a sample and verified on all the rows. Statistical units
    are fitted on the sample.

    Args:
        table: A path or `TableFile`, or a dataframe, dict of columns or array.
        targets: The columns to learn, in any order. Each is an exact name, else a glob. With
            none, it finds the columns that follow a rule.
        ignore: Columns to leave out, named in the same way. All the others are inputs.
        group: A column whose rows are held out together when statistical units are scored, such
            as a patient's. It is not an input.
        time: Or a column by which they are scored only on rows later than those they learn from.
        settings: What is known already, as a dict or the path of a TOML file. Under a column's
            name it gives a `kind`, an `order` of labels, `required` or `forbidden` parents, or a
            `rule`.
        share: Let sibling columns, such as `edge_3` and `edge_4`, pool their rows for one rule.
        seed: The same table and seed give the same network.
        time_limit: After about so many seconds, warn and return the best network so far.
        n_jobs: How many processes search for rules, as in joblib; -1 is one for each core. Within
            `joblib.parallel_config(backend="dask")`, a cluster does. The network is the same.

    Raises:
        InputError: If the table cannot be read, or has no such columns.

    >>> import manylayer
    >>> rings = manylayer.datasets.clumps(rows=200, bits=8)
    >>> network = manylayer.learn(rings.table, targets=["edge_*", "two_clumps"])
    >>> network.concepts["edge_0"]["rule"]
    'bit_0 and not bit_1'
    """
    known, request = read_settings(settings), Request(listed(targets), listed(ignore), group, time)
    check_seed(seed)
    check_time_limit(time_limit)
    with (
        Workers(n_jobs) as workers,
        read_lesson(Parts(table), lambda _: request, told_fields(known), seed) as lesson,
    ):
        told = lesson.told(known, share=share)
        return Network(teach(told, seed, time_limit=time_limit, workers=workers))


@contextmanager
def read_lesson(
    parts: Parts,
    request: Callable[[Table], Request],
    told: Sequence[Field],
    seed: int,
    progress: Progress | None = None,
) -> Iterator[Lesson]:
    """The lesson in a table of any length. `request` is shown its first rows."""
    head = first_rows(parts)
    asked = request(head)
    if head.rows <= sample.ROWS:
        parts.are(head)
        yield prepare(head.expecting(told), *asked)
        return
    # A misspelt name is refused before the long wait.
    head.match(asked.targets)
    named = [head.find(name) for name in (asked.group, asked.time) if name is not None]
    unread = {*head.match(asked.ignore), *named[: asked.group is not None]}
    names = [name for name in head.names if name not in unread]
    with spooling() as spool:
        found = survey(
            parts, head, names, told, seed=seed, spool=spool, progress=progress or _quiet
        )
        yield _surveyed(found, asked)


def _surveyed(found: Survey, asked: Request) -> Lesson:
    """The lesson on the sample, under the fields of all the rows."""
    lesson = prepare(found.table, *asked)
    skipped = {c.name: TOO_MANY_LABELS for c in lesson.columns if c.name not in found.fields}
    if lost := [name for name in lesson.targets if name in skipped]:
        raise cannot_learn(lost[0], TOO_MANY_LABELS)
    columns = [
        Column(replace(column.field, digits=found.fields[column.name].digits), column.values)
        for column in lesson.columns
        if column.name in found.fields
    ]
    lesson = lesson._replace(columns=columns, skipped=lesson.skipped | skipped)
    return lesson.sampled(found.is_fair, found.long)


def prepare(
    table: Table,
    targets: Patterns,
    ignore: Patterns = (),
    group: str | None = None,
    time: str | None = None,
) -> Lesson:
    """Type the table's columns and give each its part.

    A target that is named in full must be learned. One that a glob picks may be ignored or
    skipped like any other column.
    """
    wanted, unwanted = listed(targets), listed(ignore)
    picked, ignored = table.match(wanted), set(table.match(unwanted))
    split, grouping = read_split(table, group, time), None if group is None else table.find(group)
    if grouping in wanted:
        raise cannot_learn(grouping, GROUP)
    columns, skipped = [], {}
    for name in table.names:
        if name in wanted and name in unwanted:
            raise InputError(f"Column {name!r} is both a target and ignored. Choose one.")
        if name in wanted:
            columns.append(read_target(table, name))
        elif name in ignored or name == grouping:
            skipped[name] = GROUP if name == grouping else "ignored"
        elif isinstance(column := table.infer(name), Skipped):
            skipped[name] = column.reason
        else:
            columns.append(column)
    dates = {column.name: "a date" for column in columns if column.field.kind is Kind.DATE}
    unlearnable = skipped | dates
    if not (usable := [name for name in picked if name not in unlearnable]) and picked:
        raise cannot_learn(picked[0], unlearnable[picked[0]])
    if not columns:
        raise InputError(
            "Every column is ignored, empty or free text, so there is nothing to learn."
        )
    return Lesson(columns, usable, skipped, split)


def read_target(table: Table, name: str, *, keep: bool = False) -> Column:
    """Type a column that must be learned. With `keep`, its labels may differ on every row."""
    if isinstance(column := table.infer(name, keep=keep), Skipped):
        raise cannot_learn(name, column.reason)
    if column.field.kind is Kind.DATE:
        raise cannot_learn(name, "a date")
    return column


def teach(
    lesson: Lesson,
    seed: int,
    progress: Callable[[str, int, int], None] | None = None,
    time_limit: float | None = None,
    learner: LearnerName = "frontier",
    *,
    workers: Workers | None = None,
) -> Graph:
    """Run a learner. `progress` is told a stage's name, steps done and steps in all."""
    check_seed(seed)
    check_time_limit(time_limit)
    if learner != "frontier" and not lesson.targets:
        raise InputError(f"The {learner} learner cannot find its own targets. Name at least one.")
    if learner == "stl":
        from manylayer.api.streaming import cycle
        from manylayer.online.stl import Stream

        return cycle(Stream.start(seed=seed), lesson, progress=progress, time_limit=time_limit)
    graph = solve(lesson, seed, progress, time_limit, workers)
    warn_unmet(graph, lesson.knowledge)
    return graph


def solve(
    lesson: Lesson,
    seed: int,
    progress: Progress | None,
    time_limit: float | None,
    workers: Workers | None,
) -> Graph:
    """Run the frontier learner: on a short table whole, and on a long one by way of a sample."""
    from manylayer.frontier.learner import learn_graph

    deadline = None if time_limit is None else clock.monotonic() + time_limit
    if not lesson.long and len(lesson.columns[0].values) > sample.ROWS:
        drawn = sample.drawn_from(lesson.columns, seed)
        lesson = lesson.sampled(drawn.sampled, drawn)
    columns, targets, skipped, split, knowledge, long = lesson
    run = partial(learn_graph, seed=seed, skipped=skipped, progress=progress, workers=workers)
    graph = run(columns, targets, time_limit=time_limit, split=split, knowledge=knowledge)
    if not long:
        return graph
    trial = Trial(columns, long, seed, progress or _quiet)
    return mended(graph, trial, run, targets=targets, knowledge=knowledge, deadline=deadline)


def _quiet(stage: str, done: int, total: int) -> None:
    """Progress that nobody is told of."""


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer):
        raise InputError(f"The seed must be a whole number, not {seed!r}.")
    if seed < 0:
        raise InputError(f"The seed must be at least 0, not {seed}.")


def check_time_limit(time_limit: float | None) -> None:
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"The time limit must be more than 0 seconds, not {time_limit}.")


def listed(patterns: Patterns) -> list[str]:
    if patterns is None:
        return []
    if isinstance(patterns, str) or not isinstance(patterns, Iterable):
        patterns = [patterns]
    return [str(pattern).strip() for pattern in patterns]


def cannot_learn(name: str, reason: str) -> InputError:
    return InputError(f"Column {name!r} cannot be learned ({reason}). Name another target.")
