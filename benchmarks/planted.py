"""A planted network of a thousand concepts, beside one of a hundred."""

from collections.abc import Iterator
from functools import partial

from benchmarks.learning_time import seconds_to_learn
from benchmarks.measuring import isolated
from benchmarks.options import Bar, Options, Table, chosen, judged, tell
from benchmarks.recovery import Problem, Shape

SHAPES = {"100": Shape(5000, 200, 100, 20), "1000": Shape(5000, 200, 1000, 20)}
QUICK_SHAPES = {"100": Shape(500, 10, 3, 3), "1000": Shape(500, 10, 6, 3)}
HEADER = (
    *("Rows", "Inputs", "Concepts", "Layers", "Learning, s", "Peak MB"),
    *("Right from the inputs, %", "Right given parents, %", "True parents, %"),
    "Worst concept's rows right, %",
)


def run(options: Options) -> Iterator[Table]:
    shapes, rows, times, bars = QUICK_SHAPES if options.quick else SHAPES, [], [], []
    for name in chosen(options.cases, shapes):
        tell(f"learning {shapes[name].concepts:,} concepts")
        problem = Problem(shapes[name], options.scratch, options.seed)
        [seconds], usage = isolated(partial(seconds_to_learn, [problem.lesson], options.jobs))
        percents = [100 * share for share in problem.marks()]
        rows.append([*shapes[name], seconds, usage.megabytes, *percents])
        times.append(seconds)
        if name == "1000":
            bars += [
                Bar("1,000 concepts: right from the inputs, %", percents[0], least=99),
                Bar("1,000 concepts: peak MB", usage.megabytes, most=2000),
            ]
    if len(times) == 2:
        bars.append(Bar("Time for 1,000 concepts / for 100", times[1] / times[0], most=15))
    yield Table(HEADER, rows)
    yield from judged(bars, options)
