"""The answer to "how many rows?", as numbers, as words and as a picture."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manylayer.errors import InputError
from manylayer.files import StrPath, check_destination, replacing
from manylayer.samples.answer import Answer, Outlook
from manylayer.samples.listing import listing, notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")


class SampleSize:
    """What `samples_needed` found. Print it to read it.

    Attributes:
        status: "measured" if `rows` was tried and confirmed. "extrapolated" or "unconfirmed" if it
            is read from a fitted curve. Else "levels off", "not learning" or "too little data".
        rows: How many rows to label in all, or None if no number can be given.
        low: The fewest rows that may be enough.
        high: The most that may be needed, or None.
        criterion: "mean" or "single".
        hardest: The target that needs the most rows.
    """

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self.status: str = answer.status.value
        self.rows, self.low, self.high = answer.rows, answer.low, answer.high
        self.criterion, self.hardest = answer.goal.criterion, answer.hardest

    def __repr__(self) -> str:
        return "\n".join(listing(self._answer))

    def to_dict(self) -> dict[str, Any]:
        """Everything, with each concept's baseline and curve, ready for JSON."""
        answer = self._answer
        return {
            "rows": self.rows,
            "low": self.low,
            "high": self.high,
            "status": self.status,
            "hardest": self.hardest,
            **asdict(answer.goal),
            "table_rows": answer.table_rows,
            "trials": answer.trials,
            "failed_trials": len(answer.failures),
            "notes": notes(answer),
            "concepts": list(map(_concept, answer.outlooks)),
        }

    def plot(self, path: StrPath | None = None) -> "Figure":
        """Draw the learning curve, and save it if a PNG, SVG or PDF file is named."""
        from manylayer.samples.plot import draw

        figure = draw(self._answer)
        if path is not None:
            check_picture(path)
            with replacing(path) as draft:
                figure.savefig(draft, dpi=130)
        return figure


def check_picture(path: StrPath) -> None:
    if Path(path).suffix.lower() not in PICTURES:
        raise InputError(f"Cannot write {path}: end a plot's name in .png, .svg or .pdf.")
    check_destination(path)


def _concept(outlook: Outlook) -> dict[str, Any]:
    measure, ahead = outlook.measure, outlook.forecast
    return {
        "name": measure.name,
        "metric": measure.metric,
        "goal": measure.goal,
        "baseline": measure.baseline,
        "status": outlook.status.value,
        "rows": outlook.rows,
        "chance": ahead.chance if ahead else None,
        "curve": [point._asdict() for point in outlook.curve],
    }
