"""Runs targets side by side."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def as_they_finish(
    function: Callable[[Item], Value], items: Iterable[Item], jobs: int
) -> Generator[Value, None, None]:
    """Give each value as soon as it is there, so that Ctrl-C loses none."""
    if jobs == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(function, item) for item in items]):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # closing the lab ends what still runs
