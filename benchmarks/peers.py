"""Learning time, prediction rate, memory, accuracy and size beside the peers, on public tables."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, harmonic_mean
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.cases import Case
from benchmarks.contenders import CONTENDERS, Model
from benchmarks.measuring import isolated, peak_megabytes, timed
from benchmarks.options import Bar, Options, Skipped, Table, chosen, judged, tell

OURS, UNTUNED = "manylayer", "untuned lasso"
RIVALS = {"hierarchy": ("lightgbm", 0.5), "noisy": ("lasso", 1), "rules": ("lightgbm", 1)}
"""For each suite, the peer that sets the bar, and how many times its time learning may take."""
LENGTHS = (2000, 8000, 32_000, 128_000)
"""Prediction is timed on the first of these that lasts long enough."""
LONG_ENOUGH = 0.25
MOST_CELLS = 40_000_000


class Result(NamedTuple):
    seconds: float
    rate: float
    score: float
    size: int


class Entry(NamedTuple):
    """One contender on one suite."""

    results: Sequence[Result]
    megabytes: float

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self.results)

    @property
    def rate(self) -> float:
        """Over equally many rows of each table."""
        return harmonic_mean([result.rate for result in self.results])


def run(options: Options) -> Iterator[Table]:
    totals, bars = [], []
    for suite, folders in _suites(options).items():
        entries = {}
        for name in chosen(options.contenders, CONTENDERS):
            if name == UNTUNED and RIVALS[suite][0] != "lasso":
                continue
            tell(f"{name} on {suite}")
            # On a small table one thread may be the quicker. Only a bar is worth a second run.
            is_at_stake = name in (OURS, RIVALS[suite][0])
            threads = sorted({1, options.jobs}) if is_at_stake else [options.jobs]
            entries[name], _ = isolated(partial(_compete, name, folders, threads, options.quick))
        yield _by_table(suite, folders, entries)
        totals += [_total(suite, name, entry) for name, entry in entries.items()]
        bars += _bars(suite, entries)
    header = ["Suite", "Contender", "Learning, s", "Rows a second", "Peak MB", "Mean score", "Size"]
    yield Table(header, totals)
    yield from judged(bars, options)


def _suites(options: Options) -> dict[str, list[Path]]:
    found = {s: sorted(p.parent for p in options.data.glob(f"{s}/*/case.json")) for s in RIVALS}
    if not (names := [folder.name for folders in found.values() for folder in folders]):
        raise Skipped(
            f"There are no public tables in {options.data}. Name their folder with --data."
        )
    wanted = chosen(options.cases, [*found, *names])
    picked = {s: [f for f in found[s] if s in wanted or f.name in wanted] for s in found}
    return {suite: folders for suite, folders in picked.items() if folders}


def _compete(name: str, folders: Sequence[Path], threads: Sequence[int], quick: bool) -> Entry:
    """Learning counts at its quickest number of threads, and prediction has the last."""
    warnings.simplefilter("ignore")
    contender, learned, results = CONTENDERS[name], [], []
    for folder in folders:  # to import, compile and load whatever these tables call for
        contender(Case.read(folder, quick=True), threads[-1])
    for folder in folders:
        case, least = Case.read(folder, quick=quick), math.inf
        for count in threads:
            with threadpool_limits(count):
                model, seconds = timed(partial(contender, case, count), 0 if quick else 0.5)
            least = min(least, seconds)
        learned.append((case, model, least))
    # Before prediction, for which a quicker contender is given a longer table.
    megabytes = peak_megabytes()
    for case, model, seconds in learned:
        score = case.score(model.predict(case.questions(case.test.height)))
        with threadpool_limits(threads[-1]):
            rate = _rate(model, case, LENGTHS[:1] if quick else LENGTHS)
        results.append(Result(seconds, rate, score, model.size()))
    return Entry(results, megabytes)


def _rate(model: Model, case: Case, lengths: Sequence[int]) -> float:
    for length in lengths:
        questions = case.questions(min(length, MOST_CELLS // case.test.width))
        _, seconds = timed(partial(model.predict, questions), LONG_ENOUGH / 2)
        if seconds >= LONG_ENOUGH or questions.height < length:
            break
    return questions.height / seconds


def _by_table(suite: str, folders: Sequence[Path], entries: Mapping[str, Entry]) -> Table:
    columns = {suite: [folder.name for folder in folders]}
    columns |= {f"{name}, s": [r.seconds for r in e.results] for name, e in entries.items()}
    columns |= {f"{name}, score": [r.score for r in e.results] for name, e in entries.items()}
    if {OURS, "lightgbm"} <= entries.keys():
        pairs = zip(entries[OURS].results, entries["lightgbm"].results, strict=True)
        columns["Prediction rate / lightgbm's"] = [ours.rate / peer.rate for ours, peer in pairs]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _total(suite: str, name: str, entry: Entry) -> list[object]:
    *_, scores, sizes = zip(*entry.results, strict=True)
    return [suite, name, entry.seconds, entry.rate, entry.megabytes, fmean(scores), sum(sizes)]


def _bars(suite: str, entries: Mapping[str, Entry]) -> Iterator[Bar]:
    rival, most = RIVALS[suite]
    for peer in (rival, UNTUNED):
        if {OURS, peer} <= entries.keys():
            ratio = entries[OURS].seconds / entries[peer].seconds
            yield Bar(f"{suite}: learning time / {peer}'s", ratio, most=most)
    if {OURS, "lightgbm"} <= entries.keys():
        ratio = entries[OURS].rate / entries["lightgbm"].rate
        yield Bar(f"{suite}: prediction rate / lightgbm's", ratio, least=20)
