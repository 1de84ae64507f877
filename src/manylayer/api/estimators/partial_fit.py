"""`partial_fit` for the frontier learner: batches join a stream, and rules wait to be asked for."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils.validation import check_consistent_length

from manylayer.api.estimators.targets import MOST_NUMERIC_LABELS, Form, Target, name_y
from manylayer.api.network import Network
from manylayer.errors import InputError, warn
from manylayer.graph.concept import Concept
from manylayer.graph.graph import Graph
from manylayer.streams.frontier import FrontierBlocks
from manylayer.streams.learner import Listener, News
from manylayer.streams.stream import Brief, Stream
from manylayer.tables.column import A_DATE
from manylayer.tables.reading import read_as
from manylayer.tables.spelling import as_text
from manylayer.tables.table import Table, read_table

_DERIVED = ("_graph", "_form", "network_", "classes_")


class Streaming(ABC):
    """A part of `FrontierLearner`. `fit` sets the attributes that here are worked out late."""

    _inputs: tuple[str, ...]
    _read_X: Any
    _classes: Any
    _per_target: Any

    @abstractmethod
    def _brief(self) -> Brief:
        """How a new stream is to learn."""

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Learn from one more batch, in bounded memory. How rows are batched changes nothing.

        Unlike after `fit`, the learner holds a few thousand of the rows. After `fit`, it starts
        with the exact and near rules found there, and learns the rest from the new rows alone.
        It warns of a rule that stops holding.

        Args:
            X: The inputs, with the same columns in every call. A blank is not stated.
            y: The concepts, likewise. A dataframe may have other columns in each call, and
                `predict` answers in the shape of the latest. Classes may be new in any call.
        """
        is_first = not hasattr(self, "_inputs")
        table = self._read_X(X, y, reset=is_first)
        names = table.names if is_first else self._inputs
        parts, empty = name_y(y, names)
        check_consistent_length(X, *parts.values())
        taught = read_table(parts)
        if "_stream" not in vars(self):
            self._start()
        self._inputs, self._shape = names, (list(parts), empty)
        for name in _DERIVED:
            vars(self).pop(name, None)
        cells = dict(zip(names, _cells(table), strict=True)) | dict(
            zip(parts, _cells(taught), strict=True)
        )
        for name, part in parts.items():
            self._note_labels(name, cells[name], part)
        self._stream.brief = replace(self._stream.brief, targets=tuple(self._labels))
        self._stream.add(table.rows, cells)
        while self._stream.step(Listener(_warn_of_change)):
            pass
        return self

    def _start(self) -> None:
        brief = self._brief()
        fitted = vars(self).get("_graph", Graph([], []))
        self._stream = Stream(brief, FrontierBlocks.knowing(fitted, brief.seed, brief.share))
        self._labels: dict[str, dict[str, Any]] = {}
        """For each target, from some cells' text to the objects that `y` holds for them."""

    def _note_labels(self, name: str, cells: pl.Series, part: Any) -> None:
        labels, texts = self._labels.setdefault(name, {}), as_text(cells)
        if len(labels) <= MOST_NUMERIC_LABELS:
            rows = texts.arg_unique().head(MOST_NUMERIC_LABELS + 1).to_numpy()
            pairs = zip(texts.gather(rows), np.asarray(part, dtype=object)[rows], strict=True)
            labels.update({text: own for text, own in pairs if text is not None})

    @cached_property
    def _graph(self) -> Graph:
        graph = self._stream.graph(Listener(_warn_of_change))
        absent = [name for name in self._labels if name not in graph.concepts]
        if dates := [name for name in absent if graph.skipped.get(name) == A_DATE.reason]:
            raise InputError(f"Column {dates[0]!r} cannot be learned (a date). Take it out of y.")
        blank = map(Concept.unstated, absent)
        skipped = {name: why for name, why in graph.skipped.items() if name not in absent}
        return Graph(graph.inputs.values(), [*graph.concepts.values(), *blank], skipped)

    @cached_property
    def _form(self) -> Form:
        (names, empty), targets = self._shape, {}
        for name in names:
            labels, field = self._labels[name], self._graph.concepts[name].field
            column = read_as(field, pl.Series(list(labels), dtype=pl.String)).column
            targets[name] = Target.of(column, list(labels.values()))
        return Form(targets, empty)

    @cached_property
    def network_(self) -> Network:
        return Network(self._graph)

    @cached_property
    def classes_(self) -> Any:
        return self._per_target([self._classes(name)[0] for name in self._form.targets])


def _cells(table: Table) -> list[pl.Series]:
    return [table.stored(name).cells for name in table.names]


def _warn_of_change(news: News) -> None:
    if news.kind == "changed":
        warn(
            f"The rule of {news.concept!r}, {news.rule}, stopped holding at row {news.row:,}. "
            "It is relearned from there on."
        )
