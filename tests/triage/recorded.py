"""The reports in `reports/`, judged from runs that were recorded on real releases.

`truth.jsonl` gives each report a `bad` release and a `good` one, as measured under plain Python.
After a change to a report's script or to a recorder, this makes the runs that are missing:

    python tests/triage/recorded.py [--anew]
"""

import gzip
import json
import re
import sys
import tempfile
from pathlib import Path
from unittest import mock

from packaging.version import Version

from tfrepro.intake.report import read_report
from tfrepro.model import Options
from tfrepro.releases import catalogue
from tfrepro.triage.inquiry import Inquiry
from tfrepro.triage.observing import Observations, Observer
from tfrepro.triage.session import first_verdict, for_a_stranger_s_code
from tfrepro.triage.tracker.schedule import Schedule
from tfrepro.trials.pool import Labs

FOLDER = Path(__file__).parent / "reports"
RUNS = FOLDER / "runs.jsonl.gz"
TRUTH = [json.loads(line) for line in (FOLDER / "truth.jsonl").read_text().splitlines()]
RIGHT = {"bad": "reproduced", "good": "clean"}
OPTIONS = Options(timeout=30)
_NEWEST = Version("2.22.0")
_OUR_FOLDERS = (
    r"(?:~|/)[\w/.+-]*/(?:site-packages|tfrepro(?=/worker)|lib/python3[\d.]*|files/work)/"
    r"|/tmp/tfrepro-[\w/]+"
)


def as_when_recorded():
    """Hide the releases that have come out since, as some controls run on the newest."""
    known = [release for release in catalogue.shipped() if release.version <= _NEWEST]
    return mock.patch.multiple(catalogue, known=lambda: known, refresh=lambda **_: None)


def unpacked(folder):
    """Give the recorded runs. Any that are added go into a file in the folder."""
    path = folder / "runs.jsonl"
    path.write_bytes(gzip.decompress(RUNS.read_bytes()) if RUNS.exists() else b"")
    return Observations(path)


def triaging(path, release, observer):
    """Take the steps of `triage --quick --tf RELEASE`."""
    return first_verdict(Inquiry(read_report(path), observer, is_alone=False), release)


class _Used(Observations):
    """Notes which runs are asked for, so that stale ones are dropped."""

    def __init__(self, known):
        self.known, self.used = known, set()

    def recall(self, key, observe):
        self.used.add(key)
        return self.known.recall(key, observe)


def record(folder):
    runs = _Used(unpacked(folder))

    def job(row, side):
        evidence = yield from triaging(FOLDER / row["file"], row[side], Observer(pool, None, runs))
        if (first := evidence.first).verdict != RIGHT[side]:
            print(f"{row['file']} on {row[side]}, which is {side}: {first.verdict}: {first.detail}")

    with as_when_recorded(), Labs(for_a_stranger_s_code(OPTIONS, trust=False)) as pool:
        schedule = Schedule()
        for row in TRUTH:
            for side in RIGHT:
                schedule.add(job(row, side))
        try:
            schedule.run(2, lambda release, count: print(release, count, file=sys.stderr))
        finally:
            lines = (folder / "runs.jsonl").read_text().splitlines()
            kept = {
                key: line
                for line in lines
                if (key := json.loads(line)["key"]) in runs.used or schedule
            }
            text = re.sub(_OUR_FOLDERS, "", "".join(f"{kept[key]}\n" for key in sorted(kept)))
            RUNS.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if "--anew" in sys.argv:
        RUNS.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
