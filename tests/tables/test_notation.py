"""Numbers, dates, labels and names in their usual spellings, and in those that are ambiguous."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from manylayer import InputError, InputWarning
from manylayer.tables.column import Column, Field, Kind, Skipped
from manylayer.tables.table import read_parts, read_table

NUMBER, DATE = Field("c", Kind.NUMBER), Field("c", Kind.DATE)


def infer(cells):
    return read_table({"c": cells}).infer("c")


def days(*moments):
    return [(moment - datetime(1970, 1, 1)) / timedelta(days=1) for moment in moments]


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("group", ["", "other", " ", "\xa0", "\u202f", "'", "’"])
def test_amounts_read_back_as_they_were_written(decimal, group):
    cents = np.random.default_rng(0).integers(1, 10 ** np.arange(1, 12))
    marks = {ord("."): decimal, ord(","): ".,".strip(decimal) if group == "other" else group}
    texts = [f"{amount / 100:,.2f}".translate(marks) for amount in cents]
    forms = ["-{}", "−{}", "({})", "{}-", "-€ {}", "€-{}", "({} €)"]
    column = infer([form.format(text) for form in forms for text in texts])
    assert_array_equal(column.values, np.tile(-cents / 100, len(forms)))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12,34,567.5", "1,00,000"], [1234567.5, 100000]),
        (["7%", "-12.3 %", "(5%)"], [0.07, -0.123, -0.05]),
        (["1,250", "1,5"], [1.25, 1.5]),
        (["R$ -1.250,50", "R$ 2"], [-1250.5, 2]),
        (["1'250.50 CHF", "CHF 2"], [1250.5, 2]),
        (["1.250", "1.000.000"], [1250, 1e6]),
        (["1,5E-3", "2"], [0.0015, 2]),
        (["１２．５", "3"], [12.5, 3]),
        ([f"{i} kg" for i in range(12)], range(12)),
    ],
)
def test_other_numbers(cells, values):
    assert_array_equal(infer(cells).values, values)


@pytest.mark.parametrize(
    ("cells", "values", "words"),
    [
        (["$5", "$7", "$8", "6 €"], [5, 7, 8, np.nan], r"'6 €' is not a number in \$"),
        (["2", "#DIV/0!", "#DIV/0!", "#REF!"], [2, *[np.nan] * 3], "row 2: '#DIV/0!' is not a num"),
        (["a", "#VALUE!"], [0, np.nan], "'#VALUE!' is not a label"),
        (["West", "west", "West", "East"], [1, 1, 1, 0], "'west' is read as 'West'"),
        (["M"] * 10 + ["m", "F"], [1] * 11 + [0], "'m' is read as 'M'"),
    ],
)
def test_what_is_read_with_a_doubt(cells, values, words):
    with pytest.warns(InputWarning, match=words):
        assert_array_equal(infer(cells).values, values)


@pytest.mark.parametrize(
    "labels",
    [("36 months", "60 months"), ("AA", "Aa", "aa"), ("1.2.3", "1.10.0"), ("4:3", "16:10")],
)
def test_what_stays_labels(labels):
    assert infer(list(labels) * 5).field.labels == tuple(sorted(labels))


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%d.%m.%y", "%Y/%m/%d", "%Y年%m月%d日"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%d%b%Y"),
    ],
)
def test_dates_read_back_as_they_were_written(form):
    rng, clocks = random.Random(0), ["", " %H:%M", " %I:%M:%S %p"] * 60
    minutes = [rng.randrange(0, 50 * 10**6, 60 if clock else 1440) for clock in clocks]
    moments = [datetime(1970, 1, 1) + timedelta(minutes=count) for count in minutes]
    texts = [moment.strftime(form + clock) for moment, clock in zip(moments, clocks, strict=True)]
    assert_array_equal(infer(texts).values, days(*moments))


@pytest.mark.parametrize(
    "text", ["2/1/2024 9:05 pm", "Feb 1st, 2024 at 21:05", "2024-2-1 23:05+02:00", "1.2.2024 21:05"]
)
def test_a_moment_without_padding(text):
    column = read_table({"c": [text], "other": ["1/31/2024"] if "/" in text else [""]}).infer("c")
    assert column.values.tolist() == days(datetime(2024, 2, 1, 21, 5))


def test_dates_that_may_be_either_are_never_guessed(saved):
    text = "c\n01/02/2024\n03/04/2024\n"
    with pytest.warns(InputWarning, match=r"day or the month first.*TableFile\(path, day_first"):
        assert read_table(saved(text)).infer("c").field.kind is Kind.CATEGORY
    with pytest.raises(InputError, match="'01/02/2024', which may have the day or the month"):
        read_table(saved(text)).read_as(DATE)
    for day_first, first in ((True, date(2024, 2, 1)), (False, date(2024, 1, 2))):
        assert read_table(saved(text, day_first=day_first)).to_native()["c"][0] == first
    skipped = infer([f"{day}/1/2024" for day in range(1, 12)])
    assert skipped == Skipped(
        "dates that may have the day or the month first; write them as 2024-12-31"
    )


@pytest.mark.parametrize("cell", [45322, "20240131"])
def test_a_model_knows_a_number_for_a_date(cell):
    with pytest.warns(InputWarning, match="is read as 2024-01-31"):
        assert read_table({"c": [cell]}).read_as(DATE).values.tolist() == days(
            datetime(2024, 1, 31)
        )


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("c,d\n1.250,x\n", {}, 1.25),
        ("c\td\n1.250\tx\n", {}, 1.25),
        ('c,d,e\n1.250,"1,2",0.5\n', {}, 1.25),
        ("c;d\n$1,250;x\n", {}, 1250),
        ("c;d\n1.250;0.5\n", {}, 1.25),
        ("c;d\n1.250;0,5\n", {}, 1250),
        ("c;d\n1,250;0,5\n", {}, 1.25),
        ("c;d\n1,250;x\n", {"decimal": ","}, 1.25),
        ("c;d\n1,250;x\n", {"decimal": "."}, 1250),
        ("c,d\n1.250,x\n", {"decimal": ","}, 1250),
    ],
)
def test_the_rest_of_a_file_settles_a_mark(saved, content, options, value):
    assert read_table(saved(content, **options)).infer("c").values.tolist() == [value]


@pytest.mark.parametrize(
    "content",
    [
        "c;d\n1.250;x\n",
        "c;d\n1,250;x\n980;x\n",
        "c\td\n1,250\tx\n",
        "c;d;e\n1.250;0,5;0.5\n",
        "c,d\n1.250 €,x\n",
        "c,d\n1.250,x\n980,x\n",
    ],
)
def test_a_mark_that_is_in_doubt_is_refused(saved, content):
    table = read_table(saved(content))
    words = r'may be .* If commas mark its decimals, give TableFile\(path, decimal=","\); if points'
    for attempt in (lambda: table.infer("c"), lambda: table.read_as(NUMBER)):
        with pytest.raises(InputError, match=words):
            attempt()
    assert "250" in table.to_native()["c"][0]


@pytest.mark.parametrize(
    ("field", "unsure", "telling", "value"),
    [
        (NUMBER, "1,250", "0,5", 1.25),
        (NUMBER, "1.250", "0,5", 1250),
        (DATE, "2/1/70", "13/1/70", 1),
    ],
)
@pytest.mark.parametrize("place", [0, 200])
def test_one_cell_anywhere_settles_every_part(saved, field, unsure, telling, value, place):
    cells = [*[unsure] * place, telling, *[unsure] * (200 - place)]
    file = saved("c;d\n" + "".join(f"{cell};x\n" for cell in cells))
    values = np.concatenate([part.read_as(field).values for part in read_parts(file, 100)])
    assert np.delete(values, place).tolist() == [value] * 200


def test_cells_that_are_filled_in_follow_their_column(saved, capsys):
    table = read_table(saved("c;d\n1,5;x\n;y\n"))
    known = table.read_as(NUMBER).known
    table.with_columns([Column(NUMBER, np.array([0, 2.25]))], {"c": known}).write(None)
    assert capsys.readouterr().out == "c;d\n1,5;x\n2,25;y\n"


def test_a_label_is_known_in_any_case_or_unicode_form():
    field = Field("c", Kind.CATEGORY, labels=("AA", "Aa", "Café"))
    column = read_table({"c": ["CAFÉ", "Cafe\u0301", "Aa", "aa"]}).read_as(field)
    assert column.values.tolist() == [2, 2, 1, 3]
    assert infer(["Café", "Cafe\u0301", "Café"]).field.labels == ("Café",)


def test_a_header_takes_a_known_name_only_if_nothing_else_could():
    headers = ["Unit Price", "gro\u0308ße", "TAX", "Tax", "net", "NET"]
    table = read_table({header: [1] for header in headers})
    known = ["unit_price", "größe", "tax", "net"]
    assert table.respelled(known).names == ("unit_price", "größe", "TAX", "Tax", "net", "NET")
    assert table.match(["unitprice"]) == ["Unit Price"]
    with pytest.raises(InputError, match="has no column 'tax'"):
        table.find("tax")
