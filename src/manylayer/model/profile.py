"""What a model knows of the table that it was learned from, beside its rules."""

from dataclasses import dataclass, field

from manylayer.tables.table_file import Layout


@dataclass(frozen=True, slots=True)
class Dependency:
    """A column that others determine through a lookup which is not stored."""

    parents: tuple[str, ...]
    values: int
    """How many different values the lookup would have listed."""


@dataclass(frozen=True, slots=True)
class Profile:
    """Whatever is not listed here is not known, and is held against no later table."""

    complete: tuple[str, ...] = ()
    """The columns that had no blank."""
    keys: tuple[tuple[str, ...], ...] = ()
    """The columns, alone or together, whose values did not repeat."""
    dependencies: dict[str, Dependency] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
