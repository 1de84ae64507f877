"""The compiled part of the tree search: values, derivatives, and a robust fit of the constants.

A tree is an array shaped `(nodes, 4)`, and the columns `x` are shaped `(columns, rows)`. Roots,
logarithms and powers take their argument's size, so that a fit may wander through negative values.
"""

from typing import NamedTuple

import numpy as np

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.solvers.trees.tree import (
    ABS,
    ADD,
    ANNUITY,
    COLUMN,
    CONSTANT,
    DIVIDE,
    EXP,
    FLOOR,
    INDEX,
    INVERSE,
    LOG,
    MAX,
    MIN,
    MOD,
    MOST_NODES,
    MULTIPLY,
    OPERATION,
    POWER,
    SCALE,
    SHIFT,
    SIGN,
    SIN,
    SQRT,
    SQUARE,
)

FAILED = 1e9
"""The loss of a tree that has no value on some row."""

# Reordering a sum lets it run in vector registers. Both flags respect NaN.
numeric = kernel(fastmath={"reassoc", "contract"}, error_model="numpy")


class Work(NamedTuple):
    """Room for each node's figures on each row."""

    raw: Floats
    values: Floats
    """The raw value, scaled and shifted."""
    pull: Floats
    """The derivative of the root's value by the node's."""
    slopes: Floats
    """For each free constant, the derivative of the root's value by it."""
    firsts: Ints
    """Where each node's subtree begins."""

    @classmethod
    def for_rows(cls, rows: int) -> "Work":
        raw, values, pull, slopes = np.empty((4, 2 * MOST_NODES, rows))
        return cls(raw, values, pull, slopes, np.zeros(2 * MOST_NODES, np.intp))


@numeric
def forward(tree: Floats, x: Floats, work: Work) -> None:
    """Fill in every node's values."""
    rows, firsts = x.shape[1], work.firsts
    for i in range(len(tree)):
        operation, last = int(tree[i, OPERATION]), max(i - 1, 0)
        other = firsts[last] - 1 if CONSTANT < operation <= MOD else last
        firsts[i] = i if operation <= CONSTANT else firsts[other]
        out, a, b = work.raw[i], work.values[other], work.values[last]
        if operation == COLUMN:
            a = x[int(tree[i, INDEX])]
            for k in range(rows):
                out[k] = a[k]
        elif operation == ADD:
            for k in range(rows):
                out[k] = a[k] + b[k]
        elif operation == MULTIPLY or operation == SQUARE:  # noqa: SIM109
            for k in range(rows):
                out[k] = a[k] * b[k]
        elif operation == DIVIDE:
            for k in range(rows):
                out[k] = a[k] / b[k]
        else:
            for k in range(rows):
                out[k] = _value(operation, a[k], b[k])
        scale, shift, values = tree[i, SCALE], tree[i, SHIFT], work.values[i]
        for k in range(rows):
            values[k] = scale * out[k] + shift


@numeric
def _value(operation: int, a: float, b: float) -> float:
    if operation == MIN:
        return min(b, a)
    if operation == MAX:
        return max(b, a)
    if operation == SQRT:
        return float(np.sqrt(abs(a)))
    if operation == LOG:
        return float(np.log(abs(a)))
    if operation == INVERSE:
        return 1 / a
    if operation == ABS:
        return abs(a)
    if operation == EXP:
        return float(np.exp(a))
    if operation == SIN:
        return float(np.sin(a))
    if operation == POWER:
        return float(abs(a) ** b)
    if operation == ANNUITY:
        return float(a / (1 - (1 + a) ** -b))
    if operation == FLOOR:
        return float(np.floor(a + 1e-9))
    if operation == MOD:
        return float(a - b * np.floor(a / b + 1e-9))
    return float(np.sign(a)) if operation == SIGN else 0.0


@numeric
def _slopes(operation: int, y: float, a: float, b: float) -> tuple[float, float]:
    """The derivatives by the left and the right child. An only child is both."""
    if operation == MULTIPLY:
        return b, a
    if operation == DIVIDE:
        return 1 / b, -y / b
    if operation == MIN or operation == MAX:  # noqa: SIM109
        return 1.0 * (y == a), 1.0 * (y != a)
    if operation == POWER:
        return b * y / (a + 1e-30), y * np.log(abs(a) + 1e-300)
    if operation == ANNUITY:
        grown = (y / a - 1) * y  # y times (1 + a)^-b, over 1 minus that
        return y / a - grown * b / (1 + a), -grown * np.log(1 + a)
    if operation == SQUARE:
        return 0.0, 2 * a
    if operation == SQRT:
        return 0.0, 0.5 * y / (a + 1e-30)
    if operation == LOG:
        return 0.0, 1 / a
    if operation == INVERSE:
        return 0.0, -y * y
    if operation == ABS:
        return 0.0, 1.0 if a > 0 else -1.0
    if operation == SIN:
        return 0.0, np.cos(a)
    return (0.0, y) if operation == EXP else (1.0 * (operation == ADD), 1.0 * (operation == ADD))


@numeric
def backward(tree: Floats, rows: int, work: Work) -> None:
    """Fill in every node's pull, after `forward`."""
    for k in range(rows):
        work.pull[len(tree) - 1, k] = 1.0
    for i in range(len(tree) - 1, 0, -1):
        operation, scale = int(tree[i, OPERATION]), tree[i, SCALE]
        if operation > CONSTANT:
            other = work.firsts[i - 1] - 1 if operation <= MOD else i - 1
            y, a, b, pull = work.raw[i], work.values[other], work.values[i - 1], work.pull[i]
            to_left, to_right = work.pull[other], work.pull[i - 1]
            for k in range(rows):
                left, right = _slopes(operation, y[k], a[k], b[k])
                to_left[k] = pull[k] * scale * left
                to_right[k] = pull[k] * scale * right


@numeric
def free_constants(tree: Floats, work: Work, places: Ints) -> int:
    """List the constants that are not redundant, as `4 * node + slot`, and give their number."""
    root, frozen_from = len(tree) - 1, len(tree)
    places[0], places[1], count = 4 * root + SCALE, 4 * root + SHIFT, 2
    for i in range(root, 0, -1):
        operation = int(tree[i, OPERATION])
        if operation <= CONSTANT or i >= frozen_from:
            continue
        if operation >= FLOOR or operation == MOD:
            frozen_from = work.firsts[i]
            continue
        left = work.firsts[i - 1] - 1 if operation <= MOD else i - 1
        is_pair = operation in (MULTIPLY, DIVIDE, POWER, ANNUITY)
        for child in range(i - 1, left - 1 if is_pair else i - 2, min(left - i + 1, -1)):
            has_scale = operation in (ADD, MIN, MAX, EXP, SIN, ANNUITY)
            has_shift = operation not in (ADD, EXP, ANNUITY)
            if operation in (MIN, MAX) and tree[left, OPERATION] == CONSTANT:
                child = left
            if operation == POWER and tree[i - 1, OPERATION] != CONSTANT:
                has_scale = True
            if tree[child, OPERATION] == CONSTANT:
                has_scale = False
            elif not has_scale:
                # Where a shift dwarfs what it is added to, the scale is the better handle.
                raw = work.raw[child]
                typical = abs(tree[child, SCALE]) * (abs(raw[0]) + abs(raw[1]) + abs(raw[2]))
                has_scale = abs(tree[child, SHIFT]) > typical
                has_shift = not has_scale
            places[count] = 4 * child + SCALE
            count += has_scale
            places[count] = 4 * child + SHIFT
            count += has_shift
    return count


@numeric
def log_loss(values: Floats, y: Floats, floor: float) -> float:
    """The mean log of the misses, of which none counts as less than `floor`.

    It is close to the bits that the misses cost, so a few wild rows hardly move it.
    """
    total, product = 0.0, 1.0
    for k in range(len(y)):
        product *= (values[k] - y[k]) ** 2 + floor * floor
        if k % 8 == 7:
            total, product = total + np.log(product), 1.0
    total = (total + np.log(product)) / (2 * len(y))
    return total if abs(total) < FAILED else FAILED


@numeric
def _solve(gram: Floats, damping: float, goal: Floats, lower: Floats, move: Floats) -> None:
    """Solve the damped normal equations by Cholesky's method."""
    for j in range(len(move)):
        for i in range(j + 1):
            rest = gram[j, i] if i < j else gram[j, j] * (1 + damping)
            for k in range(i):
                rest -= lower[j, k] * lower[i, k]
            lower[j, i] = rest / lower[i, i] if i < j else np.sqrt(max(rest, 1e-100))
        rest = goal[j]
        for k in range(j):
            rest -= lower[j, k] * move[k]
        move[j] = rest / lower[j, j]
    for j in range(len(move) - 1, -1, -1):
        for k in range(j + 1, len(move)):
            move[j] -= lower[k, j] * move[k]
        move[j] /= lower[j, j]


@numeric
def _linearise(
    tree: Floats, places: Ints, y: Floats, width: float, work: Work, gram: Floats
) -> None:
    """Fill in the normal equations under Cauchy weights. Their right side is the last row."""
    rows, count = len(y), len(places)
    backward(tree, rows, work)
    values, weights, misses = work.values[len(tree) - 1], work.slopes[-1], work.slopes[count]
    for k in range(rows):
        weights[k] = 1 / np.sqrt((y[k] - values[k]) ** 2 + width * width)
        misses[k] = (y[k] - values[k]) * weights[k]
    for j in range(count):
        own, pull, raw = work.slopes[j], work.pull[places[j] >> 2], work.raw[places[j] >> 2]
        is_scale = places[j] & 3 == SCALE
        for k in range(rows):
            own[k] = pull[k] * weights[k] * (raw[k] if is_scale else 1.0)
    for j in range(count + 1):
        for i in range(min(j + 1, count)):
            dot, first, second = 0.0, work.slopes[j], work.slopes[i]
            for k in range(rows):
                dot += first[k] * second[k]
            gram[j, i] = dot


@numeric
def fit(tree: Floats, x: Floats, y: Floats, floor: float, steps: int, work: Work) -> float:
    """Fit the constants in place by Levenberg-Marquardt steps, and give the loss."""
    forward(tree, x, work)
    values, places = work.values[len(tree) - 1], np.empty(2 * len(tree) + 4, np.intp)
    loss = log_loss(values, y, floor)
    if loss >= FAILED:
        return FAILED
    count = free_constants(tree, work, places)
    room, damping = np.empty((2 * count + 3, count)), 1e-5
    gram, lower, move, before = room[: count + 1], room[count + 1 : -2], room[-2], room[-1]
    for step in range(steps):
        width = np.sqrt(floor * floor + np.exp(2 * loss) * (1.0 if step else 4.0))
        _linearise(tree, places[:count], y, width, work, gram)
        old = new = log_loss(values, y, width)
        for j in range(count):
            before[j] = tree[places[j] >> 2, places[j] & 3]
        for attempt in range(4):
            _solve(gram, damping, gram[count], lower, move)
            for j in range(count):
                tree[places[j] >> 2, places[j] & 3] = before[j] + (move[j] if attempt < 3 else 0.0)
            forward(tree, x, work)
            new = log_loss(values, y, width)
            if new < old:
                break
            damping = max(60 * damping, 1e-4 * attempt)
        damping, loss = max(damping / 20, 1e-13), log_loss(values, y, floor)
        if not old - new > 1e-3:
            break
    # The few rows that the constants can hit exactly must not flatter a rough fit.
    loss = log_loss(values, y, np.sqrt(floor * floor + 0.1 * np.exp(2 * loss)))
    lift(tree, work.firsts)
    return loss


@numeric
def lift(tree: Floats, firsts: Ints) -> None:
    """Move redundant scales and shifts towards the root. No value changes."""
    for i in range(1, len(tree)):
        operation, own, b = int(tree[i, OPERATION]), tree[i], tree[i - 1]
        a = tree[firsts[i - 1] - 1] if CONSTANT < operation <= MOD else b
        if operation in (ADD, MIN, MAX):
            if a[OPERATION] == CONSTANT:
                a, b = b, a
            unit, shared = abs(a[SCALE]) + 1e-300, a[SHIFT]
            own[SHIFT] += own[SCALE] * (shared + (b[SHIFT] if operation == ADD else 0.0))
            own[SCALE] *= unit
            a[SCALE], a[SHIFT] = a[SCALE] / unit, 0.0
            b[SCALE] /= unit
            b[SHIFT] = 0.0 if operation == ADD else (b[SHIFT] - shared) / unit
        elif operation == EXP and abs(b[SHIFT]) < 30:
            own[SCALE], b[SHIFT] = own[SCALE] * np.exp(b[SHIFT]), 0.0
        elif operation in (MULTIPLY, DIVIDE, SQUARE, SQRT, LOG, INVERSE, ABS) or (
            operation == POWER and b[OPERATION] == CONSTANT
        ):
            left, right = a[SCALE] + 1e-300, b[SHIFT] if operation == POWER else b[SCALE] + 1e-300
            if operation == LOG:
                own[SHIFT] += own[SCALE] * np.log(abs(left))
            elif operation in (MULTIPLY, SQUARE):
                own[SCALE] *= left * right
            else:
                own[SCALE] *= (
                    left / right if operation == DIVIDE else _value(operation, left, right)
                )
            a[SCALE], a[SHIFT] = 1.0, a[SHIFT] / left
            if operation <= DIVIDE:
                b[SCALE], b[SHIFT] = 1.0, b[SHIFT] / right


@numeric
def best_table(bins: Ints, levels: int, residuals: Floats) -> tuple[int, int, float]:
    """The column, or pair of them, whose cells best explain residuals of variance 1.

    The last figure is how many standard errors that is beyond the best that chance would give. A
    pair counts only if neither column tells anything alone.
    """
    columns, rows = bins.shape
    totals, alone = np.empty((2, levels * levels)), np.zeros(columns)
    first = second = 0
    record = 0.0
    for gap in range(columns):
        for a in range(columns - gap):
            b = a + gap
            if gap and max(alone[a], alone[b]) > 0:
                continue
            totals.fill(0.0)
            for k in range(rows):
                totals[0, bins[a, k] * levels + bins[b, k]] += residuals[k]
                totals[1, bins[a, k] * levels + bins[b, k]] += 1
            chi, cells = 0.0, -1.0
            for cell in range(levels * levels):
                if totals[1, cell]:
                    chi, cells = chi + totals[0, cell] ** 2 / totals[1, cell], cells + 1
            spread = 2 / (9 * max(cells, 1.0))  # Wilson and Hilferty's normal approximation
            z = ((chi / max(cells, 1.0)) ** (1 / 3) - 1 + spread) / np.sqrt(spread)
            z -= np.sqrt((4 if gap else 2) * np.log(columns)) + 1.3
            alone[a] = alone[a] if gap else z
            if z > record:
                first, second, record = a, b, z
    return first, second, record
