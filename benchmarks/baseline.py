"""The same jobs on this code and on an earlier commit, one after the other."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from functools import partial
from shutil import unpack_archive
from statistics import median

from benchmarks.learning_time import Lesson, seconds_to_learn
from benchmarks.measuring import MANYLAYER, ROOT, isolated, watched
from benchmarks.options import Bar, Options, Skipped, Table, chosen, judged, tell
from benchmarks.planted import QUICK_SHAPES, SHAPES
from benchmarks.recovery import Problem
from benchmarks.startup import ORDERS

COMMIT = "1384a09"
SEEDS = range(6)
FIRST, WARM = "`learn examples/orders.csv`, first run, s", "`learn examples/orders.csv`, warm, s"
DISCOVERY, SECONDS = "The `rules` tables, no target, s", "learning, s"
MOST_RATIOS = {FIRST: 1, WARM: 1 / 3, DISCOVERY: 0.5, SECONDS: 0.5}

Environment = Mapping[str, str]
Figures = dict[str, float]


def run(options: Options) -> Iterator[Table]:
    jobs = {"orders": _orders, "rules": _rules}
    jobs |= {f"planted-{seed}": partial(_planted, seed) for seed in SEEDS}
    sides, rows, bars = [{}, _earlier(options)], [], []
    for name in chosen(options.cases, jobs)[: 1 if options.quick else None]:
        tell(name)
        now, then = (jobs[name](options, side) for side in sides)
        rows += [[what, now[what], then[what], now[what] / then[what]] for what in now]
        tell(f"{now}\n{then}")
        bars += [
            Bar(f"{what} / {COMMIT}'s", now[what] / then[what], most=most)
            for what in now
            for ending, most in MOST_RATIOS.items()
            if what.endswith(ending)
        ]
    yield Table(["Measure", "This code", COMMIT, "Ratio"], rows)
    yield from judged(bars, options)


def _earlier(options: Options) -> Environment:
    """The variables under which Python imports the earlier commit's source."""
    archive = options.scratch / "earlier.tar"
    if subprocess.run(["git", "archive", "-o", archive, COMMIT, "src"], cwd=ROOT).returncode:
        raise Skipped(f"It needs a clone that has commit {COMMIT}.")
    unpack_archive(archive, options.scratch, filter="data")
    return {"PYTHONPATH": str(options.scratch / "src")}


def _orders(options: Options, side: Environment) -> Figures:
    command = [*MANYLAYER, "learn", ORDERS, "-o", options.scratch / "orders.json"]
    empty = {**side, "NUMBA_CACHE_DIR": str(options.scratch / f"cache{len(side)}")}
    empty["PYTHONDONTWRITEBYTECODE"] = ""  # as in an installed package
    first, *warm = (watched(command, env=empty).seconds for _ in range(2 if options.quick else 8))
    return {FIRST: first, WARM: median(warm)}


def _rules(options: Options, side: Environment) -> Figures:
    """Each table is learned twice, so that the quicker run has nothing to compile."""
    lessons = []
    for path in sorted(options.data.glob("rules/*/case.json")):
        spec = json.loads(path.read_text("utf-8"))
        lessons.append(Lesson(path.parent / spec["file"], None, options.scratch / "model.json"))
    if not lessons:
        tell(f"There are no public tables in {options.data}. Name their folder with --data.")
        return {}
    times, _ = isolated(partial(seconds_to_learn, lessons * 2, options.jobs, 0), side)
    return {DISCOVERY: sum(map(min, times, times[len(lessons) :]))}


def _planted(seed: int, options: Options, side: Environment) -> Figures:
    problem = Problem((QUICK_SHAPES if options.quick else SHAPES)["1000"], options.scratch, seed)
    [seconds], usage = isolated(partial(seconds_to_learn, [problem.lesson], options.jobs), side)
    marks = problem.marks()
    figures = {
        SECONDS: seconds,
        "peak MB": usage.megabytes,
        "right from the inputs, %": 100 * marks.from_inputs,
        "right given parents, %": 100 * marks.given_parents,
    }
    return {f"1,000 concepts, seed {seed}: {what}": value for what, value in figures.items()}
