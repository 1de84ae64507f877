"""The kinds of picture that several experiments draw."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import cycle
from typing import Any, Literal

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from manylayer.model.graph import Graph
from manylayer.model.summary import summarise
from manylayer.report.wiring import COLOURS, draw_wiring

Style = Literal["line", "dashed", "steps", "points"]

_STYLES: dict[Style, dict[str, Any]] = {
    "line": {"marker": "."},
    "dashed": {"marker": ".", "linestyle": "--"},
    "steps": {"drawstyle": "steps-post"},
    "points": {"marker": "*", "markersize": 11, "linestyle": ""},
}


@dataclass(frozen=True)
class NetworkPlot:
    """Which columns each concept of a network reads."""

    title: str
    graph: Graph

    def data(self) -> object:
        return summarise(self.graph)

    def draw(self) -> Figure:
        return draw_wiring(self.graph, self.title)


@dataclass(frozen=True)
class Curve:
    x: Sequence[float]
    y: Sequence[float]
    style: Style = "line"
    event: float | None = None
    """An `x` to mark with a dotted line."""


@dataclass(frozen=True)
class Chart:
    """Named curves on shared axes."""

    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Curve]
    x_scale: str = "linear"

    def data(self) -> object:
        return asdict(self)

    def draw(self) -> Figure:
        figure = Figure((7, 4.4), layout="constrained")
        axes = figure.add_subplot(xlabel=self.x_label, ylabel=self.y_label, xscale=self.x_scale)
        axes.set_title(self.title, loc="left", size=10, weight="bold")
        for (name, curve), colour in zip(self.curves.items(), cycle(COLOURS)):
            axes.plot(curve.x, curve.y, label=name, color=colour, **_STYLES[curve.style])
            if curve.event is not None:
                axes.axvline(curve.event, color=colour, linestyle=":", linewidth=1)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
        return figure
