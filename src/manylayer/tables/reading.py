"""Reading cells as a field says, however they are spelled or typed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError
from manylayer.tables.cells import Cells
from manylayer.tables.column import Column, Field, Floats, Kind
from manylayer.tables.dates import days_of, parse_dates
from manylayer.tables.flags import is_numeric, parse_flags
from manylayer.tables.names import quoted
from manylayer.tables.numbers import doubtful_comma, parse_numbers, plain_numbers
from manylayer.tables.origin import WHOLE, Origin

_NOUNS = {Kind.FLAG: "yes or no", Kind.NUMBER: "a number", Kind.DATE: "a date such as 2024-12-31"}


class Reading(NamedTuple):
    """A column, and what its owner should be told about how it was read."""

    column: Column
    doubts: tuple[str, ...] = ()


def read_as(field: Field, series: pl.Series, origin: Origin = WHOLE) -> Reading:
    """Read the cells as the field's kind. One that cannot be read is blank, and a doubt."""
    if field.kind is Kind.DATE and series.dtype in (pl.Date, pl.Datetime):
        return Reading(Column(field, days_of(series)))
    if _takes_numbers(field) and (values := all_numbers(series)) is not None:
        return Reading(finite_column(field, values, origin))
    cells = Cells.of(series)
    if field.kind is Kind.CATEGORY:
        return _read_labels(field, cells)
    if field.kind is Kind.DATE:
        return reading_of(field, cells, parse_dates(cells.texts), origin)
    numbers = parse_numbers(cells.texts)
    if field.kind is Kind.FLAG:
        fits = ~np.isnan(numbers) if is_numeric(field) else np.isin(numbers, (0, 1))
        numbers = np.where(fits, numbers, parse_flags(cells.texts))
    return reading_of(field, cells, numbers, origin)


def all_numbers(series: pl.Series) -> Floats | None:
    """The values, if every cell is a plain number or a blank: the usual case, and a quick one."""
    dtype = series.dtype
    if dtype == pl.String:
        numbers = series.cast(pl.Float64, strict=False)
        failed = numbers.null_count() - series.null_count()
        return plain_numbers(numbers) if not failed or failed == (series == "").sum() else None
    if dtype == pl.Duration:
        return days_of(series)
    return plain_numbers(series) if dtype.is_numeric() or dtype == pl.Boolean else None


def finite_column(field: Field, values: Floats, origin: Origin) -> Column:
    """The column, unless a value is infinite."""
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"Column {field.name!r} is infinite in row {origin.row(infinite.argmax())}. "
            "Put a finite number there, or leave it blank."
        )
    return Column(field, values)


def reading_of(field: Field, cells: Cells, parsed: Floats, origin: Origin) -> Reading:
    """The column whose distinct texts have these values, with any doubts about them."""
    doubts = []
    if (unread := cells.unread(parsed)).any():
        rows = np.flatnonzero(np.append(unread, False)[cells.positions])
        text = cells.texts[int(cells.positions[rows[0]])]
        extent = "In all," if origin.is_whole else "At least"
        others = f" {extent} {len(rows):,} of its cells are." if len(rows) > 1 else ""
        doubts.append(
            f"Column {field.name!r}, row {origin.row(rows[0])}: {text!r} is not "
            f"{_NOUNS[field.kind]}, so it is read as blank.{others}"
        )
    if text := doubtful_comma(cells.texts.filter(~np.isnan(parsed))):
        doubts.append(
            f"Column {field.name!r}: {text!r} is read as {text.replace(',', '')}. "
            "If its commas mark decimals, write them as points."
        )
    return Reading(finite_column(field, cells.spread(parsed), origin), tuple(doubts))


def _takes_numbers(field: Field) -> bool:
    return field.kind is Kind.NUMBER or (field.kind is Kind.FLAG and is_numeric(field))


def _read_labels(field: Field, cells: Cells) -> Reading:
    """Match texts to labels exactly, else by meaning. The others become new labels."""
    exact = {label: position for position, label in enumerate(field.labels)}
    alike = _by_meaning(field.labels)
    new: list[str] = []
    positions = np.full(len(cells.texts), np.nan)
    for i, text in enumerate(cells.texts):
        if (position := exact.get(text, alike.get(_meaning(text)))) is not None:
            positions[i] = position
        elif cells.meant[i]:
            positions[i] = len(field.labels) + len(new)
            new.append(text)
    column = Column(replace(field, labels=(*field.labels, *new)), cells.spread(positions))
    doubt = f"Column {field.name!r} holds {quoted(new)}, which the model has not seen."
    return Reading(column, (doubt,) if new else ())


def _by_meaning(labels: Sequence[str]) -> dict[Decimal | str, int]:
    """The labels' positions, leaving out those that mean the same as another."""
    meanings = [_meaning(label) for label in labels]
    uses = Counter(meanings)
    return {meaning: position for position, meaning in enumerate(meanings) if uses[meaning] == 1}


def _meaning(text: str) -> Decimal | str:
    """What survives a dataframe's typing of a label: `02` comes back as 2, and `TRUE` as True."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text.lower() if text.lower() in ("false", "true") else text
    return number if number.is_finite() and "_" not in text else text
