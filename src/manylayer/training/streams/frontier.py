"""The frontier learner on a stream: verify every row, keep a few, and refit only when needed.

A refit is one run of the refinement loop, whose population is the kept rows and the new block.
Everything is refitted when a column appears or the rows have doubled, which is when concepts
rewire. In between, rules that hold stay as they are, and a concept that errs or has no rule is
refitted ever more seldom for as long as that does not mend it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec
import numpy as np
from msgspec.structs import replace

from manylayer.errors import warn
from manylayer.language.nodes import parents
from manylayer.learning.knowledge import Knowledge
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Mask
from manylayer.tables.sampling import Draw, priorities_of
from manylayer.training.refinement.loop import Refinement
from manylayer.training.refinement.sample import Population
from manylayer.training.streams import retention
from manylayer.training.streams.fitting import backdated, typed, weighed
from manylayer.training.streams.learner import Listener, StreamEvent
from manylayer.training.streams.monitor import Monitor, TrackedRule, rules_of
from manylayer.training.streams.rows import Count, TextRows
from manylayer.training.training_set import TrainingSet

FIRST_WAIT, BACK_OFF = 256, 4
"""The rows until a concept that a refit did not mend gets another, and how that number grows."""

REFUTING, MOST_COUNTEREXAMPLES = 8, 512
"""So many rows that refuted a rule are kept, lest it come back, and so many for all the rules."""


class Retry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """When a concept may next be refitted."""

    due: Count = 0
    wait: Count = FIRST_WAIT
    is_needed: bool = False


class FrontierState(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that the learner knows, apart from the rows that it keeps."""

    fields: dict[str, Field] = {}
    rules: dict[str, TrackedRule] = {}
    retries: dict[str, Retry] = {}
    counterexamples: list[Count] = msgspec.field(default_factory=list, name="witnesses")
    rewired_at: Count = 0

    def without_unread_fields(self) -> "FrontierState":
        """The state with only the fields that rules need, since others' labels may be private."""
        used = {*self.rules, *(p for rule in self.rules.values() for p in parents(rule.expr))}
        return replace(self, fields={n: f for n, f in self.fields.items() if n in used})


@dataclass(slots=True, eq=False)
class FrontierBlocks:
    """The frontier learner as a `BlockLearner`. A block changes it wholly or not at all."""

    seed: int
    share: bool = True
    state: FrontierState = field(default_factory=FrontierState)
    kept: TextRows = field(default_factory=TextRows)

    @classmethod
    def knowing(cls, graph: Graph, seed: int, share: bool) -> "FrontierBlocks":
        """A learner that starts with a graph's rules, and rewires them once it has more rows."""
        rules = rules_of(graph)
        rows = max((rule.rows for rule in rules.values()), default=0)
        return cls(seed, share, FrontierState(graph.fields, rules, rewired_at=rows))

    def take(self, block: TextRows, targets: list[str], listener: Listener) -> int:
        step = _Step(self, block, targets, listener)
        # A break near the block's end is left to open the next, where it can show what it is.
        starts = (found.start - len(self.kept) for found in step.breaks.values())
        if late := [start for start in starts if start > 0.75 * len(block)]:
            block = block[: min(late)]
            step = _Step(self, block, targets, listener)
        step.run()
        self.state, self.kept = step.state, step.rows.where(step.worth_keeping())
        step.report()
        return len(block)

    def graph(self, rest: TextRows, targets: list[str], listener: Listener) -> Graph:
        step = _Step(self, rest, targets, listener)
        step.run(is_last=True)
        step.report()
        for warning in step.rows.all_warnings(targets, listener.notation):
            warn(warning)
        return step.graph()

    def reads(self) -> set[str]:
        return {name for rule in self.state.rules.values() for name in parents(rule.expr)}


class _Step:
    """One block's work, which leaves the learner untouched.

    Attributes:
        rows: The kept rows, and then the block's.
        monitor: What the rules of `state` do on `rows`.
    """

    def __init__(
        self, learner: FrontierBlocks, block: TextRows, targets: list[str], listener: Listener
    ) -> None:
        self._learner, self._targets, self._listener = learner, targets, listener
        self.state, self.rows = learner.state, (learner.kept + block).stated()
        self.monitor = Monitor(self.state.rules, self.state.fields, self.rows)
        self.breaks = self.monitor.breaks(first=len(learner.kept))
        self._now = int(self.rows.numbers.max(initial=0))
        self._events: list[StreamEvent] = []
        self._found = Graph([], [])

    def run(self, *, is_last: bool = False) -> None:
        kept, cells = self._learner.kept, self.rows.cells
        if not cells:
            return
        is_wider = len(kept) > 0 and not cells.keys() <= kept.cells.keys()
        rewire = is_wider or self._now >= 2 * self.state.rewired_at
        self._count_block()
        if broken := {name: one.start for name, one in self.breaks.items() if one.is_proven}:
            self._settle(broken)
        is_due = any(r.is_needed and r.due <= self._now for r in self.state.retries.values())
        if rewire or is_due or broken or is_last:
            self._refit(rewire=rewire)
        learned = (event.concept for event in self._events if event.kind == "learned")
        if len(kept) and any(self.rows.cells[name][0] is None for name in learned):
            self._refit(rewire=True)  # Others may build on a late concept once it has a rule.

    def report(self) -> None:
        for event in self._events:
            self._listener.tell(event)

    def worth_keeping(self) -> Mask:
        rows, seed = self.rows, self._learner.seed
        misses = (outcomes.missed for outcomes in self.monitor.outcomes.values())
        remembered = np.isin(rows.numbers, self.state.counterexamples)
        return retention.fair(rows, seed) | retention.unusual(rows, misses, seed) | remembered

    def graph(self) -> Graph:
        """The latest refit's graph, with its scores measured on the fair rows alone."""
        measured, fair = self._found, retention.fair(self.rows, self._learner.seed)
        if measured.concepts and not fair.all():
            data = self._fixing(typed(self.rows, self._targets), self.state.rules)
            data = data._replace(columns=[column.take(fair) for column in data.columns])
            measured = Refinement(data, self._learner.seed, self._listener.progress).run()
        return weighed(self._found, measured, self.state.rules)

    def _count_block(self) -> None:
        """Add the new rows to each rule's record."""
        rules, retries, first = {}, dict(self.state.retries), len(self._learner.kept)
        for name, rule in self.state.rules.items():
            checked, wrong, missed = (int(m[first:].sum()) for m in self.monitor.outcomes[name])
            rules[name] = replace(
                rule, rows=rule.rows + checked, exceptions=rule.exceptions + wrong
            )
            if missed:
                retries[name] = replace(retries.get(name, Retry()), is_needed=True)
        self.state = replace(self.state, rules=rules, retries=retries)

    def _settle(self, broken: dict[str, int]) -> None:
        """Look for rules that fit both sides of the breaks. Failing that, forget the old side."""
        rules, retries, before = dict(self.state.rules), dict(self.state.retries), self.monitor
        recent = self._draw(np.arange(len(self.rows)) >= min(broken.values()), retention.STATING)
        data = self._fixing(typed(self.rows, self._targets), rules.keys() - broken.keys())
        _, wider, _ = self._fit(data, self.worth_keeping() | recent)
        for name, start in broken.items():
            if wider.holds(name, start, before.rules[name].limit):
                # These are what will make the refit find the wider rule again.
                refuting = before.outcomes[name].wrong & ~wider.outcomes[name].missed
                self._remember(self._draw(refuting, MOST_COUNTEREXAMPLES // 2))
                continue
            row = int(self.rows.numbers[start])
            self._events.append(StreamEvent(row, "changed", name, rules.pop(name).text))
            self.rows = self.rows.forgetting(name, before=row)
            del retries[name]
        self.state = replace(self.state, rules=rules, retries=retries)
        self.monitor = Monitor(rules, self.state.fields, self.rows)

    def _refit(self, *, rewire: bool) -> None:
        old, clean, data = self.state, self.monitor.clean, typed(self.rows, self._targets)
        data = backdated(data, clean, self._applicable(data))
        # A rewiring must not cost a concept the rule that it has.
        for fixed in (set(), clean) if rewire else (clean,):
            self._found, after, fed_back = self._fit(
                self._fixing(data, fixed), self.worth_keeping()
            )
            if clean <= after.clean:
                break
        for outcomes in after.outcomes.values():
            fed_back &= ~outcomes.missed  # These may be wrong cells.
        self._remember(fed_back)
        fair = retention.fair(self.rows, self._learner.seed)
        rules = {name: self._adopt(name, after, fair) for name in after.rules}
        lost = (name for name in old.rules if name not in rules)
        self._events += [StreamEvent(self._now, "lost", n, old.rules[n].text) for n in lost]
        unsettled = [name for name in data.targets if name not in after.clean]
        self.monitor = after
        self.state = replace(
            self.state,
            fields=data.fields,
            rules=rules,
            retries={name: self._retry(name, has_rule=name in rules) for name in unsettled},
            rewired_at=self._now if rewire else old.rewired_at,
        )

    def _fit(self, data: TrainingSet, shown: Mask) -> tuple[Graph, Monitor, Mask]:
        """Run the loop from the `shown` rows.

        Gives its graph, that graph's rules tried on all the rows, and the rows that it fed back.
        """
        graph, fed_back = Graph(data.fields.values(), [], data.skipped), np.zeros_like(shown)
        if data.targets:
            sample = (
                data if shown.all() else data.sampled(shown, Population.of(data.columns, shown))
            )
            loop = Refinement(sample, self._learner.seed, self._listener.progress, at_random=False)
            graph = loop.run()
            fed_back[loop.fed_back] = True
        return graph, Monitor(rules_of(graph), data.fields, self.rows), fed_back

    def _adopt(self, name: str, after: Monitor, fair: Mask) -> TrackedRule:
        """A concept's rule after a refit. If it is the one that it had, so is its record."""
        rule, known, before = after.rules[name], self.state.rules.get(name), self.monitor.outcomes
        checked, wrong, missed = after.outcomes[name]
        rows, exceptions = int((checked & fair).sum()), int((wrong & fair).sum())
        if not known:
            self._events.append(StreamEvent(self._now, "learned", name, rule.text))
        elif known.text != rule.text:
            refuting = before[name].missed & ~missed
            event = StreamEvent(
                self._now, "relearned" if refuting.any() else "rewired", name, rule.text
            )
            self._events.append(event)
            self._remember(self._draw(refuting, REFUTING))
        elif np.array_equal(wrong, before[name].wrong):
            rows, exceptions = known.rows, known.exceptions
        exceptions = max(exceptions, int(wrong.any()))  # even if the fair sample has none
        return replace(rule, rows=max(rows, exceptions), exceptions=exceptions)

    def _applicable(self, data: TrainingSet) -> dict[str, TrackedRule]:
        """The rules whose columns are still of the kinds that they were written for."""
        old = self.state.fields
        same = {n for n, f in data.fields.items() if n in old and f.kind is old[n].kind}
        return {n: r for n, r in self.state.rules.items() if same.issuperset([n, *parents(r.expr)])}

    def _fixing(self, data: TrainingSet, names: Collection[str]) -> TrainingSet:
        """The training set in which these concepts' rules are given."""
        given = {n: rule.expr for n, rule in self._applicable(data).items() if n in names}
        return data._replace(knowledge=Knowledge(given, share=self._learner.share))

    def _retry(self, name: str, *, has_rule: bool) -> Retry:
        wait = self.state.retries.get(name, Retry()).wait
        return Retry(self._now + wait, min(wait * BACK_OFF, self._now), is_needed=not has_rule)

    def _draw(self, group: Mask, count: int) -> Mask:
        return Draw(count).offer(priorities_of(self.rows.numbers, self._learner.seed), group)

    def _remember(self, rows: Mask) -> None:
        numbers = [*self.state.counterexamples, *self.rows.numbers[rows].tolist()]
        self.state = replace(self.state, counterexamples=numbers[-MOST_COUNTEREXAMPLES:])
