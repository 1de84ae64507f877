"""What a model knows of the table that it was learned from, beside its rules."""

from dataclasses import dataclass, field

from manylayer.tables.table_file import Layout


@dataclass(frozen=True, slots=True)
class Profile:
    """Whatever is not listed here is not known, and is held against no later table."""

    complete: tuple[str, ...] = ()
    """The columns that had no blank."""
    keys: tuple[tuple[str, ...], ...] = ()
    """The columns, alone or together, whose values did not repeat."""
    layout: Layout = field(default_factory=Layout)
