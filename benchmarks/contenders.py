"""manylayer and its peers, behind one face: a dataframe in, and a dataframe of targets out.

A peer has one model for each target. In a chain, each is also given the targets before it, in
their true order, which manylayer has to find for itself: true values to learn from, and predicted
ones to predict from. Each library is imported by its own contender, so that memory is its own.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import manylayer
from benchmarks.cases import Case, coded
from manylayer.tables.column import Field, Kind

MOST_DUMMIES = 32
FOLDS = 3
L1_LOGISTIC = {
    "Cs": [0.01, 0.1, 1, 10],
    "l1_ratios": [1],
    "solver": "liblinear",
    "scoring": "accuracy",
    "random_state": 0,
}


class Model(NamedTuple):
    predict: Callable[[Any], Any]
    size: Callable[[], int]
    """Counts the fitted numbers."""


def ours(case: Case, threads: int) -> Model:
    targets = [field.name for field in case.targets]
    network = manylayer.learn(case.train, targets, n_jobs=threads)
    return Model(network.predict, lambda: sum(c["size"] for c in network.concepts.values()))


def lightgbm_chain(case: Case, threads: int) -> Model:
    from lightgbm import LGBMClassifier, LGBMRegressor

    def fit(X: np.ndarray, y: np.ndarray, classed: bool) -> Model:
        model = (LGBMClassifier if classed else LGBMRegressor)(n_jobs=threads, verbose=-1)
        model.fit(X, y)

        def size() -> int:
            return sum(2 * t["num_leaves"] - 1 for t in model.booster_.dump_model()["tree_info"])

        return Model(model.predict, size)

    return _for_each_target(case, fit, chained=True, blank=np.nan)


def scikit_learn_chain(case: Case, threads: int) -> Model:
    """For each target, a tree or a linear model: whichever does better on a quarter of the rows."""
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    def fit(X: np.ndarray, y: np.ndarray, classed: bool) -> Model:
        tree = (DecisionTreeClassifier if classed else DecisionTreeRegressor)(random_state=0)
        linear, cut = LogisticRegression() if classed else Ridge(), len(y) // 4
        rivals = [tree, linear] if cut > 1 and np.ptp(y[cut:]) else [tree]
        best = max(rivals, key=lambda model: model.fit(X[cut:], y[cut:]).score(X[:cut], y[:cut]))
        best.fit(X, y)
        return Model(best.predict, lambda: tree.tree_.node_count if best is tree else _size(best))

    return _for_each_target(case, fit, chained=True)


def lasso(case: Case, threads: int, tolerance: float = 0.01) -> Model:
    """From the inputs alone. More than two classes are each set against the rest.

    The tolerance is liblinear's own default. scikit-learn's is far slower, and scores no better.
    """
    from joblib import parallel_config
    from sklearn.linear_model import LassoCV, LogisticRegressionCV

    logistic = partial(LogisticRegressionCV, cv=FOLDS, tol=tolerance, **L1_LOGISTIC)

    def fit(X: np.ndarray, y: np.ndarray, classed: bool) -> Model:
        if not classed:
            model = LassoCV(cv=FOLDS).fit(X, y)
            return Model(model.predict, lambda: _size(model))
        classes, counts = np.unique(y, return_counts=True)
        if len(common := classes[counts >= FOLDS]) < 2:
            return _constant(classes[counts.argmax()])
        picked = common[1:] if len(common) == 2 else common
        models = [logistic().fit(X, y == one) for one in picked]

        def predict(X: np.ndarray) -> np.ndarray:
            scores = [model.decision_function(X) for model in models]
            return common[np.argmax(scores if len(scores) > 1 else [-scores[0], *scores], axis=0)]

        return Model(predict, lambda: sum(map(_size, models)))

    with parallel_config("threading", n_jobs=threads):
        return _for_each_target(case, fit, chained=False)


CONTENDERS = {
    "manylayer": ours,
    "lightgbm": lightgbm_chain,
    "sklearn": scikit_learn_chain,
    "lasso": lasso,
    "untuned lasso": partial(lasso, tolerance=1e-4),
}


def _encoder(field: Field, taught: np.ndarray, blank: float) -> Callable[[np.ndarray], np.ndarray]:
    """From a column's values to its features, shaped `(features, rows)`.

    A category has dummies for its commonest labels. LightGBM is as quick on these as on its own
    categories, and more accurate on small tables. Numbers are standardised.
    """
    known = taught[~np.isnan(taught)]
    if field.labels:
        labels, counts = np.unique(known, return_counts=True)
        commonest = labels[np.argsort(-counts)[:MOST_DUMMIES], None]
        return lambda values: values == commonest
    is_scaled = field.kind is not Kind.FLAG and len(known)
    mean, spread = (known.mean(), known.std() or 1) if is_scaled else (0, 1)
    return lambda values: np.where(np.isnan(values), blank, (values - mean) / spread)[None]


def _for_each_target(
    case: Case,
    fit: Callable[[np.ndarray, np.ndarray, bool], Model],
    *,
    chained: bool,
    blank: float = 0.0,
) -> Model:
    taught = {field: coded(case.train, field) for field in case.inputs + case.targets}
    encoders = {field: _encoder(field, values, blank) for field, values in taught.items()}
    blocks = [encoders[field](values) for field, values in taught.items()]
    ends = np.cumsum(list(map(len, blocks)))[len(case.inputs) - 1 :]
    features, models = np.concatenate(blocks, dtype=np.float64), []
    for field, end in zip(case.targets, ends, strict=False):
        known = ~np.isnan(taught[field])
        X, y = features[: end if chained else ends[0], known].T, taught[field][known]
        with warnings.catch_warnings(action="ignore"):
            models.append(fit(X, y, case.is_classed(field)) if np.ptp(y) else _constant(y[0]))

    def predict(frame: pl.DataFrame) -> pl.DataFrame:
        features, answers = np.empty((ends[-1], frame.height)), {}
        np.concatenate([encoders[f](coded(frame, f)) for f in case.inputs], out=features[: ends[0]])
        for field, model, start, end in zip(case.targets, models, ends, ends[1:], strict=False):
            answers[field.name] = model.predict(features[: start if chained else ends[0]].T)
            features[start:end] = encoders[field](answers[field.name])
        return pl.DataFrame(answers)

    return Model(predict, lambda: sum(model.size() for model in models))


def _constant(value: float) -> Model:
    return Model(lambda X: np.full(len(X), value), lambda: 1)


def _size(linear: Any) -> int:
    return int(np.count_nonzero(linear.coef_) + np.size(linear.intercept_))
