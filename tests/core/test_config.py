import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import blobs
from threadpoolctl import threadpool_info

from anyclust import config, functional
from anyclust.core.config import settings, thread_count


def test_settings_nest_and_are_restored():
    with config(threads=3, backend="portable"), config(memory=10**6, threads=5):
        assert tuple(settings()) == (5, 10**6, "portable")
    assert tuple(settings()) == (None, None, "auto")


def test_settings_are_local_to_a_thread_and_to_a_task():
    async def hold(threads):
        with config(threads=threads):
            await asyncio.sleep(0)
            return thread_count()

    async def both():
        return await asyncio.gather(hold(3), hold(4))

    assert asyncio.run(both()) == [3, 4]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with config(threads=7):
            assert pool.submit(settings).result().threads is None


@pytest.mark.parametrize("bad", [{"threads": 0}, {"memory": "1GB"}, {"backend": "fast"}])
def test_bad_settings(bad):
    with pytest.raises(ValueError, match=next(iter(bad))), config(**bad):
        pass


@pytest.mark.parametrize(("variable", "expected"), [("2", 2), ("3,1", 3), ("64", 6), ("0", 6), ("", 6), ("all", 6)])
def test_threads_follow_affinity_and_openmp(monkeypatch, variable, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert thread_count() == expected


def test_blas_is_held_to_the_setting_and_restored_after_overlapping_fits():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def fit(_):
        with config(threads=1, backend="portable"):
            functional.kmeans(blobs(200, 2, 3)[0], 3, refine=False, callback=lambda _: during.update(blas_threads()))

    before, during = blas_threads(), set()
    fit(0)
    assert during <= {1}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fit, range(8)))
    assert blas_threads() == before
