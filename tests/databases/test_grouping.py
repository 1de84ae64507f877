"""Tallies that are gathered part by part give what the language gives on whole columns."""

import numpy as np
import pytest

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Across, Ref
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.linked.grouping import Groups, Tally


@pytest.mark.parametrize("function", [n for n, one in ROW_FUNCTIONS.items() if one.is_linkable])
def test_parts_add_up_to_the_whole(function):
    rng = np.random.default_rng(0)
    x, a, b = np.where(rng.random((3, 90)) < 0.15, np.nan, rng.integers(6, size=(3, 90)))
    c, d = 1.0 * rng.integers(7, size=(2, 60))
    scope, groups = Scope(60), Groups()
    scope.values = {"x": x, "a": a, "b": b, "c": c, "d": d}
    whole = scope.evaluate(
        Across(function, (Ref("x"),), by=(Ref("a"), Ref("b")), on=(Ref("c"), Ref("d")))
    )
    for rows in np.array_split(np.arange(90), 7):
        groups.add([a[rows], b[rows]], {"x": Tally.of(function, x[rows])})
    index, tallies = groups.merged()
    values = np.append(tallies["x"].values(), ROW_FUNCTIONS[function].if_none)
    np.testing.assert_allclose(values[index.find([c, d])], whole)
    assert np.nanmax(whole) > 0
