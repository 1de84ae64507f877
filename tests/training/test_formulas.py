"""A workbook's own formulas as rules, and its cells' addresses in what a check finds."""

import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import xlsxwriter

import manylayer
from manylayer import InputWarning
from manylayer.cli import main
from manylayer.language.printing import rule_text
from manylayer.tables.table import read_table
from manylayer.training.formulas.candidates import sheet_rules
from manylayer.training.formulas.references import References
from manylayer.training.formulas.syntax import Untranslatable
from manylayer.training.formulas.translation import Translator

pytestmark = pytest.mark.filterwarnings("ignore::manylayer.InputWarning")

ROWS = 40
RNG = np.random.default_rng(0)
QTY, PRICE = RNG.integers(1, 20, ROWS).tolist(), RNG.integers(5, 90, ROWS).tolist()
NET = [qty * price for qty, price in zip(QTY, PRICE, strict=True)]
INPUTS = {
    "qty": QTY,
    "price": PRICE,
    "zone": RNG.choice(["North", "South"], ROWS).tolist(),
    "day": [date(2024, 1, 1) + timedelta(int(k)) for k in RNG.integers(300, size=ROWS)],
    "paid": RNG.choice(["Yes", "No"], ROWS).tolist(),
}
"""Columns A to E, in rows 2 to 41."""


def write(path, columns, cells=(), top=0):
    """A column may be a formula of its row `{r}` with its values. `cells` are typed over them."""
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet, rates = book.add_worksheet("Sales"), book.add_worksheet("My rates")
        for place, (name, column) in enumerate(columns.items()):
            sheet.write(top, place, name)
            formula, values = column if isinstance(column, tuple) else (None, column)
            for row, value in enumerate(values, top + 1):
                given = (formula.format(r=row + 1, above=row), None) if formula else ()
                sheet.write(row, place, *given, value)
        for cell, *content in cells:
            sheet.write(cell, *content)
        for row, own in enumerate([("zone", "fee"), ("north", 5), ("south", 7), ("VAT", 0.2)]):
            rates.write_row(row, 0, own)
        rates.write_formula("B5", "=SUM(Sales!A2:A41)", None, sum(QTY))
        rates.write_formula("B6", "=B6+1", None, 1)
        rates.hide()
        book.define_name("VAT", "='My rates'!$B$4")
    return path


@pytest.fixture(scope="module")
def translated(tmp_path_factory):
    table = read_table(write(tmp_path_factory.mktemp("book") / "t.xlsx", INPUTS | {"y": NET}))
    fields = {name: table.infer(name).field for name in table.names}
    references = References({name: table.stored(name).site for name in table.names})

    def translated(formula, gives="y"):
        return rule_text(Translator(references, fields, "Sales", 8).rule(formula, fields[gives]))

    return translated


TRANSLATIONS = {
    "MIN(500, ROUND(B9*10%, 2))": "min(500, round(0.1*price, 2))",
    "-A9^2+B9/2/A9": "(-qty) ^ 2 + price / 2 / qty",
    "$A9*(1+VAT)-(B9-1)": "1.2*qty - (price - 1)",
    "SUM(A9:B9,3)": "qty + price + 3",
    'IF(AND(C9="north",E9<>"yes"),A9,"")': 'if zone == "North" and not paid then qty else blank',
    'IF(A9="","",IFERROR(B9/A9,0))': "if qty is blank then blank else fill(price / qty, 0)",
    "VLOOKUP(C9,'My rates'!$A$2:$B$3,2,FALSE)": (
        'lookup(zone: "North" -> 5, "South" -> 7, else blank)'
    ),
    'IF(OR(A9="",B9=""),"",IF(COUNT(A9:B9)=2,A9*B9,""))': "qty * price",
    "INDEX('My rates'!$B$1:$B$3,MATCH(C9,'My rates'!$A$1:$A$3,0))": (
        'lookup(zone: "North" -> 5, "South" -> 7, else blank)'
    ),
    "LOOKUP(A9,{0,10},{1,2})": "bands(qty: blank below 0, 1 below 10, else 2)",
    "IF(D9>=45474,WEEKDAY(D9,2),EOMONTH(D9,0)-D9)": (
        "if day >= date(2024, 7, 1) then weekday(day) else month_end(day) - day"
    ),
    'LEN(LEFT(C9)&"-"&A9)': 'length(concat(left(zone, 1), "-", text(qty)))',
    "F8+A9": "previous(y) + qty",
    "SUM(A$2:A9)": "running_sum(qty)",
    "AVERAGE(A7:A9)": "moving_mean(qty, 3)",
    "A9/'My rates'!$B$5": "qty / group_sum(qty)",
    "SUMIF($C$2:$C$41,C9,$A$2:$A$41)": "group_sum(qty, by=zone)",
    "COUNTIF(C$2:C9,C9)": "running_count(zone, by=zone)",
    'SUMIFS(A:A,B:B,">50")': "group_sum(if price > 50 then qty else 0)",
    "_xlfn.RANK.EQ(A9,A:A)": "rank(qty)",
    "ROW()-1": "row_number()",
}  # fmt: skip


def test_formulas_are_translated_with_their_own_precedence(translated):
    assert {formula: translated(formula) for formula in TRANSLATIONS} == TRANSLATIONS
    assert translated('IF(A9>5,"Yes","No")', gives="paid") == "qty > 5"


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("OFFSET(A9,1,0)", "OFFSET"),
        ("D9-TODAY()", "TODAY"),
        ("ROUND(A9)", "this form of ROUND"),
        ("A9/$A$2", "some fixed rows"),
        ("A9*'My rates'!B9", "outside the table"),
        ("A9*[1]Other!$A$1", "Other"),
        ("'My rates'!$B$6", "too long a chain"),
        ("A9+#REF!", "#REF!"),
        ("(A9", "parsed|union"),
        ("(" * 3000 + "1" + ")" * 3000, "too long a chain"),
    ],
    ids=range(10),
)
def test_what_the_language_cannot_say_is_named(translated, formula, cause):
    with pytest.raises(Untranslatable, match=cause):
        translated(formula)


def rules_of(path):
    table = read_table(path)
    found = sheet_rules(table, {name: table.infer(name).field for name in table.names})
    return {name: one if isinstance(one, str) else rule_text(one) for name, one in found.items()}


def test_a_blank_counts_as_zero_where_the_saved_values_say_so(tmp_path):
    tip = [None if k % 3 else k for k in range(ROWS)]
    total = [qty + (one or 0) for qty, one in zip(QTY, tip, strict=True)]
    path = write(tmp_path / "t.xlsx", {"qty": QTY, "tip": tip, "total": ("=A{r}+B{r}", total)})
    assert rules_of(path) == {"total": "qty + fill(tip, 0)"}


def test_shared_formulas_and_those_of_a_named_table_are_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, names = book.add_worksheet(), ["unit qty", "price", "net", "a", "b"]
        sheet.add_table("A1:E41", {"name": "Sales", "columns": [{"header": n} for n in names]})
        for row, (qty, price) in enumerate(zip(QTY, PRICE, strict=True), 1):
            sheet.write_row(row, 0, [qty, price])
            own = "=Sales[[#This Row],[unit qty]]*Sales[[#This Row],[price]]"
            sheet.write_formula(row, 2, own, None, qty * price)
            sheet.write_formula(row, 3, "=FIRST" if row == 1 else "=COPY", None, 2 * qty)
            sheet.write_formula(row, 4, "=COPY", None, 2 * price)
    with zipfile.ZipFile(tmp_path / "t.xlsx") as old, zipfile.ZipFile(tmp_path / "s", "w") as new:
        for entry in old.namelist():
            xml = old.read(entry).replace(b"<f>FIRST", b'<f t="shared" ref="D2:E41" si="0">A2*2')
            new.writestr(entry, xml.replace(b"<f>COPY</f>", b'<f t="shared" si="0"/>'))
    wanted = {"net": "`unit qty` * price", "a": "2*`unit qty`", "b": "2*price"}
    assert rules_of(tmp_path / "s") == wanted


def test_a_formula_that_does_not_give_the_values_is_left_to_the_search(tmp_path):
    path = write(tmp_path / "t.xlsx", {"qty": QTY, "price": PRICE, "net": ("=A{r}+B{r}", NET)})
    with pytest.warns(InputWarning, match=r"=A41\+B41 gives other values on 40 of 40 rows"):
        assert manylayer.learn(path, "net").concepts["net"]["rule"] == "qty * price"


def test_a_balance_is_learned_from_its_formula_and_its_first_row_is_not_odd(tmp_path, capsys):
    balance = (100 + np.cumsum(QTY)).tolist()
    columns = {"qty": QTY, "stock": ("=MIN(B{above}+A{r},9000)", balance)}
    path = write(tmp_path / "t.xlsx", columns, [("B2", balance[0])])
    (network := manylayer.learn(path, "stock")).save(tmp_path / "model.json")
    assert network.concepts["stock"]["rule"] == "min(previous(stock) + qty, 9000)"
    assert main(["check", str(tmp_path / "model.json"), str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["odd_cells"] == []


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """A book whose table starts in row 3, with two constants and an odd formula among its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    net = [NET[0] + 100, *NET[1:]]
    columns = {"id": [f"R-{k}" for k in range(ROWS)], "qty": QTY, "price": PRICE}
    columns |= {"net": ("=B{r}*C{r}", NET), "fee": ("=MIN(5000,D{r}*2)", [2 * n for n in net])}
    cells = [("D4", net[0]), ("D9", NET[5]), ("D20", "=B20*C20+0", None, NET[16])]
    write("book.xlsx", columns, cells, top=2)

    def run(*arguments):
        return main(list(arguments)), capsys.readouterr().out

    assert "own formulas: net, fee." in run("learn", "book.xlsx")[1]
    return run


def test_a_cap_that_no_row_reaches_is_kept_and_settings_come_first(run):
    fee = manylayer.load("book.model.json").concepts["fee"]
    assert (fee["rule"], fee["given"]) == ("min(5000, 2*net)", False)
    assert run("learn", "book.xlsx")[0] == 0
    told = manylayer.learn("book.xlsx", "fee", settings={"fee": {"rule": "net + net"}})
    assert {name: one["rule"] for name, one in told.concepts.items()} == {"fee": "net + net"}


def test_faults_and_odd_cells_have_addresses(run):
    status, said = run("check", "book.model.json", "book.xlsx")
    assert status == 1
    assert "  1  Sales  D4    net" in said
    assert "D9 (net) is a constant typed over =B9*C9" in said
    assert "D20 (net) has =B20*C20+0, where its neighbours have =B20*C20" in said
    summary = json.loads(run("check", "book.model.json", "book.xlsx", "--json")[1])
    assert (summary["wrong"], [c["cell"] for c in summary["odd_cells"]]) == (1, ["D4", "D9", "D20"])
    network = manylayer.load("book.model.json")
    assert network.check("book.xlsx").select("row", "sheet", "cell").rows() == [(1, "Sales", "D4")]
    page = network.report("book.xlsx", keys="id").html
    assert ("<td>D4</td><td>R-0</td>" in page, "typed over =B9*C9" in page) == (True, True)


def test_the_marked_sheet_keeps_the_addresses_and_can_be_accepted(run):
    assert run("check", "book.model.json", "book.xlsx", "--key", "id", "-o", "out.xlsx")[0] == 1
    sheet = openpyxl.load_workbook("out.xlsx")["marked"]
    marks = {c.coordinate: c for row in sheet.iter_rows() for c in row if c.comment}
    assert (list(marks), sheet["A3"].value) == (["D4", "D9", "D20"], "id")
    assert (marks["D4"].value, marks["D4"].fill.fgColor.rgb) == (NET[0] + 100, "FFFFC7CE")
    assert marks["D4"].comment.text.startswith(f"Expected {NET[0]}\nRule: qty * price")
    assert (
        run("check", "book.model.json", "book.xlsx", "--key", "id", "--accept", "out.xlsx")[0] == 0
    )


def test_a_long_table_shows_only_its_marked_rows(run, monkeypatch):
    monkeypatch.setattr("manylayer.model.passes.CELLS", 500)
    rows = [f"=x{k},2,3,{7 if k == 250 else 6},12" for k in range(300)]
    Path("long.csv").write_text("\n".join(["id,qty,price,net,fee", *rows]))
    run("check", "book.model.json", "long.csv", "-o", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx")["marked"]
    assert list(sheet.values)[1:] == [(251, "=x250", 2, 3, 7, 12)]
    assert (sheet["B2"].data_type, bool(sheet["E2"].comment)) == ("s", True)
