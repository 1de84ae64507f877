"""The experiments on what old concepts and shared rules save."""

from itertools import permutations

import pytest

from manylayer.datasets.poker import hands
from manylayer.model.functions import library_of
from manylayer.papers import clumps_shared, lifelong, transfer
from manylayer.papers.experiment import Bench

pytestmark = pytest.mark.long

QUICK = Bench(quick=True)


def test_hands_are_labelled_as_a_player_would():
    for *cards, pair, flush, straight in hands(500).table.rows():
        ranks = [card % 13 for card in cards]
        assert len(set(cards)) == 3
        assert pair == (len(set(ranks)) < 3)
        assert flush == (len({card // 13 for card in cards}) == 1)
        assert straight == any(a + 1 == b == c - 1 for a, b, c in permutations(ranks))


def test_a_flush_is_learned_after_cards_and_not_from_nothing():
    after, alone = (
        {finding.measure: finding.values[0] for finding in findings}
        for findings in transfer.run(QUICK).findings.values()
    )
    assert after["rows for F1 of 0.95: flush"] is not None
    assert alone["rows for F1 of 0.95: flush"] is None


def test_sharing_does_no_worse_on_a_small_ring():
    shared, alone = clumps_shared.run(QUICK).findings.values()
    for ours, theirs in zip(shared, alone, strict=True):
        assert ours.values[0] >= max(theirs.values[0], 0.97)


def test_a_concept_of_the_lifelong_sequence_is_easy_only_with_the_library():
    *earlier, concept = lifelong.concepts(1)
    models = [lifelong.LibraryLearner(()).fit(*lifelong.draw(one, 200, 0)).graph for one in earlier]
    (X, y), (new, truth) = (lifelong.draw(concept, rows, rows) for rows in (64, 1000))
    assert (lifelong.LibraryLearner(library_of(models)).fit(X, y).predict(new) == truth).all()
    assert (lifelong.LibraryLearner(()).fit(X, y).predict(new) == truth).mean() < 0.95
