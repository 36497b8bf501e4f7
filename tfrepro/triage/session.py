"""A triage from start to end: read, try, try the newest, bisect, shrink, look up, write."""

import ast
import contextlib
import itertools
import re
import time
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfrepro import progress
from tfrepro.bisect import Bisection
from tfrepro.bisect.session import Bisector
from tfrepro.claims.landmarks import Landmarks
from tfrepro.claims.reading import expression_claim
from tfrepro.claims.sides import compared
from tfrepro.corpus.proposals import ranges_of
from tfrepro.errors import Inconclusive, ToolError
from tfrepro.intake import folder as layout
from tfrepro.intake.importer import case_files, described
from tfrepro.intake.report import BugReport, Reading, read_report
from tfrepro.minimize.bug import Bug
from tfrepro.minimize.session import Shrinking
from tfrepro.model import Options, Verdict
from tfrepro.question import Settings, new_question
from tfrepro.releases import Release, select
from tfrepro.report.logs import without_noise
from tfrepro.results.privacy import Scrubber
from tfrepro.source.rewriting import as_utf8
from tfrepro.targets import Script
from tfrepro.triage import venues
from tfrepro.triage.answer import Seen, Triage, last_lines, reply_of, summary_of
from tfrepro.triage.duplicates import duplicates_of
from tfrepro.triage.hearing import Finding, Hearing
from tfrepro.trials.lab import Lab

_TIMEOUT = 90.0  # above the 60 s that a hang may be given
_SECONDS, _LEAST_TO_SHRINK, _MOST_TO_SHRINK = 150, 10, 45
_BY_TIME = Settings(on="time", patience=30)


def triage(
    source: str | Path,
    tf: str | None = None,
    output: str | Path | None = None,
    *,
    quick: bool = False,
    trust: bool = False,
    claim: str | None = None,
    options: Options | None = None,
    corpus: Path | None = None,
) -> Triage:
    """Decide whether a report's claim holds, and write a case and a reply, as `tfrepro triage` does."""
    folder = Path(output) if output is not None else _new_folder(str(source))
    layout.check_free(folder)
    own = None if claim is None else expression_claim(claim)
    report, options = read_report(source), options or Options()
    options = replace(
        options, sandbox=options.sandbox or not trust, timeout=options.timeout or _TIMEOUT
    )
    with _Inquiry(report, Hearing(report, own), options) as inquiry:
        inquiry.decide(venues.venues_of(report, tf))
        if not quick:
            try:
                inquiry.try_the_newest()
                inquiry.bisect()
                inquiry.shrink()
            except ToolError as error:  # the verdict stands
                inquiry.notes.append(f"It stopped early. {error}")
        return inquiry.write(folder, corpus)


def _new_folder(source: str) -> Path:
    stem = re.sub(r"\W+", "_", Path(source.partition("#")[0]).stem).strip("_")[:50] or "report"
    names = (f"triaged_{stem}" + f"_{number}" * (number > 1) for number in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


class _Inquiry(contextlib.ExitStack):
    def __init__(self, report: BugReport, hearing: Hearing, options: Options) -> None:
        super().__init__()
        self._report, self._hearing, self._options = report, hearing, options
        self._started = time.monotonic()
        self._labs: dict[tuple[Release, tuple[str, ...]], Lab] = {}
        self.notes: list[str] = []
        self._latest: Finding | None = None
        self._shown: tuple[Finding, Lab] | None = None  # where the bug was first seen
        self._bisection: Bisection | None = None
        self._minimal: Reading | None = None
        self._good: Lab | None = None  # against which a script's whole time is held

    def _lab(self, release: Release, *, as_reported: bool = False) -> Lab:
        options = venues.with_packages(
            self._options, self._report, release, as_reported=as_reported
        )
        if (key := (release, options.extras)) not in self._labs:
            lab, note = venues.open_lab(
                release, self._options, self._report, as_reported=as_reported
            )
            self._labs[key] = self.enter_context(lab)
            self.notes += [f"{note}, so it ran without."] * bool(note)
        return self._labs[key]

    def _note(self, found: Finding, lab: Lab) -> Finding:
        progress.say(f"{found.release}: {found.verdict}")
        if found.verdict == Verdict.REPRODUCED and not self._shown:
            # Seen once, a claim needs no more benefit of the doubt.
            sure = replace(found.reading.claim, doubt="", needs_a_witness=False)
            self._shown = replace(found, reading=replace(found.reading, claim=sure)), lab
        return found

    def decide(self, where: venues.Venues) -> None:
        """Find the verdict on the first of the releases that shows the bug, or else the likeliest."""
        tried: list[tuple[Finding, Lab]] = []
        for release in where.releases:
            lab = self._lab(release, as_reported=True)
            progress.say(
                f"Trying {release}" + f", {where.why}" * (not where.is_a_search and not tried)
            )
            found = self._against_a_good_release(self._hearing.hear(lab), lab)
            tried.append((self._note(found, lab), lab))
            if self._shown or (where.is_a_search and _is_futile([each for each, _ in tried])):
                break
            lab.close()
        decided = (each for each in tried if each[0].verdict.is_decided and where.is_a_search)
        self._first, self._first_lab = tried[-1] if self._shown else next(decided, tried[0])
        if where.why not in ("as reported", "as --tf says"):
            self.notes.append(f"The release {self._first.release} is {where.why}.")
        if self._first.verdict == Verdict.CLEAN and self._first.reading.claim.needs_a_witness:
            self._look_for_a_witness()

    def _look_for_a_witness(self) -> None:
        """Other output than the report's may be another machine's. Seeing its own rules that out."""
        version = Version(self._first.release)
        named = (
            venues.nearest(each) for each in self._report.releases.bad[:1] if each != "nightly"
        )
        earlier = [each for each in venues.first_of_each_line() if each.line < version.release[:2]]
        candidates = [*filter(None, named), *earlier[-1:], *earlier[-4:-3]]
        for release in dict.fromkeys(each for each in candidates if each.version != version):
            self._note(self._hearing.ask(self._first.reading, lab := self._lab(release)), lab)
            if self._shown:
                return
        self._first = self._first.undecided(
            "it does not print what the report shows, and the report does not say what is right"
        )

    def _against_a_good_release(self, found: Finding, lab: Lab) -> Finding:
        """A script that is slow as a whole has nothing to be held against but another release."""
        reading, named = found.reading, self._report.releases.good
        is_open = reading.claim.kind == "slow" and found.verdict == Verdict.INCONCLUSIVE
        if not (
            is_open and named and not found.outcome.symptom and (good := venues.nearest(named[0]))
        ):
            return found
        self._good = self._lab(good)
        question, script = new_question(_BY_TIME), Script(self._hearing.target(reading).source)
        if question.survey(script, self._good).verdict != Verdict.CLEAN:
            return found
        outcome = question.survey(script, lab)
        text = f"it takes over {_BY_TIME.factor:g} times as long as on {good}"
        claim = replace(reading.claim, text=text, check="")
        return Finding(Reading(reading.code, claim), outcome, found.release)

    def try_the_newest(self) -> None:
        (newest,) = select("latest")
        lab = self._lab(newest)
        if lab is self._first_lab:
            self._latest = self._first
            return
        progress.say(f"Trying the newest release, {newest}")
        reading = self._shown[0].reading if self._shown else self._first.reading
        if self._good:
            reading = replace(reading, claim=replace(reading.claim, doubt="it times nothing"))
        found = self._against_a_good_release(self._hearing.ask(reading, lab), lab)
        if found.verdict == Verdict.CLEAN and reading.claim.needs_a_witness:
            found = found.undecided("it does not print what the report shows")
        self._latest = self._note(found, lab)

    def bisect(self) -> None:
        """Each release gets the packages of its own day, so the search starts where it shows so."""
        if not self._shown:
            return
        found, lab = self._shown
        assert isinstance(lab.subject, Release)
        plain, target = self._lab(lab.subject), self._hearing.target(found.reading)
        if (
            plain is not lab
            and self._hearing.ask(found.reading, plain).verdict != Verdict.REPRODUCED
        ):
            pinned = ", ".join(
                each for each in lab.options.extras if each not in plain.options.extras
            )
            self.notes.append(f"On {found.release} it shows with {pinned}, and not without.")
            later = [each for each in venues.first_of_each_line() if each.line > lab.subject.line]
            labs = map(self._lab, [*later[:1], *select("latest")])
            showing = (
                each
                for each in labs
                if self._hearing.ask(found.reading, each).verdict == Verdict.REPRODUCED
            )
            if not (start := next(showing, None)):
                return
            plain = start
        for each in self._labs.values():
            each.close()
        progress.say("Bisecting")
        question = new_question(_BY_TIME if self._good else Settings())
        search = Bisector(Script(target.source) if self._good else target, question, plain.options)
        good = str(self._good.subject) if self._good else None
        self._bisection = search.run("repro.py", good, str(plain.subject), [])

    def shrink(self) -> None:
        if not self._shown:
            return
        found, lab = self._shown
        target = self._hearing.target(found.reading)
        if target.repeats_itself or self._good:  # a measurement that is shrunk only gets weaker
            return
        sides = [side for each in self._boundaries for side in each.sides]
        clean = [side.release for side in sides if side.verdict == Verdict.CLEAN]
        good = self._lab(select(clean[-1])[0]) if clean else None
        seconds = _SECONDS - (time.monotonic() - self._started)
        progress.say("Shrinking")
        try:
            bug = Bug(new_question(Settings()), target, lab, good)
            if not good and found.outcome.symptom and found.outcome.symptom.is_own_check:
                bug.start = replace(bug.start, culprit=_lines_that_matter(found.reading))
            minutes = max(_LEAST_TO_SHRINK, min(_MOST_TO_SHRINK, seconds)) / 60
            draft = Shrinking(bug, minutes).run()
        except Inconclusive as reason:
            self.notes.append(f"It was not shrunk. {reason}")
            return
        self._minimal = replace(found.reading, code=draft.content.decode())
        labs = filter(None, [lab, good])
        self._sides = [self._hearing.ask(self._minimal, each) for each in labs]

    @property
    def _boundaries(self) -> list:  # type: ignore[type-arg]
        return self._bisection.boundaries if self._bisection else []

    def _shows(self) -> dict[Version, bool]:
        found = filter(None, [self._first, self._latest, self._shown and self._shown[0]])
        seen = [*(self._bisection.tried if self._bisection else ()), *found]
        decided = (each for each in seen if each.verdict in (Verdict.REPRODUCED, Verdict.CLEAN))
        shows = {Version(each.release): each.verdict == Verdict.REPRODUCED for each in decided}
        return dict(sorted(shows.items()))

    def write(self, folder: Path, corpus: Path | None) -> Triage:
        report, first, lab = self._report, self._first, self._first_lab
        reading = self._shown[0].reading if self._shown and not self._good else first.reading
        shows = self._shows()
        showing = [str(version) for version, does in shows.items() if does]
        is_measured = bool(self._bisection and showing)
        ranges = (
            ranges_of(shows)
            if is_measured
            else [f"=={each}" for each in showing or [first.release]]
        )
        packages = list(lab.options.extras)
        files = case_files(report, reading, folder, ranges, packages, measured=is_measured)
        if self._minimal:
            files["minimal.py"] = as_utf8(self._minimal.script)
        scrub = Scrubber(lab.options.variables)
        seen, latest = _seen(first, scrub), self._latest and _seen(self._latest, scrub)
        duplicates = (
            duplicates_of(
                self._minimal or reading,
                self._shown[0].outcome.symptom,
                shows,
                report.thread.url,
                corpus,
            )
            if self._shown
            else []
        )
        found = Triage(
            verdict=first.verdict,
            release=first.release,
            detail=seen.detail,
            output=seen.output,
            claim=described(reading.claim),
            summary=summary_of(seen, latest, showing, self._boundaries),
            packages=packages,
            latest=latest,
            boundaries=self._boundaries,
            duplicates=[case.id for case in duplicates],
            script=folder / "repro.py",
            minimal=folder / "minimal.py" if self._minimal else None,
            reply=folder / "reply.md",
            notes=list(dict.fromkeys([*self.notes, *report.notes.changes])),
        )
        sides = self._sides if self._minimal else [first, *filter(None, [self._latest])]
        device = "GPU" if lab.options.device == "gpu" else "CPU"
        setting = (
            f"Run on the {device}, {lab.setup.machine['platform']}"
            + f", with {', '.join(packages)}" * bool(packages)
            + "."
        )
        runs = list({each.release: _seen(each, scrub) for each in sides}.values())
        script = self._minimal.code if self._minimal else ""
        files["reply.md"] = reply_of(found, runs, script, setting, duplicates).encode(
            errors="replace"
        )
        layout.write_files(folder, files)
        return found


def _is_futile(findings: list[Finding]) -> bool:
    """Whether older releases will not answer either: it lacks something, or has no claim."""
    last = findings[-1]
    missing = last.outcome.symptom.missing if last.outcome.symptom else ""
    has_no_check = last.reading.claim.kind == "none" or last.reading.claim.lacks_hardware
    is_past_its_api = any(each.verdict.is_decided for each in findings) and missing in (
        "api",
        "package",
    )
    is_a_lack = last.verdict == Verdict.UNTESTABLE and missing in (
        "",
        "file",
        "network",
        "script",
        "device",
    )
    return has_no_check or is_past_its_api or is_a_lack or last.outcome.seconds > 10


def _lines_that_matter(reading: Reading) -> frozenset[int]:
    """With no good release, nothing that the check sees may change: any value could pass for wrong."""
    marks = Landmarks(reading.code, ast.parse(reading.code))
    watched = [
        *marks.results,
        *marks.own_checks,
        *(each for group in compared(marks) for each in group),
    ]
    if reading.claim.kind in ("should-raise", "expression") or not watched:
        watched = [*marks.steps]
    return frozenset(each.lineno for each in watched)


def _seen(found: Finding, scrub: Scrubber) -> Seen:
    output = re.sub(r"(?m)^Inconclusive: .*\n?", "", without_noise(found.outcome.stdout))
    detail = found.outcome.summary or "; ".join(found.outcome.notes)
    return Seen(
        found.release,
        found.verdict,
        scrub(detail, names=False),
        scrub(last_lines(output), names=False),
    )
