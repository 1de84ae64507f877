"""A database's URL, which shows its password only to the driver."""

import re

HIDDEN = "***"

_URL = re.compile(r"[A-Za-z][\w+]+://")
_LOCAL = re.compile(r"(?:sqlite|duckdb)(?:\+\w+)?:///(?=.)", re.IGNORECASE)
# A password may hold any sign, so it is taken to reach as far as the last `@`.
_PASSWORD = re.compile(r"(\w\w:/+[^:/\s]*:)\S*(?=@)")
_OPTION = re.compile(r"(?i)([?&;]\w*(?:pass|pwd|secret|token|key|cred|connect)\w*=)[^&\s]*")


class Url:
    """Where a server's database is. As text or as a path, it has no password."""

    def __init__(self, text: str) -> None:
        self.secret = text

    def __str__(self) -> str:
        return without_passwords(re.sub(r"\s", "%20", self.secret))

    __fspath__ = __str__

    def __repr__(self) -> str:
        return repr(str(self))


def located(text: str) -> str | Url:
    """A path, also for the URL of a SQLite or DuckDB file, or else a server's URL."""
    if local := _LOCAL.match(text):
        return text[local.end() :].partition("?")[0]
    return Url(text) if _URL.match(text) else text


def without_passwords(text: str) -> str:
    """The text, less the passwords of any URLs in it."""
    for pattern in (_PASSWORD, _OPTION):
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
