"""Documents that are text but no table, whatever their names say."""

import re

from manylayer.errors import InputError

_TAG = rb"<[A-Za-z][\w:.-]*+(?:\s[^<>]*+)?>"
_OPENINGS = {
    "a web page saved as one file (MHTML)": rb"(?:[\w-]+:[^\n]*+\n){0,9}?MIME-Version:",
    "a web page (HTML)": (
        rb"(?:<\?xml[^>]*+>\s*+)?(?:<!--.*?-->\s*+)?"
        rb"<(?:!doctype\s+html|html|head|body|meta|style|table|div)(?:\s[^<>]*+)?>(?![,;|])"
    ),
    "an Excel 2003 XML workbook": rb"<\?xml.{0,999}?<(?:\w+:)?Workbook\b",
    # A header may have names in brackets too, as in `<DATE>,<OPEN>`, or in tags of their own.
    "XML or HTML": (
        rb"<\?[a-z]|<!(?:--|doctype)|"
        + _TAG
        + rb"(?:\s*+<[A-Za-z!]|[^<,;\t|]*+</\w+>\s*+<)(?=.*?(?:</|/>))"
    ),
    "a PDF document": rb"%PDF-\d",
    "a Rich Text document": rb"\{\\rtf",
    "a LaTeX document": rb"(?:%[^\n]*+\s*+)*+\\(?:documentclass|begin\{)",
    "a SYLK sheet": rb"ID;P[^\n]*+\n[A-Z]{1,2};[A-Z]",
}
_GLANCED_BYTES = 1 << 14


def refuse_markup(start: bytes, file: str) -> None:
    """Refuse a file that opens as a document does, and say what it is."""
    start = start[:_GLANCED_BYTES].lstrip()
    for kind, opening in _OPENINGS.items():
        if re.match(opening, start, re.IGNORECASE | re.DOTALL):
            raise InputError(
                f"{file} is {kind}, which cannot be read as a table. "
                "Open it in a spreadsheet or the program that made it, and save it as CSV or .xlsx."
            )
