"""Backpropagation against numerical gradients, and the network that is set by construction."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from manylayer import InputError, datasets
from manylayer.papers.baselines import Backprop, Wiring, region_network

SKIPPING = Wiring.named(
    ["a", "b", "c"],
    {"p": "ab", "q": "c", "r": "apq", "idle": "b", "s": "pc", "t": "ars"},
    outputs=2,
)


def slow_values(wiring, weights, biases, x):
    values = list(x)
    for unit in range(wiring.inputs, len(biases)):
        total = biases[unit] + sum(
            weights[source, unit] * values[source]
            for source in np.flatnonzero(wiring.mask[:, unit])
        )
        values.append(1 / (1 + np.exp(-total)))
    return np.array(values)


def slope(loss, array):
    """By central differences, one cell at a time."""
    slopes = np.zeros(array.shape)
    for cell in np.ndindex(array.shape):
        array[cell] += 1e-6
        above = loss()
        array[cell] -= 2e-6
        slopes[cell] = (above - loss()) / 2e-6
        array[cell] += 1e-6
    return slopes


@pytest.mark.parametrize(
    "wiring", [Wiring.layered(3, 2), Wiring.layered(3, 19, 2), Wiring.layered(3, 4, 3, 2), SKIPPING]
)
def test_an_update_descends_the_squared_error(wiring):
    network = Backprop(wiring, rate=0.7, max_epochs=1, spread=1)
    weights, biases = network.net.weights.astype(float), network.net.biases.astype(float)
    x = [0.5, 0.0, -1.0]
    assert_allclose(network.activations([x])[0], slow_values(wiring, weights, biases, x), atol=1e-6)
    target = ~network.predict([x])[0]

    def loss():
        return ((slow_values(wiring, weights, biases, x)[-2:] - target) ** 2).sum() / 2

    network.fit([x], [target])
    assert np.abs(network.net.weights - weights).max() > 0.01
    assert_allclose(network.net.weights, weights - 0.7 * slope(loss, weights), atol=1e-6)
    assert_allclose(network.net.biases, biases - 0.7 * slope(loss, biases), atol=1e-6)


def test_a_unit_is_a_sigmoid_at_any_sum():
    network = Backprop(Wiring.layered(1, 1), spread=0)
    network.net.weights[0, 1] = 1
    sums = np.concatenate([np.arange(-4000, 4001) / 64, [-1e30, 1e30]])
    assert_allclose(network.activations(sums)[:, 1], expit(sums), atol=3e-7, rtol=0)


def test_training_stops_at_the_first_epoch_with_every_output_right():
    codes, wiring = np.eye(8), Wiring.layered(8, 3, 8)
    network = Backprop(wiring, rate=1).fit(codes, codes)
    assert network.loaded
    assert network.updates == 8 * network.epochs
    assert_array_equal(network.predict(codes), codes)

    early = Backprop(wiring, rate=1, max_epochs=network.epochs - 1).fit(codes, codes)
    assert not early.loaded
    assert (early.predict(codes) != codes).any()
    assert_array_equal(deepcopy(early).fit(codes, codes).net.weights, network.net.weights)


def test_what_cannot_be_learned_ends_at_the_cap():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    network = Backprop(Wiring.layered(2, 1), max_epochs=50).fit(X, y)
    assert (network.loaded, network.epochs, network.updates) == (False, 50, 200)


def test_training_keeps_to_the_hand_designed_wiring():
    deck = datasets.cards(200)
    parents = {name: reads for layer in deck.curriculum for name, reads in layer.items()}
    network = Backprop(Wiring.named(deck.inputs, parents, outputs=2), max_epochs=5)
    before = network.net.weights.copy()
    network.fit(deck.X.to_numpy() / 51, deck.y.select(*deck.curriculum[-1]))
    assert network.wiring.connections == 97
    assert_array_equal(network.net.weights != before, network.wiring.mask)


def test_wrong_shapes_and_loops_are_refused():
    network = Backprop(Wiring.layered(2, 1))
    with pytest.raises(InputError, match="takes 2 columns here"):
        network.predict([[1, 2, 3]])
    with pytest.raises(InputError, match="X has 1 rows and y has 2"):
        network.fit([[0, 1]], [0, 1])
    with pytest.raises(InputError, match="Put each after its sources"):
        Wiring.named(["a"], {"p": "q", "q": "p"}, outputs=1)
    with pytest.raises(InputError, match="needs inputs and outputs"):
        Wiring.layered(3)


def test_the_constructed_network_is_right_on_every_pair():
    deck, network = datasets.cards(), region_network()
    assert_array_equal(network.wiring.mask, Wiring.layered(2, 16, 12, 2).mask)
    assert not network.net.weights[~network.wiring.mask].any()
    truth = deck.y.select("column_stackable", "bank_stackable").to_numpy()
    assert truth.shape == (2704, 2)
    assert_array_equal(network.predict(deck.X), truth)

    units = network.activations(deck.X)[:, 2:]
    assert_allclose(units, units.round(), atol=1e-6)
    assert units[:, 16:28].round().sum(axis=0).tolist() == [12] * 12
