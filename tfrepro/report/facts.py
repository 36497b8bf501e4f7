"""Turns the evidence into the facts that an issue states."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from tfrepro.corpus import Case
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import FailingScript, KnownBugs
from tfrepro.model import Result, Symptom
from tfrepro.model.runspec import name_of
from tfrepro.model.units import format_size
from tfrepro.report import history, logs, origin, wording
from tfrepro.report.cause import Explained
from tfrepro.report.culprit import Culprit, find_culprit
from tfrepro.report.issue import IssueFacts
from tfrepro.report.nightly import NightlyAnswer
from tfrepro.report.reproducer import Attachments, Reproducer
from tfrepro.report.steps import ReportEvidence
from tfrepro.source.script import Source
from tfrepro.targets import Target


def gather_facts(
    named: Target,
    evidence: ReportEvidence,
    attachments: Attachments,
    nightly: NightlyAnswer,
    explained: Explained,
    corpus: Path | None,
) -> IssueFacts:
    """Put the evidence into plain, scrubbed words. `named` is the target as the user gave it."""
    reproducer, lab = evidence.reproducer, evidence.lab
    plain, target, failed_test = reproducer.plain, reproducer.target, reproducer.failed_test
    symptom = _public_symptom(reproducer, attachments)
    culprit = _culprit_in(target, symptom)

    if isinstance(lab.subject, Path):
        lab.worker()  # which describes an interpreter of the user's own
    variables = {name: plain(value) for name, value in reproducer.variables.items()}
    setup = replace(lab.setup, pins=dict(attachments.pins), variables=variables)
    is_in_keras = culprit.is_in_keras and has_keras_3(
        setup.pins, {**reproducer.variables, **target.source.early_variables}
    )
    where = f"TensorFlow {setup.release}"
    if is_in_keras:
        where = f"Keras {setup.pins['keras']} with {where}"

    actual = evidence.bug.actual
    seen = (failed_test and failed_test.result.failure) or symptom
    does = wording.conduct(culprit, symptom, reproducer.settings.on, seen.name if seen else "")
    prose = origin.prose_of(named)
    heading = plain(prose.heading)
    if failed_test and heading:  # a written case's first line states its bug
        title = wording.shortened(heading)
    else:
        title = wording.title(culprit, does, symptom, heading)
    paragraphs = prose.paragraphs if heading in title else [f"{heading}.", *prose.paragraphs]

    log = plain(logs.readable("\n".join(attachments.outcome.log)))
    packages = _packages_that_matter(attachments, culprit, log)
    releases = ""
    if found := evidence.history:
        releases = history.describe(
            found.boundaries, found.tried, ["python", *packages], is_in_keras=is_in_keras
        )
    figures = failed_test.result.figures[-1:] if failed_test else []
    similar = _similar(target, seen, culprit, corpus, lab.options.device)
    return IssueFacts(
        setup=setup,
        is_performance=reproducer.is_measured or reproducer.settings.is_of_cost,
        is_in_keras=is_in_keras,
        title=title,
        summary=wording.summary(culprit, does, None if reproducer.is_measured else symptom, where),
        description=list(map(plain, paragraphs)),
        expected=plain(_expected(evidence, symptom, culprit)),
        actual=_in_a_line(symptom) if symptom else plain(actual),
        figures=[plain(figure["text"]) for figure in figures],
        notes=list(map(plain, _remarks(evidence, attachments, culprit))),
        packages=packages,
        nightly=plain(nightly.text),
        shows_on_the_nightly=nightly.shows,
        card_memory=format_size(lab.card.memory) if lab.card else None,
        history=plain(releases),
        similar=[case for case in similar if case != named.case],
        origin=named.case,
        script=attachments.script,
        log=log,
        sources=attachments.sources,
        cause=plain(explained.text),
        hlo=plain(explained.hlo),
    )


def has_keras_3(pins: Mapping[str, str], variables: Mapping[str, str]) -> bool:
    """Tell whether the Keras in use is the standalone one, which has a tracker of its own."""
    is_legacy = variables.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true")
    major = pins.get("keras", "0").partition(".")[0]
    return major.isdigit() and int(major) >= 3 and not is_legacy


def _public_symptom(reproducer: Reproducer, attachments: Attachments) -> Symptom | None:
    symptom, plain = attachments.outcome.symptom, reproducer.plain
    if symptom is None or reproducer.settings.on != "symptom":
        return None
    return replace(symptom, message=plain(symptom.message), statement=plain(symptom.statement))


def _culprit_in(target: Target, symptom: Symptom | None) -> Culprit:
    """Find the call to blame in the script, or in the project's file that failed."""
    if target.script:
        return find_culprit(target.source, symptom)
    if not (symptom and symptom.file):
        return find_culprit(Source(target.folder, b""), symptom, is_whole=False)
    stack = []
    for frame in symptom.stack:  # `find_culprit` knows a file by its name alone
        stack.append(
            replace(frame, file=Path(frame.file).name if frame.file == symptom.file else "")
        )
    source = Source(target.folder / symptom.file)
    return find_culprit(source, replace(symptom, stack=tuple(stack)), is_whole=False)


def _expected(evidence: ReportEvidence, symptom: Symptom | None, culprit: Culprit) -> str:
    if failed_test := evidence.reproducer.failed_test:
        return _stated_by(failed_test.result)
    bug = evidence.bug
    if not (symptom and symptom.is_own_check and not culprit.raiser):
        return bug.expected
    like = f", as on {bug.good.lab.version}" if bug.good else ""
    return f"the script's check passes{like}"


def _stated_by(result: Result) -> str:
    """Read the right behaviour from a test's name."""
    name, _, parameters = (result.test or "").partition("[")
    words = name.removeprefix("test_").replace("_", " ")
    return f"{words} ({parameters[:-1]})" if parameters else words


def _in_a_line(symptom: Symptom) -> str:
    """Word a symptom. Without a message, only the script's own check is worth quoting."""
    return str(symptom) if symptom.headline or symptom.raised_by_script else symptom.name


def _packages_that_matter(attachments: Attachments, culprit: Culprit, log: str) -> list[str]:
    packages = ["numpy"]
    if culprit.uses_keras:
        packages.append("keras")
    if "protobuf" in log:
        packages.append("protobuf")
    return [*packages, *map(name_of, attachments.needed)]


def _remarks(evidence: ReportEvidence, attachments: Attachments, culprit: Culprit) -> list[str]:
    remarks = [*evidence.remarks, *evidence.bug.notes, *attachments.remarks]
    if attachments.is_unfiltered and culprit.raiser:  # a reader gets a shorter traceback
        remarks.append(
            "The log was taken with traceback filtering turned off, to show the library's frames."
        )
    return remarks


def _similar(
    target: Target, seen: Symptom | None, culprit: Culprit, corpus: Path | None, device: str
) -> list[Case]:
    """List known bugs that fail alike. One that lacks the failing call would mislead a reader."""
    if not (target.script and seen):
        return []
    function = culprit.call.rpartition(".")[2]
    known = KnownBugs(entries_of(corpus), device=device)
    found = known.matching(FailingScript(target.source.text, seen))[:3]
    return [entry.case for entry in found if function in Source(entry.case.repro).text]
