"""Work on a Dask cluster."""

import os
import pickle
import socket
import subprocess
import sys

import joblib
import jobs
import pytest
from jobs import Built, Log, wait_until
from threadpoolctl import threadpool_info, threadpool_limits

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.parallel import Workers

distributed = pytest.importorskip("distributed")

SQUARES = [item**2 for item in range(200)]


def tasks_done(cluster):
    return cluster.scheduler.n_tasks


def test_each_worker_builds_on_the_data_once_and_releases_it(address, cluster, tmp_path):
    log = Log(tmp_path)
    with Workers(1, address) as workers:
        shared = workers.share(Built, log)
        assert list(workers.map(jobs.square, shared, range(100))) == SQUARES[:100]
        wait_until(lambda: not cluster.scheduler.replicated_tasks)  # Dask drops idle copies.
        assert list(workers.map(jobs.square, shared, range(100, 200))) == SQUARES[100:]
        assert list(workers.map(jobs.square, shared, [])) == []
        assert set(workers.map(jobs.threads, shared, range(9))) == {1}
        pids = sorted(nanny.pid for nanny in cluster.workers.values())
        assert log.who("received") == log.who("built") == pids
        assert os.getpid() not in log.who("met 0")
    wait_until(lambda: log.who("released") == pids)


def test_an_input_error_arrives_as_it_is(address, tmp_path):
    with Workers(1, address) as workers, pytest.raises(InputError, match=r"^Item \d is bad.$"):
        list(workers.map(jobs.refuse, workers.share(Built, Log(tmp_path)), range(9)))


def test_a_map_may_be_left_unfinished(address):
    with Workers(1, address) as workers:
        shared = workers.share(int, "2")
        assert next(workers.map(pow, shared, range(500))) == 1
        assert list(workers.map(pow, shared, [3])) == [8]


def test_an_enclosing_dask_back_end_is_honoured(address):
    with distributed.Client(address) as client:
        with joblib.parallel_config(backend="dask"), Workers(None) as workers:
            [pid] = workers.map(lambda *_: os.getpid(), workers.share(int), [0])
        assert pid in client.run(os.getpid).values()


def test_a_killed_worker_changes_nothing(address, tmp_path):
    log = Log(tmp_path)
    with Workers(1, address) as workers:
        squares = list(workers.map(jobs.square_or_die, workers.share(Built, log), range(100)))
    assert squares == SQUARES[:100]
    assert len(log.who("received")) == len(set(log.who("received"))) == 3


@pytest.mark.slow
def test_an_item_that_kills_every_worker_is_an_error(address):
    with Workers(1, address) as workers, pytest.raises(InputError, match="more memory"):
        list(workers.map(lambda *_: os._exit(1), workers.share(int), [0]))


@pytest.mark.slow
def test_curve_and_reproduce_give_one_jobs_answer(address, cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["dataset", "planted", "--rows=200", "--inputs=3", "--concepts=1", "--depth=1", "-ot.csv"])
    for command in ("curve t.csv -t y* --json", "reproduce tuples-codes --quick"):
        capsys.readouterr()
        assert main(f"{command} --jobs 1".split()) == 0
        alone, before = capsys.readouterr().out, tasks_done(cluster)
        assert main(f"{command} --scheduler {address}".split()) == 0
        assert capsys.readouterr().out == alone
        assert tasks_done(cluster) > before


def test_an_address_at_which_nobody_answers_is_refused(monkeypatch):
    monkeypatch.setattr("manylayer.parallel.cluster.SECONDS_TO_ANSWER", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "", "smoke://"):
            with pytest.raises(InputError, match="No Dask scheduler answers at"):
                Workers(1, address)


def test_without_dask_the_extra_is_named(monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install 'manylayer\[dask\]'"):
        Workers(1, address)


def test_tls_without_certificates_names_the_settings(address):
    with pytest.raises(InputError, match="TLS connection to .* distributed.comm.tls"):
        Workers(1, address.replace("tcp:", "tls:"))


def test_data_goes_with_a_client_that_is_killed(address, cluster, tmp_path):
    code = f"""
import pathlib, sys, jobs
from manylayer.parallel import Workers
workers = Workers(1, {address!r})
shared = workers.share(jobs.Built, jobs.Log(pathlib.Path({str(tmp_path)!r})))
list(workers.map(jobs.square, shared, range(9)))
print(flush=True)
sys.stdin.read()
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes) as client:
        client.stdout.readline()
        assert cluster.scheduler.tasks
        client.kill()
    log = Log(tmp_path)
    wait_until(lambda: log.who("released") == log.who("built") and not cluster.scheduler.tasks)
    assert len(log.who("released")) == 2


def test_only_columns_that_a_search_may_read_are_sent(monkeypatch):
    sent, share = [], Workers.share

    def noted(workers, build, *data):
        sent.append(pickle.dumps(data))
        return share(workers, build, *data)

    monkeypatch.setattr(Workers, "share", noted)
    rows = range(60)
    table = {
        "team": [f"ignored {row % 3}" for row in rows],
        "ward": [f"forbidden {row % 2}" for row in rows],
        "bonus": [5 * (row % 2) for row in rows],
        "hours": [row * 7 % 13 for row in rows],
        "pay": [3 * (row * 7 % 13) for row in rows],
    }
    settings = {
        "pay": {"forbidden": ["ward"]},
        "bonus": {"rule": 'if ward == "forbidden 1" then 5 else 0'},
    }
    network = manylayer.learn(table, "pay", ignore="team", settings=settings)
    assert network.concepts["pay"]["rule"] == "3*hours"
    assert network.concepts["bonus"]["status"] == "exact"
    [data] = sent
    assert not any(text in data for text in (b"ignored 1", b"forbidden 1"))


def test_a_cluster_in_this_process_leaves_its_threads_as_they_were():
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 2}
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        threadpool_limits(2, "blas"),
        distributed.Client(**options, dashboard_address=None, scheduler_kwargs=quiet),
    ):
        before = threadpool_info()
        with joblib.parallel_config(backend="dask"), Workers(None) as workers:
            assert list(workers.map(pow, workers.share(int, "2"), range(3))) == [1, 2, 4]
        assert threadpool_info() == before
