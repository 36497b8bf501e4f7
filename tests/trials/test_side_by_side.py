"""Which results a run with several jobs repeats alone."""

import pytest
from support import result

from tfrepro.errors import KilledFromOutside, Untestable
from tfrepro.model import Missing, Outcome
from tfrepro.trials import stack_faults
from tfrepro.trials.side_by_side import may_come_from_crowding


def result_of(error):
    outcome = Outcome.of_error(error)
    return result(verdict=outcome.verdict, reason=outcome.reason, missing=outcome.missing)


@pytest.mark.parametrize(
    ("said", "is_repeated"),
    [
        ("failed to create cublas handle: CUBLAS_STATUS_NOT_INITIALIZED", True),
        ("all CUDA-capable devices are busy or unavailable", True),
        ("no kernel image is available", False),
    ],
)
def test_only_faults_that_other_processes_can_cause_count(said, is_repeated):
    with pytest.raises(Untestable) as caught:
        stack_faults.check_failure(said)
    assert result_of(caught.value).missing is Missing.CUDA
    assert may_come_from_crowding(result_of(caught.value)) == is_repeated


def test_a_kill_and_a_time_out_count_whatever_their_words():
    assert may_come_from_crowding(result_of(KilledFromOutside("gone")))
    assert may_come_from_crowding(result(verdict="reproduced", symptom="Timeout: late"))
    assert not may_come_from_crowding(result(verdict="reproduced", symptom="KeyError: 'Timeout'"))
