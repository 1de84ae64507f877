"""The plots of an additive unit's terms."""

from dataclasses import replace

import numpy as np
import pytest
from graphs import columns, concept, graph_over

from manylayer.model.concept import Status
from manylayer.report.composing import Report, compose
from manylayer.tables.table import read_table

X = np.arange(101.0)
CELLS = {"x": X, "flag": (X % 2 == 0).tolist(), "shop": ["<u>", "secret"] * 50 + ["<u>"]}
SUM = 'lookup(shop: "<u>" -> 4, else 0) + max(x, 50) + 0.2*(flag * (x - 50)) - 50'


def page_of(rule):
    unit = replace(concept("y", rule), status=Status.STATISTICAL)
    return compose(graph_over(columns(**CELLS), unit), read_table(CELLS), "")


def length(shape, share):
    return share * (float(shape.effects[1]) - float(shape.effects[0]))


@pytest.mark.parametrize("rule", [SUM, f"exp(min({SUM}, 3))", f"max({SUM}, 0)"])
def test_each_feature_or_pair_is_drawn_with_the_weightiest_first(rule):
    hinge, pair, shops = page_of(rule).entries[0].shapes
    assert [hinge.title, pair.title, shops.title] == ["x", "x, by flag", "shop"]
    places, heights = np.array(hinge.curves[0].points).T
    assert np.ptp(heights[places < 0.5]) == 0
    assert [curve.label for curve in pair.curves] == ["no", "yes"]
    assert length(hinge, np.ptp(heights)) == pytest.approx(50)
    assert length(shops, shops.bars[0][1] - shops.bars[1][1]) == pytest.approx(4)


def test_a_plot_shows_only_the_labels_that_the_rule_does_and_as_text():
    html = Report(page_of(SUM)).html
    assert html.count("<polyline") == 3
    assert "(not named)" in html
    assert "secret" not in html
    assert "<u>" not in html
