"""Kill `manylayer stream` at random moments, resume each time, and compare the models' bytes.

One run is killed again and again, each time a random moment after it has passed a random row. It
saves at every chance, so that kills land in the middle of saves as well as of fits.
"""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import MANYLAYER
from benchmarks.options import Options, Table, chosen
from manylayer.training.streams.checkpoint import load
from manylayer.training.streams.stream import StreamOptions

ROWS = 600_000
TARGETS = ("fee", "large", "total")


def write_table(path: Path, rng: np.random.Generator) -> None:
    """With wrong cells, a concept that comes late and a rule that changes."""
    net, tax = rng.integers(100, size=(2, ROWS))
    place = np.arange(ROWS) / ROWS
    columns = {
        "net": net,
        "tax": tax,
        "total": net + tax + 500 * (rng.random(ROWS) < 0.001),
        "large": np.where(place < 0.05, np.nan, net >= 70),
        "fee": np.where(place < 0.1, 2, 3) * tax,
    }
    pl.DataFrame(columns).fill_nan(None).write_csv(path)


def start(folder: Path, learner: str, *options: str) -> subprocess.Popen[str]:
    targets = [f"--target={name}" for name in TARGETS]
    command = [*MANYLAYER, "stream", "rows.csv", *targets, "--learner", learner, *options]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, text=True, **pipes)


def wait_for(row: int, process: subprocess.Popen[str]) -> None:
    for line in process.stderr:
        saved = re.match(r"row ([\d,]+): saved", line)
        if saved and int(saved[1].replace(",", "")) >= row:
            return


def kill_and_resume(folder: Path, learner: str, kills: int) -> list[object]:
    rng, stops = np.random.default_rng(0), []
    resumed = ["--checkpoint", f"{learner}.checkpoint", "-o", "resumed.json"]
    write_table(folder / "rows.csv", rng)
    start(folder, learner, "-o", "whole.json").communicate()
    for row in np.sort(rng.integers(ROWS // 2, size=kills)):
        with start(folder, learner, *resumed, "--every", "0") as process:
            wait_for(row, process)
            time.sleep(rng.uniform(0, 0.2))
            process.kill()
        if process.returncode >= 0:
            raise ChildProcessError("The stream ended before it could be killed.")
        stops.append(
            load(folder / f"{learner}.checkpoint", StreamOptions(TARGETS, learner=learner)).rows
        )
    start(folder, learner, *resumed).communicate()
    if (folder / "resumed.json").read_bytes() != (folder / "whole.json").read_bytes():
        raise ChildProcessError("The models differ.")
    return [learner, len(stops), stops[0], stops[-1], True]


def run(options: Options) -> Iterator[Table]:
    learners, kills = chosen(options.cases, ["frontier", "stl"]), 1 if options.quick else 20
    yield Table(
        ["Learner", "Kills", "First after row", "Last after row", "Same model"],
        [kill_and_resume(options.scratch, learner, kills) for learner in learners],
    )
