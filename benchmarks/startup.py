"""How soon small commands answer, and how long the first run after installing spends compiling."""

from collections.abc import Iterator
from statistics import median

from benchmarks.measuring import MANYLAYER, ROOT, watched
from benchmarks.options import Bar, Options, Table, chosen, judged, tell
from manylayer.compiling import NOTICE

ROWS, INPUTS, CONCEPTS = 500, 20, 10
MOST_SECONDS = {"help": 0.3, "show": 0.3, "predict": 1}
ORDERS = ROOT / "examples" / "orders.csv"
DERIVED = ("subtotal", "shipping", "delivery_days", "net", "tax", "tier", "review", "total")


def run(options: Options) -> Iterator[Table]:
    cases, folder = chosen(options.cases, [*MOST_SECONDS, "compile"]), options.scratch
    table, model = folder / "small.csv", folder / "small.truth.json"
    sizes = [f"--rows={ROWS}", f"--inputs={INPUTS}", f"--concepts={CONCEPTS}"]
    watched([*MANYLAYER, "dataset", "planted", *sizes, "--noise=0.3", "-o", table])
    commands = {"help": ["--help"], "show": ["show", model], "predict": ["predict", model, table]}
    rows, bars = [], []
    for case in filter(cases.__contains__, commands):
        runs = [watched([*MANYLAYER, *commands[case]]) for _ in range(1 if options.quick else 7)]
        seconds = median(one.seconds for one in runs)
        rows.append([f"`{commands[case][0]}`", seconds, None, None])
        bars.append(Bar(f"`{commands[case][0]}`, s", seconds, most=MOST_SECONDS[case]))
    if "compile" in cases:
        lessons = {"rules": [ORDERS, *(f"-t{n}" for n in DERIVED)], "noise": [table, "-ty*"]}
        for kind, lesson in lessons.items():
            tell(f"compiling for a table of {kind}")
            command = [*MANYLAYER, "learn", *lesson, "-o", folder / "model.json"]
            empty = {"NUMBA_CACHE_DIR": str(folder / kind)}
            first, second = (watched(command, env=empty) for _ in range(2))
            what = f"`learn`, a table of {kind}"
            rows.append([what, second.seconds, first.seconds, NOTICE in first.errors])
            bars.append(Bar(f"{what}: compiling, s", first.seconds - second.seconds, most=10))
    yield Table(["Command", "Seconds", "First run, s", "Says that it compiles"], rows)
    yield from judged(bars, options)
