"""Tiling: add layers until the first unit of one is right on every pattern.

That unit is the layer's master. The others are added until the layer is faithful, so that patterns
with different labels have different codes. The next master can then always err less than this one.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from manylayer.papers.baselines import perceptron
from manylayer.papers.baselines.patterns import examples, signed
from manylayer.tables.column import Floats, Mask


class Tiling:
    """Mézard and Nadal's Tiling algorithm (1989), for one yes/no label over bits.

    It follows a summary, because the original paper was not at hand. Units are trained as thermal
    perceptrons with a pocket.

    Args:
        epochs: How long each unit is trained.
        seed: Fixes the order of the patterns.

    Attributes:
        layers: Each layer's weights, shaped `(1 + width below, units)`, the master's first.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Tiling().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [False, True, True, False]
    """

    def __init__(self, *, epochs: int = 200, seed: int = 0) -> None:
        self.epochs, self.seed = epochs, seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow a network that is right on every row."""
        patterns, labels = examples(X, y)
        rng = np.random.default_rng(self.seed)
        self.layers: list[Floats] = []
        pocket = perceptron.better_than_constant(patterns, labels)
        while True:
            layer = perceptron.train(patterns, labels, pocket, self.epochs, rng)[:, None]
            wrong = np.flatnonzero((patterns @ layer[:, 0] > 0) != labels)
            while (mixed := _smallest_mixed_class(patterns @ layer > 0, labels)) is not None:
                part = patterns[mixed], labels[mixed]
                pocket = perceptron.better_than_constant(*part)  # So the class is sure to split.
                layer = np.column_stack([layer, perceptron.train(*part, pocket, self.epochs, rng)])
            self.layers.append(layer)
            if not len(wrong):
                return self
            patterns = signed(patterns @ layer > 0)
            pocket = _master_but_for(patterns[wrong[0]])

    def predict(self, X: ArrayLike) -> Mask:
        """The last master's answer for each row."""
        bits = np.asarray(X)
        for layer in self.layers:
            bits = signed(bits) @ layer > 0
        return bits[:, 0]

    @property
    def units(self) -> int:
        """How many threshold units were grown."""
        return sum(layer.shape[1] for layer in self.layers)


def _smallest_mixed_class(codes: Mask, labels: Mask) -> Mask | None:
    """The fewest patterns that share a code but not a label; None if the codes are faithful."""
    _, group, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    positives = np.bincount(group, labels)
    mixed = np.flatnonzero((positives > 0) & (positives < sizes))
    return group == mixed[sizes[mixed].argmin()] if len(mixed) else None


def _master_but_for(code: Floats) -> Floats:
    """Weights that copy the master below on every code but this one, where they overrule it."""
    weights = -float(code[1]) * code
    weights[1] = len(code) - 2
    return weights
