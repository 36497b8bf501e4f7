import subprocess
import sys

ALL_AT_ONCE = """
import sys, threading
from tfrepro.threads import in_background
from uv import find_uv_bin

sys.setswitchinterval(1e-6)
gate = threading.Barrier(8)

def find():
    gate.wait()
    return find_uv_bin()

print(len({future.result() for future in [in_background(find) for _ in range(8)]}))
"""


def test_builds_that_start_at_the_same_moment_all_find_uv():
    assert subprocess.check_output([sys.executable, "-c", ALL_AT_ONCE], text=True) == "1\n"
