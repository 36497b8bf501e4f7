"""Triages reports whose verdicts are known, and counts the true ones, the false and the missing.

    python benchmarks/triage.py TRUTH.jsonl [FLAG...]

Each line of TRUTH.jsonl has the `right` verdict, and the report's `file`, relative to it, or else
its `url`. The flags go to `tfrepro triage`. Exits with 1 if a verdict is false.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path


def verdict_on(report: str, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tfrepro", "triage", report, "-o", folder, "--json"]
        finished = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    return str(json.loads(finished.stdout or "{}").get("verdict", "refused"))


def main(truth: Path, flags: list[str]) -> int:
    counts: Counter[str] = Counter()
    for row in map(json.loads, truth.read_text().splitlines()):
        report, start = truth.parent / row["file"] if "file" in row else row["url"], time.time()
        verdict = verdict_on(str(report), flags)
        is_a_claim = verdict in ("reproduced", "clean")
        mark = "true" if verdict == row["right"] else "false" if is_a_claim else "none"
        counts[mark] += 1
        print(f"{mark:5} {time.time() - start:4.0f} s  {verdict:12} {report}", flush=True)
    print(", ".join(f"{counts[mark]} {mark}" for mark in ("true", "false", "none")))
    return int(counts["false"] > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
