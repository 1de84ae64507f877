"""What a model knows of the table that it was learned from, beside its rules."""

from dataclasses import dataclass, field

from manylayer.tables.links import ForeignKey
from manylayer.tables.table_file import Layout


@dataclass(frozen=True, slots=True)
class Profile:
    """Whatever is not listed here is not known, and is held against no later table."""

    complete: tuple[str, ...] = ()
    """The columns that had no blank."""
    keys: tuple[tuple[str, ...], ...] = ()
    """The columns, alone or together, whose values did not repeat."""
    layout: Layout = field(default_factory=Layout)
    tables: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """If there were several, each with its primary key, which is empty if it has none."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    """Those that must point to a row."""
