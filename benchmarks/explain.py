"""Runs `tfrepro explain` over the corpus's boundaries, and says how many get a cause, how quickly.

    python benchmarks/explain.py RESULTS.jsonl [ID]...

Each answer is added to the file as it comes, and what the file has is not run again. The causes are
stored with their cases. The clock starts once the two releases' environments are built.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tfrepro.corpus import Case, list_cases
from tfrepro.corpus.measured import measured_results
from tfrepro.results.grid import build_grid


def boundaries(case: Case) -> Iterator[tuple[str, str]]:
    """The good and the bad release of each."""
    cells = build_grid(measured_results(case)).get(case.id, [])
    decided = [each for each in cells if each.setup.is_plain and each.verdict.is_decided]
    for pair in itertools.pairwise(sorted(decided, key=lambda each: each.setup.version)):
        releases = {str(each.verdict): each.setup.release for each in pair}
        if len(releases) == 2:
            yield releases["clean"], releases["reproduced"]


def explained(case: Case, good: str, bad: str) -> dict[str, object]:
    tfrepro = [sys.executable, "-m", "tfrepro"]
    subprocess.run([*tfrepro, "env", "create", f"{good},{bad}"], capture_output=True)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--good={good}", f"--bad={bad}", "--record", "--json", f"--output={folder}"]
        command = [*tfrepro, "explain", case.id, "--minutes=1", *flags]
        run = subprocess.run(command, capture_output=True, text=True)
    found = json.loads(run.stdout or '{"cause": {"kind": "unknown"}}')
    facts = {"boundary": [case.id, good, bad], "seconds": time.monotonic() - started}
    return found | facts | {"log": run.stderr[-3000:]}


def main(path: Path, ids: list[str]) -> None:
    path.touch()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    for case in (each for each in list_cases() if each.id in ids or not ids):
        for good, bad in boundaries(case):
            if all(row["boundary"] != [case.id, good, bad] for row in rows):
                rows.append(row := explained(case, good, bad))
                print(case.id, good, bad, rows[-1]["cause"]["kind"], flush=True)
                with path.open("a") as file:
                    print(json.dumps(row), file=file)
    kinds = Counter("guess" if r["cause"].get("is_guess") else r["cause"]["kind"] for r in rows)
    median = statistics.median([row["seconds"] for row in rows] or [0])
    print(f"{len(rows)} boundaries: {dict(kinds.most_common())}. The median took {median:.1f} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
