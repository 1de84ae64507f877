"""`manylayer evaluate`: each concept's score on a labelled table."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from manylayer.cli.arguments import Data, Model
from manylayer.cli.reading import reading_options
from manylayer.cli.terminal import console, say, tell

if TYPE_CHECKING:
    from rich.table import Table

    from manylayer.model.scoring import Evaluation


@reading_options()
def evaluate(
    model: Model,
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score each concept on a labelled table.

    Each is scored from the inputs alone, and given its parents' true values, beside the best
    constant. The score is accuracy, or R2 for a quantity. A rule also has its exceptions counted.
    """
    from manylayer.model.linked.predicting import evaluate_source
    from manylayer.model.model_file import load
    from manylayer.tables.names import quoted

    graph = load(model)
    evaluations = evaluate_source(graph, data)
    if as_json:
        typer.echo(json.dumps({"concepts": list(map(asdict, evaluations))}, indent=2))
    elif evaluations:
        console().print(_table(evaluations))
    else:
        say("The model has no concepts.")
    scored = {evaluation.name for evaluation in evaluations}
    if unscored := [name for name in graph.concepts if name not in scored]:
        tell(f"Not scored, for lack of true values: {quoted(unscored)}.")


def _table(evaluations: "list[Evaluation]") -> "Table":
    from rich.table import Table

    from manylayer.listings.wording import score_text
    from manylayer.words import printable

    rows = [
        {
            "metric": "R2" if one.metric == "r2" else one.metric,
            "rows": f"{one.rows:,}",
            "exceptions": "" if one.exceptions is None else f"{one.exceptions:,}",
            "from\ninputs": score_text(one.from_inputs, one.metric),
            "given\nparents": score_text(one.given_parents, one.metric),
            "baseline": score_text(one.baseline, one.metric),
            "F1": "" if one.f1 is None else f"{one.f1:.3f}",
            "left\nblank": f"{one.blanks:,}" if one.blanks else "",
        }
        for one in evaluations
    ]
    used = [header for header in rows[0] if any(row[header] for row in rows)]
    table = Table(box=None, pad_edge=False, header_style="layer")
    table.add_column("concept", style="name", overflow="fold")
    for header in used:
        table.add_column(header, justify="left" if header == "metric" else "right", no_wrap=True)
    for one, row in zip(evaluations, rows, strict=True):
        table.add_row(printable(one.name), *(row[header] for header in used))
    return table
