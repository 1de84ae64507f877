"""Peak memory and speed of `manylayer stream` as the rows on standard input grow tenfold."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.measuring import MANYLAYER, watched
from benchmarks.options import Options, Table

BATCH = 100_000
COMMAND = [*MANYLAYER, "stream", "-t", "total", "-t", "large"]


def batch(first: int, rng: np.random.Generator) -> bytes:
    """Two inputs, two concepts and an identifier. One total in a thousand is wrong."""
    net, tax = rng.integers(1000, size=(2, BATCH))
    total = net + tax + 5000 * (rng.random(BATCH) < 0.001)
    table = pl.DataFrame({"net": net, "tax": tax, "total": total, "large": net >= 700})
    order = pl.format("order-number-{}", pl.int_range(first, first + BATCH))
    return table.with_columns(order=order).write_csv(include_header=not first).encode()


def run(options: Options) -> Iterator[Table]:
    lines = []
    for rows in (BATCH,) if options.quick else (1_000_000, 10_000_000):
        rng, checkpoint = np.random.default_rng(0), f"{rows}.checkpoint"
        feed = (batch(first, rng) for first in range(0, rows, BATCH))
        usage = watched([*COMMAND, "--checkpoint", checkpoint], feed=feed, cwd=options.scratch)
        lines.append([rows, usage.megabytes, usage.seconds])
    yield Table(["Rows", "Peak MB", "Seconds"], lines)
