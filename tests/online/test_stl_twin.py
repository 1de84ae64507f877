"""The compiled algorithm against Table 1, written out a line at a time."""

import math
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pytest

from manylayer.online.constants import Constants
from manylayer.online.stl import Stl
from manylayer.tables.column import Column, Field, Kind

pytestmark = pytest.mark.long

BIAS = "θ"
QUICK = {"streak_factor": 40, "threshold_epsilon": 0.12, "linear_c": 0.15}


@dataclass
class Unit:
    weights: dict
    seen: int = 0
    streak: int = 0
    excused: int = 0
    copy: "Unit | None" = None
    tried: set = field(default_factory=set)


class Table1:
    def __init__(self, constants, seed, numbers):
        self.constants, self.numbers = constants, numbers
        self.generators = (np.random.default_rng([seed, draw]) for draw in count(1))
        self.U, self.M, self.names, self.largest, self.events = {}, {BIAS}, [BIAS], {}, []

    def observe(self, time, bindings, literals):
        self.names += [name for name in {**bindings, **literals} if name not in self.names]
        for name, value in {**bindings, **literals}.items():
            self.largest[name] = max(self.largest.get(name, 0), abs(value))
        self.M |= set(bindings)  # 2
        for name in literals:
            if name not in self.U:  # 3b
                self.U[name] = Unit({})
                self.connect(self.U[name])
                self.note(time - 1, "created", name)
        x = {name: self.value(name, bindings) for name in self.names}  # 1
        for name, A in self.U.items():
            if name not in literals:
                continue
            self.update(name, A, x, literals[name])  # 3a, 3c
            if name not in self.M and self.is_learned(A):  # 3d
                self.M.add(name)
                self.copy(A)
                self.note(time, "learned", name)
            elif name not in self.M and self.is_unlearnable(name, A):  # 3e
                self.connect(A)
                self.note(time, "failed", name)
            elif A.copy:
                self.update(name, A.copy, x, literals[name])  # 3f.ii
                if self.is_learned(A.copy):  # 3f.iii
                    A.weights = A.copy.weights
                    self.copy(A)
                    self.note(time, "pruned", name)
                elif self.is_unlearnable(name, A.copy):  # 3f.iv
                    self.copy(A)
                    self.note(time, "kept", name)

    def value(self, name, bindings):
        if name == BIAS:
            return 1.0
        if name in self.U:
            A = self.U[name]
            x = {source: self.value(source, bindings) for source in A.weights}
            raw = self.net(A, x)
            if math.isnan(raw) and A.excused + self.is_stated(name) > 100:
                raw = self.net(A, {k: 0 if math.isnan(v) else v for k, v in x.items()})
        else:
            raw = bindings.get(name, math.nan)
        if math.isnan(raw):
            return raw
        if name in self.numbers:
            return round(raw) / self.largest[name]
        return 1.0 if raw > 0 else -1.0

    def net(self, A, x):
        total = 0.0
        for source, weight in A.weights.items():
            total += weight * x[source]
        return total

    def update(self, name, A, x, target):
        A.excused = A.excused + 1 if any(math.isnan(x[k]) for k in A.weights) else 0
        if 0 < A.excused <= 100:
            return
        x = {k: 0.0 if math.isnan(x[k]) else x[k] for k in A.weights}
        net = self.net(A, x)
        if name in self.numbers:
            is_right = abs(target - net) < 0.5
            energy = self.net(Unit(x), x)
            change = (1 / energy if 0.1 * energy > 1 else 0.1) * (target - net)
        else:
            is_right = (net > 0) == bool(target)
            change = 0.0 if is_right else 0.01 if target else -0.01
        A.weights = {k: weight + change * x[k] for k, weight in A.weights.items()}
        A.seen, A.streak = A.seen + 1, A.streak + 1 if is_right else 0

    def is_learned(self, A):
        return A.streak >= self.constants.streak_factor * max(len(A.weights), 1)

    def is_unlearnable(self, name, A):
        d, s = len(A.weights), self.constants
        if name in self.numbers:
            bound = s.linear_c / 0.1**2 * (math.log2(16 / 0.01) + 2 * d * math.log2(34 / 0.1))
        else:
            bound = 0.8 / s.threshold_epsilon**2 * (d + math.log(1 / 0.01))
        return A.seen >= bound

    def connect(self, A):
        N = [name for name in self.names if name in self.M and name not in A.weights]
        A.weights |= dict(zip(N, next(self.generators).uniform(-0.05, 0.05, len(N)), strict=True))
        A.seen = A.streak = A.excused = 0

    def copy(self, A):  # 3f.i
        untried = [k for k in A.weights if k not in A.tried and self.constants.pruning]
        others = [k for k in untried if k != BIAS]
        A.copy = None
        if untried:
            removed = str(next(self.generators).choice(others, size=1)[0]) if others else BIAS
            A.tried.add(removed)
            A.copy = Unit({k: w for k, w in A.weights.items() if k != removed})

    def note(self, time, kind, name):
        self.events.append((time, kind, name, sum(len(A.weights) for A in self.U.values())))

    def run(self, table, targets):
        for row in range(len(table[targets[0]])):
            stated = {k: float(v[row]) for k, v in table.items() if not np.isnan(v[row])}
            self.is_stated = stated.__contains__
            bindings = {k: v for k, v in stated.items() if k not in targets}
            self.observe(row + 1, bindings, {k: v for k, v in stated.items() if k in targets})


def layered(rows, seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.integers(2, size=(3, rows))
    n = rng.integers(2, 8, size=rows)
    inputs = {"a": a, "b": b, "c": c, "n": n}
    concepts = {
        "odd": a ^ b,
        "both": a & b,
        "total": n + 3 * (a ^ b),
        "large": n + 3 * (a ^ b) >= 7,
        "chance": rng.integers(2, size=rows),
    }
    return {k: v.astype(float) for k, v in (inputs | concepts).items()}, list(concepts)


def spoil(table):
    """Scattered blanks, an input and a concept that come late, and an input that goes away."""
    rng = np.random.default_rng(9)
    for values in table.values():
        values[rng.random(len(values)) < 0.03] = np.nan
    table["b"][:300] = table["large"][:700] = table["c"][1500:] = np.nan


@pytest.mark.parametrize(
    ("seed", "pruning", "has_blanks"), [(0, "single", False), (1, None, False), (2, "single", True)]
)
def test_events_and_weights_are_those_of_table_1_to_the_last_bit(seed, pruning, has_blanks):
    table, targets = layered(9000, seed)
    if has_blanks:
        spoil(table)
    constants = Constants(pruning=pruning, **QUICK)
    stl, twin = Stl.start(constants, seed), Table1(constants, seed, {"n", "total"})
    stl.observe([Column(Field(k, Kind.NUMBER), v) for k, v in table.items()], targets)
    twin.run(table, targets)

    assert stl.events == twin.events
    for unit, A in enumerate(twin.U.values()):
        sources, weights = stl.state.wiring(unit)
        assert [twin.names[source] for source in sources] == list(A.weights)
        assert weights.tolist() == list(A.weights.values())
    assert "chance" in stl.unlearned
    assert (stl.state.units["is_learned"] == [name in twin.M for name in twin.U]).all()
    kinds = {"created", "learned", "failed"} | ({"pruned", "kept"} if pruning else set())
    assert {event.kind for event in stl.events} == kinds
