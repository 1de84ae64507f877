from itertools import combinations

import pytest
from graphs import columns, concept, graph_over
from matplotlib.backends.backend_agg import FigureCanvasAgg

from manylayer.model.graph import Graph
from manylayer.report.layout import Place, crossings, lay_out
from manylayer.report.wiring import draw_wiring


@pytest.fixture(scope="module")
def tangle():
    """Sixty concepts in six layers, each of which reads the layer below and an input."""
    names = [[f"concept_{layer}_{i}" for i in range(10)] for layer in range(7)]
    concepts = [
        concept(name, f"{names[layer - 1][3 * i % 10]} + {names[0][(i + layer) % 10]}")
        for layer in range(1, 7)
        for i, name in enumerate(names[layer])
    ]
    return graph_over(columns(**dict.fromkeys(names[0], (1,))), *concepts)


def labels_of(figure):
    FigureCanvasAgg(figure).draw()
    return {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts}


def test_following_the_wires_back_gives_each_concepts_parents(tangle):
    wires = lay_out(tangle).wires
    for name, one in tangle.concepts.items():
        arriving = [start for start, end in wires if end == Place(name, tangle.layers[name])]
        assert sorted(start.name for start in arriving) == sorted(one.parents)
        for parent, layer in arriving:
            for step in range(tangle.layers[parent], layer):
                assert (Place(parent, step), Place(parent, step + 1)) in wires


def test_wires_that_need_not_cross_do_not():
    concepts = concept("x", "2*c"), concept("y", "2*b"), concept("z", "2*a"), concept("t", "y + a")
    layout = lay_out(graph_over(columns(a=[1], b=[1], c=[1]), *concepts))
    assert crossings(layout) == 0
    swapped = layout.heights | {Place("c", 0): layout.heights[Place("a", 0)]}
    assert crossings(layout._replace(heights=swapped)) > 0


def test_sixty_concepts_are_all_on_the_page_and_clear_of_each_other(tangle):
    figure = draw_wiring(tangle, "A tangle")
    labels = labels_of(figure)
    assert labels.keys() >= tangle.layers.keys()
    assert all(figure.bbox.contains(*corner) for box in labels.values() for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(labels.values(), 2))


def test_a_name_stays_text():
    odd = columns(**{r"$\nosuch$": [1], "two\nlines": [1], "a" * 50 + "z": [1]})
    labels = labels_of(draw_wiring(graph_over(odd), "Names"))
    assert labels.keys() >= {r"$\nosuch$", r"two\nlines", "a" * 14 + "…" + "a" * 14 + "z"}


def test_an_empty_graph_is_a_title():
    assert "Nothing" in labels_of(draw_wiring(Graph([], []), "Nothing"))
