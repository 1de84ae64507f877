"""The smallest size that passes a test, where passing is noisy and need not be monotone.

Bisection is quick, but it stops at a size that may have passed by luck. So its answer is only a
candidate, which must pass again on fresh seeds or give way to a larger one.

Phillips and Wiles's protocol is five trials and a 99% interval on their mean accuracy:

>>> from manylayer.samples.intervals import mean_interval
>>> from manylayer.samples.trials import Trials
>>> trials = Trials(lambda size, seed: 1 - 10 / size)
>>> def passes(size):
...     return mean_interval(trials.fresh(size, 5), 0.99).low >= 0.95
>>> sizes = geometric(10, 1500, 36)
>>> candidate = bisect(sizes, passes)
>>> candidate, confirm(sizes, candidate, passes), len(trials.outcomes[candidate])
(202, 202, 10)
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

Test = Callable[[int], bool]
"""A function that says whether a size is enough."""


def geometric(smallest: int, largest: int, count: int) -> list[int]:
    """Up to `count` whole sizes, each about the same multiple of the last."""
    return sorted({round(size) for size in np.geomspace(smallest, largest, count).tolist()})


def bisect(sizes: Sequence[int], passes: Test) -> int | None:
    """A size that passes while the one before it fails, or None if the largest fails."""
    place = bisect_left(sizes, True, key=passes)
    return sizes[place] if place < len(sizes) else None


def confirm(sizes: Sequence[int], candidate: int, passes: Test) -> int | None:
    """The first size to pass, going up from the candidate; `passes` must run fresh trials.

    The strides double, so a curve that creeps along the goal gets few chances to pass by luck.
    """
    onward = sizes[sizes.index(candidate) :]
    last = len(onward) - 1
    places = sorted({0, last, *(2**power for power in range(last.bit_length()))})
    return next((onward[place] for place in places if passes(onward[place])), None)
