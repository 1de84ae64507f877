"""Plain numbers, and how finely they were written."""

import numpy as np
import polars as pl

from manylayer.tables.column import Floats

DIGITS = 15
"""The significant digits that a float64 always holds. Any beyond them are noise."""
EXACT = 2.0**53
"""From this size up, a float64 no longer tells neighbouring integers apart."""


def plain_numbers(cells: pl.Series) -> Floats:
    """Native numbers, or text that `float` would take. Anything else is NaN."""
    if cells.dtype in (pl.Float16, pl.Float32) or cells.dtype == pl.Decimal:
        cells = cells.cast(pl.String)  # so that 0.1 does not become 0.10000000149
    return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)


def denoised(values: Floats) -> Floats:
    """Round to 15 significant digits, sparing exact integers, and drop the sign of zero."""
    result = values + 0.0
    rough = np.flatnonzero((values > np.floor(values)) | (np.abs(values) >= EXACT))
    places = DIGITS - 1 - _exponents(values[rough])
    quick = (places >= 0) & (places <= 22)  # the powers of ten that a float64 holds exactly
    scale = 10.0 ** places[quick]
    result[rough[quick]] = np.rint(values[rough[quick]] * scale) / scale
    result[rough[~quick]] = [float(f"{value:.{DIGITS}g}") for value in values[rough[~quick]]]
    return result


def precision(values: Floats, most: int = DIGITS) -> tuple[int, int]:
    """The most decimal places and significant digits that any value needs, within `most` digits.

    The zeros that end a whole number count: 1200 has four digits.
    """
    sizes = np.abs(values[np.abs(values) > 0])
    if not len(sizes):
        return 0, 1
    decimals, digits = 0, int(_exponents(sizes.max(keepdims=True))[0]) + 1
    if len(sizes := sizes[sizes > np.floor(sizes)]):
        exponents = _exponents(sizes)
        places = most - 1 - exponents
        half = places // 2  # in two steps, since the whole power of ten can overflow
        mantissas = np.rint(sizes * 10.0**half * 10.0 ** (places - half)).astype(np.int64)
        needed = np.full(len(sizes), most)
        for zeros in (8, 4, 2, 1):
            shorter = mantissas // 10**zeros
            ends_so = shorter * 10**zeros == mantissas
            mantissas = np.where(ends_so, shorter, mantissas)
            needed -= zeros * ends_so
        decimals = max(0, int((needed - 1 - exponents).max()))
        digits = max(digits, int(needed.max()))
    return decimals, min(max(digits, 1), most)


def _exponents(values: Floats) -> Floats:
    """The power of ten of each value's first digit."""
    exponents: Floats = np.floor(np.log10(np.abs(values)))
    # The logarithm of a value just under a power of ten rounds up to it.
    return exponents - (np.abs(values) < 10.0**exponents)
