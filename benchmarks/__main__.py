"""Measure manylayer. Each part prints Markdown tables; progress goes to standard error."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import cpu_count

from benchmarks.measuring import ROOT
from benchmarks.options import Options, Skipped, Table, tell

USUAL = ("peers", "planted", "scaling", "large", "startup")
PARTS = (
    *USUAL,
    *("baseline", "tenfold", "formulas", "false-rules", "databases", "tabular"),
    *("stl-speed", "backprop-speed", "samples-calibration"),
    *("stream-cards", "stream-memory", "stream-kills"),
)


def part_named(name: str) -> Callable[[Options], Iterator[Table]]:
    return import_module(f"benchmarks.{name.replace('-', '_')}").run


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    data = os.environ.get("MANYLAYER_DATA", ROOT.parent / "shared" / "data")
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default the first five")
    add("--data", type=Path, default=data, metavar="DIR", help="the folder of public tables")
    add("--out", type=Path, default="build", metavar="DIR", help="the folder for plots")
    add("--jobs", type=int, default=cpu_count(), metavar="N", help="cores for each contender")
    add("--case", action="append", default=[], metavar="NAME", help="only this case; repeatable")
    add("--contender", action="append", default=[], metavar="NAME", help="likewise, for peers")
    add("--seed", type=int, default=0, metavar="N", help="which planted networks to learn")
    add("--quick", action="store_true", help="small sizes, which show only that a part runs")
    return parser


def main(arguments: list[str] | None = None) -> int:
    """A part that fails does not stop the others, but makes the exit status 1."""
    parser, status = _parser(), 0
    given = parser.parse_args(arguments)
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose among {', '.join(PARTS)}")
    if given.jobs < 1 or given.seed < 0:
        parser.error("--jobs must be 1 or more, and --seed 0 or more")
    for part in given.parts or USUAL:
        _write(f"## {part}")
        with TemporaryDirectory() as scratch:
            folders = given.data.resolve(), given.out, Path(scratch)
            choices = given.case, given.contender, given.seed
            options = Options(*folders, given.jobs, given.quick, *choices)
            try:
                for table in part_named(part)(options):
                    _write(table)
            except Skipped as reason:
                _write(f"Skipped. {reason}")
            except ChildProcessError as failure:
                tell(f"{part} failed: {failure}")
                status = 1
    return status


def _write(paragraph: object) -> None:
    sys.stdout.write(f"{paragraph}\n\n")
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main())
