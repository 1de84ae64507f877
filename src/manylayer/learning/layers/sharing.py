"""One rule for a family of sibling concepts, written once and judged on all of them.

Three rows of `edge_7` prove nothing, and no row of `edge_9` may be true at all. But if one rule,
moved along, fits 25 siblings, each pays a twenty-fifth of it and all their rows vouch for it.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from manylayer.language.nodes import Expr, parents
from manylayer.learning.score import Candidate, judge
from manylayer.learning.simplify import simplified
from manylayer.learning.study import Study
from manylayer.learning.validation import CLASS_EXCEPTIONS, margin_bits
from manylayer.model.siblings import Siblings
from manylayer.tables.column import Kind

MOST_TEMPLATES = 12
"""Of a family's own rules, the cheapest so many are tried on the others."""

PATIENCE = 8
"""A rule that so many siblings refuse, with none but its owner following it, is given up."""


def shared_rules(own: Mapping[str, Candidate], study: Study) -> Iterator[tuple[str, Candidate]]:
    """Rules for concepts that can follow a sibling's rule, where that saves the family bits."""
    siblings = Siblings(study.variables)
    for names in siblings.families():
        family = [name for name in names if name in own]
        followed: set[tuple[str, Expr]] = set()
        sources = sorted((n for n in family if own[n].parents), key=lambda n: own[n].rank)
        for source in sources[:MOST_TEMPLATES] if len(family) > 1 else ():
            if (source, own[source].rule) not in followed:
                followers = dict(_followers(source, family, own, siblings, study))
                followed |= {(name, candidate.rule) for name, candidate in followers.items()}
                yield from _if_it_pays(source, followers, len(family), own, study)


def _followers(
    source: str, family: list[str], own: Mapping[str, Candidate], siblings: Siblings, study: Study
) -> Iterator[tuple[str, Candidate]]:
    """The siblings whose rows cost no more under the source's rule, were it free."""
    following = refusing = 0
    for name in family:
        rule = own[source].rule
        rule = rule if name == source else siblings.carried(rule, source, name)
        candidate = None
        if _suits(rule, name, own[source].rule, source, study):
            candidate = judge(simplified(rule, study), study.variables[name], study, price=0.0)
        if candidate and _holds(candidate) and candidate.bits <= own[name].bits:
            following += 1
            yield name, candidate
        elif (refusing := refusing + 1) >= PATIENCE and following < 2:
            return


def _holds(candidate: Candidate) -> bool:
    return bool(candidate.rows) and candidate.exceptions <= CLASS_EXCEPTIONS * candidate.rows


def _suits(rule: Expr, name: str, original: Expr, source: str, study: Study) -> bool:
    """Whether a carried rule reads other columns, of the kinds that it was written for."""

    def kinds(expr: Expr, concept: str) -> list[Kind]:
        return [study.variables[column].field.kind for column in (concept, *parents(expr))]

    reads = {*parents(rule)}
    is_allowed = name not in reads and study.knowledge.allows(name, reads)
    is_moved = name == source or rule != original
    return is_allowed and is_moved and kinds(rule, name) == kinds(original, source)


def _if_it_pays(
    source: str,
    followers: dict[str, Candidate],
    family: int,
    own: Mapping[str, Candidate],
    study: Study,
) -> Iterator[tuple[str, Candidate]]:
    if len(followers) < 2 or source not in followers:
        return
    price = own[source].written + math.log2(math.comb(family, len(followers))) + 1
    saving = sum(own[name].bits - candidate.bits for name, candidate in followers.items()) - price
    if saving >= margin_bits(study):
        share = price / len(followers)
        for name, candidate in followers.items():
            yield name, replace(candidate, bits=candidate.bits + share, written=share)
