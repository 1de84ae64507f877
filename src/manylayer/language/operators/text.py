"""Text. Each meaning takes one row's values, and is run once for each distinct row.

Positions count characters from 1. Empty text is a value within a rule, and a blank in a cell.
"""

import math
import re

from manylayer.language.operators.operator import FLAG, NUMBER, TEXT, Sql, SqlTerm, textual

LONGEST = 1_000_000
"""No rule builds longer text, so that none can fill the memory."""

WIDEST_PAD = 255
TEXT_DECIMALS = 6
PLAIN_NUMBER = "-?[0-9]{1,15}([.][0-9]{1,15})?"
LETTER = "[A-Za-z\u00c0-\u1fff]"


def capitals() -> dict[str, str]:
    """The Latin, Greek and Cyrillic letters that have one capital each, with that capital."""
    codes = (*range(0x21C), *range(0x386, 0x3CF), *range(0x400, 0x500), *range(0x1EA0, 0x1EFA))
    return {c: c.upper() for c in map(chr, codes) if c != c.upper() and c == c.upper().lower()}


TO_UPPER = capitals() | {"\u03c2": "\u03a3", "\u0131": "I"}
TO_LOWER = {capital: small for small, capital in capitals().items()} | {"\u0130": "i"}
UPPER_TABLE, LOWER_TABLE = str.maketrans(TO_UPPER), str.maketrans(TO_LOWER)


def whole(number: float, least: int = 0, most: int = LONGEST) -> int:
    """A length or a position. Raises `ValueError` if there can be none such."""
    if not least <= number <= most:
        raise ValueError(number)
    return math.floor(number)


def _whole_sql(q: Sql, number: SqlTerm, least: int = 0, most: int = LONGEST) -> SqlTerm:
    return q.within(number, least, most) // 1


def concat(*texts: str) -> str:
    whole(sum(map(len, texts)))
    return "".join(texts)


def upper(text: str) -> str:
    return text.translate(UPPER_TABLE)


def lower(text: str) -> str:
    return text.translate(LOWER_TABLE)


def proper(text: str) -> str:
    return re.sub(f"{LETTER}+", lambda word: upper(word[0][0]) + word[0][1:], lower(text))


def _proper_sql(q: Sql, text: SqlTerm) -> SqlTerm:
    def recased(previous: SqlTerm, character: SqlTerm) -> SqlTerm:
        is_inside = q.matches(previous, LETTER, like=[LETTER])
        return q.when((is_inside, character), otherwise=q.swapped(character, TO_UPPER))

    return q.each_character(q("lower", text), recased)


def trim(text: str) -> str:
    return " ".join(filter(None, text.split(" ")))


def left(text: str, length: float) -> str:
    return text[: whole(length)]


def right(text: str, length: float) -> str:
    return text[max(len(text) - whole(length), 0) :]


def mid(text: str, start: float, length: float) -> str:
    return text[whole(start, least=1) - 1 :][: whole(length)]


def _mid_sql(q: Sql, text: SqlTerm, start: SqlTerm, length: SqlTerm) -> SqlTerm:
    return q.string("substr", text, _whole_sql(q, start, least=1), _whole_sql(q, length))


def contains(text: str, part: str) -> bool:
    return part in text


def find(text: str, part: str) -> int:
    if not part:
        raise ValueError(part)
    return text.index(part) + 1


def _find_sql(q: Sql, text: SqlTerm, part: SqlTerm) -> SqlTerm:
    return q.nullif(q.count("strpos", text, q.nullif(part, "")), 0)


def before(text: str, mark: str) -> str:
    return text[: find(text, mark) - 1]


def _before_sql(q: Sql, text: SqlTerm, mark: SqlTerm) -> SqlTerm:
    return q.string("left", text, q("find", text, mark) - 1)


def after(text: str, mark: str) -> str:
    return text[find(text, mark) - 1 + len(mark) :]


def _after_sql(q: Sql, text: SqlTerm, mark: SqlTerm) -> SqlTerm:
    return q.string("substr", text, q("find", text, mark) + q("length", mark))


def after_last(text: str, mark: str) -> str:
    return after(text, mark).split(mark)[-1]


def _after_last_sql(q: Sql, text: SqlTerm, mark: SqlTerm) -> SqlTerm:
    return q.last_part(q.only(text, q("find", text, mark) > 0), mark)


def replace(text: str, old: str, new: str) -> str:
    if not old:
        return text
    whole(text.count(old) * len(new))
    return text.replace(old, new)


def pad(text: str, width: float) -> str:
    return text.rjust(whole(width, most=WIDEST_PAD), "0")


def _pad_sql(q: Sql, text: SqlTerm, width: SqlTerm) -> SqlTerm:
    missing = q("max", _whole_sql(q, width, most=WIDEST_PAD) - q("length", text), 0)
    return q.concat(q.string("repeat", "0", missing), text)


def number_text(number: float) -> str:
    """Plain digits, without the zeros that would end a fraction."""
    size, scale = abs(number), 10**TEXT_DECIMALS
    if size >= 1e15:
        raise ValueError(number)
    carry, fraction = divmod(math.floor((size - math.floor(size)) * scale + 0.5), scale)
    digits = f"{math.floor(size) + carry}.{fraction:0{TEXT_DECIMALS}}".rstrip("0").rstrip(".")
    return "-" + digits if number < 0 and digits != "0" else digits


def _number_text_sql(q: Sql, number: SqlTerm) -> SqlTerm:
    largest, scale = math.nextafter(1e15, 0), 10**TEXT_DECIMALS
    if (number := q.within(number, -largest, largest)).span.is_whole:
        return q.digits(number)
    size = abs(number)
    fraction = ((size - size // 1) * scale + 0.5) // 1
    decimals = q.concat(".", q.string("substr", q.digits(scale + fraction), 2))
    ending = q.string("rtrim", q.string("rtrim", decimals, "0"), ".")
    digits = q.concat(q.digits(size // 1 + fraction // scale), ending)
    return q.concat(q.when(((number < 0) & (digits != "0"), "-"), otherwise=""), digits)


def text_number(text: str) -> float:
    if not re.fullmatch(PLAIN_NUMBER, text):
        raise ValueError(text)
    return float(text)


def _text_number_sql(q: Sql, text: SqlTerm) -> SqlTerm:
    flaws = ["?*[^0-9.]*", "*.*.*", "*.", f"*{'[0-9]' * 16}*"]
    is_plain = q.matches(text, PLAIN_NUMBER, like=["[0-9]*", "-[0-9]*"], unlike=flaws)
    return q.cast_number(q.only(text, is_plain), least=1e-15, most=1e15)


def as_cell(text: str) -> str:
    if not (trimmed := text.strip(" ")):
        raise ValueError(text)
    return trimmed


_LAST_EXCEL = (
    'FIND(CHAR(1),SUBSTITUTE({0},{1},CHAR(1),(LEN({0})-LEN(SUBSTITUTE({0},{1},"")))/LEN({1})))'
)
"""Where the second text is found for the last time in the first."""

_CELL_EXCEL = (
    "REPLACE(LEFT({0},"
    + _LAST_EXCEL.format("{0}", "RIGHT(TRIM({0}))")
    + '),1,FIND(LEFT(TRIM({0})),{0})-1,"")'
)
"""TRIM itself would also squeeze the spaces within."""

_NUMBER_EXCEL = (
    'IF(AND(SUMPRODUCT(LEN({0})-LEN(SUBSTITUTE({0},{0,1,2,3,4,5,6,7,8,9,"-","."},"")))=LEN({0}),'
    'ISNUMBER(-RIGHT({0})),ISNUMBER(-LEFT(SUBSTITUTE({0},"-","")))),'
    '_xlfn.NUMBERVALUE({0},"."),NA())'
)
"""NUMBERVALUE alone would also take `1e3`, `5%` and empty text."""

ONE, TWO, SOME = (TEXT,), (TEXT, TEXT), (TEXT, NUMBER)

OPERATORS = [
    textual(
        "concat",
        ONE,
        TEXT,
        concat,
        bits=2,
        repeats=True,
        sql=lambda q, *ts: q.concat(*ts),
        excel=lambda q, *ts: q.joined("&", ts),
    ),
    textual(
        "upper",
        ONE,
        TEXT,
        upper,
        bits=3,
        sql=lambda q, t: q.recased(t, "upper", TO_UPPER),
        excel="UPPER({0})",
    ),
    textual(
        "lower",
        ONE,
        TEXT,
        lower,
        bits=3,
        sql=lambda q, t: q.recased(t, "lower", TO_LOWER),
        excel="LOWER({0})",
    ),
    textual("proper", ONE, TEXT, proper, bits=4, sql=_proper_sql, excel="PROPER({0})"),
    textual(
        "trim",
        ONE,
        TEXT,
        trim,
        bits=4,
        sql=lambda q, t: q.string("trim", q.squeezed(t), " "),
        excel="TRIM({0})",
    ),
    textual(
        "left",
        SOME,
        TEXT,
        left,
        bits=3,
        sql=lambda q, t, n: q.string("left", t, _whole_sql(q, n)),
        excel="LEFT({all})",
    ),
    textual(
        "right",
        SOME,
        TEXT,
        right,
        bits=3,
        sql=lambda q, t, n: q.string("right", t, _whole_sql(q, n)),
        excel="RIGHT({all})",
    ),
    textual("mid", (TEXT, NUMBER, NUMBER), TEXT, mid, bits=4, sql=_mid_sql, excel="MID({all})"),
    textual(
        "before", TWO, TEXT, before, bits=3, sql=_before_sql, excel="LEFT({0},FIND({1},{0})-1)"
    ),
    textual(
        "after",
        TWO,
        TEXT,
        after,
        bits=3,
        sql=_after_sql,
        excel="MID({0},FIND({1},{0})+LEN({1}),LEN({0}))",
    ),
    textual(
        "after_last",
        TWO,
        TEXT,
        after_last,
        bits=5,
        sql=_after_last_sql,
        excel="MID({0}," + _LAST_EXCEL + "+LEN({1}),LEN({0}))",
    ),
    textual(
        "replace",
        (*TWO, TEXT),
        TEXT,
        replace,
        bits=5,
        sql=lambda q, *ts: q.string("replace", *ts),
        excel="SUBSTITUTE({all})",
    ),
    textual(
        "pad",
        SOME,
        TEXT,
        pad,
        bits=4,
        sql=_pad_sql,
        excel='RIGHT(REPT("0",{1})&{0},MAX({1},LEN({0})))',
    ),
    textual(
        "length", ONE, NUMBER, len, bits=4, sql=lambda q, t: q.count("length", t), excel="LEN({0})"
    ),
    textual(
        "contains",
        TWO,
        FLAG,
        contains,
        bits=4,
        sql=lambda q, *ts: q.count("strpos", *ts) > 0,
        excel=lambda q, *ts: q.strictly("ISNUMBER(FIND({1},{0}))", *ts),
    ),
    textual("find", TWO, NUMBER, find, bits=5, sql=_find_sql, excel="FIND({1},{0})"),
    textual(
        "text",
        (NUMBER,),
        TEXT,
        number_text,
        bits=2,
        sql=_number_text_sql,
        excel='SUBSTITUTE(ROUND({0},6)&"",",",".")',
    ),
    textual("number", ONE, NUMBER, text_number, bits=2, sql=_text_number_sql, excel=_NUMBER_EXCEL),
    textual(
        "cell",
        ONE,
        TEXT,
        as_cell,
        bits=4,
        sql=lambda q, t: q.nullif(q.string("trim", t, " "), ""),
        excel=_CELL_EXCEL,
    ),
]
