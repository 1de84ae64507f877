"""An empty database of each engine, which a test fills and manylayer then opens by its URL."""

import os
import sqlite3
import uuid
from contextlib import closing
from urllib.parse import urlencode

import duckdb
import psycopg
import pytest


class Server:
    def __init__(self, dialect, url, connect):
        self.dialect, self.url, self._connect = dialect, url, connect

    def run(self, script):
        with closing(self._connect()) as connection:
            getattr(connection, "executescript", connection.execute)(script)

    def query(self, sql):
        with closing(self._connect()) as connection:
            return connection.execute(sql).fetchall()


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def server(request, tmp_path):
    path = tmp_path / "shop.db"
    if request.param != "postgres":
        opener = {"sqlite": sqlite3.connect, "duckdb": duckdb.connect}[request.param]
        yield Server(request.param, f"{request.param}:///{path}", lambda: opener(path))
        return
    if not (address := os.environ.get("MANYLAYER_POSTGRES")):
        pytest.skip("No PostgreSQL server; name one in MANYLAYER_POSTGRES.")
    schema = f"test_{uuid.uuid4().hex}"
    options = psycopg.conninfo.conninfo_to_dict(address, options=f"-csearch_path={schema}")
    url = f"postgresql:///?{urlencode(options)}"
    found = Server("postgres", url, lambda: psycopg.connect(**options, autocommit=True))
    found.run(f"CREATE SCHEMA {schema}")
    yield found
    found.run(f"DROP SCHEMA {schema} CASCADE")
