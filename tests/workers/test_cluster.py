"""Work on a Dask cluster."""

import os
import socket
import sys

import errands
import joblib
import pytest
from errands import Built, Log

from manylayer import InputError
from manylayer.cli import main
from manylayer.workers import Workers

distributed = pytest.importorskip("distributed")

SQUARES = [item**2 for item in range(200)]


def tasks_done(cluster):
    return cluster.scheduler.n_tasks


def test_data_goes_once_to_each_worker_and_is_released(address, cluster, tmp_path):
    log = Log(tmp_path)
    with Workers(1, address) as workers:
        shared = workers.share(Built, log)
        assert list(workers.map(errands.square, shared, range(100))) == SQUARES[:100]
        assert list(workers.map(errands.square, shared, range(100, 200))) == SQUARES[100:]
        assert list(workers.map(errands.square, shared, [])) == []
        assert set(workers.map(errands.threads, shared, range(9))) == {1}
        pids = sorted(nanny.pid for nanny in cluster.workers.values())
        assert log.who("received") == log.who("built") == pids
        assert os.getpid() not in log.who("met 0")
    assert log.who("released") == pids


def test_an_input_error_arrives_as_it_is(address, tmp_path):
    with Workers(1, address) as workers, pytest.raises(InputError, match=r"^Item \d is bad.$"):
        list(workers.map(errands.refuse, workers.share(Built, Log(tmp_path)), range(9)))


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
        squares = list(workers.map(errands.square_or_die, workers.share(Built, log), range(100)))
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
    monkeypatch.setattr("manylayer.workers.cluster.SECONDS_TO_ANSWER", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "", "smoke://"):
            with pytest.raises(InputError, match="No Dask scheduler answers at"):
                Workers(1, address)


def test_without_dask_the_extra_is_named(monkeypatch, address):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "manylayer.workers.cluster", raising=False)
    with pytest.raises(InputError, match=r"pip install 'manylayer\[dask\]'"):
        Workers(1, address)
