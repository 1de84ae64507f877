"""The order and the weights of the rows that an estimator is given."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from manylayer.errors import InputError
from manylayer.learning.statistical.folds import originals
from manylayer.tables.column import Floats
from manylayer.tables.frames.series import is_pandas
from manylayer.training.training_set import TrainingSet


def check_order(X: Any, *others: Any) -> None:
    """Rows are paired by position, so refuse pandas objects that list the same rows otherwise."""
    indexed = [
        one for one in (X, *others) if is_pandas(one, "DataFrame") or is_pandas(one, "Series")
    ]
    for other in indexed[1:]:
        if not other.index.equals(first := indexed[0].index) and set(other.index) == set(first):
            raise InputError(
                "X and what goes with it have the same index in different orders. Align them, as "
                "with y.loc[X.index], or pair them by position with y.to_numpy()."
            )


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    """A weight for each row, or None if none were given."""
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights: Floats = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}. Give one for each row.")
    if weights.min() < 0:
        raise InputError("sample_weight cannot be negative. Give 0 to leave a row out.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some row a weight above zero.")
    return weights


def weighed(training_set: TrainingSet, weights: Floats | None) -> TrainingSet:
    """The training set without rows of weight 0. A row that is repeated counts as a heavier one."""
    values = [column.values for column in training_set.columns]
    if training_set.split is None and (firsts := originals(values)) is not None:
        weights = np.bincount(firsts, weights, len(firsts)).astype(float)
    if weights is None:
        return training_set
    return training_set._replace(weights=weights).sampled(weights > 0, None)
