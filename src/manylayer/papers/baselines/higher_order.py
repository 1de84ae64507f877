"""A higher-order network: one threshold unit over products of bits, of the lowest order that fits.

The products of one order are far too many to list, but no more of them than there are patterns can
be linearly independent. Multiplying only those by each bit spans the next order, which keeps the
work polynomial.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr
from scipy.optimize import linprog

from manylayer.papers.baselines.patterns import examples, signed
from manylayer.tables.column import Floats, Mask

Monomial = frozenset[int]
"""The columns of a pattern that are multiplied. The empty product is the bias."""


class HigherOrder:
    """After Redding, Kowalczyk and Downs's CHON (1993), for one yes/no label over bits.

    It follows a summary, because the original paper was not at hand: an exact network of minimal
    order, in polynomial time, with nothing to tune. The summary does not say which such network.
    This one has the least total weight among the products tried, so it may generalise differently
    from the original.

    Attributes:
        weights: The weight of each product that is used.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> network = HigherOrder().fit(X, [0, 1, 1, 0])
    >>> network.order, network.predict(X).tolist()
    (2, [False, True, True, False])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Raise the order until the rows can be separated."""
        patterns, labels = examples(X, y)
        terms = [Monomial()]
        while (weights := _separate(products := _products(patterns, terms), labels)) is None:
            basis = [terms[column] for column in _independent(products)]
            grown = (term | {bit} for term in basis for bit in range(1, patterns.shape[1]))
            terms = list(dict.fromkeys([*basis, *grown]))
        self.weights = {term: float(w) for term, w in zip(terms, weights, strict=True) if w}
        return self

    def predict(self, X: ArrayLike) -> Mask:
        """Whether the weighted sum of the products is positive on each row."""
        products = _products(signed(X), list(self.weights))
        return np.asarray(products @ list(self.weights.values()) > 0)

    @property
    def order(self) -> int:
        """The most bits in one product."""
        return max(map(len, self.weights))

    @property
    def units(self) -> int:
        """How many products of several bits there are, plus the threshold unit."""
        return 1 + sum(len(term) > 1 for term in self.weights)


def _products(patterns: Floats, terms: list[Monomial]) -> Floats:
    return np.column_stack([patterns[:, list(term)].prod(axis=1) for term in terms])


def _independent(columns: Floats) -> list[int]:
    """As few of the columns as span them all."""
    _, pivots = qr(columns, mode="r", pivoting=True)
    return sorted(pivots[: np.linalg.matrix_rank(columns)])


def _separate(columns: Floats, labels: Mask) -> Floats | None:
    """The weights of least total magnitude that give every row a margin of 1, if any do."""
    margins = np.where(labels[:, None], columns, -columns)
    result = linprog(
        np.ones(2 * columns.shape[1]), np.hstack([-margins, margins]), -np.ones(len(labels))
    )
    if result.x is None:
        return None
    positive, negative = np.split(result.x, 2)
    return positive - negative
