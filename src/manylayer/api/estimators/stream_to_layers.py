"""The paper's online algorithm as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from manylayer.api.estimators.incremental import IncrementalLearner, with_unstated
from manylayer.api.estimators.learner import seed_of
from manylayer.api.estimators.targets import Target, TargetForm
from manylayer.errors import InputError
from manylayer.model.graph import Graph
from manylayer.online.constants import Constants, Pruning
from manylayer.online.stl import Event, Stl
from manylayer.tables.column import Column, Kind
from manylayer.tables.table import Table, read_table
from manylayer.training.stl import cycle, observe
from manylayer.training.training_set import TrainingSet


class StreamToLayers(IncrementalLearner):
    """Learns concepts from a stream, each as one linear unit, and lets them fall into layers.

    The STL algorithm of Utgoff and Stracuzzi, "Many-Layered Learning" (2002), Table 1, whose
    constants are the defaults. A unit that is right for long enough is learned, and is pruned. One
    that stays wrong is connected to all that has been learned. This takes millions of
    observations, so `fit` goes round its table until nothing is left to learn or to prune.

    Args:
        pruning: `"single"` tries each of a learned unit's inputs once, as the paper does.
            `"randomized"` removes several at a time and stops sooner. `None` keeps them all.
        threshold_step: The step size of a yes/no concept's unit.
        linear_step: The step size of a number's unit.
        cap_step: Keep that step to at most `1 / |x|^2`. Without this a wide unit diverges.
        initial_weight: New weights are uniform between this and its negative.
        streak_factor: A unit is learned after this many right answers running for each weight.
        tolerance: How near a whole number's unit must come to be right. For a fraction it is
            four times this, in the last decimal place.
        threshold_c: The factor in the number of examples after which a threshold unit has failed.
        threshold_epsilon: The accuracy in that bound.
        linear_c: The factor in the bound for a number's unit.
        linear_epsilon: The accuracy in that bound.
        delta: The confidence in both bounds.
        max_observations: The most that `fit` takes. By default it ends, at the latest, when the
            connections have been used 3 * 10^10 times in all.
        shuffle: Whether `fit` shuffles its table, once. Sorted rows make streaks that mislead.
        random_state: The same stream and integer give the same network, however it is batched.

    Attributes:
        network_: As for every learner. After `partial_fit` or `learn_one`, its evidence comes from
            the last 4,096 observations.
        unlearned_: The concepts whose units have not met the test of success.
        events_: Tuples of `observation`, `kind`, `concept` and the network's `connections` after
            it. The kinds are created, learned, failed, pruned and kept (a removal was refused).
        n_connections_: The units' weights, biases included, as the paper counts them.
        n_observations_: How many have been taken.

    >>> from manylayer import StreamToLayers, datasets
    >>> rings = datasets.clumps(200, bits=6)
    >>> model = StreamToLayers().fit(rings.X, rings.y)
    >>> model.network_.concepts["edge_0"]["rule"], model.unlearned_
    ('bit_0 and not bit_1', [])
    >>> model = StreamToLayers()
    >>> for age in [3, 40, 17, 18, 65] * 1000:
    ...     _ = model.learn_one({"age": age}, {"adult": age >= 18})
    >>> model.network_.concepts["adult"]["rule"]
    'age >= 18'
    """

    def __init__(
        self,
        *,
        pruning: Pruning = "single",
        threshold_step: float = 0.01,
        linear_step: float = 0.1,
        cap_step: bool = True,
        initial_weight: float = 0.05,
        streak_factor: float = 1000,
        tolerance: float = 0.5,
        threshold_c: float = 0.8,
        threshold_epsilon: float = 0.01,
        linear_c: float = 128,
        linear_epsilon: float = 0.1,
        delta: float = 0.01,
        max_observations: int | None = None,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.pruning = pruning
        self.threshold_step = threshold_step
        self.linear_step = linear_step
        self.cap_step = cap_step
        self.initial_weight = initial_weight
        self.streak_factor = streak_factor
        self.tolerance = tolerance
        self.threshold_c = threshold_c
        self.threshold_epsilon = threshold_epsilon
        self.linear_c = linear_c
        self.linear_epsilon = linear_epsilon
        self.delta = delta
        self.max_observations = max_observations
        self.shuffle = shuffle
        self.random_state = random_state

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Take each row as one observation, in order, going on from any earlier ones.

        Args:
            X: The inputs, with the same columns in every call. A blank is not stated.
            y: The concepts, likewise. A dataframe may have other columns in each call, and
                `predict` answers in the shape of the latest.
        """
        batch = self._read_batch(X, y)
        columns = self._observe(batch.X, read_table(batch.y), batch.inputs)
        targets = {n: self._target(n, given, columns.get(n)) for n, given in batch.y.items()}
        self._form, self._inputs = TargetForm(targets, batch.empty_y), batch.inputs
        return self

    def learn_one(self, inputs: Mapping[str, Any], concepts: Mapping[str, Any]) -> Self:
        """Take one observation. Any name may be new, and any may be left out or be None.

        `predict` then takes the inputs in the order of their first appearance, and gives a Polars
        frame of every concept. `network_.predict` finds its columns by name.

        Args:
            inputs: The values of the input variables: the paper's bindings.
            concepts: The values of the concepts: the paper's literals.
        """
        if not (isinstance(inputs, Mapping) and isinstance(concepts, Mapping)):
            raise InputError("learn_one takes two dicts: the inputs' values, and the concepts'.")
        cells = None
        if hasattr(self, "_inputs") and set(self._inputs).issuperset(inputs):
            used = {name: value for name, value in inputs.items() if name not in self._skipped}
            cells = self._stl.vocabulary.familiar(used, concepts)
        if cells is None:
            self._observe_one(inputs, concepts)
        else:
            self._stl.take(cells)
        self._forget("_form")
        return self

    @property
    def unlearned_(self) -> list[str]:
        return self._stl.unlearned

    @property
    def events_(self) -> list[Event]:
        return list(self._stl.events)

    @property
    def n_connections_(self) -> int:
        return self._stl.state.connections

    @property
    def n_observations_(self) -> int:
        return self._stl.state.observations

    @cached_property
    def _graph(self) -> Graph:  # type: ignore[override]
        return with_unstated(self._stl.graph(skipped=self._skipped), self._form.targets)

    @cached_property
    def _form(self) -> TargetForm:  # type: ignore[override]
        known = self._stl.vocabulary
        columns = [
            Column(f, np.empty(0)) for f in known.fields.values() if f.name in known.concepts
        ]
        targets = {column.name: Target({}, is_whole=False) for column in columns}
        return TargetForm(targets, Table.of(columns).to_native() if columns else np.empty((0, 0)))

    def _may_have_classes(self) -> bool:
        known = self._stl.vocabulary
        return any(known.fields[name].kind is not Kind.NUMBER for name in known.concepts)

    def _start(self) -> None:
        constants = Constants(
            **{field.name: getattr(self, field.name) for field in fields(Constants)}
        )
        self._stl = Stl.start(constants, seed_of(self.random_state))
        self._skipped: dict[str, str] = {}

    def _learn(self, training_set: TrainingSet) -> Graph:
        self._start()
        graph = cycle(self._stl, training_set, shuffle=self.shuffle, limit=self.max_observations)
        self._skipped = graph.skipped
        return graph

    def _observe(self, inputs: Table, concepts: Table, names: Sequence[str]) -> dict[str, Column]:
        """Take a batch, in which the inputs go by `names`."""
        if not hasattr(self, "_stl"):
            self._start()
        self._forget()
        return observe(self._stl, inputs, concepts, names, self._skipped)

    def _observe_one(self, inputs: Mapping[str, Any], concepts: Mapping[str, Any]) -> None:
        """Take an observation with something new in it, through the gate that all tables pass."""
        for name, value in (*inputs.items(), *concepts.items()):
            if isinstance(value, Iterable) and not isinstance(value, str):
                raise InputError(
                    f"learn_one takes one value for {name!r}, not a {type(value).__name__}. "
                    "Give several rows to partial_fit."
                )
        given, stated = (
            read_table({name: [value] for name, value in values.items()}) if values else Table([])
            for values in (inputs, concepts)
        )
        self._observe(given, stated, given.names)
        names = tuple(dict.fromkeys([*vars(self).get("_inputs", ()), *given.names]))
        if names != vars(self).get("_inputs"):
            self._inputs, self.n_features_in_ = names, len(names)
            self.feature_names_in_ = np.array(names, dtype=object)

    def _target(self, name: str, given: Any, column: Column | None) -> Target:
        """How a column of `y` writes its values, with the labels that earlier batches held."""
        earlier = self._form.targets.get(name) if "_form" in vars(self) else None
        labels, known = earlier.labels if earlier else {}, self._stl.vocabulary.fields.get(name)
        if column is None or known is None:
            return earlier or Target({}, is_whole=False)
        if known.kind is Kind.NUMBER:
            return Target.of(Column(known, column.values), given)
        if len(labels) < len(known.labels or known.spelling):
            labels = labels | Target.of(column, given).labels
        return Target(labels, is_whole=False)
