"""Folders, workbooks and databases as sources of tables."""

import sqlite3
import sys
import traceback
from contextlib import closing

import polars as pl
import pytest
import xlsxwriter

from manylayer import InputError, TableFile
from manylayer.cli import main
from manylayer.files import Access
from manylayer.tables.database import open_database
from manylayer.tables.links import ForeignKey
from manylayer.tables.table import read_parts, read_table

ODD = 'a "b"; %s :c'


def script():
    table, column = '"a ""b""; %s :c"', '"y ""z"'
    return f"""
        CREATE TABLE {table} (x int, {column} text, PRIMARY KEY (x, {column}));
        CREATE TABLE child (
            n int, p int, q text, FOREIGN KEY (p, q) REFERENCES {table} (x, {column})
        );
        CREATE VIEW few AS SELECT n FROM child;
        INSERT INTO {table} VALUES (2, 'v'), (1, 'u');
        INSERT INTO child VALUES (7, 2, 'v');
    """


def test_a_database_gives_its_tables_and_keys_whatever_their_names(server):
    server.run(script())
    with open_database(server.url) as database:
        assert database.names == [ODD, "child"]
        key = (f"{ODD}.x", f'{ODD}.y "z')
        assert database.primary_key(ODD) == key
        assert list(database.foreign_keys()) == [ForeignKey(("child.p", "child.q"), key)]
        assert read_table(database.table(ODD)).to_native().rows() == [(1, "u"), (2, "v")]
    assert read_table(TableFile(server.url, tables="few")).to_native().rows() == [(7,)]
    with pytest.raises(InputError, match=r"has no table 'chld'\. Did you mean 'child'"):
        read_table(TableFile(server.url, tables="chld"))
    with pytest.raises(InputError, match="and one is needed here"):
        read_table(server.url)


def test_a_connection_cannot_write(server):
    server.run("CREATE TABLE t (x int); INSERT INTO t VALUES (1)")
    with open_database(server.url) as database:
        connection = database._catalog._connection
        run = getattr(connection, "exec_driver_sql", connection.execute)
        with pytest.raises(Exception, match="read.?only"):
            run("DELETE FROM t")


def test_a_long_table_comes_in_parts_in_the_order_of_its_key(server):
    rows = ", ".join(f"({k}, {k}.25)" for k in range(50, 0, -1))
    server.run(f"CREATE TABLE t (k int PRIMARY KEY, v numeric(9, 2)); INSERT INTO t VALUES {rows}")
    parts = list(read_parts(server.url, cells=20))
    assert [part.rows for part in parts] == [10] * 5
    assert [v for part in parts for v in part.infer("v").values] == [k + 0.25 for k in range(1, 51)]


def test_a_cell_that_breaks_its_declared_type_comes_as_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("CREATE TABLE t (d date); INSERT INTO t VALUES ('soon'), (3)")
    assert read_table(tmp_path / "a.db").stored("d").cells.to_list() == ["soon", "3"]


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://me:s3cret@/shop?host={}", "that the server is running"),
        ("postgresql://me@/shop?host={}&password=s3cret", "that the server is running"),
        ("postgresql://me:x@s3cret@/shop?host={}", "%40 for an @"),
        ("postgresql+pg8000://me:s3cret@/shop?unix_sock={}", "the driver pg8000 is not installed"),
        ("nosuch://me:s3cret@/shop", "has no dialect 'nosuch'"),
        ("sqlite:///{}/absent.db", "There is no file"),
    ],
)
def test_a_failed_connection_gives_one_line_without_the_password(
    url, words, tmp_path, capsys, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pg8000", None)
    url = url.format(tmp_path)  # an empty folder, in which no server has a socket
    assert main(["learn", url, "-o", str(tmp_path / "model.json")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    with pytest.raises(InputError) as caught:
        read_table(url)
    assert words in line
    assert "s3cret" not in f"{line}{TableFile(url)!r}{traceback.format_exception(caught.value)}"
    assert not list(tmp_path.iterdir())


def test_a_url_in_the_wrong_place_shows_no_password(capsys):
    assert main(["show", "postgresql://me:s3cret@/shop"]) == 2
    assert "s3cret" not in capsys.readouterr().err


def test_a_folder_of_partitions_is_one_table(tmp_path):
    for year in (9, 10):
        (tmp_path / f"year={year}").mkdir()
        pl.DataFrame({"a": [year, 1]}).write_parquet(tmp_path / f"year={year}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).to_native().rows() == [(9, 9), (1, 9), (10, 10), (1, 10)]


def test_a_folder_holds_a_table_for_each_file(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "b.tsv").write_text("x\tz\n3\t4\n")
    (tmp_path / "about.json").write_text("{}")
    (tmp_path / "b.tsv").chmod(0o600)
    with open_database(tmp_path) as database:
        assert database.names == ["a", "b"]
        assert read_table(database.table("b")).names == ("b.x", "b.z")
    assert read_table(TableFile(tmp_path, tables="b")).names == ("x", "z")
    assert Access.of(tmp_path / "b.tsv").inputs <= Access.of(tmp_path).inputs


def test_a_workbook_holds_a_table_for_each_sheet(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        pl.DataFrame({"x": [1], "y": [2]}).write_excel(book, "a")
        pl.DataFrame({"x": [3], "z": [4]}).write_excel(book, "b")
    with open_database(path) as database:
        assert database.names == ["a", "b"]
    with open_database(TableFile(path, sheet="a")) as database:
        assert database is None
    assert read_table(TableFile(path, tables="b")).names == ("x", "z")
