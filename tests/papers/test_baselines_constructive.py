"""The constructive networks keep their promise: any consistent set of bits is learned exactly."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from manylayer import InputError, datasets
from manylayer.papers.baselines import HigherOrder, Tiling, Upstart, perceptron
from manylayer.papers.baselines.patterns import signed

CUBE = np.array(list(product((0, 1), repeat=6)))
RIVALS = [Tiling, Upstart, HigherOrder]
LABELS = {
    "parity": CUBE.sum(axis=1) % 2,
    "random": np.random.default_rng(0).integers(2, size=64),
    "never": np.zeros(64),
    "always": np.ones(64),
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("rival", [*RIVALS, partial(Tiling, epochs=0), partial(Upstart, epochs=0)])
def test_any_function_is_learned_even_if_training_a_unit_gains_nothing(rival, labels):
    assert_array_equal(rival().fit(CUBE, LABELS[labels]).predict(CUBE), LABELS[labels])


@pytest.mark.parametrize("rival", RIVALS)
def test_a_separable_function_takes_one_unit(rival):
    assert rival().fit(CUBE, CUBE[:, :5].sum(axis=1) >= 3).units == 1


@pytest.mark.parametrize("rival", RIVALS)
def test_new_rings_are_told_better_than_by_a_constant(rival):
    seen, unseen = datasets.clumps(400, bits=12, seed=1), datasets.clumps(600, bits=12, seed=2)
    answers = rival().fit(seen.X, seen.y["two_clumps"]).predict(unseen.X)
    assert np.mean(answers == unseen.y["two_clumps"].to_numpy()) > 0.7


@pytest.mark.parametrize("order", range(1, 7))
def test_the_order_is_the_lowest_possible(order):
    assert HigherOrder().fit(CUBE, CUBE[:, :order].sum(axis=1) % 2).order == order


def test_each_master_errs_less_than_the_last():
    bits, errors = CUBE, []
    for layer in Tiling(epochs=3).fit(CUBE, LABELS["random"]).layers:
        bits = signed(bits) @ layer > 0
        errors.append(np.sum(bits[:, 0] != LABELS["random"]))
    assert len(errors) > 2
    assert (np.diff(errors) < 0).all()


def test_the_thermal_rule_matches_its_slow_twin():
    patterns, labels = signed(CUBE), LABELS["random"] == 1
    rng, weights, tried = np.random.default_rng(1), np.zeros(7), []
    for heat in (1, 0.75, 0.5, 0.25):
        for row in rng.permutation(64):
            total, sign = sum(weights * patterns[row]), 1 if labels[row] else -1
            if total * sign <= 0:
                damping = np.exp(-abs(total) / (heat * perceptron.HOTTEST * 7))
                weights = weights + heat * damping * sign * patterns[row]
        tried.append(weights)
    best = min(tried, key=lambda weights: np.sum((patterns @ weights > 0) != labels))
    found = perceptron.train(patterns, labels, -best, 4, np.random.default_rng(1))
    assert_allclose(found, best)


@pytest.mark.parametrize("rival", RIVALS)
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0, 1], [0, 1]], [0, 1], "Two equal rows have different labels"),
        ([[0, 2], [0, 1]], [0, 1], "reads only bits"),
        ([[0, 0], [0, 1]], [0, 1, 1], "one label for each"),
    ],
)
def test_what_could_not_be_learned_is_refused(rival, X, y, message):
    with pytest.raises(InputError, match=message):
        rival().fit(X, y)
