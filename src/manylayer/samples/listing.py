"""A sample size in words: the answer, what it rests on, each concept's part, and what to mind."""

from textwrap import wrap

from manylayer.listings.wording import score_text
from manylayer.samples.answer import Answer, Outlook, Point, Reach
from manylayer.samples.forecast import COVERAGE, HORIZON
from manylayer.samples.intervals import rows_to_show
from manylayer.samples.marking import WHOLE_ROW, Measure
from manylayer.words import counted, printable

WIDTH = 80
MOST_LISTED = 12


def listing(answer: Answer) -> list[str]:
    def lines(*paragraphs: str) -> list[str]:
        return [line for text in paragraphs for line in wrap(printable(text), WIDTH)]

    above = lines(headline(answer), _grounds(answer))
    return [*above, "", *_table(answer), "", *lines(_goal(answer), *notes(answer))]


def headline(answer: Answer) -> str:
    if answer.rows is None:
        return {
            Reach.LEVELS_OFF: "More rows are unlikely to reach the goal: the curve levels off.",
            Reach.NOT_LEARNING: "No size can be given: nothing is learned from the rows so far.",
            Reach.TOO_LITTLE_DATA: "There is too little data to say how many rows are needed.",
        }[answer.status]
    span = f"range {answer.low:,} to {answer.high:,}"
    if answer.status is Reach.MEASURED:
        verb = "is" if answer.rows == 1 else "are"
        return f"{counted(answer.rows, 'row')} {verb} enough (measured; {span})."
    return f"About {counted(answer.rows, 'row')} are needed ({answer.status}; {span})."


def notes(answer: Answer) -> list[str]:
    """What could make the answer mean less than it seems to."""
    found = []
    measures = [one.measure for one in answer.outlooks]
    if easy := [repr(one.name) for one in measures if one.baseline >= one.goal]:
        found.append(
            f"A constant already reaches the goal for {_some(easy)}, with no learning. "
            "Ask for more than the baseline."
        )
    if rare := [
        f"{one.name} = {one.rarest[0]!r} ({one.rarest[1]:.1%} of rows)"
        for one in measures
        if one.rarest and one.rarest[1] <= 1 - one.goal
    ]:
        found.append(f"The goal can be met without ever predicting {_some(rare)}.")
    if answer.failures:
        found.append(
            f"The estimator failed in {len(answer.failures):,} of {answer.trials:,} trials, "
            f"which score 0: {answer.failures[-1]}"
        )
    return found


def decisive(answer: Answer) -> Outlook:
    """The measure that sets the answer."""
    name = WHOLE_ROW if answer.outlooks[-1].measure.name == WHOLE_ROW else answer.hardest
    return next(one for one in answer.outlooks if one.measure.name == name)


def _grounds(answer: Answer) -> str:
    if answer.status is Reach.MEASURED:
        point = _shown(answer, answer.outlooks[0])
        runs = zip(*(_shown(answer, one).runs for one in answer.outlooks), strict=True)
        goals = [one.measure.goal for one in answer.outlooks]
        reached = sum(all(map(float.__ge__, scores, goals)) for scores in runs)
        text = f"At that size, {reached} of {len(point.runs)} training runs reached the goal."
        if answer.low > 1:
            text += f" {counted(answer.low - 1, 'row')} would be too few."
        return text + _against_table(answer)
    worst = (one for one in (decisive(answer), *answer.outlooks) if one.status is answer.status)
    outlook = next(worst)
    measure, last = outlook.measure, outlook.curve[-1]
    return (
        f"With {counted(last.rows, 'row')}, the most that were tried, {measure.name!r} scores "
        f"{_score(last.score, measure)}. {_prospect(answer, outlook)}"
    )


def _prospect(answer: Answer, outlook: Outlook) -> str:
    measure, ahead = outlook.measure, outlook.forecast
    if outlook.status is Reach.NOT_LEARNING:
        return (
            "That is hardly better than a constant. Either this learner cannot predict it from "
            "these inputs, or it needs more rows before it starts to."
        )
    if ahead is None:
        least = rows_to_show(measure.goal, answer.goal.confidence)
        if answer.table_rows and answer.table_rows < least:
            return (
                f"Even a perfect score takes {least:,} labelled rows to show the goal, and the "
                f"table has {answer.table_rows:,}. Label more and ask again."
            )
        return "That is too uncertain to go on from. Label more rows and ask again."
    if outlook.status is Reach.LEVELS_OFF:
        low, high = (_score(end, measure) for end in ahead.ceiling)
        cure = "Lower the goal, or find better inputs."
        if measure.metric == "r2":
            cure += " A few wrong cells can hold R2 down, but not a score within a tolerance."
        return f"With {HORIZON} times as many, expect {low} to {high}. {cure}"
    text = f"The size is read from fitted curves, and the range holds {COVERAGE:.0%} of them."
    if ahead.chance <= 0.95:
        text += f" It leaves out the {1 - ahead.chance:.0%} that level off below the goal."
    return text + _against_table(answer)


def _against_table(answer: Answer) -> str:
    if answer.table_rows is None or answer.rows is None:
        return ""
    more = answer.rows - answer.table_rows
    advice = f", so label about {more:,} more" if more > 0 else ""
    return f" The table has {answer.table_rows:,}{advice}."


def _goal(answer: Answer) -> str:
    goal, measures = answer.goal, [one.measure for one in answer.outlooks]
    aims = {
        f"R2 {one.goal:g}" if one.metric == "r2" else f"{100 * one.goal:g}% right"
        for one in measures
    }
    aim = " or ".join(sorted(aims))
    if any(one.tolerance for one in measures):
        aim += f" (numbers within {goal.tolerance:g})"
    if len(measures) > 1:
        aim += " for whole rows" if goal.whole_row else " for every concept"
    sure = f"{100 * goal.confidence:g}%"
    if goal.criterion == "mean":
        how = f"as the mean of training runs, at {sure} confidence. A single run may fall short"
    else:
        how = f"in a single training run, {sure} of the time"
    hardest = f" The hardest concept is {answer.hardest!r}." if len(measures) > 1 else ""
    return f"Goal: {aim}, {how}.{hardest}"


def _table(answer: Answer) -> list[str]:
    ranked = answer.ranked
    size = counted(_shown(answer, ranked[0]).rows, "row")
    rows = [("concept", "baseline", f"at {size}", "reaches the goal, at a best guess")]
    for one in ranked[:MOST_LISTED]:
        measure = one.measure
        scores = (_score(score, measure) for score in (measure.baseline, _shown(answer, one).score))
        rows.append((printable(measure.name), next(scores), next(scores), _verdict(one)))
    name, baseline, score, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [f"{a:<{name}}  {b:>{baseline}}  {c:>{score}}  {d}" for a, b, c, d in rows]
    rest = len(ranked) - MOST_LISTED
    return lines + [f"and {counted(rest, 'easier concept')}"] * (rest > 0)


def _verdict(outlook: Outlook) -> str:
    if outlook.rows is None:
        return f"{'unknown' if outlook.status is Reach.TOO_LITTLE_DATA else 'no'}: {outlook.status}"
    rows = counted(outlook.rows, "row")
    return f"by {rows}" if outlook.status is Reach.MEASURED else f"near {rows} ({outlook.status})"


def _shown(answer: Answer, outlook: Outlook) -> Point:
    """The point at the size that was confirmed, or else the last."""
    confirmed = answer.rows if answer.status is Reach.MEASURED else None
    return next((point for point in outlook.curve if point.rows == confirmed), outlook.curve[-1])


def _score(score: float, measure: Measure) -> str:
    return ("R2 " if measure.metric == "r2" else "") + score_text(score, measure.metric)


def _some(items: list[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3} more" if items[3:] else "")
