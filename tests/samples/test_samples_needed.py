import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from manylayer import InputError, datasets, samples_needed

TREE = DecisionTreeClassifier()


class Memory:
    """Knows the keys that it has seen, so with k of them its mean error is (1 - 1/k)**rows."""

    def fit(self, X, y):
        self.labels = dict(zip(X.tolist(), y.tolist(), strict=True))

    def predict(self, X):
        return [self.labels.get(key, -1) for key in X.tolist()]


def keys(rows, seed, count=100):
    X = np.random.default_rng(seed).integers(count, size=rows)
    return X, X % 5


KEYS_NEED = np.log(0.05) / np.log(0.99)


def signs(rows, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    return X, (X[:, 0] > 0) ^ (rng.random(rows) < noise)


def said(needed):
    json.dumps(needed.to_dict(), allow_nan=False)
    return " ".join(str(needed).split())


@pytest.mark.parametrize("data", [[keys], keys(3000, 0)], ids=["function", "table"])
def test_it_finds_a_known_size(data):
    needed = samples_needed(Memory(), *data)
    assert needed.status == "measured"
    assert needed.low <= KEYS_NEED <= needed.rows == needed.high < 1.7 * KEYS_NEED
    assert "as the mean of training runs, at 95% confidence" in said(needed)


def test_a_single_run_needs_more_than_the_mean():
    def ask(criterion):
        draw = partial(keys, count=12)
        return [samples_needed(Memory(), draw, criterion=criterion, seed=seed) for seed in range(5)]

    singles = ask("single")
    sizes = np.array([one.rows for one in singles])
    assert sizes.mean() > np.mean([one.rows for one in ask("mean")])
    assert np.mean(12 * (11 / 12) ** sizes) < 0.05  # the chance that some key is unseen
    assert "in a single training run, 95% of the time" in said(singles[0])


def test_a_small_table_is_extrapolated_from():
    needed = samples_needed(Memory(), *keys(120, 0))
    assert needed.status == "extrapolated"
    assert 96 < needed.low <= KEYS_NEED <= needed.high
    assert f"(extrapolated; range {needed.low:,} to {needed.high:,})" in said(needed)
    assert f"label about {needed.rows - 120:,} more" in said(needed)


def test_the_answer_depends_on_the_seed_and_not_on_the_jobs():
    def ask(**options):
        return samples_needed(ExtraTreeClassifier(), *signs(400), accuracy=0.8, **options).to_dict()

    assert ask(n_jobs=1) == ask(n_jobs=2) != ask(seed=1)


def test_a_noisy_label_levels_off():
    needed = samples_needed(DecisionTreeClassifier(max_depth=1), *signs(2000, noise=0.2))
    assert (needed.status, needed.rows, needed.high, needed.low) == ("levels off", None, None, 1601)
    assert "the curve levels off" in said(needed)


def test_a_random_label_ends_the_search_and_is_not_called_a_ceiling():
    def draw(rows, seed):
        return np.zeros((rows, 1)), np.random.default_rng(seed).integers(2, size=rows)

    needed = samples_needed(DummyClassifier(), draw)
    assert (needed.status, needed.rows, needed.low) == ("not learning", None, 10_001)
    assert "hardly better than a constant" in said(needed)


def test_sorted_labels_are_shuffled():
    X, y = signs(1000)
    order = np.argsort(y)
    assert samples_needed(TREE, X[order], y[order]).rows < 100


@pytest.mark.parametrize("rows", [2, 3, 8, 40])
def test_a_tiny_table_is_too_little(rows):
    y = np.arange(rows) % 2
    needed = samples_needed(LogisticRegression(), 100.0 * y[:, None], y)
    assert (needed.status, needed.rows) == ("too little data", None)
    assert f"takes 73 labelled rows to show the goal, and the table has {rows}" in said(needed)


def test_a_rare_class_is_pointed_out_and_a_refused_sample_is_a_failed_trial():
    X, _ = signs(2000)
    y = np.where(X[:, 0] > np.quantile(X[:, 0], 0.98), "fraud", "fine")
    needed = samples_needed(LogisticRegression(), X, y)
    assert needed.status == "measured"
    assert 0 < needed.to_dict()["failed_trials"] < needed.to_dict()["trials"]
    assert "A constant already reaches the goal for 'y'" in said(needed)
    assert "without ever predicting y = 'fraud' (2.0% of rows)" in said(needed)
    assert "which score 0: ValueError" in said(needed)


def test_the_hardest_concept_is_named_and_a_whole_row_is_harder():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 3))
    y = pd.DataFrame({"a": X[:, 0] > 0, "slant": X[:, 1] > X[:, 2], "b": X[:, 0] > X[:, 1] / 3})
    each, whole = (samples_needed(TREE, X, y, accuracy=0.85, whole_row=w) for w in (False, True))
    assert each.hardest == whole.hardest == "slant"
    assert whole.rows > each.rows
    assert whole.to_dict()["concepts"][-1]["name"] == "whole row"


def test_numbers_take_a_tolerance_or_an_r2_goal():
    X, _ = signs(2000)
    y = X[:, 0] + X[:, 1] + 0.1 * X[:, 2]

    def status(**options):
        return samples_needed(LinearRegression(), X[:, :2], y, **options).status

    assert status(r2=0.98) == status(tolerance=0.3) == "measured"
    assert status(r2=0.999) == status(tolerance=0.1) == "levels off"


@pytest.mark.parametrize(
    ("inputs", "labels"),
    [(pd.DataFrame, pd.Series), (pl.DataFrame, pl.Series), (sparse.coo_matrix, list), (list, list)],
)
def test_every_container_gives_the_same_answer(inputs, labels):
    X, y = signs(200)
    y = np.where(y, "yes", "no")
    expected = samples_needed(TREE, X, y, accuracy=0.8).to_dict()
    assert samples_needed(TREE, inputs(X), labels(y.tolist()), accuracy=0.8).to_dict() == expected


def test_unlabelled_rows_are_left_out():
    X, y = signs(400)
    labels = pd.Series(np.where(y, "yes", "no"), dtype="string").mask(np.arange(400) < 100)
    assert samples_needed(TREE, X, labels, accuracy=0.8).to_dict()["table_rows"] == 300


def test_a_built_in_domain_can_be_drawn_from():
    needed = samples_needed(TREE, lambda n, seed: datasets.clumps(n, bits=4, seed=seed))
    assert needed.status == "measured"


X, y = signs(100)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TREE, X, y), {"accuracy": 1}, "No finite test can show an accuracy of 1. Ask for less"),
        ((TREE, X, y), {"accuracy": 95}, "between 0 and 1, such as 0.95, not 95"),
        ((TREE, X, y), {"confidence": 1}, "from 0.5 to 0.999, not 1"),
        ((TREE, X, y), {"criterion": "all"}, "must be 'mean' or 'single', not 'all'"),
        ((TREE, X, y), {"tolerance": np.nan}, "0 or more, not nan"),
        ((TREE, X, y), {"tolerance": 1, "r2": 0.9}, "Give only one of them"),
        ((TREE, X, y), {"max_rows": 0}, "1 or more, not 0"),
        ((TREE, X, y), {"n_jobs": 0}, "or -1 for all, not 0"),
        ((TREE, X), {}, "Give either X and y, or only a function"),
        ((TREE, "table.csv", y), {}, "X must be an array, a list or a dataframe, not a str"),
        ((TREE, X, y[1:]), {}, "X has 100 rows and y has 99"),
        ((TREE, X[:1], y[:1]), {}, "one labelled row to learn from and one to test on"),
        ((TREE, lambda *_: (X, y)), {}, "gave 100 labelled rows when asked for 10,000"),
        ((TREE, lambda *_: X), {}, "must return a pair"),
        ((TREE, [["a"]] * 100, y), {}, "failed at every size .ValueError: could not convert"),
        ((DecisionTreeClassifier, X, y), {}, "Give an instance"),
        ((len, X, y), {}, "must have the methods fit"),
        ((LinearRegression(), X, X), {"whole_row": True}, "'y0' is a number. Give a tolerance"),
    ],
)
def test_bad_input_names_the_cure(arguments, options, message):
    with pytest.raises(InputError, match=message):
        samples_needed(*arguments, **options)


def test_a_drawing_function_must_take_rows_and_a_seed():
    with pytest.raises(InputError, match=r"cannot be called as draw\(rows, seed\): too many"):
        samples_needed(DummyClassifier(), lambda rows: None)
