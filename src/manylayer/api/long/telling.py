"""Which of a rule's misses could teach the learner something.

Wrong cells fall anywhere. A rare branch gathers its misses at one value of a column, or between two
neighbouring values of the sample. Those are fed back, and so are the misses that lie nearer to a
threshold than any row shown, and keys that a lookup has never seen. Of the rest the learner gets a
few, lest it take a near rule for none.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from manylayer.api.long.trial import Record, Rows, Trial
from manylayer.graph.concept import Concept
from manylayer.graph.evaluation import Scope
from manylayer.graph.expression import Bands, Expr, Lookup, Op, walk, weighted
from manylayer.graph.prediction import Mask
from manylayer.tables.column import Floats

FEW_SEEN = 64
"""A learner that has seen so many misses and found no rule in them will find none in a few more."""

POINTED = 256
"""The most misses that a rule feeds back in a round for where they lie."""

SCATTERED_SHARE = 0.007
"""And the most that it feeds back at random, as a share of the rows shown that state its column."""

PER_KEY = 3
"""Enough to outvote a wrong cell."""

DENSER, SURPRISE = 10.0, 20.0
"""A gathering is so many times as dense as chance would make it, and unlikely by so many nats."""


class Telling(NamedTuple):
    """The misses to feed back, of which there may be none."""

    rows: Rows
    pointed: Rows
    """Those of them that are unlikely to be wrong cells."""


def telling(concept: Concept, record: Record, trial: Trial, most: int) -> Telling:
    """`most` bounds the rows of each kind, but not the new keys."""
    missed, shown = trial.scope_of(record.drawn), trial.scope_of(trial.shown)
    chosen, pointed = np.zeros((2, missed.rows), np.bool_)
    if missed.rows:
        for name in trial.fields.keys() - {concept.name}:
            pointed |= _gathered(missed.values[name], trial.fair.values[name])
        for margin in _margins(concept.rule):
            pointed |= _closest(missed.evaluate(margin), shown.evaluate(margin))
        pointed &= pointed.cumsum() <= min(POINTED, most)
        if record.seen < FEW_SEEN:
            stated = np.count_nonzero(~np.isnan(shown.values[concept.name]))
            chosen[: min(math.ceil(SCATTERED_SHARE * stated), most)] = True
        for node in walk(concept.rule):
            if isinstance(node, Lookup):
                chosen |= _new_keys(node, missed, shown)
    return Telling(record.drawn.where(chosen | pointed), record.drawn.where(pointed))


def _margins(rule: Expr) -> Iterator[Expr]:
    """For each of a rule's thresholds, how far above it a row is."""
    for node in walk(rule):
        match node:
            case Bands(of, bands):
                yield from (weighted([(1, of)], -band.cut) for band in bands)
            case Op("<" | "<=" | ">" | ">=", (a, b)):
                yield weighted([(1, a), (-1, b)])


def _closest(missed: Floats, shown: Floats) -> Mask:
    """The misses whose margin is smaller than that of any row shown on their side."""
    low, high = shown[shown < 0].max(initial=-np.inf), shown[shown > 0].min(initial=np.inf)
    between: Mask = (low < missed) & (missed < high)
    return between & (missed != 0) if (shown == 0).any() else between


def _gathered(missed: Floats, fair: Floats) -> Mask:
    """The misses that crowd at one of the sample's values, or in one gap between them."""
    distinct, counts = np.unique(fair, return_counts=True)
    below, above = np.searchsorted(distinct, missed), np.searchsorted(distinct, missed, "right")
    spots = below + above
    here, sampled = np.bincount(spots)[spots], np.append(counts, 0)[below] * (above > below)
    # By chance, a row at a spot is one of the misses as often as any row is.
    chance, share = len(missed) / (len(missed) + len(fair)), here / (here + sampled)
    others = np.log(np.where(sampled > 0, 1 - share, 1) / (1 - chance))
    surprise = here * np.log(share / chance) + sampled * others
    return np.asarray((here * len(fair) > DENSER * sampled * len(missed)) & (surprise > SURPRISE))


def _new_keys(lookup: Lookup, missed: Scope, shown: Scope) -> Mask:
    """The first few misses with each combination of keys that the learner has not been shown."""
    keys = np.hstack([[scope.evaluate(key) for key in lookup.keys] for scope in (missed, shown)])
    codes = np.zeros(keys.shape[1], np.intp)
    for key in keys:
        places = np.unique(key, return_inverse=True)[1]
        codes = np.unique(codes * len(codes) + places, return_inverse=True)[1]
    own = codes[: missed.rows]
    order, turns = np.argsort(own, kind="stable"), np.empty(missed.rows, np.intp)
    turns[order] = np.arange(missed.rows) - np.searchsorted(own[order], own[order])
    return (turns < PER_KEY) & ~np.isin(own, codes[missed.rows :])
