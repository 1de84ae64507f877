"""Layers that no column shows are invented, and only where the rows call for them."""

from itertools import combinations

import numpy as np
import pytest

import manylayer

pytestmark = pytest.mark.long


def bits(rng, rows, count):
    return rng.integers(2, size=(rows, count))


def changes(rng, rows):
    x = (np.cumsum(rng.random((rows, 10)) < 0.25, axis=1) + bits(rng, rows, 1)) % 2
    return x, (x[:, 1:] != x[:, :-1]).sum(axis=1) >= 3


def matching_dice(rng, rows):
    x = rng.integers(1, 7, size=(rows, 5))
    return x, sum(x[:, i] == x[:, j] for i, j in combinations(range(5), 2))


def rook_moves(rng, rows):
    x = rng.integers(64, size=(rows, 2))
    return x, (x[:, 0] // 8 == x[:, 1] // 8) | (x[:, 0] % 8 == x[:, 1] % 8)


def multiples(rng, rows):
    x = rng.integers(1, 10**5, size=(rows, 1))
    return x, (x[:, 0] % 3 == 0) & (x[:, 0] % 21 != 0)


def sum_bit(rng, rows):
    x = bits(rng, rows, 14)
    return x, (x[:, 0] + x[:, 5] + (x[:, [2, 7, 9]].sum(axis=1) > 1)) % 2


def recoded_check(rng, rows):
    x = rng.integers(10, size=(rows, 4))
    return x, (np.array([0, 5, 9, 2, 7, 1, 8, 3, 6, 4])[x[:, ::2]] + x[:, 1::2]).sum(axis=1) % 10


def digit_check(rng, rows):
    x = rng.integers(10**5, size=(rows, 1))
    return x, (x // 10 ** np.arange(5) % 10) @ [3, 7, 1, 3, 7] % 10


def multiplexer(rng, rows):
    x = bits(rng, rows, 20)
    return x, x[np.arange(rows), 4 + x[:, :4] @ [1, 2, 4, 8]]


def three_in_a_row(rng, rows):
    x = rng.random((rows, 4, 4)) < 0.36
    across, down = x[:, :, :-2] & x[:, :, 1:-1] & x[:, :, 2:], x[:, :-2] & x[:, 1:-1] & x[:, 2:]
    return x.reshape(rows, -1), across.any(axis=(1, 2)) | down.any(axis=(1, 2))


def columns(x):
    return {f"x{k}": column for k, column in enumerate(x.T)}


@pytest.mark.parametrize(
    ("draw", "rows"),
    [
        (changes, 500),
        (matching_dice, 300),
        (rook_moves, 400),
        (multiples, 600),
        (sum_bit, 120),
        (recoded_check, 200),
        (digit_check, 200),
        (multiplexer, 2000),
        (three_in_a_row, 2000),
    ],
)
def test_a_hard_concept_is_right_on_new_rows(draw, rows):
    rng = np.random.default_rng(0)
    (x, y), (new, truth) = draw(rng, rows), draw(rng, 2000)
    network = manylayer.learn(columns(x) | {"y": y}, "y")
    assert network.concepts["y"]["status"] == "exact"
    assert network.predict(columns(new))["y"].to_list() == truth.tolist()


@pytest.mark.parametrize("draw", [changes, matching_dice, rook_moves, recoded_check])
def test_nothing_is_invented_for_a_shuffled_concept(draw):
    rng = np.random.default_rng(0)
    x, y = draw(rng, 120)
    network = manylayer.learn(columns(x) | {"y": rng.permutation(y)}, "y")
    assert network.concepts["y"]["status"] in ("statistical", "unlearned")
