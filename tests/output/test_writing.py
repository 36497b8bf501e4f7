"""Where tfrepro may write, and what becomes of the files that are there. No TensorFlow runs."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from support import ROOT, command, in_process, result, tfrepro, write, write_case

from tfrepro import destinations
from tfrepro.corpus import Case
from tfrepro.errors import UsageError
from tfrepro.experiments.journal import Journal, survives
from tfrepro.model import Outcome, Verdict
from tfrepro.output import files
from tfrepro.render.export import export
from tfrepro.results import read_results, write_results
from tfrepro.results.store import ResultLog, add_results
from tfrepro.source.project import Tree
from tfrepro.upgrade import formats
from tfrepro.upgrade.findings import Change, Upgrade

TOKEN = "hf_" + "aB3d" * 8
SAID = f'KeyError: {TOKEN} in /home/zq9/a.py \x1b]0;title\x07 for p<w>&d"9'
PRIVATE = ("aB3d", "zq9", "\x1b", "u001b", "title\x07", "p<w", "p&lt;w", "p\\u003cw", "abc123xyz")
SETUP = {"release": "2.0.0", "variables": {"MY_TOKEN": "abc123xyz"}, "interpreter": "/home/zq9/py"}
RESULT = {"target": "a.py", "verdict": "reproduced", "symptom": SAID, "detail": f"{SAID} abc123xyz"}
WORDS = ["python", "a.py", "--password", 'p<w>&d"9']
STORED = "".join(
    json.dumps({"tfrepro": 1, **line}, separators=(",", ":")) + "\n"
    for line in (
        {"kind": "setup", "id": "a", **SETUP},
        {"kind": "result", "setup": "a", "command": WORDS, **RESULT},
    )
)


def leaks(text):
    return [word for word in PRIVATE if word in text]


def upgrade(symptom="KeyError"):
    change = Change(test="t", change="introduced", before="2.0.0", after="2.1.0", symptom=symptom)
    lists = {name: [] for name in ("failing_on_both", "undecided", "unchanged", "silent_bugs")}
    ends = {"old": "2.0.0", "new": "2.1.0", "newest_unchanged": "2.0.0"}
    return Upgrade(command="pytest", changes=[change], packages={}, departures={}, **ends, **lists)


def save(path):
    if path.name.startswith("diff"):
        formats.check_destination(path)
        formats.export(upgrade(), path)
    elif path.suffix == ".py":
        destinations.save_script(path, b"x = 1\n")
    else:
        export([result()], path, path.parent)


@pytest.mark.parametrize("flags", [[], ["--compact"]])
def test_a_stored_file_opens_and_is_scrubbed_wherever_it_goes(tmp_path, flags):
    (tmp_path / "old.jsonl").write_text(STORED)
    names = ["new.jsonl", "m.html", "m.md", "old.jsonl"]
    outputs = [f"-o{name}" for name in names]
    finished = tfrepro("results", "old.jsonl", *outputs, *flags, "--json", cwd=tmp_path)
    assert leaks(finished.stdout.replace("zq9", "")) == []
    for name in names:
        assert leaks((tmp_path / name).read_text()) == [], name
    assert len(read_results(tmp_path / "old.jsonl")) == 1


def test_a_stored_file_is_scrubbed_when_a_run_appends_to_it(tmp_path):
    (path := tmp_path / "r.jsonl").write_text(STORED + f"cut short: {TOKEN}")
    ResultLog(path).add(result())
    assert leaks(path.read_text()) == []
    assert "cut short: SECRET\n" in path.read_text()
    assert len(read_results(path)) == 2


def test_the_three_formats_of_diff_are_scrubbed_and_valid(tmp_path):
    result(command=WORDS)
    for name, parse in {"d.md": str, "d.xml": ElementTree.fromstring, "d.json": json.loads}.items():
        formats.export(upgrade(SAID + "\0\uffff\udc80"), tmp_path / name)
        parse(text := (tmp_path / name).read_text())
        assert (leaks(text), "KeyError: SECRET in ~/a.py" in text) == ([], True)


def test_errors_are_scrubbed(tmp_path):
    for words in (["run", f"{TOKEN}\x1b[2J.py"], ["list", "--env=DB_PASS=abc123xyz"], [TOKEN]):
        finished = tfrepro(*words, cwd=tmp_path)
        assert (finished.returncode, leaks(finished.stderr)) == (2, [])


def test_a_terminal_gets_no_secret_even_from_a_cell_that_folds(tmp_path, monkeypatch):
    write_results(path := tmp_path / "r.jsonl", [result()])
    path.write_text(path.read_text().replace("tf1", "x" * 50 + f" {TOKEN}" * 3))
    assert leaks(in_process("results", path)) == []
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "aB3d" not in in_process("results", path)


def test_paths_in_the_home_folder_come_back(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    setup = {"interpreter": f"{tmp_path}/python", "variables": {"A": f"x:{tmp_path}/a"}}
    own = result(f"{tmp_path}/a b.py", test=f"t[{tmp_path}/c]", setup=setup, flags=[str(tmp_path)])
    write_results(path := tmp_path / "r.jsonl", [own])
    assert str(tmp_path) not in path.read_text()
    assert read_results(path) == [own]


def test_the_shipped_results_are_unchanged_when_written_again(tmp_path):
    for shipped in sorted(ROOT.glob("cases/*/measured.jsonl")):
        stored = shipped.read_bytes()
        assert files.scrubbed_lines(stored.splitlines()) == stored, shipped
        write_results(tmp_path / "again.jsonl", results := read_results(shipped))
        assert read_results(tmp_path / "again.jsonl") == results, shipped


@pytest.mark.parametrize("name", ["m.html", "m.md", "diff.md", "diff.xml", "diff.json", "a.py"])
def test_only_an_unedited_file_of_ours_is_replaced(tmp_path, name):
    (path := tmp_path / name).touch()
    save(path)
    save(path)
    ours = path.read_text()
    edits = ["mine\n", ours + "My notes.\n", "My notes.\n" + ours]
    for text in edits + ([] if path.suffix == ".json" else [ours.replace("1", "7", 1)]):
        path.write_text(text)
        with pytest.raises(UsageError, match="did not write it or it was edited"):
            save(path)
        assert path.read_text() == text


@pytest.mark.parametrize("name", ["m.html", "m.md", "diff.md", "diff.xml"])
def test_a_document_is_known_without_its_stamp_as_the_first_release_wrote_it(tmp_path, name):
    save(path := tmp_path / name)
    path.write_text(text := path.read_text().rpartition("\n<!-- tfrepro")[0])
    assert destinations.is_ours(path)
    path.write_text(text + "My notes.\n")
    assert not destinations.is_ours(path)


@pytest.mark.parametrize(
    "line",
    [
        "minimize a.py -o mine.py",
        "diff 2.15.1 2.22.0 -o mine.json -- pytest",
        "results -o mine.md",
        "matrix a.py -o mine.html",
        "diagnose a.py -o mine.html",
        "gpu tf7417 -o mine.html",
        "fuzz -o mine.py",
    ],
)
def test_a_command_refuses_before_it_builds_anything(tmp_path, line):
    write(tmp_path / "a.py", "import tensorflow")
    mine = write(tmp_path / next(word for word in line.split() if "mine" in word), "mine")
    finished = tfrepro(*line.split(), cwd=tmp_path)
    assert (finished.returncode, mine.read_text()) == (2, "mine")
    assert mine.name in finished.stderr


@pytest.mark.parametrize("name", ["m.md", "r.jsonl", "r.jsonl.gz", "a.py"])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_write_keeps_links_modes_and_owners(tmp_path, name, link):
    (real := tmp_path / f"real_{name}").touch(0o600)
    if os.getuid() == 0:
        os.chown(real, 1234, 1234)
    before = real.stat()
    link(real, tmp_path / name)
    save(tmp_path / name)
    after = real.stat()
    assert after.st_size and real.samefile(tmp_path / name)  # noqa: PT018
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100600, before.st_uid, before.st_gid)
    assert len(list(tmp_path.iterdir())) == 2


def test_merges_at_once_lose_nothing(tmp_path):
    for part in "abc":
        write_results(tmp_path / f"{part}.jsonl", [result(f"{part}{n}") for n in range(2000)])
    lines = [command("results", f"{part}.jsonl", "-o", "all.jsonl") for part in "abc"]
    running = [subprocess.Popen(line, cwd=tmp_path) for line in lines]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert len(read_results(tmp_path / "all.jsonl")) == 6000


def test_a_merge_beside_a_run_loses_nothing(tmp_path):
    log = ResultLog(path := tmp_path / "r.jsonl")
    with ThreadPoolExecutor() as pool:
        merges = [pool.submit(add_results, path, [result(f"m{n}")]) for n in range(20)]
        for number in range(200):
            log.add(result(f"r{number}"))
    assert [merge.exception() for merge in merges] == [None] * 20
    assert len(read_results(path)) == 220


def test_a_run_repeats_the_setup_that_a_merge_has_dropped(tmp_path):
    log = ResultLog(path := tmp_path / "r.jsonl")
    log.add(result(time="1"))
    add_results(path, [result(time="2", setup={"python": "3.7"})])
    log.add(result("tf2"))
    assert [found.target for found in read_results(path)] == ["tf1", "tf2"]


def test_a_merge_keeps_the_lines_that_it_cannot_read(tmp_path):
    unread = [
        b'{"tfrepro":1,"kind":"setup","id":"b","release":"1.0.0"}',
        b'{"tfrepro":1,"kind":"result","setup":"b","target":"t","verdict":"novel"}',
        b"# a remark \xff",
        b'{"tfrepro":1,"kind":"res',
    ]
    (path := tmp_path / "r.jsonl").write_bytes(b"\n".join(unread))
    for target in ("tf1", "tf2"):
        add_results(path, [result(target)])
    assert path.read_bytes().splitlines()[-4:] == unread
    assert len(read_results(path)) == 2


def test_an_archive_that_is_cut_short_is_not_merged_into(tmp_path):
    (path := tmp_path / "r.jsonl.gz").write_bytes(cut := gzip.compress(STORED.encode())[:-4])
    with pytest.raises(UsageError, match="would be lost"):
        add_results(path, [result()])
    assert path.read_bytes() == cut


def test_a_journal_is_scrubbed_and_still_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    key, path = f"2.0.0 ['--data={tmp_path}/a']", tmp_path / "j.jsonl"
    seen = Outcome(Verdict.CLEAN, stdout=f"{tmp_path}/a\n", stderr=TOKEN)
    Journal(path).recall(key, Outcome, lambda: seen)
    assert (leaks(path.read_text()), str(tmp_path) in path.read_text()) == ([], False)
    assert Journal(path).recall(key, Outcome, pytest.fail).stdout == seen.stdout
    assert [survives(text) for text in (seen.stdout, TOKEN, "1\r2")] == [True, False, False]


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.log", "a.jsonl"])
def test_a_fixture_counts_for_resuming_and_a_record_does_not(tmp_path, name):
    folder = write_case(tmp_path / "mine1", "", "")

    def keys():
        return Tree(folder).fingerprint, Case(folder).contents, Case(folder).fingerprint

    write(folder / name, "one")
    first = keys()
    for record in ("m.html", "m.md", "r.jsonl", "r.jsonl.gz"):
        save(folder / record)
    assert keys() == first
    save(folder / "diff.xml")
    assert keys()[:2] == first[:2]
    (folder / "diff.xml").unlink()
    write(folder / name, "other")
    assert [now == then for now, then in zip(keys(), first, strict=True)] == [False, False, True]


def test_the_logs_of_runs_do_not_count_for_resuming(tmp_path):
    write(tmp_path / "a.py", "")
    code = "import pathlib, tfrepro.source.project as p; print(p.Tree(pathlib.Path()).fingerprint)"
    redirections = ["> one.log", "> two.txt 2> errors", ">> one.log"]
    if sys.platform == "linux" and shutil.which("tee"):
        redirections.append("| tee three.log")
    for redirection in redirections:
        subprocess.run(f"{sys.executable} -c '{code}' {redirection}", shell=True, cwd=tmp_path)
    printed = [word for log in tmp_path.glob("*.[lt]??") for word in log.read_text().split()]
    assert printed == [printed[0]] * len(redirections)
