"""The one question: does this target show its symptom on this release?"""

from tfrepro.trials.options import Options
from tfrepro.trials.symptoms import Reproduced, Symptom
from tfrepro.trials.verdicts import Verdict

__all__ = ["Options", "Reproduced", "Symptom", "Verdict"]
