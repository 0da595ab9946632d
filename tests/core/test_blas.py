import os

import pytest

SETUP = """
import os, threading
import numpy
from threadpoolctl import threadpool_info
from anyclust.core.blas import limited_blas, serial_blas_if_alone
from anyclust.core.config import config

def show(hold=None):
    if hold:
        with hold:
            return show()
    print(max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=0), flush=True)

show()
"""


def threads_seen(run_python, script):
    first, *rest = map(int, run_python("-c", SETUP + script, OPENBLAS_NUM_THREADS="2").split())
    if first != 2:
        pytest.skip("This BLAS does not have two threads.")
    return rest


def test_blas_is_left_alone_beside_another_thread(run_python):
    script = """
show(serial_blas_if_alone())
show()
threading.Thread(target=threading.Event().wait, daemon=True).start()
show(serial_blas_if_alone())
"""
    assert threads_seen(run_python, script) == [1, 2, 2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_does_not_inherit_the_limit_of_another_thread(run_python):
    script = """
def hold():
    with config(threads=1, backend="portable"), limited_blas():
        holding.set()
        threading.Event().wait()

holding = threading.Event()
threading.Thread(target=hold, daemon=True).start()
holding.wait()
show()
if os.fork() == 0:
    show()
    with config(threads=1, backend="portable"):
        show(limited_blas())
    show()
    os._exit(0)
os.wait()
"""
    assert threads_seen(run_python, script) == [1, 2, 1, 2]
