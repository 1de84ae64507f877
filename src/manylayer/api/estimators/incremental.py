"""What the estimators that have `partial_fit` share.

Writing rules takes far longer than taking a batch, so it waits until they are asked for. `fit` sets
the same attributes at once.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from sklearn.utils.validation import check_consistent_length

from manylayer.api.estimators.learner import Learner
from manylayer.api.estimators.rows import check_order
from manylayer.api.estimators.targets import name_y
from manylayer.api.network import Network
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.tables.table import Table


class FitArguments(NamedTuple):
    """The arguments of one `partial_fit`."""

    X: Table
    inputs: tuple[str, ...]
    """The names that the first batch gave the columns of `X`."""
    y: dict[str, Any]
    """The columns of `y`, as they were given."""
    empty_y: Any


class IncrementalLearner(Learner):
    """A subclass gives `_graph` and `_form` as cached properties."""

    @cached_property
    def network_(self) -> Network:  # type: ignore[override]
        return Network(self._graph)

    @cached_property
    def classes_(self) -> Any:
        return self._per_target([self._classes(name)[0] for name in self._form.targets])

    def _read_batch(self, X: Any, y: Any) -> FitArguments:
        is_first = not hasattr(self, "_inputs")
        table = self._read_X(X, y, reset=is_first)
        inputs = table.names if is_first else self._inputs
        batch = FitArguments(table, inputs, *name_y(y, inputs))
        check_order(X, y)
        check_consistent_length(X, *batch.y.values())
        return batch

    def _forget(self, *others: str) -> None:
        for name in ("_graph", "network_", "classes_", *others):
            self.__dict__.pop(name, None)


def with_unstated(graph: Graph, targets: Iterable[str]) -> Graph:
    """The graph with a concept that is always blank for each target that no row has stated."""
    absent = [name for name in targets if name not in graph.concepts]
    concepts = [*graph.concepts.values(), *map(Concept.unstated, absent)]
    skipped = {name: why for name, why in graph.skipped.items() if name not in absent}
    return graph.changed(concepts=concepts, skipped=skipped)
