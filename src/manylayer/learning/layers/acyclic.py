"""Choose at most one rule for each concept, so that none reads itself and the gain is greatest.

This is structure learning as an integer program. Among any set of concepts, one at least must read
none of the others; such a constraint is added for each cycle that a solution turns out to have.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MOST_ROUNDS = 60
MOST_NODES = 200
"""Of branch and bound, in one round."""


class ParentSet(NamedTuple):
    """One way to compute a concept."""

    parents: tuple[str, ...]
    gain: float


def best_acyclic(options: Mapping[str, Sequence[ParentSet]]) -> dict[str, int]:
    """The place of each concept's chosen option. One that is left out has none."""
    options = {name: own for name, own in options.items() if own}
    chosen: dict[str, int] = {}
    for group in _tangles({n: {p for o in own for p in o.parents} for n, own in options.items()}):
        chosen |= _untangled(tuple((name, tuple(options[name])) for name in group))
    return chosen


@lru_cache(maxsize=256)
def _untangled(tangle: tuple[tuple[str, tuple[ParentSet, ...]], ...]) -> dict[str, int]:
    """The best choice among concepts that can all reach each other."""
    options = dict(tangle)
    chosen = {
        name: max(range(len(own)), key=lambda at: own[at].gain) for name, own in options.items()
    }
    # One relation, solved for each of its columns, is the commonest cycle.
    relations = ({name, *one.parents} & options.keys() for name in options for one in options[name])
    clusters = dict.fromkeys(frozenset(one) for one in relations if len(one) > 1)
    for _ in range(MOST_ROUNDS):
        if not (cycles := list(_cycles(options, chosen))):
            return chosen
        clusters |= dict.fromkeys(map(frozenset, cycles))
        chosen = _solved(options, list(clusters)) or chosen
    while cycles := list(_cycles(options, chosen)):
        del chosen[min(cycles[0], key=lambda name: options[name][chosen[name]].gain)]
    return chosen


def _solved(
    options: Mapping[str, Sequence[ParentSet]], clusters: list[frozenset[str]]
) -> dict[str, int]:
    from scipy.optimize import Bounds, LinearConstraint, milp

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
    result = milp(
        -np.array(gains),
        constraints=LinearConstraint(matrix.tocsr(), ub=np.array(most)),
        integrality=np.ones(len(picks), np.int8),
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0.0, "node_limit": MOST_NODES},
    )
    return (
        {} if result.x is None else dict(picks[place] for place in np.flatnonzero(result.x > 0.5))
    )


def _cycles(
    options: Mapping[str, Sequence[ParentSet]], chosen: Mapping[str, int]
) -> Iterator[list[str]]:
    """The shortest cycle through each concept that lies on one."""
    reads = {name: options[name][at].parents for name, at in chosen.items()}
    for group in (set(group) for group in _tangles(reads) if len(group) > 1):
        for start in (name for name in reads if name in group):
            paths, seen = [[start]], {start}
            for path in paths:
                if start in reads[path[-1]]:
                    yield path
                    break
                fresh = [name for name in reads[path[-1]] if name in group and name not in seen]
                seen.update(fresh)
                paths += [[*path, name] for name in fresh]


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
