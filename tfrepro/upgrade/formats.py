"""An upgrade report for the terminal, and as Markdown, JUnit and JSON."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import msgspec
from packaging.version import Version

from tfrepro import destinations
from tfrepro.errors import UsageError
from tfrepro.experiments.history import where_it_changes
from tfrepro.experiments.packages import title_of
from tfrepro.render.templates import render
from tfrepro.upgrade.findings import Change, SetApart, Upgrade
from tfrepro.upgrade.majors import in_words, major_of

_VERBS = {"introduced": "breaks", "fixed": "fixed", "changed": "changes"}
_MOST_TESTS = 3  # named in a row


class _Row(NamedTuple):
    place: str
    when: str
    package: str
    way_out: str
    symptom: str
    tests: str


def _rows(changes: Iterable[Change]) -> Iterator[_Row]:
    """Give one row to the tests that change together, at one line and for one cause."""
    groups: dict[tuple[str, str, str, str], list[Change]] = defaultdict(list)
    for change in changes:
        place = change.test if change.is_slowdown else _place(change) or change.test
        groups[place, _when(change), _package(change), change.way_out or ""].append(change)
    for key, alike in groups.items():
        tests = [change.test for change in alike if change.test != key[0]]
        yield _Row(*key, _gist(alike[0].symptom), _some(tests))


def _place(found: Change | SetApart) -> str:
    return f"{found.file}:{found.line}" if found.line else found.file or ""


def _when(change: Change) -> str:
    if change.is_slowdown:
        return f"slower on {change.after}"
    return f"{_VERBS[change.change]} in {where_it_changes(change.after, change.untestable)}"


def _package(change: Change) -> str:
    if change.package is None:
        return " or ".join(map(title_of, change.suspects))
    title = title_of(change.package)
    if change.package == "tensorflow":
        return title
    old, new = (major_of(change.package, version) for version in change.versions)
    if new is None:
        return f"{title} is gone"
    return f"{title} {change.versions[1] if old == new else new}"


def _gist(symptom: str) -> str:
    sentence = re.split(r"(?<=\w\w)\. (?=[A-Z])", symptom)[0]
    return textwrap.shorten(sentence[:2000], 200, placeholder=" ...")  # slow on a long word


def _some(tests: Sequence[str]) -> str:
    named = ", ".join(tests[:_MOST_TESTS])
    return f"{named} and {len(tests) - _MOST_TESTS} more" if len(tests) > _MOST_TESTS else named


def _lists(found: Upgrade) -> dict[str, list[tuple[str, str]]]:
    """Give each heading, and under it the items: a name, and what is said of it."""

    def grouped(asides: Iterable[SetApart]) -> list[tuple[str, str]]:
        tests = defaultdict(list)
        for aside in asides:
            tests[": ".join(filter(None, [_place(aside), _gist(aside.reason)]))].append(aside.test)
        return [(_some(names), said) for said, names in tests.items()]

    bugs = [(b.case, f"{b.title} (it ran {', '.join(b.ops)})") for b in found.silent_bugs]
    pins = [(f"on {release}", "; ".join(lost)) for release, lost in found.departures.items()]
    lists = {
        "Failing on both ends": grouped(found.failing_on_both),
        "Without a verdict": grouped(found.undecided),
        f"Known silent bugs that {found.new} brings, in ops that the project ran": bugs,
        "Pins that did not hold": pins,
    }
    return {heading: items for heading, items in lists.items() if items}


def _opening(found: Upgrade) -> str:
    return f"From {found.old} to {found.new}. {in_words(found.packages)}"


def _closing(found: Upgrade) -> str:
    broken, fixed, slower = set(), set(), set()
    for change in found.changes:
        if change.is_slowdown:
            slower.add(change.test)
        elif change.change == "introduced":
            broken.add(change.test)
        elif change.change == "fixed":
            fixed.add(change.test)
    counts = {
        "broken": len(broken),
        "fixed": len(fixed),
        "slower": len(slower),
        "unchanged": len(found.unchanged),
        "failing on both": len(found.failing_on_both),
        "without a verdict": len(found.undecided),
    }
    tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if found.newest_unchanged is None:
        return f"{tally}. Nothing passes on {found.old}, so no release can be recommended."
    stays = found.newest_unchanged == found.old
    doubts = ", by the tests that have a verdict" if found.undecided and not stays else ""
    which = "newest" if Version(found.old) < Version(found.new) else "oldest"
    move = f"The {which} release that the project can use unchanged{doubts}"
    has_a_misfit = not stays and found.newest_unchanged in found.misfits_on
    condition = ", without the pins that cannot be kept there" if has_a_misfit else ""
    return f"{tally}.\n{move}: {found.newest_unchanged}{condition}."


def as_text(found: Upgrade) -> str:
    rows = list(_rows(found.changes))
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    blocks = [_opening(found)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row[:3], widths, strict=True)]
        under = (f"    {line}" for line in (row.symptom, row.tests) if line)
        blocks.append("\n".join(["   ".join([*cells, row.way_out]).rstrip(), *under]))
    for heading, items in _lists(found).items():
        blocks.append(
            "\n".join([f"{heading}:", *(f"  {name}\n    {said}" for name, said in items)])
        )
    return "\n\n".join([*blocks, _closing(found)])


def as_markdown(found: Upgrade) -> str:
    return render(
        "upgrade.md.j2",
        command=found.command,
        opening=_opening(found),
        rows=list(_rows(found.changes)),
        lists=_lists(found),
        closing=_closing(found),
    )


def as_junit(found: Upgrade) -> str:
    """Fail a test if the upgrade breaks or slows it, and skip it if it cannot tell."""
    told: dict[str, list[str]] = defaultdict(list)
    tags = dict.fromkeys(found.unchanged, "system-out")
    for prefix, asides in (("fails on both ends: ", found.failing_on_both), ("", found.undecided)):
        for aside in asides:
            tags[aside.test] = "skipped"
            told[aside.test].append(prefix + aside.reason)
    for change in found.changes:
        if change.change == "introduced":
            tags[change.test] = "failure"
        tags.setdefault(change.test, "system-out")
        parts = [_place(change), _when(change), _package(change), change.symptom, change.way_out]
        told[change.test].append("; ".join(filter(None, parts)))
    counts = {"tests": len(tags), "errors": 0}
    counts |= {name: [*tags.values()].count(name.rstrip("s")) for name in ("failures", "skipped")}
    suites = ElementTree.Element("testsuites")
    name = f"{found.command}: {found.old} to {found.new}"
    suite = ElementTree.SubElement(
        suites, "testsuite", {k: str(n) for k, n in counts.items()}, name=name
    )
    for test, tag in tags.items():
        file, _, rest = test.partition("::")
        case = ElementTree.SubElement(suite, "testcase", classname=file, name=rest or file)
        if lines := told[test]:
            message = {} if tag == "system-out" else {"message": lines[0]}
            ElementTree.SubElement(case, tag, message).text = "\n".join(lines)
    ElementTree.SubElement(suite, "system-out").text = as_text(found)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "unicode") + "\n"


_FORMATS: dict[str, Callable[[Upgrade], str]] = {
    ".md": as_markdown,
    ".xml": as_junit,
    ".json": lambda found: json.dumps(found.to_json(), indent=2) + "\n",
}


def check_destination(path: Path) -> None:
    if path.suffix not in _FORMATS:
        raise UsageError(f"{path} names no format: end it in .md, .xml (for JUnit) or .json.")
    destinations.check_file(path)


def export(found: Upgrade, path: Path) -> None:
    def as_document(data: object) -> str:
        return _FORMATS[path.suffix](msgspec.convert(data, Upgrade))

    destinations.save_document(path, as_document, found.to_json())
