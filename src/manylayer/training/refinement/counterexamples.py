"""Choosing the misses of a rule from which the learner could find a better one.

Wrong cells fall anywhere. A rare branch gathers its misses at one value of a column, or between two
neighbouring values of the sample. Those are fed back, and so are the misses that lie nearer to a
threshold than any row shown, and keys that a lookup has never seen. Of the rest the learner gets a
few, lest it take a near rule for none.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Bands, Expr, Lookup, Op, walk, weighted
from manylayer.model.concept import Concept
from manylayer.tables.column import Floats, Kind, Mask, Places
from manylayer.training.refinement import sample
from manylayer.training.refinement.verification import CodedRows, MissedRows, Verifier

FEW_SEEN = 64
"""A learner that has seen so many misses and found no rule in them will find none in a few more."""

POINTED = 256
"""The most misses that a rule feeds back in a round for where they lie."""

SCATTERED_SHARE = 0.007
"""The most misses fed back at random, as a share of the shown rows that state the column."""

LEAST_FED = 16
"""The bounds on what a rule feeds back shrink when many rules fail, but not below this."""

PER_KEY = 3
"""The misses fed back for each new key of a lookup: enough to outvote a wrong cell."""

DENSER, SURPRISE = 10.0, 20.0
"""A gathering is so many times as dense as chance would make it, and unlikely by so many nats."""


class Counterexamples(NamedTuple):
    """The misses of one rule that are fed back."""

    rows: CodedRows
    pointed: CodedRows
    """The rows among them that are unlikely to be wrong cells."""


def counterexamples(
    concepts: Mapping[str, Concept],
    misses: Mapping[str, MissedRows],
    verifier: Verifier,
    *,
    at_random: bool,
) -> dict[str, Counterexamples]:
    """The misses that each rule feeds back. New keys aside, they at most double the sample."""
    drawn = {name: rows for name, own in misses.items() if len((rows := own.drawn()).places)}
    shown, most = (
        verifier.scope_of(verifier.shown),
        max(sample.ROWS // max(len(drawn), 1), LEAST_FED),
    )
    found = {}
    for (name, rows), pointed in zip(drawn.items(), _gatherings(drawn, verifier), strict=True):
        rule, missed = concepts[name].rule, verifier.scope_of(rows)
        for margin in _margins(rule):
            pointed[_closest(missed.evaluate(margin), shown.evaluate(margin))] = True
        pointed[pointed.cumsum() > min(POINTED, most)] = False
        chosen = pointed.copy()
        if at_random and misses[name].seen < FEW_SEEN:
            stated = np.count_nonzero(~np.isnan(shown.values[name]))
            chosen[: min(math.ceil(SCATTERED_SHARE * stated), most)] = True
        for lookup in (node for node in walk(rule) if isinstance(node, Lookup)):
            chosen |= _new_keys(lookup, missed, shown)
        if chosen.any():
            found[name] = Counterexamples(rows.where(chosen), rows.where(pointed))
    return found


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


def _gatherings(drawn: Mapping[str, CodedRows], verifier: Verifier) -> list[Mask]:
    """For each rule, the misses that gather in some column other than its own."""
    if not drawn:
        return []
    sizes = np.array([len(rows.places) for rows in drawn.values()])
    owners, numbers = np.repeat(np.arange(len(sizes)), sizes), {n: k for k, n in enumerate(drawn)}
    gathered = np.zeros(len(owners), np.bool_)
    for column, (name, fair) in enumerate(verifier.sample.values.items()):
        if verifier.fields[name].kind is Kind.TEXT:
            continue  # its codes are in no order that rows could crowd in
        missed = np.concatenate([rows.values[column] for rows in drawn.values()])
        gathered |= _gathered(missed, owners, sizes, fair) & (owners != numbers.get(name, -1))
    return np.split(gathered, sizes.cumsum()[:-1])


def _gathered(missed: Floats, owners: Places, sizes: Places, fair: Floats) -> Mask:
    """The misses that crowd, with others of their rule, at a value of the sample or in a gap."""
    distinct, counts = np.unique(fair, return_counts=True)
    # Even spots are the gaps, and odd ones the values between them.
    width, sampled = 2 * len(distinct) + 1, np.insert(counts, np.arange(len(counts) + 1), 0)
    spots = np.searchsorted(distinct, missed) + np.searchsorted(distinct, missed, "right")
    crowds, crowd_of, here = np.unique(
        owners * width + spots, return_inverse=True, return_counts=True
    )
    misses, there = sizes[crowds // width], sampled[crowds % width]
    # By chance, a row at a spot is one of the misses as often as any row is.
    chance, share = misses / (misses + len(fair)), here / (here + there)
    others = np.log(np.where(there > 0, 1 - share, 1) / (1 - chance))
    surprise = here * np.log(share / chance) + there * others
    is_dense = here * len(fair) > DENSER * there * misses
    return np.asarray(is_dense & (surprise > SURPRISE))[crowd_of]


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
