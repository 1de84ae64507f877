"""Tables with known answers: the domains of the two papers, and random planted networks."""

from manylayer.datasets.aggregate import combined
from manylayer.datasets.association import tuples
from manylayer.datasets.dataset import Dataset
from manylayer.datasets.planting import planted
from manylayer.datasets.rings import clumps
from manylayer.datasets.stackability import cards

__all__ = ["Dataset", "cards", "clumps", "combined", "planted", "tuples"]


def __dir__() -> list[str]:
    return __all__
