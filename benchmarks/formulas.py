"""Formulas recovered from 1,000 rows, beside Operon, a symbolic regression by genetic programming.

The columns are shuffled and meaninglessly named, and three play no part. A formula counts if it is
right, to within its rounding, on 99% of new rows from a range half as wide again.
"""

import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from statistics import median
from typing import NamedTuple

import numpy as np

import manylayer
from benchmarks.options import Options, Table, chosen, tell

ROWS, WRONG_SHARE, COMPOSED = 1000, 0.01, 12

Columns = dict[str, np.ndarray]


class Formula(NamedTuple):
    """NumPy over the columns `a` to `e`, each drawn between two ends and rounded."""

    text: str
    ranges: tuple[tuple[float, float, int], ...] = ((1, 5, 12),) * 5
    places: int | None = None


MONEY, COUNT, PERCENT = (5, 900, 2), (1, 40, 0), (1, 30, 1)

WRITTEN = {
    "kinetic": Formula("a * (b**2 + c**2 + d**2) / 2"),
    "doppler": Formula("a * (20 + b) / (20 - c)"),
    "pendulum": Formula("2 * pi * sqrt(a / b)"),
    "decay": Formula("a * exp(-b / c)"),
    "parallel": Formula("a * b / (a + b)"),
    "cosines": Formula("sqrt(a**2 + b**2 - a * b)"),
    "drag": Formula("a * b * c**2 * d / 2"),
    "nernst": Formula("a - 0.0592 / b * log10(c)"),
    "discounted": Formula("a * b * (1 - c / 100)", (MONEY, COUNT, PERCENT), 2),
    "present value": Formula("a / (1 + b / 100) ** c", ((500, 90000, 0), (1, 9, 1), COUNT), 2),
    "cartons": Formula("ceil(a / 12) * b", ((1, 400, 0), (1, 9, 2)), 2),
    "co-payment": Formula("min(a, 250) + 0.2 * max(a - 250, 0)", (MONEY,), 2),
    "body mass": Formula("703 * a / b**2", ((90, 300, 0), (55, 78, 0)), 1),
    "clearance": Formula("(140 - a) * b / (72 * c)", ((18, 90, 0), (40, 130, 1), (0.5, 4, 2)), 1),
    "corrected QT": Formula("a / sqrt(60 / b)", ((300, 520, 0), (45, 130, 0)), 0),
    "order size": Formula("sqrt(2 * a * b / c)", ((100, 9000, 0), MONEY, (1, 20, 2)), 0),
    "taxi": Formula("3.5 + 1.8 * a + 0.4 * max(b - 5, 0)", ((0.5, 30, 1), COUNT), 2),
    "change": Formula("100 * (a - b) / b", (MONEY, MONEY), 1),
}

STEPS = (
    *["({} + {})", "({} - {})", "({} * {})", "({} / {})"] * 2,
    *("sqrt({})", "log({})", "({} ** 2)", "max({}, {})", "min({}, {})", "(2.5 * {})", "({} + 8)"),
)

FUNCTIONS = {name: getattr(np, name) for name in ("pi", "sqrt", "exp", "log", "log10", "ceil")}
FUNCTIONS |= {"min": np.minimum, "max": np.maximum}


def run(options: Options) -> Iterator[Table]:
    formulas = WRITTEN | dict(_composed(np.random.default_rng(options.seed)))
    names = chosen(options.cases, formulas)[: 1 if options.quick else None]
    contenders = {"manylayer": (_manylayer, 0.0), "manylayer, 1% wrong": (_manylayer, WRONG_SHARE)}
    if find_spec("pyoperon"):
        contenders["Operon"] = _operon, 0.0
    else:
        tell("Operon is left out. Install pyoperon to compare with it.")
    _tried(WRITTEN["parallel"], _manylayer, 0.0)  # so that nothing is compiled on the clock
    rows = []
    for name in chosen(options.contenders, contenders):
        right, claimed, seconds = zip(
            *(_tried(formulas[n], *contenders[name]) for n in names), strict=True
        )
        missed = [n for n, is_right in zip(names, right, strict=True) if not is_right]
        false = sum(a and not b for a, b in zip(claimed, right, strict=True))
        rows.append(
            [
                name,
                f"{sum(right)} of {len(names)}",
                false,
                sum(seconds),
                median(seconds),
                ", ".join(missed),
            ]
        )
    yield Table(["Contender", "Recovered", "Claimed falsely", "CPU s", "Median", "Missed"], rows)


def _composed(rng: np.random.Generator) -> Iterator[tuple[str, Formula]]:
    """Random formulas of three or four operations. Every other one is rounded."""

    def grown(size: int, free: list[str]) -> str:
        if not size:
            return free.pop()
        step, left = str(rng.choice(STEPS)), int(rng.integers(size))
        sizes = [size - 1] if step.count("{}") == 1 else [left, size - 1 - left]
        return step.format(*(grown(one, free) for one in sizes))

    count = 0
    while count < COMPOSED:
        text = grown(3 + count % 2, [*"edcba"])
        formula = Formula(text, ((3, 80, 1),) * 5, 2 if count % 4 > 1 else None)
        y = _drawn(formula, rng, 1.5)["y"]
        if np.abs(y).max() < 1e7 and np.ptp(np.quantile(y, [0.25, 0.75])) > 0.5:
            yield text, formula
            count += 1


def _drawn(formula: Formula, rng: np.random.Generator, reach: float) -> Columns:
    ranges = zip("abcdexyz", [*formula.ranges, MONEY, COUNT, PERCENT], strict=False)
    x = {name: rng.uniform(low, high * reach, ROWS).round(k) for name, (low, high, k) in ranges}
    with np.errstate(all="ignore"):
        y = np.nan_to_num(
            eval(formula.text, FUNCTIONS | x), nan=np.nan, posinf=np.nan, neginf=np.nan
        )
    order = np.random.default_rng(0).permutation(list(x))
    columns = {f"q{'pqrstuvw'[at]}k": x[name] for at, name in enumerate(order)}
    return columns | {"y": y if formula.places is None else y.round(formula.places)}


def _tried(
    formula: Formula, fit: Callable[[Columns, Columns], tuple[np.ndarray, bool]], wrong: float
) -> tuple[bool, bool, float]:
    """Whether it was recovered, whether an answer was claimed as a rule, and the CPU seconds."""
    rng = np.random.default_rng(1)
    train, wider = _drawn(formula, rng, 1.0), _drawn(formula, rng, 1.5)
    train["y"] = np.where(rng.random(ROWS) < wrong, rng.permutation(train["y"]), train["y"])
    truth, start = wider.pop("y"), time.process_time()
    got, is_claimed = fit(train, wider)
    step = 0.0 if formula.places is None else 10.0**-formula.places
    is_right = np.isclose(got, truth, rtol=1e-4, atol=1.001 * step + 1e-9).mean() >= 0.99
    return bool(is_right), is_claimed, time.process_time() - start


def _manylayer(train: Columns, asked: Columns) -> tuple[np.ndarray, bool]:
    network = manylayer.learn(train, "y", n_jobs=1)
    is_rule = network.concepts["y"]["status"] in ("exact", "near")
    return np.asarray(network.predict(asked)["y"], float), is_rule


def _operon(train: Columns, asked: Columns) -> tuple[np.ndarray, bool]:
    """At its defaults but for the operators, and with its constants fitted. It claims nothing."""
    from pyoperon.sklearn import SymbolicRegressor

    symbols = "add,sub,mul,div,sqrt,log,exp,square,fmin,fmax,constant,variable"
    regressor = SymbolicRegressor(allowed_symbols=symbols, optimizer_iterations=5, random_state=0)
    known = ~np.isnan(train["y"])
    regressor.fit(np.column_stack([train[name][known] for name in asked]), train["y"][known])
    return regressor.predict(np.asfortranarray(np.column_stack([*asked.values()]))), False
