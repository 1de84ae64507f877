"""Several jobs on one machine, with real processes."""

import os
import signal
import subprocess
import sys
import threading

import errands
import joblib
import numpy as np
import psutil
import pytest
from errands import Built, Log, wait_until

from manylayer import InputError
from manylayer.workers import Workers, local

SQUARES = [item**2 for item in range(200)]


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "SECONDS_BEFORE_STARTING", 0)
    return Log(tmp_path)


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], text=True, **options)


@pytest.mark.parametrize("jobs", [1, None, 2])
def test_one_job_or_short_work_needs_neither_joblib_nor_a_process(jobs):
    code = f"""
import sys
from manylayer.workers import Workers, local
local.SECONDS_BEFORE_STARTING = 600
with Workers({jobs}) as workers:
    print(list(workers.map(pow, workers.share(int, "2"), range(4))))
print({{"joblib", "multiprocessing"}} & set(sys.modules))
"""
    assert python(code, stdout=subprocess.PIPE).communicate()[0] == "[1, 2, 4, 8]\nset()\n"


def test_data_is_sent_once_kept_between_maps_and_released(log):
    with Workers(2) as workers:
        shared = workers.share(Built, log)
        assert list(workers.map(errands.square, shared, range(100))) == SQUARES[:100]
        assert list(workers.map(errands.square, shared, range(100, 200))) == SQUARES[100:]
        assert list(workers.map(errands.square, shared, [])) == []
        [worker] = log.who("received")
        assert log.who("built") == sorted([os.getpid(), worker])
        assert not log.who("released")
    wait_until(lambda: log.who("released") == [worker])


def test_what_the_caller_drops_is_released_during_the_run(log):
    with Workers(2) as workers:
        list(workers.map(errands.square, workers.share(Built, log), range(9)))
        list(workers.map(pow, workers.share(int, "2"), range(9)))
        wait_until(lambda: set(log.who("received")) <= set(log.who("released")))
        assert log.who("received")


def test_a_later_run_reuses_the_process(log):
    for start in (0, 100):
        with Workers(2) as workers:
            list(workers.map(errands.square, workers.share(Built, log), range(start, start + 9)))
    first, second = log.who("received")
    assert first == second


def test_a_killed_worker_changes_nothing(log):
    with Workers(2) as workers:
        squares = list(workers.map(errands.square_or_die, workers.share(Built, log), range(100)))
    assert squares == SQUARES[:100]
    assert len(set(log.who("received"))) == 2


def test_the_first_error_in_order_is_raised_as_it_is(log):
    with Workers(2) as workers:
        results = workers.map(errands.refuse, workers.share(Built, log), range(40))
        assert [next(results) for _ in range(3)] == [0, 1, 2]
        with pytest.raises(InputError, match="^Item 3 is bad.$"):
            next(results)


def test_work_that_cannot_travel_back_is_done_here_with_a_warning(log):
    def lock(built, item):
        built.log.meet("met")
        return threading.Lock()

    with Workers(2) as workers, pytest.warns(RuntimeWarning, match="could not help.*pickle"):
        assert len(list(workers.map(lock, workers.share(Built, log), range(9)))) == 9


def test_every_job_has_one_thread_and_the_callers_treatment_of_floats(log):
    def state(built, item):
        return errands.threads(built, item), np.geterr()["divide"]

    with Workers(2) as workers, np.errstate(divide="ignore"):
        assert set(workers.map(state, workers.share(Built, log), range(9))) == {(1, "ignore")}


def test_an_enclosing_joblib_config_is_honoured_but_not_again_inside_an_item(log):
    def nested(built, item):
        built.log.meet("met")
        return Workers(None)._team is None

    with joblib.parallel_config(n_jobs=2), Workers(None) as workers:
        assert all(workers.map(nested, workers.share(Built, log), range(9)))
    with joblib.parallel_config(backend="sequential"):
        assert Workers(2)._team is None


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("how", ["Ctrl-C as the worker starts", "Ctrl-C as it works", "kill"])
def test_stopping_the_caller_leaves_no_traceback_and_no_process(how, tmp_path):
    code = f"""
import os, pathlib, time
from manylayer.workers import Workers, local
local.SECONDS_BEFORE_STARTING = 0
def linger(folder, item):
    pathlib.Path(folder, str(os.getpid())).touch()
    time.sleep(600)
try:
    with Workers(2) as workers:
        list(workers.map(linger, workers.share(str, {str(tmp_path)!r}), range(2)))
except KeyboardInterrupt:
    pass
"""
    with python(code, stderr=subprocess.PIPE, start_new_session=True) as caller:
        family = psutil.Process(caller.pid)
        if how.endswith("starts"):
            wait_until(lambda: len(family.children()) == 3)  # two of them track resources
        else:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        if how == "kill":
            caller.kill()
        else:
            os.killpg(caller.pid, signal.SIGINT)
        # Every process of the family holds this pipe open, so it ends only when all have.
        try:
            errors = caller.communicate(timeout=errands.PATIENCE)[1]
        finally:
            caller.kill()
    assert "Traceback" not in errors
    assert how == "kill" or (caller.returncode, errors) == (0, "")


@pytest.mark.parametrize("jobs", [0, 1.5, "2"])
def test_a_bad_number_of_jobs_is_refused(jobs):
    with pytest.raises(InputError, match="jobs must be 1 or more, or -1 for all"):
        Workers(jobs)
