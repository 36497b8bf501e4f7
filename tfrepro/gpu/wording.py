"""Numbers in the sentences of a plan and of a run."""

import math


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def minutes(seconds: float) -> str:
    return counted(math.ceil(seconds / 60), "minute")
