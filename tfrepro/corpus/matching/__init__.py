"""The one matcher of known bugs: `KnownBugs(entries, release, device).matching(evidence)`."""

from tfrepro.corpus.matching.matcher import Evidence, KnownBugs
from tfrepro.corpus.matching.programs import ShrunkProgram
from tfrepro.corpus.matching.runs import OpsThatRan, WatchedTrouble
from tfrepro.corpus.matching.scripts import FailingScript, ScriptHistory, case_behind
from tfrepro.corpus.matching.usage import Usage

__all__ = [
    "Evidence",
    "FailingScript",
    "KnownBugs",
    "OpsThatRan",
    "ScriptHistory",
    "ShrunkProgram",
    "Usage",
    "WatchedTrouble",
    "case_behind",
]
