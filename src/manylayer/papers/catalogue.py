"""Every experiment, in the order of the papers."""

from difflib import get_close_matches

from manylayer.errors import InputError
from manylayer.papers import clumps_growth, clumps_shared, lifelong, transfer
from manylayer.papers.experiment import Experiment
from manylayer.papers.phillips import bound, codes, growth, memories
from manylayer.papers.utgoff import (
    backprop,
    curriculum,
    larger_task,
    ordered,
    regions,
    reuse,
    stl_cards,
    two_clumps,
)

EXPERIMENTS = (
    Experiment("curriculum", "Cards taught a layer at a time (5.2, 5.3)", curriculum.run),
    Experiment("backprop", "Backpropagation on the cards' two targets (5.4)", backprop.run),
    Experiment("regions", "A 2/16/12/2 network with weights set by hand (5.5)", regions.run),
    Experiment("reuse", "Learning bank_stackable after column_stackable (5.5)", reuse.run),
    Experiment("stl-cards", "STL on all the card concepts (6.2)", stl_cards.run_all),
    Experiment("stl-reduced", "STL without the cards' intervals (6.3)", stl_cards.run_reduced),
    Experiment("clumps", "STL on two-clumps, with both ways to prune (7)", two_clumps.run_pruning),
    Experiment("clumps-accuracy", "Accuracy against training size (7)", two_clumps.run_accuracy),
    Experiment("combined", "Cards and two-clumps in one stream (8)", larger_task.run),
    Experiment("ordered", "STL on a stream ordered as a curriculum (9)", ordered.run),
    Experiment("tuples-memories", "Generalisations from 50 tuples (Figure 1)", memories.run),
    Experiment("tuples-bound", "The bound, its crossover and its encoder (2)", bound.run),
    Experiment("tuples", "Examples and updates against N (Figures 2, 3)", growth.run_orders),
    Experiment("tuples-codes", "The local code against the block code (3)", codes.run),
    Experiment("tuples-values", "Examples against k (4)", growth.run_values),
    Experiment(
        "clumps-growth", "Both papers: flat and layered as the ring grows", clumps_growth.run
    ),
    Experiment("clumps-shared", "Two-clumps with shared rules, and without", clumps_shared.run),
    Experiment("transfer", "Three-card poker after cards, and from nothing", transfer.run),
    Experiment(
        "lifelong", "Both papers: 30 tables with a growing library, and without", lifelong.run
    ),
)


def select(name: str) -> list[Experiment]:
    """The experiment of that name, or every one for `all`."""
    if chosen := [experiment for experiment in EXPERIMENTS if name in (experiment.name, "all")]:
        return chosen
    close = get_close_matches(name, [experiment.name for experiment in EXPERIMENTS], n=1)
    cure = f"Did you mean {close[0]!r}?" if close else "Leave out the name to list them."
    raise InputError(f"There is no experiment {name!r}. {cure}")
