"""`learn` saves the same bytes whoever does the work, and whoever dies doing it."""

import os
import signal

import psutil
import pytest
from errands import wait_until

from manylayer import datasets
from manylayer.cli import main
from manylayer.workers import local, rounds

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


@pytest.fixture
def helped(monkeypatch):
    """The items that workers did. The caller leaves them one of each map, however slow they are."""
    done, results, hand_in = [], rounds.Round.results, rounds.Round.hand_in

    def after_a_worker(work):
        if len(work.items) > 1:
            wait_until(lambda: work._results)
        return results(work)

    def noted(work, places, answers):
        done.extend(places[: len(answers)])
        hand_in(work, places, answers)

    monkeypatch.setattr(local, "SECONDS_BEFORE_STARTING", 0)
    monkeypatch.setattr(rounds.Round, "results", after_a_worker)
    monkeypatch.setattr(rounds.Round, "hand_in", noted)
    return done


def test_two_jobs(learn, alone, helped):
    assert learn("--jobs", "2") == alone
    assert helped


@pytest.mark.slow
def test_two_jobs_of_which_one_is_killed(learn, alone, helped, monkeypatch):
    take, killed = rounds.Round.take, []

    def fatal(work, share):
        places = take(work, share)
        if places and helped and not killed:
            children = psutil.Process().children()
            killed.extend(child for child in children if "LokyProcess" in "".join(child.cmdline()))
            for worker in killed:
                worker.kill()
        return places

    monkeypatch.setattr(rounds.Round, "take", fatal)
    assert learn("--jobs", "2") == alone
    assert killed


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
