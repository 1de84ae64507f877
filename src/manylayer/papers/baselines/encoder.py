"""The threshold network that Phillips and Wiles's bound describes, with its weights set by hand.

Each position has ceil(log2 k) hidden units, which spell its value in binary. An output adds the
bits that its value has and takes away the others, so only that value reaches its threshold. Every
weight between two positions is 0: the network is exact at any order if it is at order 1.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manylayer.tables.column import Floats


class ThresholdLayer(NamedTuple):
    weights: Floats  # (sources, units)
    thresholds: Floats  # (units,)

    def fire(self, sources: ArrayLike) -> NDArray[np.bool_]:
        return np.asarray(np.asarray(sources) @ self.weights > self.thresholds)


class Encoder(NamedTuple):
    """A network that maps each tuple in the local code to itself.

    >>> encoder = Encoder.of(order=1, values=3)
    >>> encoder.hidden.fire([0, 0, 1]).tolist(), encoder.predict([0, 0, 1]).tolist()
    ([False, True], [False, False, True])
    """

    hidden: ThresholdLayer
    output: ThresholdLayer

    @classmethod
    def of(cls, order: int, values: int) -> Self:
        bits = np.arange(values)[:, None] >> np.arange(math.ceil(math.log2(values))) & 1

        def side_by_side(weights: ArrayLike, thresholds: ArrayLike) -> ThresholdLayer:
            apart = np.kron(np.eye(order), np.asarray(weights)).astype(float)
            return ThresholdLayer(apart, np.tile(np.asarray(thresholds), order))

        return cls(
            side_by_side(bits, np.full(bits.shape[1], 0.5)),
            side_by_side(2 * bits.T - 1, bits.sum(axis=1) - 0.5),
        )

    def predict(self, X: ArrayLike) -> NDArray[np.bool_]:
        return self.output.fire(self.hidden.fire(X))
