"""All that STL has learned from a stream, as plain arrays.

A node is anything that can be read: the bias, an input or a unit's output. Each unit has two
trainees, itself and the copy on which it tries doing without some of its sources.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manylayer.online.units import Ints
from manylayer.tables.column import Floats

Records: TypeAlias = NDArray[Any]

BIAS = 0
"""The node that is always 1."""

ORIGINAL, COPY = 0, 1

WINDOW = 4096
"""How many of the latest observations are kept as evidence. Nothing is learned from them."""

CLOCK = np.dtype(
    [
        ("observations", np.int64),
        ("seed", np.uint64),
        ("draws", np.int64),  # With the seed, this is the whole state of the random numbers.
    ]
)
NODE = np.dtype(
    [
        ("scale", np.float64),  # The largest magnitude stated so far.
        ("decimals", np.int64),
        ("column", np.int64),  # The labels of one category share it.
        ("is_number", np.bool_),
        ("is_input", np.bool_),
    ],
    align=True,
)
UNIT = np.dtype(
    [
        ("node", np.int64),
        ("dead_ends", np.int64),  # Failures running that found nothing new to read.
        ("cut", np.int64),  # How many sources the next copy goes without.
        ("refusals", np.int64),  # Copies running that could not do without a single source.
        ("is_learned", np.bool_),
    ],
    align=True,
)
TRAINEE = np.dtype(
    [
        ("seen", np.int64),  # Examples judged.
        ("streak", np.int64),  # The latest run of right answers,
        ("excused", np.int64),  # and the latest with a blank source.
        ("size", np.int64),  # How many of its places in `sources` and `weights` are in use.
        ("needed", np.int64),  # It succeeds when `streak` reaches this,
        ("patience", np.int64),  # and fails when `seen` reaches this.
        ("is_live", np.bool_),
    ],
    align=True,
)
"""A unit in training. The curriculum needs three fields, but Numba wants one shape for both."""


class State(NamedTuple):
    """All of STL's state, as arrays that `numpy.savez` can store without pickle."""

    clock: Records  # (1,)
    nodes: Records  # (nodes,)
    units: Records  # (units,)
    order: Ints  # (units,) Each unit comes after those that it reads.
    trainees: Records  # (units, 2)
    sources: Ints  # (units, 2, nodes)
    weights: Floats  # (units, 2, nodes)
    tried: NDArray[np.bool_]  # (units, nodes) The sources that pruning is done with.
    recent: Floats  # (nodes, WINDOW) A ring of the latest observations.

    @classmethod
    def initial(cls, seed: int) -> "State":
        """A state with no units, and nothing to read but the bias."""
        return cls(
            clock=np.array([(0, seed % 2**64, 0)], CLOCK),
            nodes=np.array([(1.0, 0, -1, False, True)], NODE),
            units=np.zeros(0, UNIT),
            order=np.zeros(0, np.intp),
            trainees=np.zeros((0, 2), TRAINEE),
            sources=np.zeros((0, 2, 1), np.intp),
            weights=np.zeros((0, 2, 1)),
            tried=np.zeros((0, 1), np.bool_),
            recent=np.ones((1, WINDOW)),
        )

    def grown(self, nodes: int, units: int) -> "State":
        """A copy with room for this many more nodes and units."""
        return self._replace(
            nodes=np.append(self.nodes, np.zeros(nodes, NODE)),
            units=np.append(self.units, np.zeros(units, UNIT)),
            order=np.append(self.order, len(self.order) + np.arange(units)),
            trainees=np.concatenate([self.trainees, np.zeros((units, 2), TRAINEE)]),
            sources=np.pad(self.sources, [(0, units), (0, 0), (0, nodes)]),
            weights=np.pad(self.weights, [(0, units), (0, 0), (0, nodes)]),
            tried=np.pad(self.tried, [(0, units), (0, nodes)]),
            recent=np.pad(self.recent, [(0, nodes), (0, 0)], constant_values=np.nan),
        )

    @property
    def observations(self) -> int:
        return int(self.clock["observations"][0])

    @property
    def connections(self) -> int:
        """The number of connections as the paper counts them: all weights, with the biases."""
        return int(self.trainees["size"][:, ORIGINAL].sum())

    def wiring(self, unit: int, role: int = ORIGINAL) -> tuple[Ints, Floats]:
        """A trainee's sources and their weights, as views."""
        size = self.trainees["size"][unit, role]
        return self.sources[unit, role, :size], self.weights[unit, role, :size]

    def random(self) -> np.random.Generator:
        """A generator for one decision."""
        self.clock["draws"] += 1
        return np.random.default_rng([int(self.clock[name][0]) for name in ("seed", "draws")])
