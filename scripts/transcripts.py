"""Run the commands that the docs show, and write what they print into the pages.

    python scripts/transcripts.py [PAGE...]

In a `console` block, a line that starts with `$ ` is a command, and the lines below it are its
stdout. The commands of a page run one after the other, in a new copy of docs/examples.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Four backticks, since some commands print Markdown with fences of its own.
BLOCK = re.compile(r"(?<=^````console\n).*?(?=^````$)", re.MULTILINE | re.DOTALL)
# What differs from one run to the next: times, shares of a time, and the count of a search's tries.
MEASURED = re.compile(r"\d[\d.,]*(?: (?:ms|s|min|tries)\b|%)")
ANSWERS = (0, 1)  # the exit statuses of `clean` and `reproduced`


def pages() -> list[Path]:
    """List the pages that have a transcript."""
    candidates = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    return [page for page in candidates if BLOCK.search(page.read_text())]


def output_of(command: str, folder: Path) -> str:
    """Run a command in a shell, and return its stdout without spaces at the ends of lines."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "COLUMNS": "100"}
    finished = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if finished.returncode not in ANSWERS or not finished.stdout:
        raise RuntimeError(f"`{command}` gave no answer:\n{finished.stdout}{finished.stderr}")
    return "".join(line.rstrip() + "\n" for line in finished.stdout.rstrip().splitlines())


def rerun(text: str) -> str:
    """Return a page's text with the output that its commands give now."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "docs" / "examples", Path(scratch, "examples")))

        def transcript(block: re.Match[str]) -> str:
            commands = re.findall(r"^\$ (.*)", block[0], re.MULTILINE)
            return "".join(f"$ {command}\n{output_of(command, folder)}" for command in commands)

        return BLOCK.sub(transcript, text)


def comparable(text: str) -> list[str]:
    """Split a page into words, without what was measured, which also moves the line breaks."""
    return MEASURED.sub("MEASURED", " ".join(text.split())).split()


def main(names: list[str]) -> None:
    for page in list(map(Path, names)) or pages():
        before = page.read_text()
        after = rerun(before)
        if comparable(after) != comparable(before):
            page.write_text(after)
            print(f"Rewrote {page}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
