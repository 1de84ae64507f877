"""Rewiring mends a network that it is handed the wrong way round."""

import numpy as np
import pytest

from manylayer.learning.knowledge import Knowledge
from manylayer.learning.layers.fits import Fits
from manylayer.learning.layers.links import Wiring
from manylayer.learning.layers.rewiring import rewired
from manylayer.learning.layers.turning import detours
from manylayer.learning.study import Study
from manylayer.parallel import Workers
from manylayer.tables.column import Column, Field, Kind


@pytest.fixture(autouse=True)
def as_in_the_learner():
    with np.errstate(all="ignore"):
        yield


def fits_of(table, *, is_exploratory=False):
    columns = [Column(Field(name, Kind.NUMBER), values * 1.0) for name, values in table.items()]
    workers = Workers()
    shared = workers.share(Study.of, columns, 0, Knowledge(), is_exploratory)
    return Fits(shared, workers, shared.value)


def counts(*names):
    rng = np.random.default_rng(0)
    return {name: rng.integers(1, 90, 600) for name in names}


def test_a_total_that_spells_out_its_subtotal_comes_to_read_it():
    table = counts("count", "price", "fee")
    table["net"] = table["count"] * table["price"]
    table["total"] = table["net"] + table["fee"]
    start = {"total": ["count", "price", "fee"], "net": ["total", "fee"]}
    fits = fits_of(table)
    fits.wishes(start)
    units = rewired({name: fits.within(name, pool) for name, pool in start.items()}, fits)
    found = {name: set(unit.parents) for name, unit in units.items()}
    assert found == {"total": {"net", "fee"}, "net": {"count", "price"}}


def test_a_target_wins_back_a_parent_that_depends_on_it_only_from_afar():
    table = counts("a", "b", "c", "d")
    table["early"] = table["a"] * table["b"]
    table["late"] = table["early"] + table["c"]
    table["goal"] = table["late"] * table["d"]
    table["echo"] = table["goal"] + table["early"]
    start = {"goal": [], "echo": ["goal", "a", "b"], "early": ["echo", "goal"]}
    start["late"] = ["early", "c"]
    fits = fits_of(table)
    wiring = Wiring({name: fits.within(name, pool) for name, pool in start.items()})
    fits.within("goal", ["late", "d"])
    ((saving, mended),) = detours("goal", wiring, fits)
    assert saving > 0
    assert (mended.units["goal"].parents, mended.units["early"].parents) == (
        ("d", "late"),
        ("a", "b"),
    )


@pytest.mark.parametrize(("is_exploratory", "status"), [(True, "statistical"), (False, "near")])
def test_a_sum_without_its_rare_term_is_no_rule_unless_one_was_asked_for(is_exploratory, status):
    """Else a second rule, for the term, could state the same relation again."""
    table = counts("crew", "traffic", "storm")
    table["storm"][18:] = 0
    fits = fits_of(table | {"late": sum(table.values())}, is_exploratory=is_exploratory)
    whole, short = fits.without("late", ()), fits.without("late", ["storm"])
    assert whole.status.value == "exact"
    assert (short.parents, short.status.value) == (("crew", "traffic"), status)
