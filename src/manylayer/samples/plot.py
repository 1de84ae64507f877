"""The learning curve: the deciding measure in full, and the others as plain lines."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from manylayer.report.wiring import COLOURS
from manylayer.samples.answer import Answer, Outlook
from manylayer.samples.listing import decisive, headline
from manylayer.words import printable

LONGEST_NAME = 30


def draw(answer: Answer) -> Figure:
    figure, main = Figure((7.5, 4.8), layout="constrained"), decisive(answer)
    metrics = {"R²" if one.measure.metric == "r2" else "accuracy" for one in answer.outlooks}
    y_label = f"{' or '.join(sorted(metrics, reverse=True))} on unseen rows"
    axes = figure.add_subplot(xscale="log", xlabel="training rows", ylabel=y_label)
    axes.set_title(headline(answer), loc="left", size=10, weight="bold")
    _draw_main(axes, main, reach=1.5 * answer.high if answer.high else 8 * main.curve[-1].rows)
    others = [one for one in answer.ranked if one is not main]
    for one, colour in zip(others, COLOURS[1:], strict=False):
        sizes, scores = [point.rows for point in one.curve], [point.score for point in one.curve]
        axes.plot(sizes, scores, color=colour, linewidth=1, label=_name(one))
    axes.axhline(main.measure.goal, color="black", linewidth=1, label="goal")
    axes.axhline(main.measure.baseline, color="0.4", linestyle=":", label="baseline")
    if answer.rows and answer.high:
        axes.axvspan(answer.low, answer.high, color="0.92", zorder=0, label="answer and range")
        axes.axvline(answer.rows, color="0.4", linewidth=1)
    axes.set_ylim(top=1.01)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _draw_main(axes: Axes, outlook: Outlook, reach: float) -> None:
    """Draw the main measure's runs, mean and interval, and any forecast up to `reach` rows."""
    colour = COLOURS[0]
    sizes, scores, lows, highs, _ = zip(*outlook.curve, strict=True)
    axes.plot(sizes, scores, color=colour, marker="o", markersize=4, label=_name(outlook))
    axes.fill_between(sizes, lows, highs, color=colour, alpha=0.15, linewidth=0)
    runs = np.array([(point.rows, run) for point in outlook.curve for run in point.runs])
    axes.scatter(
        runs[:, 0], runs[:, 1], s=6, color=colour, alpha=0.35, linewidth=0, label="single runs"
    )
    if outlook.forecast:
        ahead = np.array(outlook.forecast.projection)
        x, low, middle, high = ahead[:, (ahead[0] >= sizes[-1]) & (ahead[0] <= reach)]
        axes.plot(x, middle, color=colour, linestyle="--", label="extrapolated")
        axes.fill_between(x, low, high, color=colour, alpha=0.08, linewidth=0)


def _name(outlook: Outlook) -> str:
    name = printable(outlook.measure.name)
    # The space keeps Matplotlib from hiding a name that starts with an underscore.
    return " " * name.startswith("_") + name[:LONGEST_NAME] + "…" * (len(name) > LONGEST_NAME)
