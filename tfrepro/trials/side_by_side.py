"""How many trials share a machine or a card, and which results the sharing may have caused.

Timed trials need no care here: a lock gives them the machine alone.
"""

from tfrepro.envs.cards import Card, memory_in_use, takes_one_process
from tfrepro.model import Missing, Result, Verdict
from tfrepro.trials import machine, stack_faults

# Bytes for each job. Those with a card are guesses: none was measured on one.
_WITHOUT_A_CARD = 2 * 10**9
_ON_THE_CARD = 3 * 10**9
_ON_THE_HOST = 4 * 10**9
_MOST_JOBS = 12  # each imports TensorFlow and tries a kernel, and all queue for one card


def jobs_for(card: Card | None) -> int:
    """Count the trials that the cores, the host's memory and the card's free memory allow."""
    if card is None:
        return max(1, min(machine.cores(), machine.memory_limit() // _WITHOUT_A_CARD))
    limits = [machine.cores(), machine.memory_limit() // _ON_THE_HOST, _MOST_JOBS]
    if card.memory:  # one that `doctor --sm` describes has none
        used = memory_in_use(card)
        if used is None or takes_one_process(card):
            return 1
        limits.append((card.memory - used) // _ON_THE_CARD)
    return max(1, min(limits))


def may_come_from_crowding(result: Result) -> bool:
    """Say whether other trials may have taken the time, the memory or the card that it needed."""
    if result.verdict == Verdict.CLEAN:
        return False
    if result.missing in (Missing.ROOM, Missing.CARD):
        return True
    if result.failure and result.failure.kind == "timeout":
        return True
    return stack_faults.tells_of_a_busy_card(f"{result.symptom} {result.reason}")
