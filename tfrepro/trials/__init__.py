"""How something runs on a release: the host's side of a worker."""

from tfrepro.model import Options, Reproduced, Symptom, Verdict

__all__ = ["Options", "Reproduced", "Symptom", "Verdict"]
