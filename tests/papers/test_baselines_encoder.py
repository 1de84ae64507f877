from itertools import product

import numpy as np
import pytest

from manylayer.bounds import network_examples, tuple_examples
from manylayer.datasets.association import encode
from manylayer.papers.baselines.encoder import Encoder


@pytest.mark.parametrize(
    ("order", "values", "hidden"),
    [(1, 2, 1), (5, 3, 10), (3, 8, 9), (2, 9, 8), (4, 10, 16), (2, 33, 12)],
)
def test_every_tuple_comes_back_through_the_fewest_bits(order, values, hidden):
    encoder = Encoder.of(order, values)
    patterns = encode(list(product(range(values), repeat=order)), values)
    assert encoder.hidden.fire(patterns).shape == (values**order, hidden)
    assert np.array_equal(encoder.predict(patterns), patterns)


@pytest.mark.parametrize(("order", "values"), [(2, 10), (10, 10), (3, 16), (3, 17)])
def test_the_bound_counts_this_networks_weights(order, values):
    hidden, output = Encoder.of(order, values)
    units = len(hidden.thresholds)
    weights = hidden.weights.size + units + len(output.weights) + 1
    assert tuple_examples(order, values) == network_examples(weights, units)
