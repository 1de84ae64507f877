"""The reading options, as each command offers them; and one model on many spellings."""

import io
import json
import runpy
from pathlib import Path

import polars as pl
import pytest

import manylayer
from manylayer.cli import main

ROWS = [(["north", "süd"][i % 2], i * 1.25, i * 1.25 + [10, 20][i % 2]) for i in range(40)]
COMMANDS = ["learn", "predict", "check", "evaluate", "explain", "update", "report", "curve"]
OPTIONS = ["--separator", "--encoding", "--decimal", "--day-first", "--sheet", "--header-row"]


@pytest.fixture(scope="module")
def network():
    frame = pl.DataFrame(ROWS, ["sales_area", "net", "gross"], orient="row")
    return manylayer.learn(frame, "gross")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, network):
    monkeypatch.chdir(tmp_path)
    network.save("m.json")
    rows = "".join(f"{area.upper()}:{net:.3f}:{gross:.3f}\n" for area, net, gross in ROWS)
    text = "Sales Area:NET:Gross\n" + rows.replace(".", ",")
    Path("odd.txt").write_bytes(text.encode("cp850"))
    return lambda line: (main(line.split()), *capsys.readouterr())


ODD = "odd.txt --separator : --encoding cp850 --decimal ,"


@pytest.mark.parametrize("command", [*COMMANDS, "stream"])
def test_every_command_that_reads_a_table_offers_them(run, command):
    offered = [option for option in OPTIONS if option in run(f"{command} --help")[1]]
    assert offered == (OPTIONS[:4] if command == "stream" else OPTIONS)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"check m.json {ODD}", "40 rows"),
        (f"predict m.json {ODD}", "Sales Area:NET:Gross\nNORTH:0,000:10\nSÜD:1,250:21,25\n"),
        (f"explain m.json {ODD} --row 2", "21.25"),
        (f"evaluate m.json {ODD} --json", '"gross"'),
        (f"stream {ODD} -t Gross", "exact"),
    ],
)
def test_a_model_works_on_another_spelling(run, line, words):
    status, out, err = run(line)
    assert (status, "warning" in err) == (0, False)
    assert words in out + err


def test_a_message_names_the_flag_or_the_keyword(run, network):
    Path("t.csv").write_text("a,b\n1,2\n1,2,3\n")
    assert run("predict m.json t.csv")[2].endswith("give another --separator.\n")
    with pytest.raises(manylayer.InputError, match=r"another TableFile\(path, separator=...\)"):
        network.predict("t.csv")


def test_a_stream_is_told_the_order_of_its_dates(run):
    rows = "".join(
        f"1/{1 + i % 5}/2024,{2 + i % 7}/{1 + i % 5}/2024,{1 + i % 7}\n" for i in range(70)
    )
    Path("t.csv").write_text("start,end,days\n" + rows)
    assert "days(start, end)" in run("stream t.csv -t days --day-first")[1]


@pytest.mark.parametrize("name", ["out.xlsx", "out.json", "out.jsonl", "out.csv.gz"])
@pytest.mark.parametrize("slip", ["10", "11"])
def test_any_output_of_check_can_be_accepted(run, name, slip):
    Path("t.csv").write_text(f"sales_area,net,gross\nnorth,0,{slip}\n")
    assert run(f"check m.json t.csv -o {name}")[0] == (slip == "11")
    assert run(f"check m.json t.csv --accept {name}")[0] == 0


def test_a_predicted_label_is_never_a_formula(run):
    labels = ["=1+cmd|' /c x'!A0", "-5 to 0", "+"]
    table = {"x": [0, 1, 2] * 20, "y": labels * 20}
    manylayer.learn(table, "y").save("labels.json")
    Path("t.json").write_text(json.dumps(table))
    out = run("predict labels.json t.json")[1]
    assert pl.read_csv(io.StringIO(out))["y"][:3].to_list() == [f"'{labels[0]}", *labels[1:]]
    Path("out.csv").write_text(out)
    assert run("check labels.json out.csv")[0] == 0


def test_exported_python_knows_a_label_in_any_case(run):
    run("export m.json --to python -o rules.py")
    predict = runpy.run_path("rules.py")["predict"]
    assert predict({"sales_area": "SU\u0308D", "net": "1"})["gross"] == 21
    assert predict({"sales_area": "North", "net": "1"})["gross"] == 11
