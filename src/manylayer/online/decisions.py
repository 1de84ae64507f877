"""Steps 3b and 3d to 3f of the paper's Table 1: all that changes the wiring.

These come thousands of observations apart, so they are left in Python.
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manylayer.online import pruning
from manylayer.online.constants import NEVER, Constants
from manylayer.online.state import COPY, ORIGINAL, State
from manylayer.online.units import Ints
from manylayer.tables.column import Floats

Outcome: TypeAlias = Literal["created", "learned", "failed", "pruned", "kept"]
"""What became of a unit. The last two say whether a copy could do without some sources."""


def create(state: State, unit: int, constants: Constants) -> None:
    """Step 3b: a unit starts afresh, reading all that is known."""
    state.trainees[unit] = 0
    state.units["is_learned"][unit] = False
    _connect(state, unit, constants)


def decide(state: State, constants: Constants) -> Iterator[tuple[int, Outcome]]:
    """Act on each trainee that has just succeeded or failed, and say what became of its unit."""
    trainees = state.trainees
    succeeded = trainees["streak"] >= trainees["needed"]
    due = trainees["is_live"] & (succeeded | (trainees["seen"] >= trainees["patience"]))
    for unit, role in np.argwhere(due).tolist():
        if role == COPY:
            _conclude_copy(state, unit, succeeded[unit, role], constants)
            yield unit, "pruned" if succeeded[unit, role] else "kept"
        elif succeeded[unit, role]:
            _promote(state, unit, constants)
            yield unit, "learned"
        else:
            _connect(state, unit, constants)
            yield unit, "failed"


def unread(state: State, unit: int) -> Ints:
    """The inputs and learned units that a unit could read but does not."""
    known = state.nodes["is_input"].copy()
    known[state.units["node"]] = state.units["is_learned"]
    known[state.wiring(unit)[0]] = False
    return np.flatnonzero(known & ~np.isin(state.nodes["column"], _downstream(state, unit)))


def _promote(state: State, unit: int, constants: Constants) -> None:
    """Step 3d: others may now read the unit. It goes on training, but is judged no more."""
    state.units["is_learned"][unit] = True
    state.trainees["needed"][unit, ORIGINAL] = state.trainees["patience"][unit, ORIGINAL] = NEVER
    pruning.begin(state, unit, constants.pruning)
    _copy(state, unit, constants)


def _connect(state: State, unit: int, constants: Constants) -> None:
    """Step 3e: add what has become known, with small random weights, and begin a new attempt."""
    (sources, weights), new = state.wiring(unit), unread(state, unit)
    drawn = state.random().uniform(-constants.initial_weight, constants.initial_weight, len(new))
    _attempt(state, unit, ORIGINAL, np.append(sources, new), np.append(weights, drawn), constants)
    state.units["dead_ends"][unit] = 0 if len(new) else state.units["dead_ends"][unit] + 1
    if not state.nodes["is_input"][new].all():
        _reorder(state)


def _copy(state: State, unit: int, constants: Constants) -> None:
    """Step 3f.i: start a copy that lacks some of the unit's sources, if any are left to try."""
    sources, weights = state.wiring(unit)
    kept = _lacking(pruning.choose(state, unit, constants.pruning), sources)
    _attempt(state, unit, COPY, sources[kept], weights[kept], constants)
    state.trainees["is_live"][unit, COPY] = not kept.all()


def _conclude_copy(state: State, unit: int, succeeded: bool, constants: Constants) -> None:
    """Steps 3f.iii and 3f.iv: the copy takes the unit's place, or is dropped."""
    sources, weights = state.wiring(unit, COPY)
    before, _ = state.wiring(unit)
    pruning.note(state, unit, before[_lacking(sources, before)], succeeded, constants.pruning)
    if succeeded:
        _wire(state, unit, ORIGINAL, sources, weights)
    _copy(state, unit, constants)


def _attempt(
    state: State, unit: int, role: int, sources: Ints, weights: Floats, constants: Constants
) -> None:
    """Give a trainee its wiring, and start its counts from nothing."""
    _wire(state, unit, role, sources, weights)
    trainee, node = state.trainees[unit, role], state.nodes[state.units["node"][unit]]
    trainee["seen"] = trainee["streak"] = trainee["excused"] = 0
    trainee["needed"] = constants.needed(len(sources))
    trainee["patience"] = constants.patience(len(sources), node["is_number"])
    trainee["is_live"] = True


def _lacking(some: Ints, sources: Ints) -> NDArray[np.bool_]:
    """Which sources are not among `some`. On arrays this short it is far quicker than `isin`."""
    return np.asarray((sources[:, None] != some).all(axis=1))


def _wire(state: State, unit: int, role: int, sources: Ints, weights: Floats) -> None:
    size = state.trainees["size"][unit, role] = len(sources)
    state.sources[unit, role, :size], state.weights[unit, role, :size] = sources, weights


def _downstream(state: State, unit: int) -> list[int]:
    """A unit's own column and all that depend on it. To read one would close a cycle.

    That can be a learned column only if the unit is one of a category's labels, or starts afresh.
    """
    columns = state.nodes["column"]
    owners = columns[state.units["node"]]
    in_use = np.arange(len(columns)) < state.trainees["size"][:, ORIGINAL, None]
    read = columns[state.sources[:, ORIGINAL]]
    found = {int(owners[unit])}
    while new := set(owners[(in_use & np.isin(read, list(found))).any(axis=1)].tolist()) - found:
        found |= new
    return list(found)


def _reorder(state: State) -> None:
    unit_at = {node: unit for unit, node in enumerate(state.units["node"].tolist())}
    reads = {
        unit: [unit_at[node] for node in state.wiring(unit)[0].tolist() if node in unit_at]
        for unit in unit_at.values()
    }
    state.order[:] = list(TopologicalSorter(reads).static_order())
