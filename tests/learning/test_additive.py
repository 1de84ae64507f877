"""The additive unit: kernels beside slow twins, and links, keys and dates on planted tables."""

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import r2_score

import manylayer
from manylayer.language.nodes import Ref
from manylayer.learning.statistical.basis import Covariate, Factor, Shape
from manylayer.learning.statistical.fit import Fit
from manylayer.learning.statistical.kernels import shape_gains, split_gains, stepwise
from manylayer.learning.statistical.links import IDENTITY, LOG, LOGIT, Response


def fitted(link, y, features):
    constant = Fit.constant(Response.of(y, np.ones(len(y)), link))
    terms = [*constant.terms, *(feature.line for feature in features)]
    return Fit(constant.response, 1.0, terms, np.zeros(len(terms))).under(1.0)


def some_features(rng, count=3):
    return [Covariate(Ref(f"x{i}"), rng.normal(size=300).round(2)) for i in range(count)]


@pytest.mark.parametrize("link", [IDENTITY, LOGIT, LOG], ids=["identity", "logit", "log"])
def test_weights_agree_with_scikit_learn(link):
    rng = np.random.default_rng(0)
    features = some_features(rng)
    counts = rng.poisson(np.exp(features[0].values / 2)).astype(float)
    fit = fitted(link, np.minimum(counts, 1) if link is LOGIT else counts, features).under(1.0)
    peer = {
        IDENTITY: Ridge(fit.dispersion),
        LOGIT: LogisticRegression(),
        LOG: PoissonRegressor(alpha=fit.dispersion / 300),
    }[link].fit(fit.x[1:].T, fit.response.y)
    assert fit.weights[1] > 0.3
    assert fit.weights[1:] == pytest.approx(peer.coef_.ravel(), abs=0.003)


def test_gains_by_bin_are_those_of_the_columns_themselves():
    rng = np.random.default_rng(0)
    a, b, _ = features = some_features(rng)
    fit = fitted(LOGIT, 1.0 * (a.values * b.values + rng.normal(size=300) > 0), features)
    slopes, curvatures = fit.derivatives
    gains = shape_gains(a.values, b.scaled[0], b.bins, b.scaled[1], slopes, curvatures, fit.span)
    for shape in list(Shape)[:5]:
        for at in (5, 20, 40):
            column = a.values * Factor(b, shape, b.cuts[at]).written()[1]
            new = column**2 @ curvatures - np.sum((column @ fit.span) ** 2)
            assert gains[shape, at] == pytest.approx((column @ slopes) ** 2 / 2 / new, rel=0.01)
    sides = [[a.values * (b.values < cut), a.values * (b.values >= cut)] for cut in b.cuts]
    best = ((sides @ slopes) ** 2 / (np.square(sides) @ curvatures)).sum(axis=1).max() / 2
    screened = split_gains(a.values[None], b.bins[None], slopes, curvatures)
    assert screened[0, 0] == pytest.approx(best, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_stepwise_ends_where_no_single_change_pays(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(8, 8)) @ rng.normal(size=(8, 60))
    both, kept = np.vstack([x, x[1] - x[6] + rng.normal(size=60)]), np.arange(8) < 4

    def loss(terms):
        return np.linalg.lstsq(x[terms].T, both[-1])[1][0] / 2 + 3 * terms.sum()

    stepwise(both @ both.T, np.ones(8), np.ones(8), 2.0, kept)
    assert kept[[1, 6]].all()
    assert all(loss(kept) < loss(kept ^ (np.arange(8) == term)) for term in range(1, 8))


def test_a_category_of_any_size_gets_shrunk_effects_but_none_from_one_row():
    rng = np.random.default_rng(0)
    effects, shops = rng.normal(0, 3, 151), np.append(rng.integers(150, size=1199), 150)
    effects[150] = 15
    names = np.array([f"shop {chr(97 + k % 26)}{chr(97 + k // 26)}" for k in range(151)])
    network = manylayer.learn({"shop": names[shops], "y": rng.normal(effects[shops])}, "y")
    answers = network.predict({"shop": [*names, "new"]})["y"].to_numpy()
    assert r2_score(effects[:150], answers[:150]) > 0.95
    assert answers[150] == answers[151] == pytest.approx(effects.mean(), abs=0.5)


def test_a_date_gives_a_trend_and_a_weekly_season_and_may_be_blank(tmp_path):
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=500)
    truth = days / 20 + 8 * (days % 7 == 5)
    table = {"day": (np.datetime64("2024-01-01") + days).astype(str), "y": rng.normal(truth)}
    manylayer.learn(table, "y").save(tmp_path / "model.json")
    network = manylayer.load(tmp_path / "model.json")
    assert r2_score(truth, network.predict(table)["y"]) > 0.99
    assert "weekday(day" in network.concepts["y"]["rule"]
    assert "if blank: day = date(202" in str(network)
    assert network.predict({"day": [None, "2024-05-01"]})["y"].null_count() == 0


def test_a_log_link_over_a_date_and_a_category_agrees_with_its_sql():
    rng = np.random.default_rng(0)
    days, shops = rng.integers(700, size=400), rng.integers(40, size=400)
    y = rng.poisson(np.exp(days / 400 + rng.normal(0, 0.5, 40)[shops]))
    table = pl.DataFrame({"day": np.datetime64("2024-01-01") + days, "y": y})
    table = table.with_columns(shop=pl.Series([f"S{shop}" for shop in shops]))
    network = manylayer.learn(table, "y")
    assert network.concepts["y"]["rule"].startswith("exp(")
    assert sorted(network.concepts["y"]["parents"]) == ["day", "shop"]
    data = pl.concat([table.drop("y"), table.drop("y").clear(1)])
    found = duckdb.sql(network.to_sql()).pl()
    assert found["y"].to_numpy() == pytest.approx(network.predict(data)["y"].to_numpy())


def test_rare_counts_are_never_negative_and_keep_their_total():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 2)).round(2)
    claims = rng.poisson(np.exp(0.7 * x[:, 0] - 1.7))
    model = manylayer.FrontierLearner().fit(x, claims)
    assert model.network_.concepts["y"]["rule"].startswith("exp(")
    assert model.predict(x).sum() == pytest.approx(claims.sum(), rel=0.02)
    assert 0 <= model.predict([[-50, 0]])[0] < model.predict([[1e6, 0]])[0] < 3 * claims.max()


def test_the_weightiest_term_comes_first_and_none_rests_on_one_row():
    rng = np.random.default_rng(0)
    table = {name: rng.normal(size=300).round(2) for name in ("small", "large", "middle")}
    table["once"] = np.arange(300) == 7
    y = table["small"] - 6 * table["large"] + 3 * table["middle"] + 9 * table["once"]
    concept = manylayer.learn(table | {"y": rng.normal(y)}, "y").concepts["y"]
    assert concept["parents"] == ["large", "middle", "small"]


def test_many_weak_inputs_on_few_rows_do_not_collapse_to_a_constant():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 80)) + 0.4 * rng.normal(size=(600, 1))
    y = x.mean(axis=1) + 0.3 * rng.normal(size=600)
    assert manylayer.FrontierRegressor().fit(x[:60], y[:60]).score(x[60:], y[60:]) > 0.4


def test_a_column_that_cannot_be_used_is_named_with_the_reason():
    rng = np.random.default_rng(0)
    x, notes = rng.normal(size=60), [f"note {word}" for word in rng.permutation(60)]
    network = manylayer.learn({"x": x, "note": notes, "none": [None] * 60, "y": rng.normal(x)}, "y")
    assert "Skipped (identifier or free text): note." in str(network)
    assert "Skipped (empty column): none." in str(network)


def test_copies_of_a_row_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 9))[rng.integers(40, size=200)]
    model = manylayer.FrontierRegressor().fit(rows[:, 1:], rows[:, 0])
    assert model.network_.concepts["y"]["status"] == "unlearned"
