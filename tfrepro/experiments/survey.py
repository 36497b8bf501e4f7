"""Gives a target a verdict in one lab after another, as for a row of a matrix."""

import math
from dataclasses import dataclass

from tfrepro.bugs import Settings, Sighting, Status, new_bug
from tfrepro.bugs.cost import IS_THE_REFERENCE
from tfrepro.bugs.output import Output, printed_in
from tfrepro.bugs.sampling import Sampler
from tfrepro.errors import Inconclusive, ToolError, Untestable
from tfrepro.measure.comparison import format_ratio
from tfrepro.model import Outcome, Symptom, Verdict
from tfrepro.targets import Target
from tfrepro.trials.lab import Lab


@dataclass(frozen=True)
class OutputGroup:
    """The releases that print one output."""

    releases: list[str]
    output: str
    unlike: str | None  # its first line that the first output lacks


class Survey:
    """One target's row. Outputs and costs are held against those in the first lab."""

    def __init__(self, target: Target, settings: Settings) -> None:
        self._target, self._settings, self._bug = target, settings, new_bug(settings)
        self._outputs: list[Sighting] = []
        self._reference: Lab | None = None

    def outcome_in(self, lab: Lab) -> Outcome:
        try:
            if self._settings.is_of_cost:
                return self._cost_in(lab)
            if self._settings.on == "output":
                return self._output_in(lab)
        except (Untestable, Inconclusive, ToolError) as reason:
            return Outcome.of_error(reason)
        return self._target.run(lab, expect=self._settings.expect)

    @property
    def groups(self) -> list[OutputGroup]:
        """Each output that was seen, in that order."""
        kinds = self._bug.kinds if isinstance(self._bug, Output) else ()
        printed = list(map(printed_in, self._outputs))
        groups: list[OutputGroup] = []
        for kind in kinds:
            releases = [output.release for output in printed if output.is_like(kind)]
            printed = [output for output in printed if not output.is_like(kind)]
            unlike = kind.first_lines_unlike(kinds[0])[0] if groups else None
            groups.append(OutputGroup(releases, kind.text, unlike))
        return groups

    def _output_in(self, lab: Lab) -> Outcome:
        sighting = self._bug.look(self._target, lab)
        assert sighting.outcome
        if sighting.status is not Status.UNKNOWN:
            self._bug = self._bug.given(self._target, sighting)
            self._outputs.append(sighting)
        elif sighting.outcome.verdict.is_decided:
            return Outcome(Verdict.INCONCLUSIVE, reason=sighting.detail)
        return sighting.outcome

    def _cost_in(self, lab: Lab) -> Outcome:
        """Call it reproduced where it costs over the factor more than in the first lab."""
        sampler = Sampler(self._target, self._settings)
        cost, factor = self._settings.on, self._settings.factor
        if self._reference is None:
            with sampler.timer(lab) as sample:
                sample()
            self._reference = lab
            return Outcome(Verdict.CLEAN, notes=(IS_THE_REFERENCE,))
        found = sampler.compare(lab, self._reference, factor)
        text = f"{format_ratio(found.ratio)} the {cost} of {self._reference.title}"
        text += f", bound {factor:g}x"
        if found.ratio.side is None:
            raise Inconclusive(f"{text}: {sampler.advice(found, factor)}")
        if found.ratio.side == "below":
            return Outcome(Verdict.CLEAN, notes=(text,))
        sampler.compare_anew(lab, self._reference, math.sqrt(factor))
        name = "TooSlow" if cost == "time" else "TooLarge"
        return Outcome(Verdict.REPRODUCED, Symptom("bound", name, text, noisy=True))
