import functools

import pytest
from support import need

from tfrepro import containment
from tfrepro.containment import Means


@pytest.fixture(params=[Means.NAMESPACES, Means.LANDLOCK])
def means(request, monkeypatch):
    """Has trials use each means in turn, though this system may have a better one."""
    need(request.param, sealed=True)
    monkeypatch.setattr(containment, "means_here", lambda sealed=False: request.param)
    return request.param


@pytest.fixture(params=["forked", "new process"])
def any_process(request, run):
    return functools.partial(run, fresh=request.param == "new process")


@pytest.fixture
def snapshot(tmp_path):
    """Gives all that a trial must not change in the test's folder."""

    def state_of(path):
        facts = path.lstat()
        content = path.read_bytes() if path.is_file() and facts.st_size < 10**6 else facts.st_size
        return facts.st_mode, facts.st_mtime_ns, content

    return lambda: {path: state_of(path) for path in tmp_path.rglob("*")}
