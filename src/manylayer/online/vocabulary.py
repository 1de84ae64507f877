"""What a stream has mentioned so far, and what kind of thing each name has turned out to be.

Nothing is taken from rows that are still to come, or the way a stream is cut into batches would
matter. So a column of numbers is yes/no until it holds something other than 0 and 1, its decimals
are those seen so far, and a label exists from the row that first holds it.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from manylayer.errors import InputError
from manylayer.online.features import Feature
from manylayer.online.state import BIAS, Records
from manylayer.tables.column import Column, Field, Floats, Kind

MOST_LABELS = 200
"""The most labels of a category. Each is a node, and pruning takes time as their square."""

TOO_MANY_LABELS = "too many labels"
"""Why an input with more than `MOST_LABELS` labels is skipped."""

MOST_DIGITS = 7
"""Places beyond this many significant digits are taken for noise."""

PlainNumber = int | float | np.integer | np.bool_


@dataclass(slots=True)
class Vocabulary:
    """The columns and features that STL knows, in the order in which they first appeared."""

    fields: dict[str, Field] = field(default_factory=dict)
    concepts: set[str] = field(default_factory=set)
    nodes: dict[Feature, int] = field(default_factory=dict)
    """Each feature's place in the state's arrays, in which the bias comes first."""

    def check(self, columns: Sequence[Column], targets: Collection[str]) -> None:
        """Refuse columns that contradict what is known, before any of their rows is taken."""
        for column in columns:
            name, known = column.name, self.fields.get(column.name)
            if known and (name in targets) != (name in self.concepts):
                was, now = ("an input", "a concept")[:: 1 if name in targets else -1]
                raise InputError(f"Column {name!r} was {was}, and cannot now be {now}. Rename it.")
            if len({*column.field.labels, *(known.labels if known else ())}) > MOST_LABELS:
                raise InputError(
                    f"Column {name!r} has more than {MOST_LABELS} labels. "
                    "Group them, or leave the column out."
                )

    def novel_rows(self, columns: Sequence[Column]) -> list[int]:
        """The rows that may hold a new column, label or kind, in order."""
        return sorted({int(row) for column in columns for row in self._news(column)})

    def meet(self, columns: Sequence[Column], targets: Collection[str], row: int) -> None:
        """Take in one row's names and kinds, the inputs' first."""
        for column in sorted(columns, key=lambda column: column.name in targets):
            if np.isnan(value := column.values[row]):
                continue
            name, labels = column.name, column.field.labels
            label = labels[int(value)] if labels else None
            known = self.fields.get(name) or _narrowest(column.field)
            self.fields[name] = _widened(known, float(value) if label is None else label)
            self.nodes.setdefault(Feature(name, label), BIAS + 1 + len(self.nodes))
            if name in targets:
                self.concepts.add(name)

    def describe(self, nodes: Records) -> None:
        """Put what is known of each feature's column in its record."""
        positions = {name: position for position, name in enumerate(self.fields)}
        for (name, _), index in self.nodes.items():
            node, known = nodes[index], self.fields[name]
            node["column"], node["is_input"] = positions[name], name not in self.concepts
            node["is_number"], node["decimals"] = known.kind is Kind.NUMBER, known.decimals

    def cells(self, columns: Sequence[Column], rows: slice) -> Floats:
        """What some rows state of each node, shaped `(nodes, rows)`."""
        given = {column.name: column for column in columns}
        cells = np.empty((1 + len(self.nodes), len(columns[0].values[rows])))
        cells[BIAS] = 1.0
        for feature, node in self.nodes.items():
            column = given.get(feature.column)
            cells[node] = np.nan if column is None else feature.values(column, rows)
        return cells

    def columns(self, cells: Floats) -> list[Column]:
        """The inverse of `cells`."""
        columns = []
        for name, known in self.fields.items():
            if known.labels:
                holds = cells[[self.nodes[Feature(name, label)] for label in known.labels]] == 1
                values = np.where(holds.any(axis=0), holds.argmax(axis=0), np.nan)
            else:
                values = cells[self.nodes[Feature(name)]]
            columns.append(Column(known, values))
        return columns

    def familiar(
        self, inputs: Mapping[str, object], concepts: Mapping[str, object]
    ) -> Floats | None:
        """The `cells` of one observation in plain Python values, unless something in it is new."""
        cells = [1.0] + [np.nan] * len(self.nodes)
        for values, is_concept in ((inputs, False), (concepts, True)):
            for name, value in values.items():
                if value is None or (isinstance(value, float) and math.isnan(value)):
                    continue
                known = self.fields.get(name)
                if known is None or (name in self.concepts) != is_concept:
                    return None
                if isinstance(value, PlainNumber) and _holds(known, value):
                    cells[self.nodes[Feature(name)]] = float(value)
                elif isinstance(value, str) and value in known.spelling:
                    cells[self.nodes[Feature(name)]] = known.spelling.index(value)
                elif isinstance(value, str) and value in known.labels:
                    for label in known.labels:
                        cells[self.nodes[Feature(name, label)]] = label == value
                else:
                    return None
        return np.array(cells, dtype=np.float64)[:, None]

    def _news(self, column: Column) -> Iterator[int]:
        values, known = column.values, self.fields.get(column.name)
        if column.field.kind is Kind.CATEGORY:
            codes, rows = np.unique(values, return_index=True)
            for code, row in zip(codes, rows, strict=True):
                label = None if np.isnan(code) else column.field.labels[int(code)]
                if label is not None and Feature(column.name, label) not in self.nodes:
                    yield row
            return
        while (new := _unheld(known, values)).any():
            yield (row := int(new.argmax()))
            known = _widened(known or _narrowest(column.field), float(values[row]))


def _narrowest(given: Field) -> Field:
    if given.kind is Kind.CATEGORY:
        return Field(given.name, Kind.CATEGORY)
    return Field(given.name, Kind.FLAG, spelling=given.spelling or (0, 1))


def _widened(known: Field, value: float | str) -> Field:
    """The field with room for one more value."""
    if isinstance(value, str):
        return replace(known, labels=tuple(sorted({*known.labels, value})))
    while _unheld(known, np.array([value]))[0]:
        known = Field(known.name, Kind.NUMBER, decimals=known.decimals + (not known.spelling))
    return known


def _holds(known: Field, number: PlainNumber) -> bool:
    """Quickly, whether a field has room for a value. It may wrongly say no, but never yes."""
    if isinstance(number, int) and number.bit_length() > 53:
        return False
    value = float(number)
    if known.spelling or known.labels:
        return value in (0, 1) and not known.labels
    return abs(value) < 2**53 and (
        round(value, known.decimals) == value
        or (known.decimals > 0 and abs(value) >= 10.0 ** (MOST_DIGITS - 1 - known.decimals))
    )


def _unheld(known: Field | None, values: Floats) -> np.ndarray:
    """Which values a field has no room for."""
    if known is None or known.kind is Kind.FLAG:
        stated = ~np.isnan(values)
        return stated if known is None else stated & (values != 0) & (values != 1)
    with np.errstate(over="ignore", invalid="ignore"):
        places = np.abs(values) * np.power(10.0, known.decimals)
        exact_below = 10.0 ** (MOST_DIGITS - 1) if known.decimals else np.inf
        return np.asarray(
            (np.abs(places - np.rint(places)) > 1e-9 * places) & (places < exact_below)
        )
