"""Counts, scores and evidence in words. All of it is ASCII, which any terminal can show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from manylayer.language.labels import texts
from manylayer.language.nodes import Const, children
from manylayer.language.printing import name_text, rule_text, value_text
from manylayer.model.concept import Closest, Concept, Status
from manylayer.model.prediction import NO_START, Blanks
from manylayer.model.scoring import Metric, metric
from manylayer.words import counted, printable

LOPSIDED = 0.8
"""Above this baseline, accuracy hides how often the rare answer is found."""

NOTABLE_DROP = 0.02
"""How far a score must fall, once the parents are predicted too, to be worth a mention."""


def score_text(score: float | None, kind: Metric) -> str:
    """An accuracy as a percentage, or an R². What is short of perfect never rounds up to it."""
    if score is None:
        return "-"
    shown = min(score, 0.999) if score < 1 - 1e-9 else 1.0
    if kind == "accuracy":
        return f"{shown:.1%}"
    return f"{shown:z.3f}" if shown > -10 else f"{shown:.2g}"


def status_text(concept: Concept) -> str:
    """A rule that the user wrote is called `given` where it breaks too often to be near."""
    return "given" if concept.given and not concept.status.is_rule else concept.status.value


def evidence_phrases(concept: Concept) -> list[str]:
    """How well a concept's rule did, the main fact first."""
    evidence, kind = concept.evidence, metric(concept)
    unit = "R2 " if kind == "r2" else ""
    if concept.is_rule:
        held = f"{evidence.rows - evidence.exceptions:,} of " if evidence.exceptions else ""
        phrases = [held + counted(evidence.rows, "row")]
        if concept.tolerance:
            phrases.append(f"within {concept.tolerance:.3g}")
        if concept.given and concept.status.is_rule:
            phrases.append("given")
    elif concept.status is Status.STATISTICAL:
        phrases = [
            unit + score_text(evidence.score, kind),
            f"baseline {score_text(evidence.baseline, kind)}",
        ]
        if evidence.f1 is not None and evidence.baseline > LOPSIDED:
            phrases.append(f"F1 {evidence.f1:.2f}")
    elif concept.rule == Const(None):
        phrases = ["no rule found"]
    else:
        phrases = [f"baseline {unit}{score_text(evidence.baseline, kind)}"]
    if evidence.from_inputs < evidence.score - NOTABLE_DROP:
        phrases.append(f"{unit}{score_text(evidence.from_inputs, kind)} from inputs")
    return phrases


def reversible_text(concept: Concept) -> str:
    """Says that the rows do not tell which of some columns is the computed one."""
    others = " or ".join(map(name_text, concept.reversible))
    return f"the data cannot tell whether this or {others} is the calculated one"


def closest_text(closest: Closest) -> str:
    """What came closest to being a rule, and how often it holds."""
    held = f"{closest.rows - closest.exceptions:,} of {counted(closest.rows, 'row')}"
    return f"closest rule ({held}): {printable(closest.rule)}"


def fine_print(concept: Concept) -> Iterator[str]:
    """All that a concept holds beside its rule: its fills, and the labels that it does not name."""
    if fills := [f"{name_text(name)} = {value_text(v)}" for name, v in concept.fills.items()]:
        yield f"if blank: {', '.join(fills)}"
    for name, labels in concept.other_labels.items():
        if labels:
            yield f"other {name_text(name)} seen: {', '.join(map(value_text, labels))}"
    if concept.unsure:
        yield f"not checked, for want of rows, where {rule_text(concept.unsure)}"
    shown = texts(concept.rule)
    if classes := [one for one in concept.classes if isinstance(one, str) and one not in shown]:
        yield f"other classes: {', '.join(map(value_text, classes))}"


def dependency_text(concept: Concept) -> str:
    """What `usual(name, by=id)` says of `name`."""
    _, *keys = map(rule_text, children(concept.rule))
    return f"{', '.join(keys)} determine{'' if keys[1:] else 's'} {name_text(concept.name)}"


def blanks_text(name: str, blanks: Blanks, rows: int) -> str:
    """How often a concept came out blank, and why."""
    commonest_first = sorted(blanks.parents.items(), key=lambda cause: (-cause[1], cause[0]))
    causes = [f"{count:,} where {parent!r} is blank" for parent, count in commonest_first]
    if blanks.no_value:
        such = "such as a division by zero or a label that it never saw"
        causes.append(f"{blanks.no_value:,} where its rule has no value, {such}")
    if blanks.no_start:
        causes.append(f"{blanks.no_start:,} where {NO_START}")
    return f"{name!r} is blank in {blanks.rows:,} of {counted(rows, 'row')}: {'; '.join(causes)}."


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    return dict(names)


def reasons_text(lead: str, reasons: Mapping[str, str]) -> list[str]:
    """A sentence for each reason, which names the columns that it applies to."""
    return [
        f"{lead} ({printable(reason)}): {', '.join(map(name_text, names))}."
        for reason, names in by_reason(reasons).items()
    ]
