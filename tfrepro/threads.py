"""Runs work side by side, in ways that Ctrl-C can end."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def in_background(work: Callable[[], Value]) -> Future[Value]:
    """Start work in a thread. Unlike an executor's, it does not hold up the exit after Ctrl-C."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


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
