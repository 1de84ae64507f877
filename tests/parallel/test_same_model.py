"""`learn` saves the same bytes whoever does the work, and whoever dies doing it."""

import os
import signal

import psutil
import pytest

from manylayer import datasets
from manylayer.cli import main
from manylayer.parallel import processes

pytestmark = pytest.mark.long

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def learn(tmp_path_factory):
    """Gives the model of a table with exact rules, near ones, and a concept that has none."""
    folder, shape = tmp_path_factory.mktemp("same"), {"inputs": 8, "concepts": 9, "depth": 3}
    made = datasets.planted(600, **shape)
    near, noisy = made.targets[4], made.targets[-1]
    made.table.with_columns(
        datasets.planted(600, noise=0.005, **shape).table[near],
        datasets.planted(600, noise=0.4, **shape).table[noisy],
    ).write_csv(folder / "table.csv")

    def learn(*options):
        model = folder / "model.json"
        assert main(["learn", str(folder / "table.csv"), "-ty*", "-o", str(model), *options]) == 0
        return model.read_bytes()

    return learn


@pytest.fixture(scope="module")
def alone(learn):
    return learn("--jobs", "1")


def test_two_jobs_of_which_one_is_killed(learn, alone, monkeypatch):
    run, results, killed = processes.Processes._run_in_workers, [], []

    def fatal(*arguments):
        """Strike a worker when the first result is in, and others are still to come."""
        for result in run(*arguments):
            if not killed:
                children = psutil.Process().children()
                killed.append(next(one for one in children if "LokyProcess" in str(one.cmdline())))
                killed[0].kill()
            results.append(result)
            yield result

    monkeypatch.setattr(processes, "SECONDS_TO_START", 0)
    monkeypatch.setattr(processes.Processes, "_run_in_workers", fatal)
    assert learn("--jobs", "2") == alone
    assert len(results) > 1


@pytest.mark.slow
def test_two_jobs(learn, alone, monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_TO_START", 0)
    assert learn("--jobs", "2") == alone


@pytest.mark.slow
def test_a_cluster(learn, alone, cluster, address):
    before = cluster.scheduler.n_tasks
    assert learn("--scheduler", address) == alone
    assert cluster.scheduler.n_tasks > before


def test_a_cluster_of_which_a_worker_is_killed(learn, alone, cluster, address):
    pids, killed = {nanny.worker_address: nanny.pid for nanny in cluster.workers.values()}, []

    class Killer(distributed.SchedulerPlugin):
        def transition(self, key, start, finish, *args, worker=None, **_):
            """Strike a worker that has just finished one item, and has another."""
            if finish == "memory" and not killed and cluster.scheduler.workers[worker].processing:
                killed.append(pids[worker])
                os.kill(pids[worker], signal.SIGKILL)

    cluster.scheduler.add_plugin(Killer(), name="killer")
    assert learn("--scheduler", address) == alone
    assert killed
