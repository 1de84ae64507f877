"""What the estimators share. They differ only in how they build a graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from types import MappingProxyType
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from manylayer.api.estimators.rows import check_order, read_weights, weighed
from manylayer.api.estimators.targets import matched, name_y, read_y
from manylayer.api.network import Network
from manylayer.errors import InputError
from manylayer.model import scoring
from manylayer.model.concept import Concept, disagree
from manylayer.model.graph import Graph
from manylayer.model.predicting import classes_of
from manylayer.model.prediction import Prediction, needed_inputs, predict
from manylayer.model.probability import probabilities
from manylayer.tables.column import Column, Field, Floats, Kind, Skipped
from manylayer.tables.frames.reading import without_index
from manylayer.tables.frames.series import is_pandas
from manylayer.tables.keys import find_keys
from manylayer.tables.table import Table, read_table
from manylayer.training.held_out import read_split
from manylayer.training.options import check_seed
from manylayer.training.settings import SettingsSource, expected_fields, read_settings
from manylayer.training.training_set import TrainingSet


class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    """What every learner does with `X` and `y`.

    Attributes:
        network_: The learned `Network`. An array's columns are called `x0`, `x1`, ... in `X`,
            and `y`, or `y0`, `y1`, ... in `y`.
        classes_: The classes in the order of `predict_proba`'s columns; for a table of targets, a
            list with one array each. A quantity has none.
        n_features_in_: How many columns `X` had.
        feature_names_in_: Their names, if `X` was a dataframe with text for headers.
    """

    _target_kind: ClassVar[Kind | None] = None
    """What every target is read as, whatever its cells look like."""
    _shares: Mapping[str, dict[float, float]] = MappingProxyType({})

    @abstractmethod
    def _learn(self, training_set: TrainingSet) -> Graph: ...

    def fit(self, X: Any, y: Any) -> Self:
        """Learn each column of `y` from the columns of `X` and the other columns of `y`.

        Args:
            X: The inputs: a dataframe, an array or a sparse matrix.
            y: One target, or a table of them. Both `X` and `y` may mix numbers, yes/no columns
                and categories, with blanks anywhere.
        """
        return self._fit(X, y)

    def _fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        settings: SettingsSource = None,
        sample_weight: Any = None,
    ) -> Self:
        table = self._read_X(X, y, reset=True)
        named, empty = name_y(y, table.names)
        both = table.updated(truth := read_table(named))
        check_consistent_length(X, truth.places, groups)
        check_order(X, y, groups, sample_weight)
        weights = read_weights(sample_weight, table.rows)
        kinds = [Field(name, self._target_kind) for name in named] if self._target_kind else []
        both = both.expecting([*expected_fields(both, read_settings(settings)), *kinds])
        form, targets = read_y(both, named, empty)
        by_group = None if groups is None else read_split(read_table({"groups": groups}), "groups")
        inferred = {name: both.infer(name, text=True) for name in table.names}
        inputs = [column for column in inferred.values() if isinstance(column, Column)]
        skipped = {name: why.reason for name, why in inferred.items() if isinstance(why, Skipped)}
        training_set = TrainingSet(inputs + targets, list(form.targets), skipped, by_group)
        keys = find_keys(table.updated(Table.of(targets)), training_set.columns)
        training_set = weighed(training_set._replace(keys=keys), weights)
        self._graph = self._learn(training_set)
        self._form, self._inputs = form.suiting(self._graph, training_set.columns), table.names
        self.network_ = Network(self._graph)
        # Integers of which nothing was learned may as well be classes, each as likely as it was.
        concepts = (self._graph.concepts[one.name] for one in targets if not self._target_kind)
        open_ = {c.name for c in concepts if not (c.field.decimals or c.parents or c.classes)}
        self._shares = {one.name: _shares(one, weights) for one in targets if one.name in open_}
        self.classes_ = self._per_target([self._classes(name)[0] for name in form.targets])
        return self

    def predict(self, X: Any) -> Any:
        """Compute the targets for the rows of `X`, in the shape, labels and types of `y`.

        So an integer target is predicted to the nearest integer, unless that would change its
        total, as it would for rare counts. Give floats to get fractions always.
        """
        columns = self._predict(X).columns
        return self._form.filled(columns, X.index if is_pandas(X, "DataFrame") else None)

    def _may_have_classes(self) -> bool:
        if not hasattr(self, "network_"):
            return self._target_kind is not Kind.NUMBER
        return any(concept.classes for concept in self._graph.concepts.values())

    @available_if(lambda self: self._may_have_classes() or bool(self._shares))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """How likely each of `classes_` is on the rows of `X`, shaped `(rows, classes)`.

        A table of targets gives a list with one such array each.
        """
        return self._per_target(self._chances(X))

    def _chances(self, X: Any) -> list[Floats]:
        prediction = self._predict(X)
        chances = probabilities(self._graph, prediction)
        for name, shares in self._shares.items():
            chances[name] = np.tile([*shares.values()], (prediction.scope.rows, 1))
        none = np.empty((prediction.scope.rows, 0))
        return [chances.get(name, none)[:, self._classes(name)[1]] for name in self._form.targets]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean over the targets of accuracy, or of R² for a quantity.

        Args:
            X: The inputs, from which every target is computed.
            y: The true values. Blanks are left out. A dataframe's columns are matched by name.
            sample_weight: How much each row counts for.
        """
        prediction, targets = self._predict(X), self._form.targets
        given, weights = matched(y, self._form), read_weights(sample_weight, prediction.scope.rows)
        check_consistent_length(X, given[0])
        check_order(X, y, sample_weight)
        truth, encode = read_table(dict(zip(targets, given, strict=True))), prediction.scope.encode
        scores = []
        for name, target in targets.items():
            concept = self._graph.concepts[name]
            if (actual := truth.read_as(concept.field)).known.any():
                pair = encode(actual), encode(target.rounded(prediction.columns[name]))
                scores.append(_score(concept, *pair, weights))
        if not scores:
            raise InputError("y is blank throughout. Give some true values to score against.")
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = True
        if self._target_kind is None:
            tags.classifier_tags, tags.regressor_tags = ClassifierTags(), RegressorTags()
            # Only `fit` can tell. Scorers such as roc_auc ask before they read probabilities.
            if hasattr(self, "_form") and self._form.is_flat:
                tags.estimator_type = "classifier" if self._may_have_classes() else "regressor"
        return tags

    def _read_X(self, X: Any, y: Any = "no_validation", *, reset: bool) -> Table:
        if not nw.dependencies.is_into_dataframe(X):
            # Only for its refusals: the conversion would lose the columns' types.
            check_array(X, dtype=None, accept_sparse=True, ensure_all_finite=False, estimator=self)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        return read_table(without_index(X))

    def _predict(self, X: Any) -> Prediction:
        check_is_fitted(self, "network_")
        table = self._read_X(X, reset=False)
        # As everywhere in scikit-learn, a column is known by its position.
        here = dict(zip(self._inputs, table.names, strict=True))
        columns = {
            name: table.read_as(replace(field, name=here[name]))
            for name, field in needed_inputs(self._graph).items()
        }
        return predict(self._graph, table.rows, columns)

    def _classes(self, name: str) -> tuple[NDArray[Any], list[int]]:
        """A target's classes, sorted as scikit-learn expects, and their places in the concept."""
        concept = self._graph.concepts[name]
        values = np.array([*self._shares.get(name, ())])
        column = Column(concept.field, values) if len(values) else classes_of(concept)
        cells = self._form.targets[name].cells(column)
        order = sorted(range(len(cells)), key=lambda i: (isinstance(cells[i], str), cells[i]))
        is_text = any(isinstance(cell, str) for cell in cells)
        return np.array(cells, dtype=object if is_text else None)[order], order

    def _per_target(self, results: list[Any]) -> Any:
        return results[0] if self._form.is_flat else results


def _shares(target: Column, weights: Floats | None) -> dict[float, float]:
    """The share of the rows that holds each value."""
    values, places = np.unique(target.values[target.known], return_inverse=True)
    totals = np.bincount(places, None if weights is None else weights[target.known])
    return {v: t / totals.sum() for v, t in zip(values.tolist(), totals, strict=True) if t}


def _score(concept: Concept, actual: Floats, predicted: Floats, weights: Floats | None) -> float:
    """Accuracy or R². A blank prediction is wrong, or no better than the mean."""
    if weights is None:
        classed = concept.is_classed
        return scoring.score(actual, predicted, classed=classed, allowance=concept.allowance)
    rows = ~np.isnan(actual)
    actual, predicted, weights = actual[rows], predicted[rows], weights[rows]
    if concept.is_classed:
        is_right = ~np.isnan(predicted) & ~disagree(actual, predicted, concept.allowance)
        return float(np.average(is_right, weights=weights))
    predicted = np.nan_to_num(predicted, nan=np.average(actual, weights=weights))
    return float(r2_score(actual, predicted, sample_weight=weights))


def seed_of(state: int | np.random.RandomState | None) -> int:
    """The seed that a `random_state` stands for."""
    seed = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
    check_seed(seed)
    return seed
