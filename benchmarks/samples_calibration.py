"""How often `samples_needed` is right, on problems where unlimited fresh data gives the truth.

A problem's true size is where the mean score of many fresh runs crosses its goal. That is measured
here with plain loops, which share no code with what they judge. Each question is then asked with
several seeds, at 95% confidence: of the drawing function, of a table of four times the true size,
and of a table of a quarter of it.
"""

import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.options import Options, Table
from manylayer import samples_needed
from manylayer.parallel import Workers

Rows = tuple[np.ndarray, np.ndarray]
TRUTH_RUNS, SINGLE_RUNS, TEST_ROWS = 120, 20, 3000


class Problem(NamedTuple):
    name: str
    estimator: Any
    make: Callable[[int, np.random.Generator], Rows]
    goal: float

    def draw(self, rows: int, seed: int) -> Rows:
        return self.make(rows, np.random.default_rng(seed))

    def scores(self, size: int, runs: int, rng: np.random.Generator) -> list[float]:
        """Of fresh runs at one size."""
        scores = []
        for _ in range(runs):
            model, (X, y) = clone(self.estimator, safe=False), self.make(TEST_ROWS, rng)
            with warnings.catch_warnings(action="ignore"):
                model.fit(*self.make(size, rng))
            if isinstance(model, LinearRegression | DecisionTreeRegressor):
                scores.append(max(1 - np.mean((y - model.predict(X)) ** 2) / y.var(), 0))
            else:
                scores.append(np.mean(y == model.predict(X)))
        return scores

    def true_size(self) -> int:
        sizes, rng = np.geomspace(100, 3000, 127).astype(int), np.random.default_rng(2**40)
        place = bisect_left(
            sizes, True, key=lambda size: fmean(self.scores(size, TRUTH_RUNS, rng)) >= self.goal
        )
        return int(sizes[place])


class Memory:
    """Recalls the label of each key that it has seen."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.labels = dict(zip(X.tolist(), y.tolist(), strict=True))

    def predict(self, X: np.ndarray) -> list[int]:
        return [self.labels.get(key, 0) for key in X.tolist()]


class Elimination:
    """Solves for a parity of the bits. It is at chance until it has about a row for each bit."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        pivots: dict[int, int] = {}
        for packed, label in zip(np.packbits(X, axis=1), y.tolist(), strict=True):
            equation = int.from_bytes(packed) << 1 | label
            while equation.bit_length() in pivots:
                equation ^= pivots[equation.bit_length()]
            if equation > 1:
                pivots[equation.bit_length()] = equation
        solution = 1
        for place, equation in sorted(pivots.items()):
            solution |= (equation & solution).bit_count() % 2 << place - 1
        self.bits = [bit for bit in range(X.shape[1]) if solution >> X.shape[1] - bit & 1]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.logical_xor.reduce(X[:, self.bits], axis=1)


def parity(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.integers(2, size=(rows, 160), dtype=bool)
    return X, np.logical_xor.reduce(X[:, ::3], axis=1)


def clouds(rows: int, rng: np.random.Generator) -> Rows:
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 30)) + 0.42 * y[:, None], y


def noisy_line(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.normal(size=(rows, 20))
    return X, X.mean(axis=1) + rng.normal(0, 0.1, rows)


def half_space(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.normal(size=(rows, 10))
    return X, X.sum(axis=1) > 0


def disc(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.uniform(-1, 1, (rows, 2))
    return X, (X**2).sum(axis=1) < 0.6


def wave(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.uniform(-1, 1, (rows, 2))
    return X, np.sin(3 * X[:, 0]) + X.prod(axis=1) + X[:, 1]


def long_tail(rows: int, rng: np.random.Generator) -> Rows:
    keys = rng.zipf(1.6, rows)
    return keys, 1 + keys % 7


def even_keys(rows: int, rng: np.random.Generator) -> Rows:
    keys = rng.integers(150, size=rows)
    return keys, keys % 5


def clauses(rows: int, rng: np.random.Generator) -> Rows:
    X = rng.random((rows, 14)) < 0.5
    return X, X[:, :9].reshape(rows, 3, 3).all(axis=2).any(axis=1)


PROBLEMS = [
    Problem("two clouds, naive Bayes", GaussianNB(), clouds, 0.85),
    Problem("noisy line, least squares", LinearRegression(), noisy_line, 0.82),
    Problem("half-space, logistic", LogisticRegression(solver="liblinear"), half_space, 0.98),
    Problem("disc, tree", DecisionTreeClassifier(random_state=0), disc, 0.95),
    Problem("wave, regression tree", DecisionTreeRegressor(random_state=0), wave, 0.97),
    Problem("long tail, lookup", Memory(), long_tail, 0.92),
    Problem("150 keys, lookup", Memory(), even_keys, 0.97),
    Problem("three clauses, tree", DecisionTreeClassifier(random_state=0), clauses, 0.97),
    Problem("disc, nearest neighbour", KNeighborsClassifier(1), disc, 0.97),
    Problem("parity, elimination", Elimination(), parity, 0.95),
]


def study(repeats: int, problem: Problem) -> list[list[object]]:
    """One line of each of the two tables."""
    truth, seeds, rng = problem.true_size(), range(repeats), np.random.default_rng(2**41)

    def ask(rows: int | None, criterion: str = "mean") -> list[Any]:
        options = {"accuracy": problem.goal, "criterion": criterion}
        data = ((problem.draw(rows, seed) if rows else [problem.draw]) for seed in seeds)
        return [
            samples_needed(problem.estimator, *given, seed=seed, **options)
            for seed, given in zip(seeds, data, strict=True)
        ]

    def enough(answers: list[Any]) -> list[str]:
        measured = [one for one in answers if one.status == "measured"]
        met = sum(one.rows >= truth for one in measured)
        ratio = f"{median(one.rows for one in measured) / truth:.2f}" if measured else "-"
        return [f"{met}/{len(measured)}", ratio, held(answers)]

    def held(answers: list[Any]) -> str:
        return f"{sum(one.low <= truth <= (one.high or 0) for one in answers)}/{len(answers)}"

    singles = [one.rows for one in ask(None, "single") if one.status == "measured"]
    runs = [score for size in singles for score in problem.scores(size, SINGLE_RUNS, rng)]
    single = f"{fmean(score >= problem.goal for score in runs):.1%}"
    quarter = ask(truth // 4)
    ranges = [one for one in quarter if one.high]
    forecasts = [
        held(quarter),
        str(repeats - len(ranges)),
        str(sum(one.status == "levels off" for one in quarter)),
        f"{median(one.rows for one in ranges) / truth:.2f}" if ranges else "-",
        f"{median(one.high / one.low for one in ranges):.0f}" if ranges else "-",
    ]
    measured = [str(problem.goal), truth, *enough(ask(None)), single, *enough(ask(4 * truth))]
    return [[problem.name, *measured], [problem.name, truth // 4, *forecasts]]


HEADERS = (
    "Problem,Goal,True size,Function: enough,Size / true,Range holds,Single runs,"
    "Table: enough,Size / true,Range holds",
    "Problem,Rows given,Range holds,No range,Levels off,Size / true,High / low",
)


def run(options: Options) -> Iterator[Table]:
    repeats, problems = (1, PROBLEMS[6:7]) if options.quick else (10, PROBLEMS)
    with Workers(options.jobs) as workers:
        results = list(workers.map(study, workers.share(int, repeats), problems))
    for header, lines in zip(HEADERS, zip(*results, strict=True), strict=True):
        yield Table(header.split(","), lines)
