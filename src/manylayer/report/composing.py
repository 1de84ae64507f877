"""A graph, and perhaps a table, as a report: this gathers the facts and puts them into words."""

import html
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from manylayer.errors import InputError, quietly
from manylayer.files import Access, StrPath, replacing
from manylayer.language.functions import calls
from manylayer.language.printing import function_text
from manylayer.listings.faults import pattern_texts
from manylayer.listings.rules import headline
from manylayer.listings.wording import (
    by_reason,
    closest_text,
    dependency_text,
    evidence_phrases,
    fine_print,
    reversible_text,
    score_text,
    status_text,
)
from manylayer.model.checking.audit import Audit, FaultBatch
from manylayer.model.checking.faults import Account, Cause, Fault
from manylayer.model.checking.lines import addresses, as_found
from manylayer.model.concept import Concept, Status
from manylayer.model.graph import Graph
from manylayer.model.linked.checking import DatabaseAudit
from manylayer.model.linked.predicting import database_for
from manylayer.model.passes import named_for, read_for
from manylayer.model.prediction import needed_inputs, predict
from manylayer.model.values import cell_text
from manylayer.report import plots
from manylayer.report.diagram import draw
from manylayer.report.page import CheckResult, Entry, Page, WrongCell, WrongColumn, render
from manylayer.report.rules import marked_up
from manylayer.report.schema import draw_schema
from manylayer.report.shapes import shapes
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Column, Field
from manylayer.tables.names import quoted
from manylayer.tables.table import Table, read_table
from manylayer.words import counted

MOST_CELLS = 50
"""The most wrong cells that are listed for one column."""
LONGEST_TEXT = 400


class Report:
    """One HTML page that needs no other file and no network. A notebook shows it in place."""

    def __init__(self, page: Page, access: Access | None = None) -> None:
        self.html, self._access = render(page), access or Access()

    def save(self, path: StrPath) -> None:
        """Write the page to `path`, whole or not at all."""
        with self._access.enforced(), replacing(path) as draft:
            # Bytes, since a changed line ending would not match the hashes in the page's policy.
            draft.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        return (
            '<iframe title="manylayer report" sandbox="allow-scripts" width="100%" height="720" '
            f'style="border: 0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def compose_for(graph: Graph, source: object, title: str, *, keys: Sequence[str] = ()) -> Page:
    """`compose`, for a source that is yet to be read. It may hold several tables."""
    if source is None or not graph.profile.tables:
        table = None if source is None else read_table(read_for(graph, source))
        return compose(graph, table, title, keys=keys)
    if keys:
        raise InputError("A report on several tables names their rows by number. Give no keys.")
    if not (graph.profile.foreign_keys or any(one.is_rule for one in graph.concepts.values())):
        return compose(graph, None, title)
    with database_for(graph, source) as database, quietly():
        joint = DatabaseAudit(graph, database)
        found = [_verdict(one, joint.batches(name)) for name, one in joint.audits.items()]
    verdict = found[0]._replace(
        rows=sum(one.rows for one in found),
        accounts={name: account for one in found for name, account in one.accounts.items()},
        wrong={name: column for one in found for name, column in one.wrong.items()},
        odd_cells=sum(one.odd_cells for one in found),
        first_odd=[cell for one in found for cell in one.first_odd],
    )
    return compose(graph, None, title, verdict=verdict)


def compose(
    graph: Graph,
    table: Table | None,
    title: str,
    *,
    learned: bool = False,
    keys: Sequence[str] = (),
    verdict: CheckResult | None = None,
) -> Page:
    """What the report says. `learned` tells that the table is the one the graph came from."""
    if keys and table is None:
        raise InputError("Keys name the rows of a table. Give the table too, or no keys.")
    inputs, table = needed_inputs(graph), table and named_for(graph, table)
    columns = {} if table is None else _read(graph, table)
    known = {} if table is None else _known(graph, table.rows, columns)
    readers: dict[str, list[str]] = {name: [] for name in (*graph.concepts, *inputs)}
    for name, concept in graph.concepts.items():
        for parent in concept.parents:
            readers[parent].append(name)
    unread = {name: "read by no rule" for name in graph.inputs if name not in inputs}
    if table is not None:
        audit, site = Audit(graph, keys), table.stored(table.names[0]).site
        with quietly():  # The columns have been read once already.
            verdict = _verdict(audit, audit.attempt([table]))
        verdict = verdict._replace(sheet=site.sheet if site else None)
    badges = {name: _badge(concept, verdict) for name, concept in graph.concepts.items()}
    return Page(
        title=title,
        headline=headline(graph),
        diagram=draw(graph, badges),
        entries=[
            _entry(
                concept, graph.layers[name], badges[name], columns.get(name), known, learned=learned
            )
            for name, concept in graph.concepts.items()
        ],
        readers=readers,
        inputs={name: field.kind.value for name, field in inputs.items()},
        unused=by_reason({name: f"skipped: {why}" for name, why in graph.skipped.items()} | unread),
        verdict=verdict,
        schema=draw_schema(graph),
    )


def _read(graph: Graph, table: Table) -> dict[str, Column]:
    fields = graph.fields
    wanted = [*needed_inputs(graph), *graph.concepts]
    columns = {name: table.read_as(fields[name]) for name in wanted if name in table.names}
    if wanted and not columns:
        raise InputError(
            f"The table has none of the model's columns, which are {quoted(wanted)}. "
            "Give another table, or none."
        )
    return columns


def _known(graph: Graph, rows: int, columns: dict[str, Column]) -> dict[str, Column]:
    """A parent that the table lacks is computed, if the inputs allow."""
    if graph.concepts.keys() - columns.keys() and needed_inputs(graph).keys() <= columns.keys():
        return predict(graph, rows, columns, given=True).columns | columns
    return columns


def _badge(concept: Concept, verdict: CheckResult | None) -> str:
    """What the table in hand says of a rule. Without one, it is the status when learned."""
    if not verdict or not concept.is_rule:
        return status_text(concept)
    account = verdict.accounts.get(concept.name, Account())
    if concept.name in verdict.wrong:
        return "broken"
    return "unchecked" if account.unchecked or not account.checked else "holds"


def _entry(
    concept: Concept,
    layer: int,
    badge: str,
    actual: Column | None,
    known: Mapping[str, Column],
    *,
    learned: bool,
) -> Entry:
    is_estimate = concept.status is Status.STATISTICAL and not concept.is_rule
    is_drawn = is_estimate and known.keys() >= set(concept.parents)
    fit = plots.fit(concept, actual, known) if is_drawn and actual else None
    remarks = [closest_text(concept.closest)] if concept.closest else []
    remarks += [reversible_text(concept)] if concept.reversible else []
    remarks += [f"a dependency: {dependency_text(concept)}"] if concept.is_dependency else []
    remarks += fine_print(concept)
    called = dict.fromkeys(call.function for call in calls(concept.printed))
    definitions = [f"where {function_text(function)}" for function in called]
    evidence = evidence_phrases(concept)
    if is_estimate and concept.classes:
        evidence[0] = f"accuracy {evidence[0]}"
    return Entry(
        name=concept.name,
        layer=layer,
        status=status_text(concept),
        badge=badge,
        rule=marked_up(concept.printed),
        evidence=[phrase.replace("R2 ", "R² ") for phrase in evidence],
        remarks=list(map(_brief, [*definitions, *remarks])),
        fit=fit,
        fit_note=_fit_note(concept, fit, learned=learned) if fit else "",
        shapes=shapes(concept, known) if is_drawn and concept.parents else [],
    )


def _fit_note(concept: Concept, fit: plots.FitPlots, *, learned: bool) -> str:
    """The score on the plotted rows, and whether to trust it. A model keeps no rows to tell by."""
    if concept.classes:
        result = f"accuracy is {score_text(fit.score, 'accuracy')}"
    else:
        result = f"R² is {score_text(fit.score, 'r2')}"
    if learned:
        caveat = "These are the rows that it learned from, so"
    elif fit.rows == concept.evidence.rows:
        caveat = "It learned from just as many rows; if they are the same,"
    else:
        caveat = "If it learned from any of these rows,"
    return (
        f"On {counted(fit.rows, 'row')} of this table, {result}. "
        f"{caveat} the fit may look better here than it will on new ones."
    )


def _verdict(audit: Audit, batches: Iterable[FaultBatch]) -> CheckResult:
    graph, fields = audit.graph, audit.graph.fields
    first = defaultdict[str, list[WrongCell]](list)
    for table, faults, lines, _ in batches:
        names = [as_text(lines.stored(key).cells).fill_null("") for key in audit.keys]
        for fault, found, (_, address), *own in zip(
            faults, as_found(table, faults), addresses(table, faults), *names, strict=True
        ):
            if len(first[fault.column]) < MOST_CELLS:
                place = fault.row, address, list(map(_brief, own))
                first[fault.column].append(WrongCell(*place, *_texts(fault, found, fields)))
    patterns, wrong = audit.clues.patterns(), {}
    for name in audit.wrong_columns:
        texts = pattern_texts(patterns[name], fields.get(name), audit.wrong[name])
        wrong[name] = WrongColumn(audit.wrong[name], list(map(_brief, texts)), first[name])
    skipped = {name: why for name, why in audit.skipped.items() if graph.concepts[name].is_rule}
    return CheckResult(
        audit.rows,
        dict(audit.accounts),
        wrong,
        by_reason(skipped),
        keys=audit.keys,
        sheet=None,
        odd_cells=len(audit.odd),
        first_odd=[(odd.address, odd.column, _brief(odd.note)) for odd in audit.odd[:MOST_CELLS]],
    )


def _texts(fault: Fault, found: str | None, fields: Mapping[str, Field]) -> tuple[str, str, str]:
    """What a wrong cell holds, what it should, and a note."""
    if fault.cause is Cause.REPEATED:
        return _brief(found or ""), "", f"repeats the key of row {fault.expected}"
    if fault.cause is Cause.DANGLING:
        return _brief(found or ""), "", _brief(f"points to no row: {fault.rule_of}")
    verb = "needed" if found else "shown"
    notes = [f"{verb} by the rule of {fault.rule_of}"] if fault.rule_of != fault.column else []
    notes += (
        f"or {one.column}{one.place} should be {cell_text(fields[one.column], one.value)}"
        for one in fault.suspects
    )
    actual, expected = (cell_text(fields[fault.column], v) for v in (fault.actual, fault.expected))
    return _brief(found or actual), _brief(expected), _brief("; ".join(notes))


def _brief(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}… (cut short)"
