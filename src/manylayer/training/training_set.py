"""What every learner is given: typed columns, each a target or an input, and what is known."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from manylayer.errors import InputError, quietly
from manylayer.language.nodes import Expr, Function
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.statistical.folds import Split
from manylayer.model.passes import Parts
from manylayer.progress import Progress, no_progress
from manylayer.tables.column import (
    IDENTIFIER,
    IGNORED,
    Column,
    Field,
    Floats,
    Kind,
    Mask,
    Part,
    Places,
    Skipped,
)
from manylayer.tables.keys import Key, find_keys
from manylayer.tables.names import respelled
from manylayer.tables.spool import spooling
from manylayer.tables.table import Table
from manylayer.tables.table_file import Layout
from manylayer.training.formulas.candidates import sheet_rules, with_sheet_rules
from manylayer.training.held_out import read_split
from manylayer.training.options import Patterns, listed
from manylayer.training.refinement import sample
from manylayer.training.settings import Settings, expected_fields, knowledge_of
from manylayer.training.surveying import TableSurvey, first_rows, survey

GROUP = "the group column"
_SELDOM_TARGETS = (Kind.DATE, Kind.TIME, Kind.TEXT)
_NOTHING_TO_LEARN = "Every column is ignored, empty or free text, so there is nothing to learn."


class Request(NamedTuple):
    """Which columns are to be targets, ignored, or the key of held-out rows."""

    targets: list[str]
    ignore: list[str]
    group: str | None = None
    time: str | None = None


class TrainingSet(NamedTuple):
    """What a learner is given."""

    columns: list[Column]
    """Inputs and targets, in the table's order."""
    targets: list[str]
    skipped: dict[str, str]
    """Why each other column takes no part."""
    split: Split | None = None
    """Which rows are held out together, if not any at random."""
    knowledge: Knowledge = Knowledge()
    population: sample.Population | None = None
    """All the rows, if the columns hold only a sample."""
    garbled: Mapping[str, int] = {}
    """How many of a column's blanks are cells that could not be read."""
    keys: tuple[Key, ...] = ()
    layout: Layout = Layout()
    formulas: Mapping[str, Expr | str] = {}
    """For the columns that a workbook computes, the formula as a rule, or why it is none."""
    is_ordered: bool = False
    """Its rows are a whole table's, in order, so that a rule may read other rows."""
    weights: Floats | None = None
    """How much each row counts for in statistical units, if not all alike."""

    @property
    def fields(self) -> dict[str, Field]:
        return {column.name: column.field for column in self.columns}

    def parts(self) -> Iterable[Part]:
        """One pass over all the rows."""
        whole = Part(len(self.columns[0].values), {c.name: c for c in self.columns})
        return self.population.parts() if self.population else [whole]

    def sampled(self, rows: Places | Mask, population: sample.Population | None) -> "TrainingSet":
        """The training set of some rows, which stand for a population."""
        columns = [column.take(rows) for column in self.columns]
        split = self.split and self.split._replace(keys=self.split.keys[rows])
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(columns=columns, split=split, weights=weights, population=population)

    def told(
        self, settings: Settings, *, share: bool = True, library: Sequence[Function] = ()
    ) -> "TrainingSet":
        """The training set with the user's settings. A column that has a rule becomes a target."""
        fields = self.fields
        knowledge = knowledge_of(settings, fields, self.skipped)
        quantities = self.knowledge.quantities
        knowledge = replace(knowledge, share=share, library=library, quantities=quantities)
        wanted = {*self.targets, *knowledge.rules} - {*knowledge.inputs}
        if not wanted and [field.kind for field in fields.values()] == [Kind.TEXT]:
            raise InputError(_NOTHING_TO_LEARN)
        if self.targets and not wanted:
            raise cannot_learn(self.targets[0], "the settings make it an input")
        targets = [name for name in fields if name in wanted] if self.targets else []
        knowledge = with_sheet_rules(knowledge, self.formulas, targets)
        return self._replace(targets=targets, knowledge=knowledge)


@contextmanager
def read_training_set(
    parts: Parts,
    request: Callable[[Table], Request],
    settings: Settings,
    seed: int,
    progress: Progress | None = None,
    known: Iterable[Field] = (),
) -> Iterator[TrainingSet]:
    """The training set of a table of any length. `request` is shown its first rows.

    `known` are the fields of a model that is being updated.
    """
    head = first_rows(parts)
    asked = request(head)
    ignored = head.match(_in_its_spelling(head, asked.ignore))
    told = expected_fields(head, settings, known, {*ignored} - {*asked.targets})

    def completed(training_set: TrainingSet) -> TrainingSet:
        formulas = sheet_rules(head, training_set.fields)
        return training_set._replace(layout=parts.layout, formulas=formulas, is_ordered=True)

    if head.rows <= sample.ROWS:
        parts.hold(head)
        yield completed(prepare(head.expecting(told), *asked))
        return
    # A misspelt name is refused before the long wait.
    head.match(asked.targets)
    named = [head.find(name) for name in (asked.group, asked.time) if name is not None]
    unread = {*head.match(asked.ignore), *named[: asked.group is not None]}
    names = [name for name in head.names if name not in unread]
    with spooling() as spool:
        found = survey(
            parts, head, names, told, seed=seed, spool=spool, progress=progress or no_progress
        )
        yield completed(_surveyed(found, asked)._replace(keys=found.keys))


def _surveyed(found: TableSurvey, asked: Request) -> TrainingSet:
    """The training set of a long table's sample, under the fields of all its rows."""
    with quietly():  # the survey has given its warnings
        training_set = prepare(found.table, *asked)
    skipped = {
        c.name: IDENTIFIER.reason for c in training_set.columns if c.name not in found.fields
    }
    if lost := [name for name in training_set.targets if name in skipped]:
        raise cannot_learn(lost[0], IDENTIFIER.reason)
    columns = [
        Column(replace(column.field, digits=found.fields[column.name].digits), column.values)
        for column in training_set.columns
        if column.name in found.fields
    ]
    training_set = training_set._replace(
        columns=columns, skipped=training_set.skipped | skipped, garbled=+found.garbled
    )
    return training_set.sampled(found.is_fair, found.population)


def prepare(
    table: Table,
    targets: Patterns,
    ignore: Patterns = (),
    group: str | None = None,
    time: str | None = None,
) -> TrainingSet:
    """Type the table's columns and give each its part.

    A target that is named in full must be learned. One that a glob picks may be ignored or
    skipped like any other column. A glob passes over dates, times and text if it picks anything
    else, since those are mostly inputs.
    """
    wanted, unwanted = (_in_its_spelling(table, listed(given)) for given in (targets, ignore))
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
            skipped[name] = GROUP if name == grouping else IGNORED.reason
        elif isinstance(column := table.infer(name, text=True), Skipped):
            skipped[name] = column.reason
        else:
            columns.append(column)
    kinds, chosen = {column.name: column.field.kind for column in columns}, set[str]()
    for pattern in wanted:
        names = [name for name in table.match([pattern]) if name in kinds]
        chosen.update([name for name in names if kinds[name] not in _SELDOM_TARGETS] or names)
    if not (usable := [name for name in picked if name in chosen]) and picked:
        raise cannot_learn(picked[0], skipped[picked[0]])
    if not columns:
        raise InputError(_NOTHING_TO_LEARN)
    garbled = {name: int(mask.sum()) for name, mask in table.garbled(columns).items()}
    return TrainingSet(
        columns, usable, skipped, split, garbled=garbled, keys=find_keys(table, columns)
    )


def _in_its_spelling(table: Table, patterns: list[str]) -> list[str]:
    own = {typed: name for name, typed in respelled(patterns, table.names).items()}
    return [own.get(pattern, pattern) for pattern in patterns]


def read_target(table: Table, name: str, *, keep: bool = False) -> Column:
    """Type a column that must be learned. With `keep`, its labels may differ on every row."""
    if isinstance(column := table.infer(name, keep=keep, text=True), Skipped):
        raise cannot_learn(name, column.reason)
    return column


def cannot_learn(name: str, reason: str) -> InputError:
    return InputError(f"Column {name!r} cannot be learned ({reason}). Name another target.")
