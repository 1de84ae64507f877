"""How often a rule is claimed, with no target named, on a table that has none."""

from collections.abc import Iterator

import numpy as np

import manylayer
from benchmarks.options import Bar, Options, Table, chosen, judged, tell

SIZES = (15, 25, 40, 70, 120, 250, 600, 5000)
SEEDS = 5

Columns = dict[str, np.ndarray]


def independent(rng: np.random.Generator, rows: int) -> Columns:
    """Columns of every kind, none of which tells anything about another."""
    return {
        "amount": rng.lognormal(4, 1, rows).round(2),
        "reading": rng.normal(20, 5, rows).round(1),
        "count": rng.poisson(3, rows),
        "score": rng.integers(1, 6, rows),
        "coin": rng.random(rows) < 0.5,
        "rare": rng.random(rows) < 0.06,
        "team": rng.choice([*"abcd"], rows),
        "day": np.datetime64("2024-01-01") + rng.integers(700, size=rows),
    }


def correlated(rng: np.random.Generator, rows: int) -> Columns:
    """Measurements of one hidden size, each with 3% of noise, and classes that follow it."""
    size = rng.lognormal(0, 0.3, rows)

    def measured(power: float, scale: float, places: int) -> np.ndarray:
        return (scale * size**power * rng.normal(1, 0.03, rows)).round(places)

    return {
        "length": measured(1, 180, 0),
        "width": measured(1, 45, 1),
        "area": measured(2, 800, 0),
        "mass": measured(3, 12, 2),
        "ratio": measured(0.5, 2, 3),
        "grade": np.array([*"SML"])[np.digitize(size * rng.normal(1, 0.1, rows), [0.85, 1.15])],
        "is_large": size * rng.normal(1, 0.1, rows) > 1.1,
    }


def repeated(rng: np.random.Generator, rows: int) -> Columns:
    """Independent columns in which each row stands about four times."""
    copies = rng.integers(distinct := max(rows // 4, 4), size=rows)
    return {name: values[copies] for name, values in independent(rng, distinct).items()}


KINDS = {kind.__name__: kind for kind in (independent, correlated, repeated)}


def claims(kind: str, rows: int, seed: int) -> dict[str, str]:
    """The rules that are found in one such table."""
    network = manylayer.learn(KINDS[kind](np.random.default_rng([seed, rows]), rows), n_jobs=1)
    return {name: concept["rule"] for name, concept in network.concepts.items()}


def run(options: Options) -> Iterator[Table]:
    sizes, seeds = (SIZES[:1], 1) if options.quick else (SIZES, SEEDS)
    rows = []
    for kind in chosen(options.cases, KINDS):
        found = [claims(kind, size, options.seed + k) for size in sizes for k in range(seeds)]
        for rules in filter(None, found):
            tell(f"{kind}: {rules}")
        rows.append((kind, len(found), sum(map(len, found))))
    yield Table(["Columns", "Tables", "False rules"], rows)
    share = sum(false for *_, false in rows) / sum(tables for _, tables, _ in rows)
    yield from judged([Bar("False rules in 100 tables", 100 * share, most=1)], options)
