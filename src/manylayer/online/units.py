"""A linear unit, and its correction on a run of examples.

A unit reads the rows `sources` of `signals`, which is shaped `(nodes, examples)`, with one of its
`weights` for each. A signal is scaled to at most 1; yes is 1, no is -1 and a blank is NaN.

The result is always that of taking the examples one by one, to the last bit. But a threshold unit
changes only when it errs, so one that has been right for a while answers many examples at once,
and goes back to the first that it got wrong.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer import compiling
from manylayer.tables.column import Floats

Ints = NDArray[np.intp]


MOST_EXCUSED = 100
"""A unit sits out an example in which a source is blank, but only this many running. Then it reads
blanks as 0, so that sources which are never stated together do not starve it."""

STEADY = 4
"""The streak from which answering ahead is worth the risk of having to go back."""

LEAST_AHEAD = 32
"""The fewest examples to answer ahead. Fewer would not fill the vector registers."""


# NumPy's error model spares the checks that would keep Numba counting references in the loops.
kernel = compiling.kernel(error_model="numpy")
inlined = compiling.kernel(error_model="numpy", forceinline=True)


@kernel
def train_threshold(
    sources: Ints,
    weights: Floats,
    tally: Any,
    signals: Floats,
    targets: Floats,
    step: float,
    nets: Floats,
) -> None:
    """The perceptron rule: after a mistake, `w += step * target * x`. Yes is `net > 0`.

    `targets` are 1, 0 or blank, and `tally` is a record of `state.TRAINEE`. `nets` receives each
    example's weighted sum from before its correction.
    """
    answered = row = 0  # `nets` holds the present weights' answers up to `answered`.
    while row < len(targets):
        if row >= answered and tally.streak < STEADY:
            nets[row] = _weigh(sources, weights, signals, row)[0]
        elif row >= answered:
            answered = min(row + max(tally.streak, LEAST_AHEAD), len(targets))
            weigh_many(sources, weights, signals, row, nets[row:answered])
            if _all_right(nets[row:answered], targets[row:answered]):
                tally.seen += answered - row
                tally.streak += answered - row
                tally.excused, row = 0, answered
                continue
        is_judged = _is_judged(tally, targets[row], nets[row])
        if tally.excused > MOST_EXCUSED:
            nets[row] = _weigh_stated(sources, weights, signals, row)[0]
        if is_judged and not _count(tally, (nets[row] > 0) == (targets[row] > 0)):
            _nudge(sources, weights, signals, row, step if targets[row] > 0 else -step)
            answered = row
        row += 1


@kernel
def train_linear(
    sources: Ints,
    weights: Floats,
    tally: Any,
    signals: Floats,
    targets: Floats,
    step: float,
    capped: bool,
    tolerance: float,
    nets: Floats,
) -> None:
    """The least-mean-squares rule: `w += step * (target - net) * x`, on every example.

    The rule diverges unless `step * |x|^2 < 2`, so a `capped` step is at most `1 / |x|^2`. An
    answer is right if it is within `tolerance`. The rest is as for `train_threshold`.
    """
    for row in range(len(targets)):
        net, energy = _weigh(sources, weights, signals, row)
        is_judged = _is_judged(tally, targets[row], net)
        if tally.excused > MOST_EXCUSED:
            net, energy = _weigh_stated(sources, weights, signals, row)
        nets[row], error = net, targets[row] - net
        if is_judged:
            _count(tally, abs(error) < tolerance)
            rate = 1 / energy if capped and step * energy > 1 else step
            _nudge(sources, weights, signals, row, rate * error)


@kernel
def weigh_many(sources: Ints, weights: Floats, signals: Floats, start: int, nets: Floats) -> None:
    """Fill `nets` with the weighted sums of the examples from `start` on."""
    nets[:] = 0.0
    paired = len(sources) // 2 * 2
    for k in range(0, paired, 2):  # Two at a time halves the traffic to `nets`.
        u, v = weights[k], weights[k + 1]
        x, y = signals[sources[k], start:], signals[sources[k + 1], start:]
        for row in range(len(nets)):
            nets[row] = nets[row] + u * x[row] + v * y[row]
    if paired < len(sources):
        u, x = weights[paired], signals[sources[paired], start:]
        for row in range(len(nets)):
            nets[row] += u * x[row]


@inlined
def _weigh(sources: Ints, weights: Floats, signals: Floats, row: int) -> tuple[float, float]:
    """One example's `w.x` and `|x|^2`. Unsigned indices spare the test for negative ones."""
    net = energy = 0.0
    for k in range(len(sources)):
        signal = signals[np.uintp(sources[k]), np.uintp(row)]
        net, energy = net + weights[k] * signal, energy + signal * signal
    return net, energy


@inlined
def _weigh_stated(sources: Ints, weights: Floats, signals: Floats, row: int) -> tuple[float, float]:
    """One example's `w.x` and `|x|^2`, with blanks as 0."""
    net = energy = 0.0
    for k in range(len(sources)):
        signal = signals[sources[k], row]
        if not np.isnan(signal):
            net, energy = net + weights[k] * signal, energy + signal * signal
    return net, energy


@inlined
def _nudge(sources: Ints, weights: Floats, signals: Floats, row: int, amount: float) -> None:
    for k in range(len(sources)):
        signal = signals[np.uintp(sources[k]), np.uintp(row)]
        if not np.isnan(signal):
            weights[k] += amount * signal


@inlined
def _is_judged(tally: Any, target: float, net: float) -> bool:
    """Whether an example counts, with a note of it if it is excused for a blank."""
    if np.isnan(target):
        return False
    tally.excused = tally.excused + 1 if np.isnan(net) else 0
    return not 0 < tally.excused <= MOST_EXCUSED


@inlined
def _count(tally: Any, is_right: bool) -> bool:
    tally.seen += 1
    tally.streak = tally.streak + 1 if is_right else 0
    return is_right


@inlined
def _all_right(nets: Floats, targets: Floats) -> bool:
    """Whether nothing is blank or wrong. Counting, which never branches, is the quickest way."""
    right = 0
    for row in range(len(nets)):
        right += ((nets[row] > 0) & (targets[row] == 1)) | ((nets[row] <= 0) & (targets[row] == 0))
    return right == len(nets)
