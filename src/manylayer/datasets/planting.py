"""Tables from a random network, whose true rules are therefore known.

Each column has its own streams of random numbers: one for an input's values or a concept's noise,
and one for its blanks. So more rows extend the same table, and spoiling changes no other cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from manylayer.datasets.dataset import Dataset, Layer, require_at_least
from manylayer.datasets.random_network import random_network
from manylayer.errors import InputError
from manylayer.files import StrPath
from manylayer.model import model_file
from manylayer.model.graph import Graph
from manylayer.tables.column import Floats
from manylayer.tables.table import PART_CELLS, Table

ROWS, INPUTS, CONCEPTS, DEPTH = 5000, 20, 30, 5


@dataclass(frozen=True, slots=True, eq=False)
class Planted(Dataset):
    """A dataset that can write down the rules behind it."""

    _truth: Graph = field(kw_only=True, repr=False)

    def save_truth(self, path: StrPath) -> None:
        """Write the true rules as a model file, which `manylayer.load` reads."""
        model_file.save(self._truth, path)


def planted(
    rows: int = ROWS,
    *,
    inputs: int = INPUTS,
    concepts: int = CONCEPTS,
    depth: int = DEPTH,
    noise: float = 0.0,
    blanks: float = 0.0,
    seed: int = 0,
) -> Planted:
    """Rows of a random layered network, in which every concept needs each of its three parents.

    One parent is from the layer just below, and the others from anywhere earlier. The units are
    logic, weighted sums, thresholds and bands of sums, lookups, if-then-else, min and max. Columns
    are shuffled, and a name says only whether it is an input (`x...`) or a concept (`y...`).

    Args:
        rows: How many rows to draw. More rows extend the same table.
        inputs: How many columns are given: yes/no, numbers and categories.
        concepts: How many columns follow from them.
        depth: How many layers the concepts are spread over.
        noise: The share of concept cells that hold a wrong value. Later layers read the true one.
        blanks: The share of all cells that are left blank.
        seed: With the three sizes, fixes the network and the draw.

    >>> small = planted(100, inputs=5, concepts=6, depth=3)
    >>> small.table.shape, [len(layer) for layer in small.curriculum]
    ((100, 11), [2, 2, 2])
    >>> small.table.equals(planted(200, inputs=5, concepts=6, depth=3).table.head(100))
    True
    """
    require_at_least(1, rows=rows)
    source = Source(
        inputs=inputs, concepts=concepts, depth=depth, noise=noise, blanks=blanks, seed=seed
    )
    truth, table = source.truth, source.draw(rows).to_native()
    return Planted(
        table, tuple(truth.inputs), tuple(truth.concepts), source.curriculum, _truth=truth
    )


class Source:
    """An endless table from one random network. The arguments are those of `planted`."""

    def __init__(
        self,
        *,
        inputs: int = INPUTS,
        concepts: int = CONCEPTS,
        depth: int = DEPTH,
        noise: float = 0.0,
        blanks: float = 0.0,
        seed: int = 0,
    ) -> None:
        require_at_least(3, inputs=inputs)
        require_at_least(1, concepts=concepts, depth=depth)
        require_at_least(0, seed=seed)
        if concepts < depth:
            raise InputError(f"{depth} layers need at least as many concepts, not {concepts}.")
        for name, share in (("noise", noise), ("blanks", blanks)):
            if not 0 <= share < 1:
                raise InputError(f"The value of {name} must be from 0 to below 1, not {share}.")
        rng = np.random.default_rng(seed)
        self._network = random_network(rng, inputs, concepts, depth)
        self.truth = self._network.graph
        self._noise, self._blanks = noise, blanks
        fields = list(self.truth.fields.values())
        self._shuffled = [fields[place] for place in rng.permutation(len(fields))]
        self._streams = {column.name: rng.spawn(2) for column in fields}

    @property
    def curriculum(self) -> tuple[Layer, ...]:
        layers: dict[int, Layer] = {}
        for name, concept in self.truth.concepts.items():
            layers.setdefault(self.truth.layers[name], {})[name] = list(concept.parents)
        return tuple(layers.values())

    def parts(self, rows: int) -> Iterator[Table]:
        """The next rows, in tables of bounded size."""
        step = max(1, PART_CELLS // len(self._shuffled))
        return (self.draw(min(step, rows - start)) for start in range(0, rows, step))

    def draw(self, rows: int) -> Table:
        """The next rows."""
        scope = self._network.scope.holding(rows, {})
        for name in self.truth.inputs:
            domain, chances = self._network.domains[name], self._streams[name][0].random(rows)
            scope.values[name] = domain[(chances * len(domain)).astype(np.intp)]
        for name, concept in self.truth.concepts.items():
            scope.values[name] = scope.evaluate(concept.rule)
        return Table.of(
            scope.decode(column, self._recorded(column.name, scope.values.pop(column.name)))
            for column in self._shuffled
        )

    def _recorded(self, name: str, true: Floats) -> Floats:
        """A column's cells, with their noise and blanks."""
        own, blanking = self._streams[name]
        cells = true + 0.0  # a copy, and never -0.0
        if self._noise and name in self.truth.concepts:
            domain, chances = self._network.domains[name], own.random(len(true)) / self._noise
            spoilt = chances < 1
            other = (chances[spoilt] * (len(domain) - 1)).astype(np.intp)
            cells[spoilt] = domain[other + (domain[other] >= true[spoilt])]
        if self._blanks:
            cells[blanking.random(len(true)) < self._blanks] = np.nan
        return cells
