import os
import signal
import sys
import time

import pytest

from viewer.workers.process import CHILDREN


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_child_is_deaf_to_ctrl_c_from_its_first_moment(capfd):
    child = CHILDREN.Process(target=time.sleep, args=(0.05,))
    child.start()
    while child.is_alive():
        os.kill(child.pid, signal.SIGINT)
        time.sleep(0.002)
    assert (child.exitcode, capfd.readouterr().err) == (0, "")
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, set())
