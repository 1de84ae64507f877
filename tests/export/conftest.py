import os
import sys

import pytest
from engines import DATABASES, Engine, Spark


@pytest.fixture(scope="session")
def engines():
    """The engines by dialect. PostgreSQL is among them where a server was started for the tests."""
    server = os.environ.get("MANYLAYER_POSTGRES")
    dialects = ["duckdb", "sqlite", *["postgres"] * bool(server)]
    opened = {dialect: Engine(dialect, server) for dialect in dialects}
    yield opened
    for engine in opened.values():
        engine.connection.close()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One local session, which listens only on loopback, and whose clocks are not UTC's."""
    sql = pytest.importorskip("pyspark.sql", reason="No PySpark; `make warehouse` installs it.")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.session.timeZone": "America/New_York",
        # The session is too short for Java's slower compiler to pay.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = sql.SparkSession.builder.config(map=settings).getOrCreate()
    yield Spark(session, folder)
    session.stop()


@pytest.fixture(params=DATABASES)
def engine(request, engines):
    if request.param == "spark":
        return request.getfixturevalue("spark")
    if request.param not in engines:
        pytest.skip("No PostgreSQL server; `.ci/with-postgres make test` starts one.")
    return engines[request.param]
