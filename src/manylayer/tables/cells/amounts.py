"""Numbers as people write them: grouped, in a currency, as a percentage, or beside a unit."""

import numpy as np
import polars as pl

from manylayer.tables.cells.numbers import plain_numbers
from manylayer.tables.column import Floats

HAS_MARK = r"\d[.,][\d–-]"
"""Matches every number that reads differently with a decimal comma."""

_FULL_WIDTH = {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-%()"}
_LOOKALIKES = _FULL_WIDTH | dict.fromkeys("\xa0\u2009\u202f", " ") | {"−": "-", "–": "-", "’": "'"}
_CODES = "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR"
CURRENCY = rf"(?:US|[ACR]|AU|CA|HK|NZ)\$|\p{{Sc}}|{_CODES}|kr\.?|zł|Kč|Rs\.?|S?Fr\.?"
_AMOUNT_LIKE = rf"^(?:[^A-Za-z]|{CURRENCY}|[0-9][eE])*$"


def parse_numbers(texts: pl.Series, comma: bool = False) -> Floats:
    """Read trimmed texts whose decimal mark is a point, or a comma. What is no number is NaN."""
    values = plain_numbers(texts)
    if comma:
        values[texts.str.contains(".", literal=True).to_numpy()] = np.nan
    rest = np.flatnonzero(np.isnan(values))
    if len(rest) and len(rest := rest[texts.gather(rest).str.contains(_AMOUNT_LIKE).to_numpy()]):
        values[rest] = _amounts(texts.gather(rest), comma)
    return values


def _amounts(texts: pl.Series, comma: bool) -> Floats:
    decimal, other = (",", r"\.") if comma else (r"\.", ",")
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+" for mark in (other, " ", "'"))
    indian = "" if comma else r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    digits = rf"(?:{grouped}{indian}|\d+)(?:{decimal}\d*)?|{decimal}\d+"
    amounts = (
        texts.str.replace_many(_LOOKALIKES)
        .str.replace(rf"^(?:{CURRENCY})\s*-$|^-\s*(?:{CURRENCY})$", "0")
        .str.replace(rf"^([-+(]?)\s*(?:{CURRENCY})\s*|\s*(?:{CURRENCY})(\)?)$", "${1}${2}")
        .str.replace(r"(\d[.,])--?(\)?)$", "${1}00${2}")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
        .str.replace(r" ?%$", "e-2")
    )
    fits = amounts.str.contains(rf"^[-+]?(?:{digits})(?:[eE][-+]?\d+)?$").to_numpy()
    if comma:  # `$1,250` is not a dollar and a quarter
        fits = fits & ~texts.str.contains(r"[$£¥₹] ?\(?\d+,\d{3}\)?$").to_numpy()
    plain = amounts.str.replace_all(f"[ '{other}]", "").str.replace(",", ".", literal=True)
    return np.where(fits, plain_numbers(plain), np.nan)
