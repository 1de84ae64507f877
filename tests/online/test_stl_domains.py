"""The paper's two domains, at its own settings."""

import numpy as np
import pytest

from manylayer import InputWarning, StreamToLayers, datasets


@pytest.fixture(scope="module")
def on_clumps():
    rings = datasets.clumps(600)
    prunings = ("single", "randomized")
    return {p: StreamToLayers(pruning=p).fit(rings.X, rings.y) for p in prunings}


def test_cards_are_learned_exactly_in_no_more_connections_than_the_papers():
    deck = datasets.cards()
    model = StreamToLayers().fit(deck.X, deck.y)
    assert model.predict(deck.X).equals(deck.y)
    assert {concept["status"] for concept in model.network_.concepts.values()} == {"exact"}
    assert model.n_connections_ == model.events_[-1].connections <= 132
    assert max(event.connections for event in model.events_) > 2 * model.n_connections_


@pytest.mark.parametrize("pruning", ["single", "randomized"])
def test_every_edge_is_found(on_clumps, pruning):
    concepts = on_clumps[pruning].network_.concepts
    for i in range(25):
        assert concepts[f"edge_{i}"]["rule"] == f"bit_{i} and not bit_{(i + 1) % 25}"
    assert concepts["two_clumps"]["layer"] == 2
    assert on_clumps[pruning].n_connections_ <= 105


def test_randomized_elimination_is_as_sparse_and_sooner(on_clumps):
    single, randomized = on_clumps["single"], on_clumps["randomized"]
    assert randomized.n_connections_ <= single.n_connections_
    assert randomized.n_observations_ < single.n_observations_ / 3
    assert np.diff([event.connections for event in randomized.events_]).min() < -5


def test_without_pruning_every_connection_stays():
    rings = datasets.clumps(600)
    model = StreamToLayers(pruning=None).fit(rings.X, rings.y)
    assert model.n_connections_ == 25 * 26 + 51
    assert model.predict(rings.X).equals(rings.y)


def test_the_papers_step_diverges_on_rank():
    deck = datasets.cards()
    with pytest.warns(InputWarning, match="has not learned 'rank_c1', 'rank_c2'"):
        model = StreamToLayers(cap_step=False, max_observations=1_500_000).fit(deck.X, deck.y)
    ranks = [unit for unit in model._stl.units() if unit.feature.column == "rank_c1"]
    assert not abs(ranks[0].bias) < 1e100
