"""Each compiled loop against a slow, obvious twin."""

from collections import Counter
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from manylayer.learning.arrays import distinct
from manylayer.learning.isolation import NEIGHBOURS, _dissent
from manylayer.learning.numbers import simplest, tidy_cuts
from manylayer.learning.packing import overlaps, pack, words_of
from manylayer.learning.screens.cells import Prior, ranked_bits, split_bits
from manylayer.learning.solvers.bands.segments import segment
from manylayer.learning.solvers.logic.beam import NONE, Prices, best_gap, grow_clauses
from manylayer.learning.task import in_turns

SURPRISE, IMPURITY = np.array([1.0, 2.5, 1.7]), 0.3


def code_length(cells, classes):
    """Row by row, each cell learning its own odds."""
    seen, bits = Counter(), 0
    for cell, label in zip(cells, classes, strict=True):
        alike = seen[cell, label]
        bits += np.log2(seen[cell] + IMPURITY)
        bits += -np.log2(alike + IMPURITY / 3) if alike else SURPRISE[label] - np.log2(IMPURITY)
        seen.update([cell, (cell, label)])
    return bits


def packed(*masks):
    return words_of(map(pack, masks), len(masks[0]))


@pytest.mark.parametrize("seed", range(5))
def test_split_bits_is_the_sequential_code_length(seed):
    rng = np.random.default_rng(seed)
    levels = np.array([2, 4, 30])
    codes = rng.integers(0, levels, (50, 3)).astype(np.uint16)
    cells, classes = rng.integers(0, 3, (2, 50))
    rows, starts = np.lexsort((classes, cells)), np.append(0, levels.cumsum())
    prior = Prior.of(SURPRISE, 50, IMPURITY)
    fast = split_bits(codes, starts, rows, cells[rows].astype(np.uint16), classes[rows], prior)
    slow = [code_length(zip(cells, key, strict=True), classes) for key in codes.T]
    assert fast == pytest.approx(slow)


@pytest.mark.parametrize("seed", range(5))
def test_ranked_bits_is_the_code_length_by_bin_and_by_value(seed):
    rng = np.random.default_rng(seed)
    values, classes = rng.integers(0, [[4], [25], [500]], (3, 60)) * 1.0, rng.integers(0, 3, 60)
    values[rng.random(values.shape) < 0.1] = np.nan
    prior = Prior.of(SURPRISE, 60, IMPURITY)
    by_bin, by_value = ranked_bits(values, np.argsort(values, axis=1), classes, 6, prior)
    lower = [[np.sum(own < value) for value in own] for own in np.nan_to_num(values, nan=999)]
    assert by_value == pytest.approx([code_length(own, classes) for own in lower])
    assert by_bin == pytest.approx([code_length(np.array(own) // 10, classes) for own in lower])


@pytest.mark.parametrize("seed", range(5))
def test_the_beam_finds_the_thriftiest_of_all_short_clauses(seed):
    rng = np.random.default_rng(seed)
    conditions = rng.random((8, 300)) < 0.6
    wanted = conditions[rng.choice(8, 3, replace=False)].all(axis=0) ^ (rng.random(300) < 0.02)

    def saving(clause):
        holds = conditions[list(clause)].all(axis=0)
        return 3 * np.sum(holds & wanted) - 6 * np.sum(holds & ~wanted) - 4 * len(clause)

    words, logs = packed(*conditions).T.copy(), np.log2(np.arange(301).clip(1))
    found, _ = grow_clauses(words, packed(wanted, ~wanted), Prices(3.0, 6.0, 4.0), logs)
    clauses = [clause for size in range(1, 6) for clause in combinations(range(8), size)]
    assert saving(found[found != NONE]) == max(map(saving, clauses)) > 0


@pytest.mark.parametrize("is_upper", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_best_gap_is_the_best_of_all_cuts(seed, is_upper):
    rng = np.random.default_rng(seed)
    values, has_say = rng.integers(0, 20, 150) * 1.0, rng.random(150) < 0.7
    wanted = (values + rng.normal(0, 3, 150) > 10) == is_upper
    worth = np.where(wanted, 3, -6) * has_say
    gaps = list(pairwise(np.unique(values[has_say])))
    best = max(gaps, key=lambda gap: worth[(values > gap[0]) == is_upper].sum())
    rows, prices = packed(wanted & has_say, ~wanted & has_say), Prices(3.0, 6.0, 4.0)
    assert best_gap(values, np.argsort(values), rows, prices, is_upper) == (*best, gaps[0][0])


def test_dissent_is_counted_among_equal_rows_or_else_the_nearest():
    rng = np.random.default_rng(0)
    places = np.array([rng.integers(0, 12, 60) / 4, rng.integers(0, 3, 60)])
    actual, expected = rng.integers(0, 2, (2, 60)) * 1.0

    def slowly(row):
        others = np.delete(np.arange(60), row)
        apart = abs(places[0, others] - places[0, row]) + (places[1, others] != places[1, row])
        near = others[apart <= (np.sort(apart)[NEIGHBOURS - 1] if apart.min() else 0)]
        return np.mean(actual[near] != expected[row])

    fast = _dissent(np.arange(60), places, np.array([True, False]), actual, expected)
    assert fast == pytest.approx([slowly(row) for row in range(60)])


def test_levels_take_turns():
    levels = np.random.default_rng(0).choice(4, 50, p=[0.7, 0.2, 0.1, 0])
    turns = [np.sum(levels[:row] == levels[row]) for row in range(50)]
    assert in_turns(levels, 4, 30).tolist() == np.argsort(turns, kind="stable")[:30].tolist()


@pytest.mark.parametrize("largest", [9, 10**12])
def test_distinct_is_unique_with_its_inverse(largest):
    cells = np.random.default_rng(0).integers(0, largest, 20)
    np.testing.assert_equal(distinct(cells), np.unique(cells, return_inverse=True))


@pytest.mark.parametrize("seed", range(10))
def test_segment_finds_the_cheapest_of_all_bandings(seed):
    rng = np.random.default_rng(seed)
    values, classes = np.sort(rng.integers(0, 6, 14)), np.sort(rng.integers(0, 3, 14))
    classes[rng.integers(0, 14, 3)] = rng.integers(0, 3, 3)

    def price(given):
        return 3 * sum(a != b for a, b in pairwise(given)) + 2 * np.sum(given != classes)

    bits, given = segment(values.astype(float), classes, 3, 3.0, 2.0)
    assert (
        bits
        == price(given)
        == min(price(np.array(by)[values]) for by in product(range(3), repeat=6))
    )
    assert all(len(set(given[values == value])) == 1 for value in values)


def test_overlaps_counts_rows():
    rng = np.random.default_rng(0)
    conditions, rows = rng.random((7, 200)) < 0.5, rng.random(200) < 0.7
    rows[64:128], counts = False, np.ones(7, dtype=np.intp)
    overlaps(packed(*conditions).T.copy(), packed(rows)[0], counts)
    assert counts.tolist() == (conditions & rows).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("low", "high", "roundest"),
    [(-3, 8, 0), (14.2, 15.9, 15), (4.01, 5, 5), (0.0823, 0.0826, 0.0825), (-1390, -1375.5, -1380)],
)
def test_the_roundest_number_in_a_range(low, high, roundest):
    assert simplest(low, high) == roundest


def test_cuts_close_on_the_side_that_makes_them_round():
    assert tidy_cuts([(4, 5), (9, 10)]) == [(5, False), (10, False)]
    assert tidy_cuts([(100, 101), (200, 201)]) == [(100, True), (200, True)]
