"""Whole commands on long tables of 50 columns: a million rows learned, and ten million checked."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.measuring import MANYLAYER, Usage, watched
from benchmarks.options import Bar, Options, Table, chosen, judged, tell
from benchmarks.recovery import TARGETS, Problem, Shape

CASES = ("learn-parquet", "learn-csv", "check-parquet", "check-csv")
LEARNED, CHECKED = Shape(1_000_000, 20, 30, 5), Shape(10_000_000, 20, 30, 5)
QUICK = Shape(2000, 5, 4, 2)
SPOILT_CELLS = 1000
HEADER = ("Command", "Rows", "File, MB", "Seconds", "Peak MB", "Outcome")


def run(options: Options) -> Iterator[Table]:
    rows, bars = [], []
    for case in chosen(options.cases, CASES):
        tell(case)
        verb, form = case.split("-")
        shape = QUICK if options.quick else LEARNED if verb == "learn" else CHECKED
        file, usage, outcome = (_learn if verb == "learn" else _check)(shape, form, options)
        size = file.stat().st_size / 1e6
        rows.append([f"{verb}, {form}", shape.rows, size, usage.seconds, usage.megabytes, outcome])
        if verb == "learn":
            bars.append(Bar(f"A million rows learned from {form}, s", usage.seconds, most=30))
        else:
            bars.append(Bar(f"Ten million checked in {form}, peak MB", usage.megabytes, most=1000))
    yield Table(HEADER, rows)
    yield from judged(bars, options)


def _learn(shape: Shape, form: str, options: Options) -> tuple[Path, Usage, str]:
    problem = Problem(shape, options.scratch, options.seed)
    file = _converted(problem.table, form)
    jobs = f"--jobs={options.jobs}"
    usage = watched([*MANYLAYER, "learn", file, "-t", TARGETS, jobs, "-o", problem.model])
    return file, usage, f"{problem.marks().from_inputs:.0%} of the concepts right on unseen rows"


def _check(shape: Shape, form: str, options: Options) -> tuple[Path, Usage, str]:
    """Against the true rules, so that the figure does not depend on the learner."""
    table, faults = options.scratch / "spoilt.parquet", options.scratch / "faults.csv"
    if not table.exists():
        noise = SPOILT_CELLS / (shape.rows * shape.concepts)
        sizes = zip(("--rows", "--inputs", "--concepts", "--depth"), shape, strict=True)
        settings = [f"{option}={size}" for option, size in [*sizes, ("--noise", noise)]]
        watched([*MANYLAYER, "dataset", "planted", *settings, "-o", table])
    file, truth = _converted(table, form), table.with_suffix(".truth.json")
    usage = watched([*MANYLAYER, "check", truth, file, "-o", faults], statuses=[1])
    found = pl.read_csv(faults, infer_schema=False).height
    return file, usage, f"{found:,} cells reported, of about {SPOILT_CELLS:,} spoilt"


def _converted(table: Path, form: str) -> Path:
    if form == "csv":
        pl.scan_parquet(table).sink_csv(table.with_suffix(".csv"))
    return table.with_suffix(f".{form}")
