"""The networks that the papers compare with, which are told the targets and nothing in between."""

from manylayer.papers.baselines.backprop import Backprop
from manylayer.papers.baselines.higher_order import HigherOrder
from manylayer.papers.baselines.regions import region_network
from manylayer.papers.baselines.tiling import Tiling
from manylayer.papers.baselines.upstart import Upstart
from manylayer.papers.baselines.wiring import Wiring

__all__ = ["Backprop", "HigherOrder", "Tiling", "Upstart", "Wiring", "region_network"]
