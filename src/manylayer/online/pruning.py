"""Which sources a learned unit next tries to do without.

The paper tries each source once, alone and in random order. Randomized elimination, after
Stracuzzi and Utgoff's method of that name, tries several at a time: twice as many after a success
and half as many after a failure. Either way the bias comes last.
"""

import numpy as np

from manylayer.online.constants import Pruning
from manylayer.online.state import BIAS, State
from manylayer.online.units import Ints

MOST_REFUSALS = 3
"""Elimination ends when this many of the weakest sources running prove to be needed."""


def begin(state: State, unit: int, pruning: Pruning) -> None:
    """Make ready to prune a unit that has just been learned."""
    state.tried[unit] = pruning is None
    state.units["cut"][unit] = len(state.wiring(unit)[0]) // 2 if pruning == "randomized" else 1
    state.units["refusals"][unit] = 0


def choose(state: State, unit: int, pruning: Pruning) -> Ints:
    """The sources that the next copy goes without; none when pruning is over."""
    sources, weights = state.wiring(unit)
    untried = ~state.tried[unit, sources]
    candidates = untried & (sources != BIAS)
    if not candidates.any():
        return np.extract(untried, sources)
    if pruning == "single":
        return state.random().choice(sources[candidates], size=1)
    # Blind draws would fail whenever most sources are needed, so they lean to small weights.
    strength = np.abs(weights[candidates]) * state.random().uniform(1, 2, candidates.sum())
    cut = np.clip(state.units["cut"][unit], 1, max(candidates.sum() // 2, 1))
    return np.take(sources[candidates], np.argsort(strength, kind="stable")[:cut])


def note(state: State, unit: int, removed: Ints, spared: bool, pruning: Pruning) -> None:
    """Take in whether the copy could do without the sources that were `removed`."""
    record = state.units[unit]
    if len(removed) == 1:
        state.tried[unit, removed] = True
    if pruning == "randomized":
        record["cut"] = 2 * len(removed) if spared else len(removed) // 2
        record["refusals"] = 0 if spared else record["refusals"] + (len(removed) == 1)
        if record["refusals"] >= MOST_REFUSALS:
            state.tried[unit, BIAS + 1 :] = True
