"""BLAS has one thread during the work, and afterwards as many as before."""

import numpy  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from manylayer.threads import one_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_runs_may_end_in_the_order_in_which_they_began():
    with threadpool_limits(2, "blas"), threadpool_limits(1, "openmp"):
        before, first, second = blas_threads(), one_thread(), one_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == before
