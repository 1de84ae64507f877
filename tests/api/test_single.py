"""The classifier and the regressor among scikit-learn's tools, and the learner where it can be."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from manylayer import FrontierClassifier, FrontierLearner, FrontierRegressor, InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 2)).round(2)
AMOUNT = 2 * X[:, 0] + RNG.normal(size=150)
HIGH = (AMOUNT > 0).astype(int)


@pytest.mark.long
@parametrize_with_checks([FrontierClassifier(), FrontierRegressor()])
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [FrontierClassifier(), FrontierLearner()], ids=repr)
def test_integer_labels_in_no_order_are_classes(model):
    rng = np.random.default_rng(0)
    y = rng.integers(7, size=350)
    x = np.eye(7)[y] + rng.normal(0, 0.33, (350, 7))
    assert (model.fit(x[:280], y[:280]).predict(x[280:]) == y[280:]).mean() > 0.8


@pytest.mark.parametrize("labels", [["NA", "", "x"], ["1", "01", "1.0"], ["a", "A", " a"]])
def test_labels_that_a_table_would_read_otherwise_stay_apart(labels):
    y = np.array(labels)[np.digitize(X[:, 0], [-0.5, 0.5])]
    assert FrontierClassifier().fit(X, y).predict(X).tolist() == y.tolist()


def test_a_row_that_the_rule_cannot_answer_gets_the_usual_answer():
    blank, y = [[np.nan, 0]], X[:, 0] > 0.5
    chances = FrontierClassifier().fit(X, y).predict_proba(blank)
    assert chances[0] == pytest.approx([1 - y.mean(), y.mean()])
    assert FrontierRegressor().fit(X, 3 * X[:, 0]).predict(blank) == pytest.approx(
        3 * X[:, 0].mean()
    )


def test_a_regressor_gives_the_mean_of_zeros_and_ones():
    answers = FrontierRegressor().fit(X, HIGH).predict(X)
    assert len(set(answers)) > 20
    assert answers.mean() == pytest.approx(HIGH.mean(), abs=0.03)


def test_scorers_ensembles_and_calibration():
    search = GridSearchCV(FrontierClassifier(), {"share": [True]}, cv=2).fit(X, HIGH)
    assert sklearn.metrics.get_scorer("roc_auc")(search, X, HIGH) > 0.85
    voters = [("ours", FrontierClassifier()), ("linear", LogisticRegression())]
    assert VotingClassifier(voters, voting="soft").fit(X, HIGH).score(X, HIGH) > 0.8
    voters = [("ours", FrontierRegressor()), ("linear", Ridge())]
    assert VotingRegressor(voters).fit(X, AMOUNT).score(X, AMOUNT) > 0.7
    assert CalibratedClassifierCV(FrontierClassifier(), cv=2).fit(X, HIGH).score(X, HIGH) > 0.8


@pytest.mark.parametrize("model", [FrontierRegressor(), FrontierLearner()], ids=repr)
def test_weights_are_routed_and_decide_whose_slope_is_learned(model):
    is_first = np.arange(150) < 75
    y, weights = np.where(is_first, AMOUNT, -AMOUNT), np.where(is_first, 1, 0.01)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(model).fit(X, y, sample_weight=weights)
        assert pipeline.score(X, y) < 0 < 0.6 < pipeline.score(X, y, sample_weight=weights)
    curve = partial_dependence(model, X, [0], custom_values={0: [0.0, 1.0]})["average"][0]
    assert curve[1] - curve[0] == pytest.approx(2, abs=0.4)


def test_weights_shift_the_probabilities():
    chances = FrontierClassifier().fit(X[:, 1:], HIGH, sample_weight=1 + 8 * HIGH).predict_proba
    assert chances(X[:, 1:])[:, 1].mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("model", [FrontierClassifier(), FrontierLearner()], ids=repr)
def test_partial_fit_takes_classes(model):
    y = (X[:, 0] > 0).astype(int)
    model.partial_fit(X[:75], y[:75], classes=[0, 1]).partial_fit(X[75:], y[75:])
    assert model.predict(X).tolist() == y.tolist()


def test_columns_of_y_are_matched_by_name_and_rows_are_never_mismatched():
    inputs = pd.DataFrame(X, columns=["a", "b"])
    y = pd.DataFrame({"sum": X.sum(axis=1).round(2), "twice": 2 * X[:, 0]})
    model = FrontierLearner().fit(inputs, y)
    assert model.score(inputs, y[["twice", "sum"]]) == pytest.approx(1)
    with pytest.raises(InputError, match="no column 'sum'"):
        model.score(inputs, y.rename(columns={"sum": "other"}))
    for call in (model.score, model.fit, FrontierRegressor().fit):
        with pytest.raises(InputError, match="same index in different orders"):
            call(inputs, y[::-1] if call.__self__ is model else y["sum"][::-1])
