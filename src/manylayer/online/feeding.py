"""Steps 1 and 3c of the paper's Table 1, compiled: compute every unit, and correct it.

Units affect each other only through their outputs until one succeeds or fails, and the counts say
how soon that can be. Up to there, each unit can take a block of observations in its turn, with
the result that taking each observation through all the units would give.
"""

from typing import Any

import numpy as np

from manylayer.online.state import BIAS, COPY, ORIGINAL, State
from manylayer.online.units import inlined, kernel, train_linear, train_threshold
from manylayer.tables.column import Floats

BLOCK = 248
"""The observations fed at once: few enough for the cache, and no power of two to crowd it."""

FRACTION_SLACK = 4
"""Rounding alone takes up half of a fraction's last place, and the weights jitter with it."""


@kernel
def feed(
    state: State,
    cells: Floats,
    start: int,
    count: int,
    threshold_step: float,
    linear_step: float,
    cap_step: bool,
    tolerance: float,
) -> tuple[int, bool]:
    """Take up to `count` observations. Return how many were taken, and whether a decision is due.

    `cells`, shaped `(nodes, rows)`, holds what is stated of each node. It is read as a circular
    list from row `start`.
    """
    signals = np.empty((len(cells), min(BLOCK, count)))
    signals[BIAS] = 1.0
    nets, taken = np.empty(BLOCK), 0
    while True:
        first = (start + taken) % cells.shape[1]
        horizon = _horizon(state.trainees)
        rows = min(horizon, count - taken, cells.shape[1] - first)
        if rows <= 0:
            state.clock[0].observations += taken
            return taken, horizon <= 0
        for index in range(BIAS + 1, len(cells)):
            if state.nodes[index].is_input:
                stated = cells[index, first : first + rows]
                _signal(state.nodes[index], stated, stated, signals[index])
        for unit in state.order:
            index = state.units[unit].node
            node, targets = state.nodes[index], cells[index, first : first + rows]
            slack = tolerance * (FRACTION_SLACK * 10.0**-node.decimals if node.decimals else 1)
            for role in (COPY, ORIGINAL):  # The original is last, to leave its own nets.
                trainee = state.trainees[unit, role]
                sources = state.sources[unit, role, : trainee.size]
                weights = state.weights[unit, role, : trainee.size]
                if trainee.is_live and node.is_number:
                    train_linear(
                        sources, weights, trainee, signals, targets, linear_step, cap_step, slack,
                        nets,
                    )  # fmt: skip
                elif trainee.is_live:
                    train_threshold(
                        sources, weights, trainee, signals, targets, threshold_step, nets
                    )
            _signal(node, targets, nets, signals[index])
        taken += rows


@inlined
def _horizon(trainees: Any) -> int:
    """The fewest observations after which some trainee could succeed or fail."""
    soonest = BLOCK
    for trainee in trainees.ravel():
        if trainee.is_live:
            soonest = min(soonest, trainee.needed - trainee.streak, trainee.patience - trainee.seen)
    return soonest


@kernel
def _signal(node: Any, stated: Floats, values: Floats, out: Floats) -> None:
    """A node's values as units read them: ±1, or over the largest magnitude stated so far."""
    if not node.is_number:
        for row in range(len(stated)):
            out[row] = 1.0 if values[row] > 0 else -1.0 if values[row] <= 0 else np.nan
        return
    scale, is_whole = node.scale, node.decimals == 0
    for row in range(len(stated)):
        if abs(stated[row]) > scale:
            scale = abs(stated[row])
        out[row] = (np.rint(values[row]) if is_whole else values[row]) / (scale or 1.0)
    node.scale = scale
