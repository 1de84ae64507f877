import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from manylayer import FrontierLearner, InputError

LEARNERS = [FrontierLearner()]
RNG = np.random.default_rng(0)
X = RNG.integers(10, size=(150, 3))
NOISE = RNG.normal(size=150)
HIGH = X[:, 0] >= 5


@pytest.fixture(params=LEARNERS, ids=repr)
def model(request):
    return clone(request.param)


@parametrize_with_checks(LEARNERS)
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "y",
    [
        HIGH,
        HIGH.astype(np.uint8),
        HIGH.astype(float),
        np.where(HIGH, 7, 3),
        np.where(HIGH, "accept", "reject"),
        np.where(HIGH, "Yes", "No"),
        np.where(HIGH, "1", "0").astype(object),
        np.array([2, 4, "more"], dtype=object)[X[:, 0] // 4],
        1.5 * X[:, 0] - X[:, 1],
    ],
    ids=lambda y: f"{y.dtype}-{y[0]}",
)
def test_one_target_comes_back_in_its_own_labels_and_type(model, y):
    predicted = model.fit(X, y).predict(X)
    assert_array_equal(predicted, y, strict=True)
    assert model.score(X, y) == 1


def test_a_pandas_table_keeps_its_types_and_takes_the_index_of_X(model):
    index = range(1000, 1150)
    inputs = pd.DataFrame(X, columns=["a", "b", "c"], index=index)
    y = pd.DataFrame(
        {
            "total": pd.array(X[:, 0] + X[:, 1], "Int32"),
            "high": pd.array(HIGH, "boolean"),
            "size": pd.Categorical(np.where(X[:, 2] > 3, "L", "S"), ["S", "M", "L"], ordered=True),
            " half ": (X[:, 1] / 2).astype(np.float32),
        },
        index=index,
    )
    gappy = y.mask(np.arange(150)[:, None] % 7 == np.arange(4))
    pd.testing.assert_frame_equal(model.fit(inputs, gappy).predict(inputs), y)
    assert model.score(inputs, gappy) == 1
    assert list(model.feature_names_in_) == list(model.network_.inputs)


@pytest.mark.parametrize("kind", [lambda frame: frame, pl.DataFrame.to_arrow])
def test_other_dataframes_keep_their_kind_and_types(model, kind):
    size = pl.Series(np.where(X[:, 2] > 3, "L", "S"), dtype=pl.Enum(["S", "L"]))
    y = pl.DataFrame({"total": X.sum(axis=1).astype(np.int16), "high": HIGH, "size": size})
    predicted = model.fit(X, kind(y)).predict(X)
    assert type(predicted) is type(kind(y))
    assert pl.DataFrame(predicted).rows() == y.rows()
    assert pl.DataFrame(predicted).schema == pl.DataFrame(kind(y)).schema


@pytest.mark.parametrize("y", [HIGH, X[:, 0] * 3, np.where(HIGH, "up", "down")])
@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_a_blank_prediction_stays_blank_in_a_type_that_has_none(model, y, kind):
    predicted = np.ravel(model.fit(X, kind(y)).predict([[np.nan, 1, 1], X[0]]))
    assert pd.isna(predicted[0])
    assert predicted[1] == y[0]


def test_probabilities_follow_the_sorted_classes(model):
    y = np.array(["low", "middle", "high"])[X[:, 0] // 4]
    chances = model.fit(X, y).predict_proba(X)
    assert list(model.classes_) == ["high", "low", "middle"]
    assert_array_equal(model.classes_[chances.argmax(axis=1)], y)


def test_only_targets_with_classes_have_probabilities(model):
    quantity = X[:, 1] + NOISE
    model.fit(X, pd.DataFrame({"high": HIGH, "quantity": quantity}))
    assert [chances.shape for chances in model.predict_proba(X)] == [(150, 2), (150, 0)]
    assert not hasattr(model.fit(X, quantity), "predict_proba")


def test_unnamed_targets_never_take_an_inputs_name(model):
    assert list(model.fit(X, X[:, :2] + 1).network_.concepts) == ["y0", "y1"]
    assert list(model.fit(pd.DataFrame(X), pd.DataFrame(HIGH)).network_.concepts) == ["y"]
    named = pd.DataFrame(X, columns=["x", "y", "z"])
    assert list(model.fit(named, HIGH).network_.concepts) == ["y_"]
    with pytest.raises(InputError, match="'y' is in both X and y"):
        model.fit(named, named["y"])


def test_an_array_can_stand_in_for_the_frame_that_was_fitted(model):
    model.fit(pd.DataFrame(X, columns=["a", "b", "c"]), HIGH)
    with pytest.warns(UserWarning, match="valid feature names"):
        assert_array_equal(model.predict(X), HIGH)


@pytest.mark.parametrize(
    ("y", "scoring", "least"),
    [
        (np.where(X[:, 0] + NOISE > 4.5, "up", "down"), "accuracy", 0.8),
        (np.digitize(X[:, 0] + NOISE, [3, 6]), "accuracy", 0.7),
        (X[:, 0] + NOISE > 4.5, "roc_auc", 0.9),
        (X[:, 0] + NOISE, "r2", 0.8),
        (pd.DataFrame({"high": HIGH, "quantity": X[:, 1] + NOISE}), None, 0.9),
    ],
)
def test_cross_validation(model, y, scoring, least):
    assert cross_val_score(model, X, y, scoring=scoring, cv=3).mean() > least


def test_a_search_over_a_pipeline(model):
    pipeline = make_pipeline(SimpleImputer(), model)
    grid = {f"{pipeline.steps[-1][0]}__random_state": [1, None]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(X, np.column_stack([HIGH, X.sum(axis=1)]))
    assert search.best_score_ == 1
    assert search.best_estimator_[-1].network_.concepts["y1"]["rule"] == "x0 + x1 + x2"
