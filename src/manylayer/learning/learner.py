"""Learn a graph from typed columns: find the rules, then give every other concept an estimate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from manylayer.errors import warn
from manylayer.language.functions import calls, inlined
from manylayer.learning.conclusion import conclude
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.layers.ordering import arrange, descendants
from manylayer.learning.layers.searches import Searches
from manylayer.learning.score import Candidate
from manylayer.learning.statistical.folds import Split
from manylayer.learning.study import Study
from manylayer.learning.watch import Watch
from manylayer.model.graph import Graph
from manylayer.parallel import Workers
from manylayer.progress import Progress
from manylayer.tables.column import IDENTIFIER, Column, Floats
from manylayer.threads import one_thread


def learn_graph(
    columns: Sequence[Column],
    targets: Collection[str],
    *,
    seed: int = 0,
    skipped: Mapping[str, str] | None = None,
    progress: Progress | None = None,
    time_limit: float | None = None,
    split: Split | None = None,
    weights: Floats | None = None,
    knowledge: Knowledge | None = None,
    workers: Workers | None = None,
) -> Graph:
    """Learn each target from the other columns, which come in table order.

    With no targets, the concepts are whichever columns turn out to follow a rule. The graph is the
    same whoever the workers are.
    """
    watch, workers = Watch(progress, time_limit), workers or Workers()
    knowledge = knowledge or Knowledge()
    # The matrices are small, and one thread keeps sums in one order whatever the machine.
    with one_thread(), np.errstate(all="ignore"):
        searched = _searched(columns, targets, knowledge)
        told = knowledge.for_searching({column.name for column in searched})
        shared = workers.share(Study.of, searched, seed, told, not targets)
        is_same = searched == list(columns)
        study = shared.value if is_same else Study.of(columns, seed, knowledge, not targets)
        study.watch, study.knowledge = watch, knowledge
        searches = Searches(shared, workers, study)
        candidates = arrange(searches, targets or _possible_concepts(study))
        candidates = {n: one for n, one in candidates.items() if targets or one.is_rule}
        study.knowledge = _for_estimates(study, candidates)
        plain = {name: replace(one, rule=inlined(one.rule)) for name, one in candidates.items()}
        concepts = conclude(study, plain, watch, split, weights)
    concepts = {
        n: one for n, one in concepts.items() if targets or one.is_rule or n in knowledge.rules
    }
    for name, concept in concepts.items():
        called = (call.function for call in calls(candidates[name].rule))
        borrowed = (function for function in called if function in knowledge.library)
        concepts[name] = replace(concept, functions=tuple(dict.fromkeys(borrowed)))
    if watch.cut_short:
        warn(
            f"Learning was cut short at the time limit of {time_limit:g} s, so this is the best "
            "network so far. Allow more time to find more."
        )
    read = {parent for concept in concepts.values() for parent in concept.parents}
    unused = {n: IDENTIFIER.reason for n in study.variables if n in study.identifiers - read}
    inputs = (f for name, f in study.fields.items() if name not in concepts and name not in unused)
    in_table_order = (concepts[name] for name in study.fields if name in concepts)
    return Graph(inputs, in_table_order, {**(skipped or {}), **unused})


def _possible_concepts(study: Study) -> list[str]:
    """With no target named, every column that varies may turn out to follow a rule."""
    known, inputs = study.knowledge.rules, {*study.identifiers, *study.knowledge.inputs}
    inputs.update(study.knowledge.hidden)
    return [n for n, v in study.variables.items() if n in known or (v.varies and n not in inputs)]


def _for_estimates(study: Study, candidates: Mapping[str, Candidate]) -> Knowledge:
    """An estimate reads no other row, nor any concept that rests on it through other rows."""
    if not (knowledge := study.knowledge).hidden:
        return knowledge
    rules = {name: one for name, one in candidates.items() if one.is_rule}
    below = descendants(rules, list(candidates), study)
    barred = {n: {*knowledge.barred(n), *below[n], *knowledge.hidden} for n in candidates}
    return replace(knowledge, forbidden=barred)


def _searched(
    columns: Sequence[Column], targets: Collection[str], knowledge: Knowledge
) -> list[Column]:
    """The columns that some search may read, which are all that workers are sent."""
    unread = [knowledge.barred(name) - {name} for name in targets if name not in knowledge.rules]
    withheld = set.intersection(*unread) if unread else set()
    return [column for column in columns if column.name not in withheld]
