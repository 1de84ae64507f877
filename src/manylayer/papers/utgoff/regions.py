"""Section 5.5 and Figure 2: a shallow network can hold the two targets, if it is built by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from matplotlib.figure import Figure

from manylayer.datasets import cards
from manylayer.datasets.stackability import DECK, RANKS, SUITS
from manylayer.papers.baselines.regions import Boundary, region_network, regions
from manylayer.papers.experiment import Bench, Finding, Results
from manylayer.papers.utgoff import trials
from manylayer.report.wiring import COLOURS


@dataclass(frozen=True)
class ConceptMatrix:
    """Every pair of cards, with `c1` down and `c2` across, and the lines that fence some off."""

    pairs: Mapping[str, Sequence[tuple[int, int]]]
    """The `(c1, c2)` that each of two concepts holds for."""
    boundaries: Sequence[Boundary]

    def data(self) -> object:
        return asdict(self)

    def draw(self) -> Figure:
        figure, ends = Figure((6, 6.3), layout="constrained"), (-1, DECK)
        axes = figure.add_subplot(xlim=ends, ylim=ends[::-1], xlabel="c2", ylabel="c1", aspect=1)
        title = f"The two targets and their {len(self.boundaries)} boundaries (Figure 2)"
        axes.set_title(title, loc="left", size=10, weight="bold")
        across, down = zip(*(divmod(pair, DECK) for pair in range(DECK**2)), strict=True)
        axes.plot(across, down, ".", color="0.75", markersize=1.5)
        for a, b, cut in self.boundaries:
            on_line = (cut / b, 0) if b else (0, cut / a)
            axes.axline(on_line, (on_line[0] + a, on_line[1] - b), color=COLOURS[0], linewidth=0.6)
        for (name, pairs), fill in zip(self.pairs.items(), ("black", "white"), strict=True):
            down, across = zip(*pairs, strict=True)
            axes.plot(across, down, "o", color="black", mfc=fill, markersize=4, label=name)
        middles = range(RANKS // 2, DECK, RANKS)
        labels = [f"{suit}s, {RANKS * k}–{RANKS * (k + 1) - 1}" for k, suit in enumerate(SUITS)]
        axes.set_xticks(middles, labels)
        axes.set_yticks(middles, labels, rotation=90, va="center")
        axes.tick_params(length=0, labelsize=9)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
        return figure


def run(bench: Bench) -> Results:
    deck, network, strokes = cards(), region_network(), regions()
    targets = trials.only(deck, trials.STACKABLE)
    answers = network.predict(deck.X)
    boundaries = sorted({boundary for sides in strokes.values() for boundary in sides})
    frontier = bench.repeat(trials.FRONTIER, trials.frontier_on_cards)
    findings = {
        "2/16/12/2, set by construction": [
            Finding("boundaries", [len(boundaries)], "16"),
            Finding("regions", [len(strokes)], "12"),
            Finding("wrong answers", [int((answers != targets.y.to_numpy()).sum())], "0"),
            Finding("connections", [network.wiring.connections]),
        ],
        f"{trials.FRONTIER}, all 33 concepts": trials.frontier_findings(frontier),
    }
    pairs = {name: deck.X.filter(answers[:, k]).rows() for k, name in enumerate(trials.STACKABLE)}
    return Results(findings, {"matrix": ConceptMatrix(pairs, boundaries)})
