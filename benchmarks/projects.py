"""Makes one script of each failure in a list of projects, and checks it with a plain Python.

    python benchmarks/projects.py benchmarks/inputs/buried/failures.json
    python benchmarks/projects.py benchmarks/inputs/public_failures.json --projects DIR

The second list names public projects and their commits. Check each out into DIR/FOLDER first.
larq and tf-keras-vis need the .egg-info folder that `pip install -e` leaves, and kapre libsndfile.
Whether a script has the project's bug and no other is for a reader to judge: both are printed.
"""

import argparse
import ast
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tfrepro.source.parsing import syntax_tree

TFREPRO = [sys.executable, "-m", "tfrepro"]
ALLOWED = {"tensorflow", "keras", "tf_keras", "numpy", *sys.stdlib_module_names}
MINUTES = "3"  # or a project that is held back would take ten
LONGEST = 25  # lines


def stands_alone(script: Path, failure: dict) -> bool:
    """Tell whether it fails on the bad release only, in an empty folder and without tfrepro."""
    imported = set()
    for node in ast.walk(syntax_tree(script.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    passes = []
    for release in failure["bad"], failure["good"]:
        python = subprocess.check_output([*TFREPRO, "env", "path", release], text=True).strip()
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run([python, script], cwd=empty, capture_output=True)
        passes.append(done.returncode == 0)
    return imported <= ALLOWED and passes == ["time" in failure["options"], True]


def measure(failure: dict, projects: Path, scratch: Path) -> tuple[int | None, float]:
    """Give the lines of its script, or None if there is no sound one, and the seconds taken."""
    script = scratch / f"{failure['name']}.py"
    ends = ["--tf", failure["bad"], "--good", failure["good"]]
    words = ["minimize", "--json", "--minutes", MINUTES, "-o", script, *ends, *failure["options"]]
    started = time.monotonic()
    done = subprocess.run(
        [*TFREPRO, *words, "--", *failure["command"]],
        cwd=projects / failure["folder"],
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - started
    print(f"\n## {failure['name']}, {seconds:.0f} s\nproject: {failure['error']}")
    if done.returncode:
        print(f"no answer: {done.stderr[-1000:]}")
        return None, seconds
    answer = json.loads(done.stdout)
    if answer["held_back"]:
        print(f"held back: {answer['held_back']}")
        return None, seconds
    print(f"script:  {answer['symptom']}\n{script.read_text()}")
    if not stands_alone(script, failure):
        print("It does not stand alone.")
        return None, seconds
    return answer["lines"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("list", type=Path)
    parser.add_argument("names", nargs="*", help="only these failures")
    parser.add_argument("--projects", type=Path, help="[default: the list's folder]")
    given = parser.parse_args()
    failures = json.loads(given.list.read_text())
    failures = [failure for failure in failures if failure["name"] in given.names] or failures
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for failure in failures:
            results.append(measure(failure, given.projects or given.list.parent, Path(scratch)))
            sys.stdout.flush()
    lines = [count for count, _ in results if count]
    short = sum(count <= LONGEST for count in lines)
    print(f"\n{short} of {len(results)} became one script of at most {LONGEST} lines.")
    print(f"Lines: {sorted(lines)}, with a median of {statistics.median(lines or [0])}.")
    print(f"The median took {statistics.median(seconds for _, seconds in results):.0f} s.")


if __name__ == "__main__":
    main()
