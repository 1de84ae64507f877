"""The public tables: typed alike for every contender, split, and scored.

Each is a folder that holds the table and a `case.json`, which lists its inputs, and its targets in
their true order. A quarter of the rows, drawn with seed 0, are for testing.
"""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

from manylayer import InputWarning
from manylayer.model.scoring import f1_score, score
from manylayer.tables.column import Column, Field, Kind
from manylayer.tables.table import Table, read_table

QUICK_ROWS, QUICK_TARGETS = 100, 3


@dataclass(frozen=True)
class Case:
    inputs: list[Field]
    targets: list[Field]
    train: pl.DataFrame
    test: pl.DataFrame
    metric: str
    """`micro_f1` over the targets, the accuracy of the `last`, or else the mean of their scores."""

    @classmethod
    def read(cls, folder: Path, *, quick: bool = False) -> "Case":
        spec = json.loads((folder / "case.json").read_text("utf-8"))
        targets = spec["targets"][: QUICK_TARGETS if quick else None]
        source = read_table(folder / spec["file"])
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            read = {name: source.infer(name) for name in source.match([*spec["inputs"], *targets])}
        columns = {name: column for name, column in read.items() if isinstance(column, Column)}
        frame = Table.of(columns.values()).to_native()
        order = np.random.default_rng(0).permutation(frame.height)
        test, train = np.split(order, [frame.height // 4])
        return cls(
            [columns[name].field for name in spec["inputs"] if name in columns],
            [columns[name].field for name in targets],
            frame[train[: QUICK_ROWS if quick else spec.get("train_rows")]],
            frame[test],
            spec.get("metric", "last" if folder.parent.name == "hierarchy" else "mean"),
        )

    def questions(self, rows: int) -> pl.DataFrame:
        """The inputs of the test rows, repeated to this length."""
        inputs = self.test.select(field.name for field in self.inputs)
        return inputs[np.arange(rows) % inputs.height]

    def score(self, answers: pl.DataFrame) -> float:
        """Of answers for the test rows. A target's score is accuracy, or for a number R²."""
        pairs = [(coded(self.test, field), coded(answers, field)) for field in self.targets]
        if self.metric == "micro_f1":
            return f1_score(*np.concatenate(pairs, axis=1)) or 0.0
        kinds = zip(pairs, self.targets, strict=True)
        scores = [score(*pair, classed=self.is_classed(field)) for pair, field in kinds]
        return scores[-1] if self.metric == "last" else fmean(scores)

    def is_classed(self, target: Field) -> bool:
        """A hierarchy's targets are all grades, even where they are written as numbers."""
        return self.metric == "last" or target.kind in (Kind.FLAG, Kind.CATEGORY)


def coded(frame: pl.DataFrame, field: Field) -> np.ndarray:
    """A column as floats: a label's position, a date's days, and NaN for a blank."""
    cells = frame[field.name]
    if cells.dtype == pl.String:
        cells = cells.cast(pl.Enum(field.labels or field.spelling), strict=False).to_physical()
    elif cells.dtype.is_temporal():
        cells = cells.dt.epoch("s") / 86_400
    return cells.cast(pl.Float64).to_numpy()
