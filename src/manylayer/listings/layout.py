"""Lines for a terminal, measured in its cells, and made of spans that it may colour."""

from typing import NamedTuple, TypeAlias

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

NARROWEST = 60
GAP = "  "


class TextSpan(NamedTuple):
    """A piece of a line. A terminal chooses its colour by its role."""

    text: str
    role: str = ""


Line: TypeAlias = list[TextSpan]


def paragraph(text: str, width: int) -> list[str]:
    """Prose in lines of at most `width` terminal cells, all but the first indented."""
    if cell_len(text) <= width:
        return [text]
    first, *rest = (line.plain.rstrip() for line in Text(text).wrap(Console(), width - len(GAP)))
    return [first, *(GAP + line for line in rest)]


def cut_short(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - len("...")) + "..."
