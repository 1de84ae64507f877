"""The curriculum algorithm: section 5.1 of Utgoff and Stracuzzi, "Many-Layered Learning" (2002).

A teacher gives the layers, and each is learned before the next is begun. The units of a layer do
not read each other and those below no longer change, so each unit is trained on its own, and a
layer has taken as many epochs as its slowest unit.
"""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.online.constants import Constants
from manylayer.online.features import Feature, LinearUnit, features_of
from manylayer.online.feeding import FRACTION_SLACK
from manylayer.online.layers import Plan
from manylayer.online.state import TRAINEE
from manylayer.online.units import train_linear, train_threshold
from manylayer.online.vocabulary import MOST_DIGITS
from manylayer.progress import Progress
from manylayer.tables.column import Column, Floats, Kind

PAPER = Constants(threshold_step=0.1)
"""The paper's constants for the curriculum, with one step for both kinds of unit."""


class TrainingLimits(NamedTuple):
    """When a unit is given up on. Each has one epoch, however late it is."""

    epochs: int
    deadline: float
    """The time to stop, on the clock of `time.monotonic`."""

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline


class Course(NamedTuple):
    """The result of training the layers."""

    units: list[LinearUnit]
    epochs: list[int]
    """The epochs that each layer took. A learned layer's last is the one without a mistake."""
    unlearned: list[str]

    @property
    def connections(self) -> int:
        """The number of connections as the paper counts them: all weights, with the biases."""
        return sum(len(unit.weights) + 1 for unit in self.units)


def train_layers(
    columns: Sequence[Column],
    plan: Plan,
    constants: Constants,
    limits: TrainingLimits,
    rng: np.random.Generator,
    earlier: Iterable[LinearUnit] = (),
    progress: Progress | None = None,
) -> Course:
    """Train a unit for each of the plan's concepts on the rows in the order given.

    An `earlier` unit is kept as it is if the plan lets it read its sources and it is still right.
    """
    features = {column.name: features_of(column) for column in columns}
    trainer, kept = _Trainer(columns, constants), {unit.feature: unit for unit in earlier}
    known = [name for name in features if not any(name in layer for layer in plan)]
    course = Course([], [], [])
    for number, layer in enumerate(plan):
        if progress:
            progress("Teaching the layers", number, len(plan))
        course.epochs.append(0)
        for name, parents in layer.items():
            sources = [source for parent in parents or known for source in features[parent]]
            wrong = 0
            for feature in features[name]:
                unit = kept.get(feature)
                if not (unit and unit.weights.keys() <= set(sources) and trainer.is_right(unit)):
                    unit, epochs = trainer.train(feature, sources, limits, rng)
                    course.epochs[-1] = max(course.epochs[-1], epochs)
                course.units.append(unit)
                if trainer.is_right(unit):
                    trainer.fill_blanks(unit)
                else:
                    wrong += 1
            if wrong > (len(features[name]) > 1):  # A category's last label follows from the rest.
                course.unlearned.append(name)
        known += (name for name in layer if name not in course.unlearned)
    return course


class _Trainer:
    """A table's features in their own units, and single units over them.

    The paper feeds each example forward through the layers below. A learned unit gives every
    stated value, so only the blanks need computing.
    """

    def __init__(self, columns: Sequence[Column], constants: Constants) -> None:
        self.constants, self.rows = constants, len(columns[0].values)
        self.values = {f: f.values(column) for column in columns for f in features_of(column)}
        numbers = [column for column in columns if column.field.kind is Kind.NUMBER]
        self.decimals = {Feature(column.name): column.field.decimals for column in numbers}
        self.scales = {
            feature: float(np.nanmax(np.abs(self.values[feature]), initial=0))
            for feature in self.decimals
        }

    def train(
        self,
        feature: Feature,
        sources: list[Feature],
        limits: TrainingLimits,
        rng: np.random.Generator,
    ) -> tuple[LinearUnit, int]:
        """A new unit and its epochs, the last of which has no mistake unless they ran out."""
        given, targets = self.constants, np.ascontiguousarray(self.values[feature])
        signals = np.array([np.ones(self.rows), *map(self._signal, sources)])
        weights = rng.uniform(-given.initial_weight, given.initial_weight, len(signals))
        tally, nets = np.zeros(1, TRAINEE)[0], np.empty(self.rows)
        arrays = np.arange(len(signals)), weights, tally, signals, targets

        def unit() -> LinearUnit:
            bias, *rest = weights.tolist()
            own = dict(zip(sources, rest, strict=True))
            return LinearUnit.from_signals(feature, own, bias, self.scales)

        for epoch in range(1, limits.epochs + 1):
            tally["seen"] = 0
            if feature in self.scales:
                step, capped = float(given.linear_step), bool(given.cap_step)
                train_linear(*arrays, step, capped, self._tolerance(feature), nets)
            else:
                train_threshold(*arrays, float(given.threshold_step), nets)
            # A number's unit moves even while it is right, so it is tested again at rest.
            if (tally["streak"] >= tally["seen"] and self.is_right(unit())) or limits.is_late:
                return unit(), epoch
        return unit(), limits.epochs

    def is_right(self, unit: LinearUnit) -> bool:
        """Whether there are rows that state the unit's concept and sources, and it errs on none."""
        sums, targets = self._sums(unit), self.values[unit.feature]
        usable = ~np.isnan(sums) & ~np.isnan(targets)
        if unit.feature in self.scales:
            right = np.abs(sums - targets) < self._tolerance(unit.feature)
        else:
            right = (sums > 0) == (targets > 0)
        return bool(usable.any() and right[usable].all())

    def fill_blanks(self, unit: LinearUnit) -> None:
        """Let later layers read the unit's answer where its concept is not stated."""
        sums, stated = self._sums(unit), self.values[unit.feature]
        places = self.decimals.get(unit.feature)
        answers = np.heaviside(sums, 0) if places is None else sums.round(places)
        self.values[unit.feature] = np.where(np.isnan(stated), answers, stated)

    def _sums(self, unit: LinearUnit) -> Floats:
        terms = (weight * self.values[source] for source, weight in unit.weights.items())
        return sum(terms, np.full(self.rows, unit.bias))

    def _signal(self, feature: Feature) -> Floats:
        values = self.values[feature]
        return values / (self.scales[feature] or 1.0) if feature in self.scales else 2 * values - 1

    def _tolerance(self, feature: Feature) -> float:
        if not (places := self.decimals[feature]):
            return float(self.constants.tolerance)
        last_place = max(10.0**-places, self.scales[feature] * 10.0**-MOST_DIGITS)
        return self.constants.tolerance * FRACTION_SLACK * last_place
