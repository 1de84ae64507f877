"""Backpropagation: sigmoid units, squared error, and an update after every pattern.

The kernels go source by source. Going up, a node adds its share to the units that it feeds; coming
down, it collects its blame from them. So one loop serves every wiring, each step runs along one row
of the weights, and an input of 0 costs next to nothing.
"""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manylayer.compiling import kernel
from manylayer.errors import InputError
from manylayer.papers.baselines.wiring import Wiring

Singles = NDArray[np.float32]

ONE, TWO = np.float32(1), np.float32(2)
SATURATED = np.float32(30)
"""A sigmoid is flat beyond this sum."""

# These two flags let a sum be taken in any order. NaN keeps its meaning.
_kernel = kernel(forceinline=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Net(NamedTuple):
    """A network's state, with nodes numbered as in its `Wiring`."""

    weights: Singles  # (nodes, nodes), from source to unit
    biases: Singles  # (nodes,)
    mask: Singles  # (nodes, nodes), 1 where there is a weight
    # (layers, 4), the range of a layer's nodes and the range of the units that it feeds. Unsigned
    # indices need no check for wrapping around, which would keep the loops from being vectorised.
    layers: NDArray[np.uint64]
    listed: NDArray[np.uint64]  # (nodes,), room to work in


class Backprop:
    """A network of sigmoid units, trained until every output is on the right side of 0.5.

    Args:
        wiring: Which units read which.
        rate: The step size.
        max_epochs: When one call of `fit` gives up.
        spread: Weights and biases start uniform within this distance of 0.
        seed: Fixes the first weights and the order of the patterns.

    Attributes:
        net: The weights and biases.
        epochs: How many passes over the patterns have been made.
        updates: How many patterns have been presented, each followed by one update.
        loaded: Whether the last `fit` ended with every training output right.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> network = Backprop(Wiring.layered(2, 4, 1), rate=2, spread=1).fit(X, y)
    >>> network.loaded, network.predict(X).ravel().tolist()
    (True, [False, True, True, False])
    """

    def __init__(
        self,
        wiring: Wiring,
        *,
        rate: float = 0.3,
        max_epochs: int = 2000,
        spread: float = 0.1,
        seed: int = 0,
    ) -> None:
        self.wiring, self.rate, self.max_epochs = wiring, rate, max_epochs
        self._rng = np.random.default_rng(seed)
        self.net = _random_net(wiring, spread, self._rng)
        self.epochs = self.updates = 0
        self.loaded = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train from the present weights, in a new order each epoch. Targets are 0 or 1."""
        X, y = _patterns(X, self.wiring.inputs), _patterns(y, self.wiring.outputs)
        if len(X) != len(y):
            raise InputError(f"X has {len(X)} rows and y has {len(y)}. Give as many of each.")
        last = self.epochs + self.max_epochs
        while not (loaded := _all_right(self.net, X, y)) and self.epochs < last:
            _epoch(self.net, X, y, self._rng.permutation(len(X)), np.float32(self.rate))
            self.epochs += 1
            self.updates += len(X)
        self.loaded = loaded
        return self

    def activations(self, X: ArrayLike) -> Singles:
        """Every node's value on each pattern, shaped `(patterns, nodes)`."""
        return _activations(self.net, _patterns(X, self.wiring.inputs))

    def predict(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each output is above 0.5, shaped `(patterns, outputs)`."""
        return self.activations(X)[:, -self.wiring.outputs :] > 0.5


def _random_net(wiring: Wiring, spread: float, rng: np.random.Generator) -> Net:
    mask = wiring.mask.astype(np.float32, order="C")
    weights = rng.uniform(-spread, spread, mask.shape).astype(np.float32) * mask
    biases = rng.uniform(-spread, spread, len(mask)).astype(np.float32)
    layers = []
    for start, stop in pairwise(wiring.layer_bounds):
        fed = np.flatnonzero(mask[start:stop].any(axis=0))
        layers.append((start, stop, fed[0], fed[-1] + 1) if len(fed) else (start, stop, 0, 0))
    return Net(weights, biases, mask, np.array(layers, np.uint64), np.zeros(len(mask), np.uint64))


def _patterns(values: ArrayLike, width: int) -> Singles:
    """The patterns as the kernels take them. Those check no index, so the width is checked."""
    array = np.array(values, dtype=np.float32, order="C")
    array = array[:, None] if array.ndim == 1 else array
    if array.shape[1:] != (width,):
        raise InputError(f"The wiring takes {width} columns here, not an array of {array.shape}.")
    return array


@_kernel
def _sigmoid(total: np.float32) -> np.float32:
    """1 / (1 + exp(-total)) in plain arithmetic, since a call to `exp` cannot be vectorised.

    With g(x) = exp(x) - 1, a short series gives g(x / 128), and g(2x) = g(x) (g(x) + 2).
    """
    x = min(max(total, -SATURATED), SATURATED) * np.float32(-1 / 128)
    g = x * (ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
    for _ in range(7):
        g *= g + TWO
    return np.float32(ONE / (g + TWO))


@_kernel
def _forward(net: Net, x: Singles, value: Singles) -> None:
    """Fill `value` with each node's activation. A unit's cell holds its sum until its turn."""
    for node in range(len(value)):
        value[node] = net.biases[node]
    for node in range(len(x)):
        value[node] = x[node]
    for layer, (start, stop, fed_start, fed_stop) in enumerate(net.layers):
        if layer > 0:
            for node in range(start, stop):
                value[node] = _sigmoid(value[node])
        if fed_start < fed_stop:
            for k in range(_list_active(net, value, start, stop)):
                node = net.listed[k]
                active = value[node]
                for unit in range(fed_start, fed_stop):
                    value[unit] += active * net.weights[node, unit]


@_kernel
def _list_active(net: Net, value: Singles, start: np.uint64, stop: np.uint64) -> int:
    """Put a layer's nonzero nodes in `net.listed` and count them, with no branch to mispredict."""
    count = 0
    for node in range(start, stop):
        net.listed[count] = node
        count += int(value[node] != 0)
    return count


@_kernel
def _backward(net: Net, value: Singles, step: Singles) -> None:
    """Descend the error. `step` comes with the outputs' errors times the rate, and 0 elsewhere."""
    for layer in range(len(net.layers) - 1, -1, -1):
        start, stop, fed_start, fed_stop = net.layers[layer]
        if fed_start < fed_stop:
            for k in range(_list_active(net, value, start, stop)):
                node = net.listed[k]
                active, blame = value[node], np.float32(0)
                for unit in range(fed_start, fed_stop):
                    blame += net.weights[node, unit] * step[unit]
                    net.weights[node, unit] += active * step[unit] * net.mask[node, unit]
                step[node] += blame
        if layer > 0:
            for node in range(start, stop):
                step[node] *= value[node] * (ONE - value[node])
                net.biases[node] += step[node]


@_kernel
def _epoch(net: Net, X: Singles, y: Singles, order: NDArray[np.int64], rate: np.float32) -> None:
    value, step = np.empty_like(net.biases), np.empty_like(net.biases)
    outputs, errors = value[-y.shape[1] :], step[-y.shape[1] :]
    for pattern in order:
        _forward(net, X[pattern], value)
        step[:] = 0
        for output in range(len(outputs)):
            errors[output] = rate * (y[pattern, output] - outputs[output])
        _backward(net, value, step)


@_kernel
def _all_right(net: Net, X: Singles, y: Singles) -> bool:
    """Whether every output is right. It stops at the first wrong one, so it is mostly cheap."""
    value = np.empty_like(net.biases)
    for pattern in range(len(X)):
        _forward(net, X[pattern], value)
        for output, active in enumerate(value[-y.shape[1] :]):
            if (active > 0.5) != (y[pattern, output] > 0.5):
                return False
    return True


@_kernel
def _activations(net: Net, X: Singles) -> Singles:
    values = np.empty((len(X), len(net.biases)), np.float32)
    for pattern in range(len(X)):
        _forward(net, X[pattern], values[pattern])
    return values
