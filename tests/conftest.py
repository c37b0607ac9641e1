import os
import signal

# Before Numba is imported: check every index, and allow more threads than this machine may have.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_NUM_THREADS", "3")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

import numpy as np
import pytest
from hypothesis import settings

# A background job inherits an ignored SIGINT, which the tests of Ctrl-C would wait for in vain.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run(capfd):
    """Call the command, and give its status, output and error text."""
    from rbfga.cli import main

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return call
