"""What a column's numbers count: a currency, a unit or per cent. A column has only one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.cells.amounts import CURRENCY
from manylayer.tables.column import Floats, Mask

PERCENT = "%"

_UNIT = r"[0-9] ?(?:kg|mg|km|cm|mm|ml|lbs?|oz|°[CF]?)$|[0-9] [A-Za-zµ][A-Za-z/²³]{0,9}$"
_SIGNS = {
    "USD": "$ US$",
    "CAD": "$ C$ CA$",
    "AUD": "$ A$ AU$",
    "NZD": "$ NZ$",
    "HKD": "$ HK$",
    "MXN": "$",
    "BRL": "R$",
    "EUR": "€",
    "GBP": "£",
    "JPY": "¥",
    "CNY": "¥",
    "INR": "₹ Rs",
    "CHF": "Fr SFr",
    "SEK": "kr",
    "NOK": "kr",
    "DKK": "kr",
    "PLN": "zł",
    "CZK": "Kč",
}
_LARGEST_SHARE = 2
"""A typical percentage that is written as a fraction is no larger."""


def split_units(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The texts without a unit such as `kg`, and each one's unit, currency or percent sign."""
    signs = texts.str.extract(f"({CURRENCY}|[%\uff05])")
    has_unit = texts.str.contains(_UNIT)
    units = texts.str.extract(r"([^0-9 ]+)$").set(~has_unit, None)
    units = units.set(units.str.contains(f"^(?:{CURRENCY})$").fill_null(False), None)
    bare = texts.str.strip_suffix(units.fill_null("")).str.strip_chars_end()
    signs = signs.str.normalize("NFKC").str.strip_suffix(".")
    return bare, units.fill_null(signs).fill_null("")


def is_word(unit: str) -> bool:
    """Whether a unit is one such as `kg`, rather than a currency or the percent sign."""
    return not pl.Series([unit]).str.contains(f"^(?:{CURRENCY}|%|)$").item()


def usual_unit(units: pl.Series, counts: NDArray[np.intp]) -> str:
    """The unit of the most rows, or nothing. One that is a word must be on most of the rows."""
    rows = pl.DataFrame({"unit": units, "rows": counts}).filter(pl.col("unit") != "")
    totals = rows.group_by("unit").sum().sort("rows", "unit", descending=[True, False])
    words = [unit for unit in totals["unit"] if is_word(unit)]
    if 2 * totals.filter(pl.col("unit").is_in(words))["rows"].sum() <= counts.sum():
        totals = totals.filter(~pl.col("unit").is_in(words))
    return str(totals["unit"][0]) if len(totals) else ""


def in_other_units(units: pl.Series, numbers: Floats, counts: NDArray[np.intp], unit: str) -> Mask:
    """Which numbers are not in this unit. A bare one is, unless it lacks a percent sign."""
    others = [one for one in units.unique() if one and not _meanings(one) & _meanings(unit)]
    foreign: Mask = units.is_in(others).to_numpy()
    if unit != PERCENT:
        return foreign
    sizes = np.abs(numbers)
    signed, bare = ((units == sign).to_numpy() & (sizes > 0) for sign in (PERCENT, ""))
    if not bare.any():
        return foreign
    typical = np.median(sizes[bare])
    if not signed.any():
        return foreign | bare if typical > _LARGEST_SHARE else foreign
    # `0.25` beside `19%` is a quarter, whereas `25` may be that too, or a hundred times as much.
    if counts[bare].sum() > counts[signed].sum():
        return np.where(signed, typical > 10 * sizes, foreign)
    return np.where(bare, sizes > 2 * sizes[signed].max(), foreign)


def _meanings(unit: str) -> set[str]:
    """The currencies that a sign may stand for, or a unit in lower case and in the singular."""
    codes = {code for code, signs in _SIGNS.items() if unit in (code, *signs.split())}
    return codes or {unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower()}
