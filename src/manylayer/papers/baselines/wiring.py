"""Which units of a feed-forward network read which.

The nodes are numbered in one sequence: the inputs, then the units, each after all that it reads,
with the outputs last. One square mask then describes any depth and any skipped layer.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from manylayer.errors import InputError


@dataclass(frozen=True, slots=True, eq=False)
class Wiring:
    """The shape of a network. Every unit has a bias besides.

    Attributes:
        mask: `mask[source, unit]` says whether `unit` reads `source`.
        inputs: How many of the first nodes are inputs.
        outputs: How many of the last nodes are outputs.
    """

    mask: NDArray[np.bool_]
    inputs: int
    outputs: int

    def __post_init__(self) -> None:
        if min(self.inputs, self.outputs) < 1 or self.inputs + self.outputs > len(self.mask):
            raise InputError("A network needs inputs and outputs. Give at least one of each.")
        if np.tril(self.mask).any() or self.mask[:, : self.inputs].any():
            raise InputError("Only units read, and only earlier nodes. Put each after its sources.")

    @classmethod
    def layered(cls, *widths: int) -> Self:
        """Layers of these widths, from inputs to outputs, each reading all of the one before.

        >>> Wiring.layered(2, 16, 12, 2).connections
        278
        """
        layer = np.repeat(np.arange(len(widths)), widths)
        return cls(layer[:, None] + 1 == layer, widths[0], widths[-1])

    @classmethod
    def named(
        cls, inputs: Sequence[str], parents: Mapping[str, Iterable[str]], outputs: int
    ) -> Self:
        """Units that read their `parents`, in that order; the last `outputs` are the outputs.

        >>> Wiring.named(["a", "b"], {"both": ["a", "b"], "xor": ["a", "b", "both"]}, 1).connections
        7
        """
        node = {name: number for number, name in enumerate([*inputs, *parents])}
        mask = np.zeros((len(node), len(node)), dtype=bool)
        for unit, sources in parents.items():
            mask[[node[source] for source in sources], node[unit]] = True
        return cls(mask, len(inputs), outputs)

    @property
    def connections(self) -> int:
        """How many weights there are, biases included."""
        return int(self.mask.sum()) + len(self.mask) - self.inputs

    @property
    def layer_bounds(self) -> list[int]:
        """Cuts the nodes into the inputs, then runs of units that do not read one another.

        >>> Wiring.layered(2, 16, 12, 2).layer_bounds
        [0, 2, 18, 30, 32]
        """
        bounds = [0, self.inputs]
        for unit in range(self.inputs, len(self.mask)):
            if self.mask[bounds[-1] :, unit].any():
                bounds.append(unit)
        return [*bounds, len(self.mask)]
