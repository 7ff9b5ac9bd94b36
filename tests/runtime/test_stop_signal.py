import subprocess
import sys

import pytest

from baitwatch.runtime.threads import SIGNAL_CHECK_S, stop_on_signal

# `raise_signal` reaches only the thread that calls it, so the main one is not woken.
SIGNALLED_ELSEWHERE = """
import signal, threading
from baitwatch.runtime.threads import stop_on_signal

with stop_on_signal() as stop:
    threading.Timer(0.1, signal.raise_signal, [signal.{name}]).start()
    print(stop.wait({timeout}))
"""


@pytest.mark.parametrize(("name", "timeout"), [("SIGTERM", None), ("SIGINT", 3600)])
def test_a_signal_that_does_not_wake_the_main_thread_still_stops_it(name, timeout):
    program = SIGNALLED_ELSEWHERE.format(name=name, timeout=timeout)
    assert subprocess.check_output([sys.executable, "-c", program], timeout=30) == b"True\n"


@pytest.mark.parametrize("timeout", [0, 1.5 * SIGNAL_CHECK_S])
def test_a_timed_wait_says_whether_it_was_told_to_stop(timeout):
    with stop_on_signal() as stop:
        assert not stop.wait(timeout)
        stop.set()
        assert stop.wait(timeout)
