"""The docs say what the code does."""

import json
import re
import runpy
from pathlib import Path

import pytest
from support import ROOT, need_a_sandbox, needs, real

TRANSCRIPTS = runpy.run_path(str(ROOT / "scripts/transcripts.py"))
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("docs/reference/*.md")])


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(link)
    assert broken == []


def test_the_code_names_only_pages_that_exist():
    named = set()
    for folder in ("tfrepro", "scripts", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            named.update(re.findall(r"\bdocs/[\w/-]+\.md", path.read_text()))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@needs("2.22.0")  # its examples ask about that release, and run nothing
def test_the_reference_is_current():
    for path, write in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["PAGES"].items():
        assert path.read_text() == write(), "run scripts/write_reference.py"


def test_the_reference_has_each_released_key():
    """tests/released holds these keys against real runs."""
    surface = json.loads((ROOT / "tests/released/surface.json").read_text())
    paths = [*surface["json"].values(), *(answer["keys"] for answer in surface["answers"].values())]
    released = set(re.findall(r"\w+", " ".join(paths)))
    pages = [ROOT / "docs/reference" / name for name in ("json.md", "formats.md")]
    documented = re.findall(r"`(\w+)`", "".join(map(Path.read_text, pages)))
    assert released - set(documented) == set()


def test_a_transcript_may_differ_only_in_what_was_measured():
    comparable = TRANSCRIPTS["comparable"]
    shown = comparable("34 lines to 7, in 19 s and 101 tries: 98% on 2.21.0")
    assert comparable("34 lines to 7, in 850 ms and 99\n  tries: 7% on 2.21.0") == shown
    assert comparable("34 lines to 8, in 19 s and 101 tries: 98% on 2.21.0") != shown
    assert comparable("34 lines to 7, in 19 s and 101 tries: 98% on 2.22.0") != shown


@real
@needs("2.20.0", "2.21.0", "2.22.0")
@pytest.mark.parametrize("page", TRANSCRIPTS["pages"](), ids=name_of)
def test_a_page_s_commands_print_what_it_shows(page):
    shown, comparable = page.read_text(), TRANSCRIPTS["comparable"]
    if "$ tfrepro triage" in shown:
        need_a_sandbox()
    printed = TRANSCRIPTS["rerun"](shown)
    assert comparable(printed) == comparable(shown), "run scripts/transcripts.py"
