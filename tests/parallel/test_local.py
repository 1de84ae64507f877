"""Several jobs on one machine, with real processes."""

import copy
import os
import signal
import subprocess
import sys
import threading

import joblib
import jobs
import numpy as np
import psutil
import pytest
from jobs import Built, Log, wait_until

from manylayer import InputError
from manylayer.parallel import Workers, processes

SQUARES = [item**2 for item in range(200)]


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_TO_START", 0)
    return Log(tmp_path)


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], text=True, **options)


def test_one_job_or_short_work_needs_neither_joblib_nor_a_process():
    code = """
import sys
from manylayer.parallel import Workers
for count in (1, None, 2):
    with Workers(count) as workers:
        print(list(workers.map(pow, workers.share(int, "2"), range(4))))
print({"joblib", "multiprocessing"} & set(sys.modules))
"""
    assert python(code, stdout=subprocess.PIPE).communicate()[0] == 3 * "[1, 2, 4, 8]\n" + "set()\n"


def test_data_is_received_once_and_kept_between_maps(log):
    with Workers(2) as workers:
        shared = workers.share(Built, log)
        assert list(workers.map(jobs.square, shared, range(100))) == SQUARES[:100]
        assert list(workers.map(jobs.square, shared, range(100, 200))) == SQUARES[100:]
        assert list(workers.map(jobs.square, shared, [])) == []
    assert log.who("built") == log.who("received") == sorted(set(log.who("met 1")))
    assert not log.who("released")


def test_what_the_caller_drops_is_released_during_the_run(log):
    with Workers(2) as workers:
        list(workers.map(jobs.square, workers.share(Built, log), range(9)))
        list(workers.map(Log.meet, workers.share(copy.copy, log), ["again", "again"]))
    assert log.who("released") == log.who("built") != []


def test_a_later_run_reuses_the_processes(log):
    for start in (0, 100):
        with Workers(2) as workers:
            list(workers.map(jobs.square, workers.share(Built, log), range(start, start + 9)))
    assert set(log.who("met 0")) == set(log.who("met 1"))


def test_every_job_has_one_thread_and_the_callers_treatment_of_floats(log):
    def state(built, item):
        return jobs.threads(built, item), np.geterr()["divide"]

    with Workers(2) as workers, np.errstate(divide="ignore"):
        assert set(workers.map(state, workers.share(Built, log), range(9))) == {(1, "ignore")}


def test_an_enclosing_joblib_config_is_honoured_but_not_again_inside_a_job(log):
    def nested(built, item):
        built.log.meet("met")
        return Workers(2)._backend is None

    with joblib.parallel_config(n_jobs=2), Workers(None) as workers:
        assert all(workers.map(nested, workers.share(Built, log), range(9)))
    with joblib.parallel_config(backend="sequential"):
        assert Workers(2)._backend is None


def test_a_map_may_be_left_unfinished(log):
    with Workers(2) as workers:
        shared = workers.share(int, "2")
        assert next(workers.map(pow, shared, range(500))) == 1
        assert list(workers.map(pow, shared, [3, 4])) == [8, 16]


def test_a_killed_worker_changes_nothing(log):
    with Workers(2) as workers:
        squares = list(workers.map(jobs.square_or_die, workers.share(Built, log), range(100)))
    assert squares == SQUARES[:100]
    assert len(set(log.who("received"))) > 2


def test_the_first_error_in_order_is_raised_as_it_is(log):
    with Workers(2) as workers:
        results = workers.map(jobs.refuse, workers.share(Built, log), range(40))
        assert [next(results) for _ in range(3)] == [0, 1, 2]
        with pytest.raises(InputError, match="^Item 3 is bad.$"):
            next(results)


def test_work_that_cannot_travel_back_is_done_here_with_a_warning(log):
    def lock(built, item):
        built.log.meet("met")
        return threading.Lock()

    with Workers(2) as workers, pytest.warns(RuntimeWarning, match="could not help.*pickle"):
        assert len(list(workers.map(lock, workers.share(Built, log), range(9)))) == 9


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("how", ["Ctrl-C as the worker starts", "Ctrl-C as it works", "kill"])
def test_stopping_the_caller_leaves_no_traceback_process_or_file(how, tmp_path_factory):
    tmp_path, temporary = map(tmp_path_factory.mktemp, ["started", "temporary"])
    environment = os.environ | {"JOBLIB_TEMP_FOLDER": str(temporary)}
    code = f"""
import os, pathlib, time
from manylayer.parallel import Workers, processes
processes.SECONDS_TO_START = 0
def linger(folder, item):
    pathlib.Path(folder, str(os.getpid())).touch()
    time.sleep(600)
try:
    with Workers(2) as workers:
        list(workers.map(linger, workers.share(str, {str(tmp_path)!r}), range(2)))
except KeyboardInterrupt:
    pass
"""
    with python(code, stderr=subprocess.PIPE, start_new_session=True, env=environment) as caller:
        family = psutil.Process(caller.pid)
        if how.endswith("starts"):
            wait_until(lambda: len(family.children()) == 4)  # two of them track resources
        else:
            wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        if how == "kill":
            caller.kill()
        else:
            os.killpg(caller.pid, signal.SIGINT)
        # Every process of the family holds this pipe open, so it ends only when all have.
        try:
            errors = caller.communicate(timeout=jobs.PATIENCE)[1]
        finally:
            caller.kill()
    assert "Traceback" not in errors
    assert not list(temporary.iterdir())
    assert how == "kill" or (caller.returncode, errors) == (0, "")


@pytest.mark.parametrize("count", [0, 1.5, "2"])
def test_a_bad_number_of_jobs_is_refused(count):
    with pytest.raises(InputError, match="jobs must be 1 or more, or -1 for all"):
        Workers(count)
