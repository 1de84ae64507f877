"""One trial of an estimator: train a copy on some rows, and mark it on others."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearn.base import clone

from manylayer.samples.examples import Source, columns_of
from manylayer.samples.marking import Mark, Measure, mark


class TrainingRun(NamedTuple):
    marks: list[Mark]
    """One mark for each measure."""
    test_rows: int
    failure: str | None = None
    """What the estimator raised, in which case it scores 0."""


@dataclass(frozen=True)
class Training:
    estimator: Any
    source: Source
    measures: Sequence[Measure]

    def __call__(self, size: int, seed: int) -> TrainingRun:
        train, test = self.source.split(size, seed)
        model = _seeded(self.estimator, seed)
        try:
            # Complaints about too few rows are what these trials are meant to provoke.
            with warnings.catch_warnings(action="ignore"):
                model.fit(train.X, train.y)
                predicted = columns_of(model.predict(test.X))
            return TrainingRun(mark(self.measures, columns_of(test.y), predicted), test.rows)
        except Exception as error:  # Each estimator has its own way to refuse a tiny sample.
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            return TrainingRun([Mark(0.0, 0.0, test.rows)] * len(self.measures), test.rows, reason)


def _seeded(estimator: Any, seed: int) -> Any:
    """A new copy, in which every `random_state` that was left open is this seed."""
    model = clone(estimator, safe=False)
    if hasattr(model, "set_params"):
        unset = (name for name, value in model.get_params().items() if value is None)
        model.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    return model
