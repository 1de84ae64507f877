"""What a report says, as plain data, and its rendering as one HTML file.

Users' text reaches the page only through Jinja's escaping, and never as an id or in a script. The
page's policy lets its own style and script run, by their hashes, and lets nothing be fetched.
"""

import base64
import hashlib
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from manylayer.model.checking.faults import Account
from manylayer.report.diagram import NetworkDiagram
from manylayer.report.plots import FitPlots
from manylayer.report.rules import MarkedRule
from manylayer.report.schema import Schema
from manylayer.report.shapes import ShapePlot
from manylayer.words import printable


class Entry(NamedTuple):
    """What the page says of one concept."""

    name: str
    layer: int
    status: str
    """The concept's status when it was learned."""
    badge: str
    """The status, or for a rule that met a table, `holds`, `broken` or `unchecked`."""
    rule: MarkedRule
    evidence: list[str]
    remarks: list[str]
    fit: FitPlots | None
    fit_note: str
    shapes: list[ShapePlot]


class WrongCell(NamedTuple):
    row: int
    address: str | None
    keys: list[str]
    actual: str
    expected: str
    note: str


class WrongColumn(NamedTuple):
    cells: int
    patterns: list[str]
    first: list[WrongCell]


class CheckResult(NamedTuple):
    """What checking a table found."""

    rows: int
    accounts: dict[str, Account]
    wrong: dict[str, WrongColumn]
    unchecked: dict[str, list[str]]
    """The rules that could not be run, by reason."""
    keys: list[str]
    sheet: str | None
    odd_cells: int
    first_odd: list[tuple[str, str, str]]
    """The address, the column and a note, for the first cells that lack their column's formula."""

    @property
    def checked(self) -> bool:
        return bool(self.wrong) or any(account.checked for account in self.accounts.values())


class Page(NamedTuple):
    title: str
    headline: str
    diagram: NetworkDiagram
    entries: list[Entry]
    readers: dict[str, list[str]]
    """For every column in the diagram, the concepts that read it."""
    inputs: dict[str, str]
    """The kind of each input that is read."""
    unused: dict[str, list[str]]
    """The other columns, by reason."""
    verdict: CheckResult | None
    """What checking the table found, if there is a table."""
    schema: Schema | None


def render(page: Page) -> str:
    """The whole page."""
    style, script = _source("network.css") + _source("page.css"), _source("page.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    anchors = {name: f"column-{number}" for number, name in enumerate(page.readers)}
    template = _templates().get_template("page.html")
    return template.render(
        page._asdict(), anchors=anchors, policy=policy, style=Markup(style), script=Markup(script)
    )


def render_diagram(diagram: NetworkDiagram) -> str:
    """The drawing alone, as an SVG document."""
    return _templates().get_template("network.svg").render(diagram=diagram, anchors=None)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("manylayer.report"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["thousands"] = "{:,}".format
    return templates


def _visible(value: object) -> object:
    """Spell out control characters, and the marks that would reorder the text around them."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _source(name: str) -> str:
    return _templates().get_template(name).render()


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
