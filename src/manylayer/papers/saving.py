"""An experiment's results as files: one of JSON, and an image for each plot."""

from pathlib import Path

import msgspec

from manylayer import __version__
from manylayer.errors import InputError
from manylayer.files import check_destination, replacing
from manylayer.papers.experiment import Experiment, Results

DOTS_PER_INCH = 110


def prepare_folder(folder: Path, experiment: Experiment) -> None:
    """Make sure that the results will have somewhere to go, before any time is spent on them."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Give --out another path."
        ) from error
    check_destination(folder / f"{experiment.name}.json")


def save(folder: Path, experiment: Experiment, results: Results, *, quick: bool) -> list[Path]:
    """Write each file whole or not at all, and give their paths."""
    record = {
        "experiment": experiment.name,
        "summary": experiment.summary,
        "version": __version__,
        "quick": quick,
        "findings": [
            {
                "subject": subject,
                "measure": finding.measure,
                "paper": finding.paper or None,
                "ours": finding.ours,
                "values": finding.values,
            }
            for subject, findings in results.findings.items()
            for finding in findings
        ],
        "plots": {name: plot.data() for name, plot in results.plots.items()},
    }
    paths = [folder / f"{experiment.name}.json"]
    with replacing(paths[0]) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)) + b"\n")
    for name, plot in results.plots.items():
        paths.append(folder / f"{experiment.name}-{name}.png")
        with replacing(paths[-1]) as draft:
            plot.draw().savefig(draft, dpi=DOTS_PER_INCH)
    return paths
