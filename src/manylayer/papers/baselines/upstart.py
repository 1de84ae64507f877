"""Upstart: a unit that errs gets two daughters, one to correct each kind of mistake.

Each daughter errs less than its parent, so the tree is finite and ends right on every pattern.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from manylayer.papers.baselines import perceptron
from manylayer.papers.baselines.patterns import examples, signed
from manylayer.tables.column import Floats, Mask


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A threshold unit, and its daughters by the answer that each enforces when it fires."""

    weights: Floats
    daughters: dict[bool, "Node"]

    def fires(self, patterns: Floats) -> Mask:
        """A daughter outweighs all the inputs; two that fire together cancel."""
        push = np.zeros(len(patterns))
        for answer, daughter in self.daughters.items():
            push += (1 if answer else -1) * daughter.fires(patterns)
        return np.where(push, push, patterns @ self.weights) > 0

    @property
    def units(self) -> int:
        return 1 + sum(daughter.units for daughter in self.daughters.values())


class Upstart:
    """Frean's Upstart algorithm (1990), for one yes/no label over bits.

    It follows a summary, because the original paper was not at hand. Units are trained as thermal
    perceptrons with a pocket.

    Args:
        epochs: How long each unit is trained.
        seed: Fixes the order of the patterns.

    Attributes:
        root: The output unit, with its descendants.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Upstart().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [False, True, True, False]
    """

    def __init__(self, *, epochs: int = 200, seed: int = 0) -> None:
        self.epochs, self.seed = epochs, seed

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow a tree that is right on every row."""
        self.root = self._grow(*examples(X, y), np.random.default_rng(self.seed))
        return self

    def predict(self, X: ArrayLike) -> Mask:
        """The root's answer for each row."""
        return self.root.fires(signed(X))

    @property
    def units(self) -> int:
        """How many threshold units were grown."""
        return self.root.units

    def _grow(self, patterns: Floats, labels: Mask, rng: np.random.Generator) -> Node:
        pocket = perceptron.better_than_constant(patterns, labels)
        weights = perceptron.train(patterns, labels, pocket, self.epochs, rng)
        wrong = (patterns @ weights > 0) != labels
        daughters = {}
        for answer in (False, True):
            if (needed := wrong & (labels == answer)).any():
                # Where the parent rightly gives this answer, the daughter can do no harm.
                matters = needed | (labels != answer)
                daughters[answer] = self._grow(patterns[matters], needed[matters], rng)
        return Node(weights, daughters)
