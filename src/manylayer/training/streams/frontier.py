"""The frontier learner on a stream: verify every row, keep a few, and refit only when needed.

Everything is refitted when a column appears or the rows have doubled, which is when concepts
rewire. In between, rules that hold stay as they are, and a concept that errs or has no rule is
refitted ever more seldom for as long as that does not mend it.
"""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from manylayer.errors import warn
from manylayer.language.nodes import parents
from manylayer.language.printing import rule_text
from manylayer.learning.knowledge import Knowledge
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Mask
from manylayer.training.streams import sample
from manylayer.training.streams.fitting import Material, weighed
from manylayer.training.streams.learner import Listener, News
from manylayer.training.streams.rows import Count, Rows
from manylayer.training.streams.verifying import Rule, Trial

FIRST_WAIT, BACK_OFF = 256, 4
"""The rows until a concept that a refit did not mend gets another, and how that grows."""

WITNESSES, MOST_WITNESSES = 8, 512
"""The rows that are kept of those that refuted a rule, lest it come back; and of all rules."""


class Retry(Struct, frozen=True, forbid_unknown_fields=True):
    """When a concept may next be refitted."""

    due: Count = 0
    wait: Count = FIRST_WAIT
    is_needed: bool = False


class Beliefs(Struct, frozen=True, forbid_unknown_fields=True):
    """All that the learner knows, apart from the rows that it keeps."""

    fields: dict[str, Field] = {}
    rules: dict[str, Rule] = {}
    retries: dict[str, Retry] = {}
    witnesses: list[Count] = []
    rewired_at: Count = 0

    def without_unread_fields(self) -> "Beliefs":
        """Only the rules need fields, and the others' labels may be private."""
        used = {*self.rules, *(p for rule in self.rules.values() for p in parents(rule.expr))}
        return replace(self, fields={n: f for n, f in self.fields.items() if n in used})


@dataclass(slots=True, eq=False)
class FrontierBlocks:
    """Its parts are replaced and never changed, so a shallow copy is a safe draft."""

    seed: int
    share: bool = True
    beliefs: Beliefs = field(default_factory=Beliefs)
    kept: Rows = field(default_factory=Rows)

    @classmethod
    def knowing(cls, graph: Graph, seed: int, share: bool) -> "FrontierBlocks":
        """A learner that starts with a graph's rules, and rewires them once it has more rows."""
        counts = {name: concept.evidence for name, concept in graph.concepts.items()}
        rules = {
            name: replace(rule, rows=counts[name].rows, exceptions=counts[name].exceptions)
            for name, rule in _rules_of(graph).items()
        }
        rows = max((rule.rows for rule in rules.values()), default=0)
        return cls(seed, share, Beliefs(graph.fields, rules, rewired_at=rows))

    def take(self, block: Rows, targets: list[str], listener: Listener) -> int:
        trial = self.tried(self.kept + block)
        # A break near the block's end is left to open the next, where it can show what it is.
        breaks = (trial.break_in(name, len(self.kept)) for name in trial.rules)
        starts = (found.start - len(self.kept) for found in breaks if found)
        if late := [start for start in starts if start > 0.75 * len(block)]:
            block = block[: min(late)]
            trial = self.tried(self.kept + block)
        step = _Step(copy(self), targets, listener)
        step.run(block, trial)
        self.beliefs, self.kept = step.draft.beliefs, step.draft.kept
        step.report()
        return len(block)

    def graph(self, rest: Rows, targets: list[str], listener: Listener) -> Graph:
        step = _Step(copy(self), targets, listener)
        step.run(rest, self.tried(self.kept + rest), is_last=True)
        step.report()
        kept, rules = step.draft.kept, step.draft.beliefs.rules
        material, found = Material.of(kept, targets, listener.notation), step.found
        for doubt in material.doubts:
            warn(doubt)
        if (fair := sample.fair(kept, self.seed)).all():
            return weighed(found, found, rules)
        given = Knowledge({name: rule.expr for name, rule in rules.items()}, share=self.share)
        measured = material.where(fair).learn(given, self.seed, listener.progress)
        return weighed(found, measured, rules)

    def reads(self) -> set[str]:
        return {name for rule in self.beliefs.rules.values() for name in parents(rule.expr)}

    def tried(self, rows: Rows) -> Trial:
        return Trial(self.beliefs.rules, self.beliefs.fields, rows)


class _Step:
    """One block's work on a draft of the learner."""

    def __init__(self, draft: FrontierBlocks, targets: list[str], listener: Listener) -> None:
        self.draft, self.targets, self.listener = draft, targets, listener
        self.news: list[News] = []
        self.found = Graph([], [])
        self.now = 0
        """The number of the latest row."""

    def run(self, block: Rows, trial: Trial, *, is_last: bool = False) -> None:
        draft, first = self.draft, len(self.draft.kept)
        rows = (draft.kept + block).stated()
        if not rows.cells:
            return
        self.now = int(rows.numbers[-1])
        is_wider = first > 0 and not rows.cells.keys() <= draft.kept.cells.keys()
        is_doubled = self.now >= 2 * draft.beliefs.rewired_at
        breaks = {name: trial.break_in(name, first) for name in trial.rules}
        broken = {name: b.start for name, b in breaks.items() if b and b.is_proven}
        self._count(trial, first)
        if broken:
            rows = self._after_breaks(rows, trial, broken)
            trial = draft.tried(rows)
        draft.kept = rows.where(self._worth_keeping(rows, trial))
        is_due = any(r.is_needed and r.due <= self.now for r in draft.beliefs.retries.values())
        if is_wider or is_doubled or is_due or broken or is_last:
            self._refit(rewire=is_wider or is_doubled)
        learned = (news.concept for news in self.news if news.kind == "learned")
        if first and any(draft.kept.cells[name][0] is None for name in learned):
            self._refit(rewire=True)  # Others may build on a late concept once it has a rule.

    def report(self) -> None:
        for news in self.news:
            self.listener.tell(news)

    def _believe(self, **changes: object) -> None:
        self.draft.beliefs = replace(self.draft.beliefs, **changes)

    def _count(self, trial: Trial, first: int) -> None:
        """Add the new rows to each rule's record."""
        rules, retries = dict(trial.rules), dict(self.draft.beliefs.retries)
        for name, verdict in trial.verdicts.items():
            checked, wrong, missed = (int(mask[first:].sum()) for mask in verdict)
            rule = rules[name]
            rules[name] = replace(
                rule, rows=rule.rows + checked, exceptions=rule.exceptions + wrong
            )
            if missed:
                retries[name] = replace(retries.get(name, Retry()), is_needed=True)
        self._believe(rules=rules, retries=retries)

    def _worth_keeping(self, rows: Rows, trial: Trial) -> Mask:
        misses, seed = (verdict.missed for verdict in trial.verdicts.values()), self.draft.seed
        witnesses = np.isin(rows.numbers, self.draft.beliefs.witnesses)
        return sample.fair(rows, seed) | sample.telling(rows, misses, seed) | witnesses

    def _after_breaks(self, rows: Rows, trial: Trial, broken: dict[str, int]) -> Rows:
        """Look for rules that fit both sides of the breaks. Failing that, forget the old side."""
        draft, old = self.draft, self.draft.beliefs
        since = np.arange(len(rows)) >= min(broken.values())
        recent = sample.some(rows, since, sample.STATING, draft.seed)
        material = Material.of(rows.where(self._worth_keeping(rows, trial) | recent), self.targets)
        wider = _rules_of(self._learn(material, old.rules.keys() - broken.keys()))
        retrial = Trial({n: wider[n] for n in broken if n in wider}, material.fields, rows)
        for name, start in broken.items():
            rule = trial.rules[name]
            if retrial.holds(name, start, rule.limit):
                # These are what will make the refit find the wider rule again.
                refuting = trial.verdicts[name].wrong & ~retrial.verdicts[name].missed
                self._witness(rows, refuting, MOST_WITNESSES // 2)
                continue
            row = int(rows.numbers[start])
            self.news.append(News(row, "changed", name, rule.text))
            rows = rows.forgetting(name, before=row)
            rules, retries = dict(draft.beliefs.rules), dict(draft.beliefs.retries)
            del rules[name], retries[name]
            self._believe(rules=rules, retries=retries)
        return rows

    def _refit(self, *, rewire: bool) -> None:
        kept, old = self.draft.kept, self.draft.beliefs
        before, material = self.draft.tried(kept), Material.of(kept, self.targets)
        clean = _clean(before)
        material = material.backdated(clean, material.fitting(old.rules, old.fields))
        # A rewiring must not cost a concept the rule that it has.
        for fixed in (set(), clean) if rewire else (clean,):
            self.found = self._learn(material, fixed)
            after = Trial(_rules_of(self.found), material.fields, kept)
            if clean <= _clean(after):
                break
        fair = sample.fair(kept, self.draft.seed)
        rules = {name: self._adopt(name, before, after, fair) for name in after.rules}
        lost = (name for name in old.rules if name not in rules)
        self.news += [News(self.now, "lost", name, old.rules[name].text) for name in lost]
        unsettled = [name for name in material.targets if name not in _clean(after)]
        self._believe(
            fields=material.fields,
            rules=rules,
            retries={name: self._retry(name, has_rule=name in rules) for name in unsettled},
            rewired_at=self.now if rewire else old.rewired_at,
        )

    def _adopt(self, name: str, before: Trial, after: Trial, fair: Mask) -> Rule:
        """A concept's rule after a refit. If it is the one that it had, so is its record."""
        rule, known, kept = after.rules[name], before.rules.get(name), self.draft.kept
        checked, wrong, missed = after.verdicts[name]
        if not known:
            self.news.append(News(self.now, "learned", name, rule.text))
        elif known.text != rule.text:
            refuting = before.verdicts[name].missed & ~missed
            news = News(self.now, "relearned" if refuting.any() else "rewired", name, rule.text)
            self.news.append(news)
            self._witness(kept, refuting, WITNESSES)
        elif np.array_equal(wrong, before.verdicts[name].wrong):
            return replace(known, allowance=rule.allowance)
        return replace(rule, rows=int((checked & fair).sum()), exceptions=int((wrong & fair).sum()))

    def _learn(self, material: Material, fixed: Collection[str]) -> Graph:
        rules = material.fitting(self.draft.beliefs.rules, self.draft.beliefs.fields)
        given = {name: rule.expr for name, rule in rules.items() if name in fixed}
        knowledge = Knowledge(given, share=self.draft.share)
        return material.learn(knowledge, self.draft.seed, self.listener.progress)

    def _retry(self, name: str, *, has_rule: bool) -> Retry:
        wait = self.draft.beliefs.retries.get(name, Retry()).wait
        return Retry(self.now + wait, min(wait * BACK_OFF, self.now), is_needed=not has_rule)

    def _witness(self, rows: Rows, refuting: Mask, count: int) -> None:
        new = rows.numbers[sample.some(rows, refuting, count, self.draft.seed)].tolist()
        self._believe(witnesses=[*self.draft.beliefs.witnesses, *new][-MOST_WITNESSES:])


def _rules_of(graph: Graph) -> dict[str, Rule]:
    rules = (concept for concept in graph.concepts.values() if concept.status.is_rule)
    return {c.name: Rule(rule_text(c.rule), float(c.allowance)) for c in rules}


def _clean(trial: Trial) -> set[str]:
    return {name for name, verdict in trial.verdicts.items() if not verdict.missed.any()}
