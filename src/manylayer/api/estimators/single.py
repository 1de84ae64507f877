"""The default learner for one target, as a scikit-learn classifier and as a regressor.

`FrontierLearner` finds out from `y` what it is. Ensembles and scorers ask before they fit, and
expect an answer on every row, so these two say so from the start and never give a blank.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from manylayer.api.estimators.frontier import FrontierLearner
from manylayer.api.estimators.rows import check_order, read_weights
from manylayer.errors import InputError, quietly
from manylayer.model.graph import Graph
from manylayer.tables.column import Column, Floats, Kind
from manylayer.tables.table import read_table
from manylayer.training.training_set import TrainingSet


class _SingleTarget(FrontierLearner):
    def _read_y(self, X: Any, y: Any) -> NDArray[Any]:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        values: NDArray[Any] = column_or_1d(y, warn=True)
        assert_all_finite(values, input_name="y")
        check_order(X, y)
        return values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


class FrontierClassifier(ClassifierMixin, _SingleTarget):  # type: ignore[misc]
    """Tells classes apart by a short rule, or by an additive model where no rule holds.

    Any values of `y` are classes, integers too. It takes the arguments of `FrontierLearner`.

    Attributes:
        classes_: The classes, sorted.
        network_: The learned `Network`. It spells a label that is no plain text as `class 3`.

    >>> from manylayer import FrontierClassifier
    >>> X = [[size] for size in range(60)]
    >>> model = FrontierClassifier().fit(X, ["small"] * 20 + ["large"] * 40)
    >>> model.predict([[3], [50]]).tolist()
    ['small', 'large']
    """

    _target_kind = Kind.CATEGORY

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn the classes of `y` from the columns of `X`.

        Args:
            X: The inputs: a dataframe, an array or a sparse matrix, with blanks anywhere.
            y: A class for each row.
            groups: A label for each row. Rows with one label are held out together.
            sample_weight: How much each row counts for. A row of weight 0 is left out.
        """
        labels = self._read_y(X, y)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        self._spellings = _spellings(classes)
        super().fit(X, _named_like(y, self._spellings[codes]), groups, sample_weight)
        weights = read_weights(sample_weight, len(codes))
        self._counts: NDArray[Any] = np.bincount(codes, weights, len(classes))
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn from one more batch, in bounded memory.

        Args:
            X: The inputs, with the same columns in every call.
            y: A class for each row.
            classes: All the classes that will come. The first call needs them.
        """
        labels = self._read_y(X, y)
        check_classification_targets(labels)
        is_first = "_spellings" not in vars(self)
        if is_first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        known = self.classes_ if classes is None else np.unique(classes)
        if not is_first and not np.array_equal(known, self.classes_):
            raise InputError("classes differs from the earlier ones. Use fit to start again.")
        if not (is_known := np.isin(labels, known)).all():
            raise InputError(f"y holds {labels[~is_known].tolist()[0]!r}, which is not in classes.")
        if is_first:
            spellings, counts = _spellings(known), np.zeros(len(known))
        else:
            spellings, counts = self._spellings, self._counts
        codes = np.searchsorted(known, labels)
        super().partial_fit(X, _named_like(y, spellings[codes]))
        self._spellings, self.classes_ = spellings, known
        self._counts = counts + np.bincount(codes, minlength=len(known))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def predict_proba(self, X: Any) -> Floats:
        """How likely each of `classes_` is on the rows of `X`, shaped `(rows, classes)`.

        Where a rule has no value, as for a new label, these are the classes' shares in `y`.
        """
        own = np.nan_to_num(self._chances(X)[0])
        (name,) = self._form.targets
        places = {spelling: k for k, spelling in enumerate(self._spellings.tolist())}
        chances = np.zeros((len(own), len(places)))
        chances[:, [places[spelling] for spelling in self._classes(name)[0]]] = own
        chances[chances.sum(axis=1) == 0] = self._counts
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows of `X`, whose classes are `y`, weighed by `sample_weight`."""
        check_order(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))


class FrontierRegressor(RegressorMixin, _SingleTarget):  # type: ignore[misc]
    """Predicts a number by a short formula, or by an additive model where no formula holds.

    `y` is a quantity, however few values it has. It takes the arguments of `FrontierLearner`.

    Attributes:
        network_: The learned `Network`.

    >>> from manylayer import FrontierRegressor
    >>> X = [[a, b] for a in range(8) for b in range(8)]
    >>> FrontierRegressor().fit(X, [2 * a + b for a, b in X]).network_.concepts["y"]["rule"]
    '2*x0 + x1'
    """

    _target_kind = Kind.NUMBER

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn the expected value of `y` from the columns of `X`.

        Args:
            X: The inputs: a dataframe, an array or a sparse matrix, with blanks anywhere.
            y: A number for each row.
            groups: A label for each row. Rows with one label are held out together.
            sample_weight: How much each row counts for. A row of weight 0 is left out.
        """
        values = self._read_y(X, y).astype(np.float64)
        super().fit(X, _named_like(y, values), groups, sample_weight)
        self._mean = float(np.average(values, weights=read_weights(sample_weight, len(values))))
        self._rows = len(values)
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Learn from one more batch, in bounded memory.

        Args:
            X: The inputs, with the same columns in every call.
            y: A number for each row.
        """
        values = self._read_y(X, y).astype(np.float64)
        super().partial_fit(X, _named_like(y, values))
        self._rows, mean = getattr(self, "_rows", 0) + len(values), getattr(self, "_mean", 0.0)
        self._mean = mean + float((values - mean).sum()) / self._rows
        return self

    def predict(self, X: Any) -> Floats:
        """The expected value on each row of `X`. Where a rule has none, it is the mean of `y`."""
        (column,) = self._predict(X).columns.values()
        return np.where(column.known, column.values, self._mean)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² on the rows of `X`, whose true values are `y`, weighed by `sample_weight`."""
        check_order(X, y, sample_weight)
        return float(super().score(X, y, sample_weight))

    def _learn(self, training_set: TrainingSet) -> Graph:
        knowledge = replace(training_set.knowledge, quantities=training_set.targets)
        return super()._learn(training_set._replace(knowledge=knowledge))

    def _has_probabilities(self) -> bool:
        return False


def _named_like(y: Any, values: NDArray[Any]) -> Any:
    """The values under the name of `y`, if it has one."""
    name = getattr(y, "name", None)
    return pl.Series(name, values) if isinstance(name, str) and name else values


def _spellings(classes: NDArray[Any]) -> NDArray[np.str_]:
    """Text for each class that is read back as a label of its own, and not as a number or blank."""
    plain = [str(one) for one in classes.tolist()]
    for texts in (plain, [f"class {text}" for text in plain]):
        with quietly():
            column = read_table({"y": texts * 3}).infer("y", keep=True)
        if isinstance(column, Column) and sorted(column.field.labels) == sorted(texts):
            return np.array(texts)
    return np.array([f"class {k}" for k in range(len(classes))])
