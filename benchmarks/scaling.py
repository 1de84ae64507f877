"""How learning time grows with rows, columns and concepts, on planted networks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from benchmarks.learning_time import seconds_to_learn
from benchmarks.measuring import isolated
from benchmarks.options import Bar, Options, Table, chosen, judged, tell
from benchmarks.recovery import Problem, Shape

CURVES = {
    "rows": [Shape(rows, 20, 30, 5) for rows in (1000, 3000, 10_000, 30_000, 100_000)],
    "inputs": [Shape(5000, inputs, 30, 5) for inputs in (30, 100, 300, 1000)],
    "concepts": [Shape(5000, 50, concepts, 10) for concepts in (10, 30, 100, 300)],
}
"""Under the size that varies. The point two further on is always ten times as large."""
QUICK_CURVES = {
    "rows": [Shape(rows, 5, 2, 2) for rows in (100, 300, 1000)],
    "inputs": [Shape(200, inputs, 2, 2) for inputs in (3, 10, 30)],
    "concepts": [Shape(200, 5, concepts, 1) for concepts in (1, 3, 10)],
}
MOST_FOR_TENFOLD = {"rows": 10, "concepts": 15}
HEADER = (
    *("Varying", "Rows", "Inputs", "Concepts", "Layers"),
    *("Learning, s", "Time / a tenth's", "Right from the inputs, %"),
)


def run(options: Options) -> Iterator[Table]:
    curves, rows, bars, points = QUICK_CURVES if options.quick else CURVES, [], [], {}
    for axis in chosen(options.cases, curves):
        tell(f"varying the {axis}")
        shapes = curves[axis]
        problems = [Problem(shape, options.scratch, options.seed) for shape in shapes]
        times, _ = isolated(partial(seconds_to_learn, [p.lesson for p in problems], options.jobs))
        growth = [later / earlier for earlier, later in zip(times, times[2:], strict=False)]
        lines = zip(shapes, times, [None, None, *growth], problems, strict=True)
        rows += [[axis, *shape, s, g, 100 * p.marks().from_inputs] for shape, s, g, p in lines]
        points[axis] = [getattr(shape, axis) for shape in shapes], times
        if most := MOST_FOR_TENFOLD.get(axis):
            bars.append(Bar(f"Time for ten times the {axis}, at worst", max(growth), most=most))
    yield Table(HEADER, rows)
    yield from judged(bars, options)
    _plot(points, options.out / "scaling.png")


def _plot(points: Mapping[str, tuple[Sequence[int], Sequence[float]]], path: Path) -> None:
    figure = Figure((3 * len(points) + 0.5, 3.2), layout="constrained")
    panels = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
    for axes, (axis, (sizes, times)) in zip(panels, points.items(), strict=True):
        axes.loglog(sizes, times, marker="o", label="measured")
        linear = [times[0] * size / sizes[0] for size in sizes]
        axes.loglog(sizes, linear, ":", color="0.4", label="in proportion")
        axes.set_xlabel(axis)
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes], size=8)
        axes.set_xticks([], minor=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    panels[0].set_ylabel("seconds to learn")
    panels[0].yaxis.set_major_formatter("{x:g}")
    panels[0].yaxis.set_minor_formatter(NullFormatter())
    panels[0].legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    tell(f"Saved the plot to {path}")
