"""Choose at most one rule for each concept, so that none reads itself and the gain is greatest.

This is structure learning as an integer program. Among any set of concepts, one at least must read
none of the others; such a constraint is added for each cycle that a solution turns out to have.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MANY, SHORT_CYCLE = 100, 6
"""Among so many concepts, a longer cycle is opened greedily, lest it join all into one program."""

MOST_ROUNDS = 200
MOST_NODES = 200
"""Of branch and bound, in one round."""


class ParentSet(NamedTuple):
    """One way to compute a concept."""

    parents: tuple[str, ...]
    gain: float


Choices = tuple[tuple[str, tuple[ParentSet, ...]], ...]


def best_acyclic(
    options: Mapping[str, Sequence[ParentSet]], clusters: set[frozenset[str]]
) -> dict[str, int]:
    """The place of each concept's chosen option. One that is left out has none.

    `clusters` gathers the sets of concepts that were found on cycles, so that a later call need
    not find them again.
    """
    kept = {name: list(own) for name, own in options.items() if own}
    chosen = {n: max(range(len(own)), key=lambda at: own[at].gain) for n, own in kept.items()}
    clusters -= {cluster for cluster in clusters if not kept.keys() >= cluster}
    longest = SHORT_CYCLE if len(kept) > MANY else len(kept)
    for number in count():
        if number < MOST_ROUNDS and (cycles := list(_cycles(kept, chosen, longest))):
            involved = {name for cycle in cycles for name in cycle}
            clusters.update(map(frozenset, cycles), _relations(kept, involved))
        elif cycles := list(_cycles(kept, chosen, len(kept))):
            involved = {_opened(cycle, kept, chosen) for cycle in cycles}
        else:
            break
        for group in _groups(clusters, kept) if number < MOST_ROUNDS else ():
            if not involved.isdisjoint(group):
                own = frozenset(one for one in clusters if not one.isdisjoint(group))
                if best := _solved(tuple((name, tuple(kept[name])) for name in group), own):
                    chosen = {n: at for n, at in chosen.items() if n not in group} | best
    return chosen


def _opened(cycle: list[str], options: dict[str, list[ParentSet]], chosen: dict[str, int]) -> str:
    """Strike out the option on a cycle that is missed least, and tell whose it was."""

    def next_best(name: str) -> tuple[float, int]:
        own = enumerate(options[name])
        return max([(0.0, -1), *((one.gain, at) for at, one in own if at != chosen[name])])

    name = min(cycle, key=lambda name: options[name][chosen[name]].gain - next_best(name)[0])
    gain, at = next_best(name)
    options[name][chosen.pop(name)] = ParentSet((), -1.0)
    if gain > 0:
        chosen[name] = at
    return name


def _groups(clusters: Collection[frozenset[str]], names: Iterable[str]) -> list[list[str]]:
    """The concepts that share constraints, and so must be chosen for together."""
    links: dict[str, set[str]] = defaultdict(set)
    for cluster in clusters:
        for name in cluster:
            links[name] |= cluster
    return _tangles({name: links[name] for name in names if name in links})


def _relations(
    options: Mapping[str, Sequence[ParentSet]], names: Collection[str]
) -> Iterator[frozenset[str]]:
    """The concepts that one relation can be solved for, which is the commonest cycle."""
    for whole in ({name, *one.parents} for name in names for one in options[name]):
        own = [n for n in whole if any({n, *o.parents} == whole for o in options.get(n, ()))]
        yield from [frozenset(own)] * (len(own) > 1)


@lru_cache(maxsize=4096)
def _solved(choices: Choices, constraints: frozenset[frozenset[str]]) -> dict[str, int]:
    """The best choice by which one concept of each cluster reads no other of it."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    options, clusters = dict(choices), sorted(constraints, key=sorted)
    picks = [(name, at) for name, own in options.items() for at in range(len(own))]
    places = {pick: place for place, pick in enumerate(picks)}
    rows = [[places[name, at] for at in range(len(own))] for name, own in options.items()]
    for cluster in clusters:
        inside = (
            (n, at) for n in cluster for at, o in enumerate(options[n]) if cluster & {*o.parents}
        )
        rows.append(sorted(map(places.__getitem__, inside)))
    cells = np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.concatenate(rows)
    matrix = coo_array((np.ones(len(cells[0])), cells), shape=(len(rows), len(picks)))
    most = [1] * len(options) + [len(cluster) - 1 for cluster in clusters]
    # Among equals, the concept that stands later is the one that is computed.
    gains = [round(options[n][at].gain, 3) + 1e-5 * place for place, (n, at) in enumerate(picks)]
    solve = partial(
        milp,
        -np.array(gains),
        constraints=LinearConstraint(matrix.tocsr(), ub=np.array(most)),
        bounds=Bounds(0, 1),
    )
    # The relaxation is much the quicker, and its solution is mostly whole.
    x = solve(options={"presolve": False}).x
    if x is None or not np.allclose(x, x.round()):
        x = solve(
            integrality=np.ones(len(picks), np.int8),
            options={"mip_rel_gap": 0.0, "node_limit": MOST_NODES, "presolve": False},
        ).x
    return {} if x is None else dict(picks[place] for place in np.flatnonzero(x > 0.5))


def _cycles(
    options: Mapping[str, Sequence[ParentSet]], chosen: Mapping[str, int], longest: int
) -> Iterator[list[str]]:
    """Cycles that share no concept and are no longer than this, each the shortest for its first."""
    reads = {name: options[name][chosen[name]].parents for name in options if name in chosen}
    for group in (group for group in _tangles(reads) if len(group) > 1):
        free = set(group)
        for start in (name for name in group if name in free):
            paths, seen = [[start]], {start}
            for path in paths:
                if start in reads[path[-1]]:
                    free.difference_update(path)
                    yield path
                    break
                fresh = [name for name in reads[path[-1]] if name in free and name not in seen]
                seen.update(fresh)
                paths += [[*path, name] for name in fresh if len(path) < longest]


def _tangles(reads: Mapping[str, Collection[str]]) -> list[list[str]]:
    """The strongly connected components, with their members in the given order."""
    at = {name: place for place, name in enumerate(reads)}
    edges = np.array([(at[n], at[p]) for n in at for p in reads[n] if p in at], np.intp).reshape(
        -1, 2
    )
    links = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(len(at), len(at)))
    groups: dict[int, list[str]] = {}
    for name, label in zip(at, connected_components(links, connection="strong")[1], strict=True):
        groups.setdefault(int(label), []).append(name)
    return list(groups.values())
