import numpy as np
import pytest

import manylayer


def ledger(scale, seed=0):
    rng = np.random.default_rng(seed)
    opening, movement = rng.integers(scale * 10, scale * 100, 80), rng.integers(1, 10**9, 80)
    return {"opening": opening, "movement": movement, "closing": opening + movement}


def in_units(cents):
    return {name: [f"{cell / 100:.2f}" for cell in cells] for name, cells in cents.items()}


@pytest.mark.parametrize("scale", [10**8, 10**10, 9 * 10**11])
def test_a_cent_is_found_in_a_large_amount(scale):
    cents = ledger(scale)
    cents["closing"][[3, 40]] += [1, -1]
    network = manylayer.learn(table := in_units(cents), "closing")
    assert network.concepts["closing"]["exceptions"] == 2
    assert network.check(table)["row"].to_list() == [4, 41]


def test_a_cent_is_found_in_amounts_far_above_those_that_were_learned():
    network, cents = manylayer.learn(in_units(ledger(10**6)), "closing"), ledger(10**11, 1)
    cents["closing"][7] += 1
    assert network.check(in_units(cents))["row"].to_list() == [8]


def test_large_amounts_that_were_rounded_are_not_wrong():
    net = ledger(10**11)["opening"]
    table = in_units({"net": net, "gross": (net * 107 + 50) // 100})
    assert manylayer.learn(table, "gross").check(table).is_empty()


def test_floats_printed_to_15_digits_are_not_wrong():
    a, b = np.random.default_rng(0).uniform(1e5, 1e7, (2, 200))
    table = {n: [f"{x:.15g}" for x in v] for n, v in {"a": a, "b": b, "c": a * b}.items()}
    network = manylayer.learn(table, "c")
    assert (network.concepts["c"]["status"], network.concepts["c"]["tolerance"]) == ("exact", 0)
