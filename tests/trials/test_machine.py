import psutil
import pytest
from support import write

from tfrepro.trials.machine import memory_limit


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 1000}, 1000),  # Docker
        ("0::/job/step", {"job/memory.max": 2000, "job/step/memory.max": "max"}, 2000),  # Slurm
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 3000}, 3000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63}, None),
        ("0::/ours", {"theirs/memory.max": 1000}, None),
    ],
)
def test_the_tightest_control_group_limits_memory(tmp_path, groups, files, limit):
    write(tmp_path / "proc/self/cgroup", groups)
    for name, value in files.items():
        write(tmp_path / "sys/fs/cgroup" / name, f"{value}\n")
    assert memory_limit(tmp_path) == (limit or psutil.virtual_memory().total)
