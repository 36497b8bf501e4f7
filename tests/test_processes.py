import subprocess
import sys

INTERRUPTED_IN_A_FORK = """
import os, signal, psutil
from tfrepro.processes import supervised
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    with supervised(["sleep", "60"]):
        print("it went on")
except KeyboardInterrupt:
    print("interrupted", psutil.Process().children())
"""


def test_ctrl_c_is_not_lost_while_a_child_starts():
    printed = subprocess.check_output([sys.executable, "-c", INTERRUPTED_IN_A_FORK], text=True)
    assert printed == "interrupted []\n"
