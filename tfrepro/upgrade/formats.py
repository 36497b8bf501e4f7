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
from tfrepro.bisect.findings import title_of
from tfrepro.errors import UsageError
from tfrepro.render.markdown import code, escape, in_a_cell
from tfrepro.upgrade.findings import Aside, Change, Upgrade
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
    """Tests that change together, at one line and for one cause, share a row."""
    groups: dict[tuple[str, str, str, str], list[Change]] = defaultdict(list)
    for each in changes:
        place = each.test if each.is_slowdown else _place(each) or each.test
        groups[place, _when(each), _package(each), each.way_out or ""].append(each)
    for key, alike in groups.items():
        tests = [each.test for each in alike if each.test != key[0]]
        yield _Row(*key, _gist(alike[0].symptom), _some(tests))


def _place(found: Change | Aside) -> str:
    return f"{found.file}:{found.line}" if found.line else found.file or ""


def _when(change: Change) -> str:
    if change.is_slowdown:
        return f"slower on {change.after}"
    return f"{_VERBS[change.change]} in {' or '.join([*change.untestable, change.after])}"


def _package(change: Change) -> str:
    if change.package is None:
        return " or ".join(map(title_of, change.suspects))
    old, new = (major_of(change.package, each) for each in change.versions)
    if change.package == "tensorflow":
        return title_of(change.package)
    version = "is gone" if new is None else new if old != new else change.versions[1]
    return f"{title_of(change.package)} {version}"


def _gist(symptom: str) -> str:
    sentence = re.split(r"(?<=\w\w)\. (?=[A-Z])", symptom)[0]
    return textwrap.shorten(sentence[:2000], 200, placeholder=" ...")  # slow on a long word


def _some(tests: Sequence[str]) -> str:
    more = f" and {len(tests) - _MOST_TESTS} more" * (len(tests) > _MOST_TESTS)
    return ", ".join(tests[:_MOST_TESTS]) + more


def _lists(found: Upgrade) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Give each heading, and under it the items: a name, and what is said of it."""

    def grouped(asides: Iterable[Aside]) -> list[tuple[str, str]]:
        tests = defaultdict(list)
        for each in asides:
            tests[": ".join(filter(None, [_place(each), _gist(each.reason)]))].append(each.test)
        return [(_some(names), said) for said, names in tests.items()]

    bugs = [(b.case, f"{b.title} (it ran {', '.join(b.ops)})") for b in found.silent_bugs]
    pins = [(f"on {release}", "; ".join(each)) for release, each in found.departures.items()]
    lists = {
        "Failing on both ends": grouped(found.failing_on_both),
        "Without a verdict": grouped(found.undecided),
        f"Known silent bugs that {found.new} brings, in ops that the project ran": bugs,
        "Pins that did not hold": pins,
    }
    return ((heading, items) for heading, items in lists.items() if items)


def _opening(found: Upgrade) -> str:
    return f"From {found.old} to {found.new}. {in_words(found.packages)}"


def _closing(found: Upgrade) -> str:
    counts = {
        verb: len({each.test for each in found.changes if _when(each).startswith(start)})
        for start, verb in (("breaks", "broken"), ("fixed", "fixed"), ("slower", "slower"))
    }
    counts |= {"unchanged": len(found.unchanged), "failing on both": len(found.failing_on_both)}
    counts |= {"without a verdict": len(found.undecided)}
    tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    if found.newest_unchanged is None:
        return f"{tally}. Nothing passes on {found.old}, so no release can be recommended."
    stays = found.newest_unchanged == found.old
    doubts = ", by the tests that have a verdict" * bool(found.undecided and not stays)
    which = "newest" if Version(found.old) < Version(found.new) else "oldest"
    move = f"The {which} release that the project can use unchanged{doubts}"
    has_a_misfit = not stays and found.newest_unchanged in found.misfits_on
    condition = ", without the pins that cannot be kept there" * has_a_misfit
    return f"{tally}.\n{move}: {found.newest_unchanged}{condition}."


def as_text(found: Upgrade) -> str:
    rows = list(_rows(found.changes))
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    blocks = [_opening(found)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row[:3], widths, strict=True)]
        under = (f"    {line}" for line in (row.symptom, row.tests) if line)
        blocks.append("\n".join(["   ".join([*cells, row.way_out]).rstrip(), *under]))
    for heading, items in _lists(found):
        blocks.append(
            "\n".join([f"{heading}:", *(f"  {name}\n    {said}" for name, said in items)])
        )
    return "\n\n".join([*blocks, _closing(found)])


def as_markdown(found: Upgrade) -> str:
    blocks = [f"## Upgrading {code(found.command)}", escape(_opening(found))]
    lines = [
        "| Where | Change | Package | Symptom | Way out | Tests |",
        "|---|---|---|---|---|---|",
    ]
    for row in _rows(found.changes):
        cells = [in_a_cell(row.place), row.when, escape(row.package), in_a_cell(row.symptom)]
        cells += [in_a_cell(row.way_out), in_a_cell(row.tests)]
        lines.append(f"| {' | '.join(cells)} |")
    blocks += ["\n".join(lines)] * bool(found.changes)
    for heading, items in _lists(found):
        blocks += [f"### {heading}", "\n".join(f"- {code(n)}: {code(said)}" for n, said in items)]
    return "\n\n".join([*blocks, _closing(found)]) + "\n"


def as_junit(found: Upgrade) -> str:
    """A test fails if the upgrade breaks or slows it, and is skipped if it cannot tell."""
    told: dict[str, list[str]] = defaultdict(list)
    tags = dict.fromkeys(found.unchanged, "system-out")
    for aside in (*found.failing_on_both, *found.undecided):
        tags[aside.test] = "skipped"
        told[aside.test] += [
            "fails on both ends: " * (aside in found.failing_on_both) + aside.reason
        ]
    for each in found.changes:
        tags[each.test] = (
            "failure" if each.change == "introduced" else tags.get(each.test, "system-out")
        )
        parts = [_place(each), _when(each), _package(each), each.symptom, each.way_out]
        told[each.test].append("; ".join(filter(None, parts)))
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
    def render(data: object) -> str:
        return _FORMATS[path.suffix](msgspec.convert(data, Upgrade))

    destinations.save_document(path, render, found.to_json())
