import gc
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from tfrepro.source.parsing import parse


@pytest.fixture
def switching_threads():
    """Have each collection of garbage give way to another thread, as a finaliser can."""

    def give_way(*_):
        time.sleep(0.0001)

    gc.callbacks.append(give_way)
    yield
    gc.callbacks.remove(give_way)


def test_threads_can_parse_side_by_side(switching_threads):
    def statements_at(depth):
        if depth:
            return statements_at(depth - 1)
        return len(parse("x = f(y, [1, 2])\n" * 500).body)

    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(statements_at, range(24)))
    assert counts == [500] * 24
    assert warnings.filters == filters
