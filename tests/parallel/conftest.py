"""A real Dask cluster on this machine, whose workers are processes of their own."""

import pytest
from jobs import wait_until


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture
def address(cluster):
    """Of the scheduler, once any worker that a test has killed is replaced."""
    wait_until(lambda: len(cluster.scheduler.running) == 2)
    return cluster.scheduler_address
