"""Triages reports whose verdicts are known, and counts the true ones, the false and the missing.

    python benchmarks/triage.py FOLDER [FLAG...]

Each line of FOLDER/truth.jsonl has a report's `file`, the `release` that it was labelled on, the
`right` verdict there, and the one on the `newest` release. Where a script cannot run, the label is
`untestable`: then only a false verdict counts. The flags go to `tfrepro triage`. Exits with 1 if a
verdict is false.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from packaging.version import Version


def triage(source: Path, flags: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "tfrepro", "triage", str(source), "-o", output, "--json"]
        return json.loads(subprocess.run([*command, *flags], stdout=subprocess.PIPE).stdout)


def is_of_one_line(one: str, other: str) -> bool:
    return Version(one).release[:2] == Version(other).release[:2]


def mark_of(verdict: str, right: str) -> str:
    if verdict in ("reproduced", "clean"):
        return "true" if verdict == right else "false"
    return "cannot run" if right == "untestable" else "none"


def main(folder: Path, flags: list[str]) -> int:
    found = {Path(report["file"]).name: report for report in triage(folder, flags)["reports"]}
    counts: dict[str, Counter[str]] = {"reported": Counter(), "newest": Counter()}
    for row in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        first = report = found[row["file"]]
        if report["release"] and not is_of_one_line(report["release"], row["release"]):
            first = triage(folder / row["file"], [*flags, "--quick", "--tf", row["release"]])
        for side, run, right in (
            ("reported", first, row["right"]),
            ("newest", report["latest"] or report, row["newest"]),
        ):
            mark = mark_of(run["verdict"], right)
            counts[side][mark] += 1
            print(f"{mark:10} {row['file']:16} {run['release']:8} {run['verdict']}")
    for side, count in counts.items():
        print(f"On the {side} release:", ", ".join(f"{n} {mark}" for mark, n in count.items()))
    return int(any(count["false"] for count in counts.values()))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
