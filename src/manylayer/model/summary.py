"""A graph as plain data, ready for JSON."""

from dataclasses import asdict
from typing import Any

from manylayer.language.printing import function_text, rule_text
from manylayer.language.size import Sizes
from manylayer.model.graph import Graph
from manylayer.model.scoring import metric


def summarise(graph: Graph) -> dict[str, Any]:
    """The inputs' names, each concept's rule and evidence by layer, and the skipped columns."""
    size = sizes(graph)
    concepts = [
        {
            "name": name,
            "layer": graph.layers[name],
            "parents": list(concept.parents),
            "rule": rule_text(concept.printed),
            "status": concept.status.value,
            "size": size[name],
            "rows": int(concept.evidence.rows),
            "exceptions": int(concept.evidence.exceptions),
            "metric": metric(concept),
            "score": float(concept.evidence.score),
            "from_inputs": float(concept.evidence.from_inputs),
            "baseline": float(concept.evidence.baseline),
            "f1": concept.evidence.f1,
            "tolerance": float(concept.tolerance),
            "fills": dict(concept.fills),
            "other_labels": {name: list(texts) for name, texts in concept.other_labels.items()},
            "given": concept.given,
            "unsure": concept.unsure and rule_text(concept.unsure),
            "reversible": list(concept.reversible),
            "closest": concept.closest and asdict(concept.closest),
        }
        for name, concept in graph.concepts.items()
    ]
    keys = {
        "tables": {table: list(key) for table, key in graph.profile.tables.items()},
        "foreign_keys": list(map(asdict, graph.profile.foreign_keys)),
    }
    return {
        "inputs": list(graph.inputs),
        "concepts": concepts,
        "functions": {name: function_text(one) for name, one in graph.functions.items()},
        "skipped": dict(graph.skipped),
    } | (keys if graph.profile.tables else {})


def sizes(graph: Graph) -> dict[str, int]:
    """Each concept's size, in layer order. A shared helper counts for the first that uses it."""
    tally = Sizes()
    return {name: tally.rule(concept.rule) for name, concept in graph.concepts.items()}
