"""The default learner as a scikit-learn estimator."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from manylayer.api.estimators.incremental import IncrementalLearner, with_unstated
from manylayer.api.estimators.learner import seed_of
from manylayer.api.estimators.targets import MOST_NUMERIC_LABELS, Target, TargetForm
from manylayer.errors import InputError, warn
from manylayer.model.graph import Graph
from manylayer.parallel import Workers
from manylayer.tables.cells.casting import as_text
from manylayer.tables.table import Table, read_table
from manylayer.tables.typed.reading import read_as
from manylayer.training.settings import SettingsSource, read_settings, refuse_across
from manylayer.training.streams.frontier import FrontierBlocks
from manylayer.training.streams.learner import Listener, StreamEvent
from manylayer.training.streams.stream import Stream, StreamOptions
from manylayer.training.train import train_graph
from manylayer.training.training_set import TrainingSet


class FrontierLearner(IncrementalLearner):
    """Learns each target as a short rule over the inputs and the other targets.

    After Utgoff and Stracuzzi, "Many-Layered Learning" (2002), with one score, in bits, to choose
    each rule's parents, the order of the layers, and whether something is a rule or chance.

    Until it is fitted it is neither a classifier nor a regressor, so cross-validation does not
    stratify by itself, and voting ensembles refuse it. `FrontierClassifier` and `FrontierRegressor`
    say what they are from the start.

    Args:
        random_state: The same data and integer give the same network.
        settings: What is known of the columns of `X` and `y`, as `manylayer.learn` takes it.
        share: Let targets whose rules have one shape pool their rows, whatever their names.
        n_jobs: How many processes `fit` uses, as in joblib; -1 is one for each core.

    >>> from manylayer import FrontierLearner, datasets
    >>> seen, unseen = datasets.clumps(200, bits=8, seed=1), datasets.clumps(200, bits=8, seed=2)
    >>> model = FrontierLearner().fit(seen.X, seen.y)
    >>> model.score(unseen.X, unseen.y)
    1.0
    """

    def __init__(
        self,
        *,
        random_state: int | np.random.RandomState | None = 0,
        settings: SettingsSource = None,
        share: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.random_state = random_state
        self.settings = settings
        self.share = share
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column of `y` from the columns of `X` and the other columns of `y`.

        Args:
            X: The inputs: a dataframe, an array or a sparse matrix.
            y: One target, or a table of them. Both `X` and `y` may mix numbers, yes/no columns
                and categories, with blanks anywhere.
            groups: A label for each row. Statistical units are tuned and scored on whole groups
                that they did not learn from.
            sample_weight: How much each row counts for in a statistical unit. A rule must hold on
                all rows alike, but those of weight 0 are left out.
        """
        self.__dict__.pop("_stream", None)
        refuse_across(read_settings(self.settings))
        return self._fit(X, y, groups, self.settings, sample_weight)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from one more batch, in bounded memory. How rows are batched changes nothing.

        Unlike after `fit`, the learner holds a few thousand of the rows. After `fit`, it starts
        with the exact and near rules found there, and learns the rest from the new rows alone.
        It warns of a rule that stops holding.

        Args:
            X: The inputs, with the same columns in every call. A blank is not stated.
            y: The concepts, likewise. A dataframe may have other columns in each call, and
                `predict` answers in the shape of the latest. Classes may be new in any call.
            classes: Not needed, for that reason. scikit-learn's tools pass it to every classifier.
        """
        batch = self._read_batch(X, y)
        stated = read_table(batch.y)
        if "_stream" not in vars(self):
            self._start()
        self._inputs, self._shape = batch.inputs, (list(batch.y), batch.empty_y)
        self._forget("_form")
        cells = _cells(batch.X, batch.inputs) | _cells(stated, batch.y)
        for name, given in batch.y.items():
            self._note_labels(name, cells[name], given)
        self._stream.options = replace(self._stream.options, targets=tuple(self._labels))
        self._stream.add(batch.X.rows, cells)
        while self._stream.step(Listener(_warn_of_change)):
            pass
        return self

    def _learn(self, training_set: TrainingSet) -> Graph:
        told = training_set.told(read_settings(self.settings), share=self.share)
        if ruled := [name for name in told.targets if name not in training_set.targets]:
            raise InputError(f"Column {ruled[0]!r} has a rule but is in X. Move it to y.")
        with Workers(self.n_jobs) as workers:
            return train_graph(told, seed_of(self.random_state), workers=workers)

    def _start(self) -> None:
        if self.settings:
            raise InputError("partial_fit takes no settings. Use fit, or leave them out.")
        options = StreamOptions(seed=seed_of(self.random_state), share=self.share)
        fitted = vars(self).get("_graph", Graph([], []))
        self._stream = Stream(options, FrontierBlocks.knowing(fitted, options.seed, options.share))
        self._labels: dict[str, dict[str, Any]] = {}
        """For each target, from some cells' text to the objects that `y` holds for them."""

    def _note_labels(self, name: str, cells: pl.Series, given: Any) -> None:
        labels, texts = self._labels.setdefault(name, {}), as_text(cells)
        if len(labels) <= MOST_NUMERIC_LABELS:
            rows = texts.arg_unique().head(MOST_NUMERIC_LABELS + 1).to_numpy()
            pairs = zip(texts.gather(rows), np.asarray(given, dtype=object)[rows], strict=True)
            labels.update({text: own for text, own in pairs if text is not None})

    @cached_property
    def _graph(self) -> Graph:  # type: ignore[override]
        return with_unstated(self._stream.graph(Listener(_warn_of_change)), self._labels)

    @cached_property
    def _form(self) -> TargetForm:  # type: ignore[override]
        (names, empty), targets = self._shape, {}
        for name in names:
            labels, field = self._labels[name], self._graph.concepts[name].field
            column = read_as(field, pl.Series(list(labels), dtype=pl.String)).column
            targets[name] = Target.of(column, list(labels.values()))
        return TargetForm(targets, empty)


def _cells(table: Table, names: Iterable[str]) -> dict[str, pl.Series]:
    return {name: table.stored(own).cells for name, own in zip(names, table.names, strict=True)}


def _warn_of_change(event: StreamEvent) -> None:
    if event.kind == "changed":
        warn(
            f"The rule of {event.concept!r}, {event.rule}, stopped holding at row {event.row:,}. "
            "It is relearned from there on."
        )
