"""The speed targets, each beside what it is measured against. Run it on an idle machine.

    nox -s bench [-- trial sandbox command corpus cold help memory bisection project upgrade]

Exits with 1 if a target is missed.
"""

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil
from uv import find_uv_bin

from tfrepro.containment import means_here
from tfrepro.corpus import find_case
from tfrepro.model import Options
from tfrepro.releases import select
from tfrepro.releases.settings import configured_index
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab, create_environment
from tfrepro.trials.machine import cores, this_machine
from tfrepro.trials.scripts import run_script

TFREPRO = str(Path(sys.executable).with_name("tfrepro"))
SMALL = "import tensorflow as tf\nassert tf.reduce_sum(tf.ones([2, 3])).numpy() == 6\n"
SMALL_CASE = "tf22530"

BARE_FORK = """
import os, sys, tensorflow
for _ in sys.stdin:
    if not os.fork():
        exec(sys.argv[1])
        os._exit(0)
    assert os.wait()[1] == 0
    print(flush=True)
"""

BISECTED = find_case("tf22530").repro  # fixed in the middle of the 2.x releases
PROJECT = Path(__file__).parent.parent / "docs/examples/forecast"  # 50 tests


def run(*command: object, cwd: str | None = None, **variables: str) -> None:
    arguments = list(map(str, command))
    done = subprocess.run(arguments, env=os.environ | variables, cwd=cwd, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{(done.stdout + done.stderr).decode()}")


def medians(works: Sequence[Callable[[], object]], rounds: int, warm: bool = True) -> list[float]:
    """Interleaved, so that drift falls on all alike."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(warm + rounds):
        for work, own in zip(works, seconds, strict=True):
            started = time.perf_counter()
            work()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[warm:]) for own in seconds]


def trial() -> tuple[bool, str]:
    """Run it under `python tests/restricted.py docker` too, for a machine without namespaces."""
    with Lab(select("latest")[0]) as lab, tempfile.TemporaryDirectory() as top:
        python, scripts = lab.environment.python, {}
        for title, folders, files in (("alone", 0, 0), ("flat", 1, 20_000), ("nested", 200, 100)):
            folder = Path(top, title)
            folder.mkdir()
            for number in range(folders * files):
                parent = folder / str(number // files) if folders > 1 else folder
                parent.mkdir(exist_ok=True)
                (parent / f"{number}.txt").touch()
            (folder / "small.py").write_text(SMALL)
            scripts[title] = Source(folder / "small.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([python, "-c", BARE_FORK, SMALL], bufsize=0, **pipes) as bare:

            def fork() -> None:
                bare.stdin.write(b"\n")
                assert bare.stdout.readline()

            def ours(script: Source) -> None:
                assert run_script(lab, script).verdict == "clean"

            works = [functools.partial(ours, script) for script in scripts.values()]
            forked, *own = medians([fork, *works], 60)
        (process,) = medians([lambda: run(python, "-c", SMALL)], 3)
    alone, flat, nested = (f"{seconds / forked:.2f}x" for seconds in own)
    return max(own) <= 1.1 * forked, (
        f"{own[0] * 1e3:.0f} ms with {means_here()}, {alone} a bare fork's {forked * 1e3:.0f} ms; "
        f"beside 20,000 files {flat}, and {nested} if they lie in 200 folders (target 1.1x); "
        f"a new process takes {process:.1f} s"
    )


def sandbox() -> tuple[bool, str]:
    """The target is for the small trial. An empty one on the oldest release is the worst case."""

    def pair(release: str, code: str) -> list[float]:
        subject, script = select(release)[0], Source(Path("small.py"), code.encode(), alone=True)

        def ours(lab: Lab) -> None:
            assert run_script(lab, script).verdict == "clean"

        with Lab(subject, Options(sandbox=True)) as sandboxed, Lab(subject) as plain:
            return medians([lambda: ours(sandboxed), lambda: ours(plain)], 40)

    small, empty = pair("latest", SMALL), pair("all", "import tensorflow\n")
    texts = [
        f"{own * 1e3:.0f} ms, {own / plain:.2f}x a plain trial's {plain * 1e3:.0f} ms"
        for own, plain in (small, empty)
    ]
    text = f"{texts[0]} (target 2x); an empty script on {select('all')[0]} takes {texts[1]}"
    return small[0] <= 2 * small[1], text


def command() -> tuple[bool, str]:
    python = create_environment(select("latest")[0], Options()).python
    # It leaves as a worker does, so that its slow teardown does not flatter the comparison.
    importing = [python, "-c", "import os, tensorflow; os._exit(0)"]
    own, bare = medians([lambda: run(TFREPRO, "run", SMALL_CASE), lambda: run(*importing)], 7)
    text = f"{own:.2f} s, {own - bare:.2f} s over the import's {bare:.2f} s (target 1 s)"
    return own - bare <= 1, text


def corpus() -> tuple[bool, str]:
    create_environment(release := select("baseline")[-1], Options())
    words = [TFREPRO, "matrix", "--tf", str(release), "--jobs", "2", "--json"]
    started = time.perf_counter()
    results = json.loads(subprocess.run(words, capture_output=True).stdout)["results"]
    seconds = time.perf_counter() - started
    ran = [each for each in results if each["verdict"] != "untestable"]
    timed = [each["seconds"] for each in ran if any("subject" in f for f in each["figures"])]
    return seconds <= 0.25 * len(ran), (
        f"{len(ran)} tests on {release} in {seconds:.0f} s: {seconds / len(ran):.2f} s a test "
        f"(target 0.25 s); {len(timed)} timed ones take {sum(timed):.0f} s of it"
    )


def cold() -> tuple[bool, str]:
    release = select("latest")[0]
    base = create_environment(release, Options()).python.resolve()
    requirement, index = release.cpu_wheel().requirement, configured_index()

    def ours(folder: str) -> None:
        Path(folder, "small.py").write_text(SMALL)
        run(TFREPRO, "run", "small.py", "--tf", release, cwd=folder, TFREPRO_CACHE=folder)

    def with_uv(folder: str) -> None:
        settings = {"UV_CACHE_DIR": f"{folder}/cache"} | ({"UV_INDEX_URL": index} if index else {})
        run(find_uv_bin(), "venv", "-p", base, f"{folder}/env", **settings)
        run(find_uv_bin(), "pip", "install", "-p", f"{folder}/env", requirement, **settings)
        run(f"{folder}/env/bin/python", "-c", SMALL)

    def with_nox(folder: str) -> None:
        Path(folder, "noxfile.py").write_text(
            f"import nox\n@nox.session(python={str(base)!r}, venv_backend='virtualenv')\n"
            f"def it(s): s.install({requirement!r}); s.run('python', '-c', {SMALL!r})"
        )
        run(sys.executable, "-m", "nox", cwd=folder, PIP_NO_CACHE_DIR="1")

    with tempfile.TemporaryDirectory() as root:
        works = [lambda w=w: w(tempfile.mkdtemp(dir=root)) for w in (ours, with_uv, with_nox)]
        (own, bare), (nox,) = medians(works[:2], 3, warm=False), medians(works[2:], 1, warm=False)
    return own <= 1.3 * bare, (
        f"{own:.1f} s, {own / bare:.2f}x uv's {bare:.1f} s (target 1.3x); "
        f"nox with pip takes {nox:.0f} s"
    )


def help_() -> tuple[bool, str]:
    (seconds,) = medians([lambda: run(TFREPRO, "--help")], 10)
    return seconds <= 0.3, f"{seconds:.2f} s (target 0.3 s)"


def memory() -> tuple[bool, str]:
    """On the oldest release, which forks fastest. The host does the same for each."""
    script = Source(
        Path("small.py"), b"import tensorflow\nprint('x' * 10000)\nassert False\n", alone=True
    )
    readings = []
    with Lab(select("all")[0]) as lab:
        for _ in range(10):
            for _ in range(1000):
                assert run_script(lab, script).verdict == "reproduced"
            readings.append(psutil.Process().memory_info().rss / 1e6)
    first, last = readings[0], readings[-1]
    text = f"{first:.1f} MB after 1,000 trials, {last:.1f} MB after 10,000 (target flat, 300 MB)"
    return last < min(300, first + 2), text


def bisection() -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["bisect", BISECTED, "--good", "2.22.0", "--bad", "2.0.0"]
        works = 2 * [lambda: run(TFREPRO, *arguments, cwd=folder, TFREPRO_CACHE=folder)]
        empty, warm = medians(works, 1, warm=False)
        built = len(list(Path(folder).glob("envs/tensorflow*")))
    return empty < 180 and warm < 45, (
        f"{empty:.0f} s from an empty cache, with {built} environments (target 180 s); "
        f"{warm:.0f} s warm (target 45 s)"
    )


def project() -> tuple[bool, str]:
    """The target is for the whole suite. In a short file, what tfrepro adds weighs more."""
    options = Options(requirements=(PROJECT / "requirements.txt",))
    with tempfile.TemporaryDirectory() as scratch:
        python = create_environment(select("2.15.1")[0], options).python
        folder = shutil.copytree(PROJECT, f"{scratch}/forecast")
        ours = [TFREPRO, "run", "--tf", "2.15.1", "-r", "requirements.txt", "--"]

        def pair(*selection: str) -> list[float]:
            words = ["pytest", "-k", "not sensitivity", *selection]  # the rest pass there
            plain = functools.partial(run, python, "-m", *words, cwd=folder, PYTHONPATH="src")
            return medians([lambda: run(*ours, *words, cwd=folder), plain], 7)

        whole, short = pair(), pair("tests/test_metrics.py")
    texts = [
        f"{own:.1f} s, {own / plain:.2f}x plain pytest's {plain:.1f} s"
        for own, plain in (whole, short)
    ]
    return whole[0] <= 1.2 * whole[1], f"{texts[0]} (target 1.2x); its shortest file {texts[1]}"


def upgrade() -> tuple[bool, str]:
    words = [TFREPRO, "diff", "2.15.1", "2.22.0", "--json", "-rrequirements.txt", "--", "pytest"]
    reports = []

    def ours() -> None:
        reports.append(json.loads(subprocess.run(words, cwd=PROJECT, capture_output=True).stdout))

    (seconds,) = medians([ours], 3)
    causes = {(each["after"], each["package"]) for each in reports[-1]["changes"]}
    assert causes == {("2.16.1", "keras"), ("2.18.0", "numpy"), ("2.22.0", "tensorflow")}, causes
    return seconds < 180, f"{seconds:.0f} s for 50 tests and 3 boundaries (target 180 s)"


def main(names: list[str]) -> int:
    # Memory goes first, in a host that is still new.
    every = (memory, trial, sandbox, command, corpus, cold, help_, bisection, project, upgrade)
    benchmarks = {each.__name__.strip("_"): each for each in every}
    if unknown := set(names) - set(benchmarks):
        sys.exit(f"There is no benchmark {unknown.pop()!r}: choose from {', '.join(benchmarks)}.")
    print(f"TensorFlow {select('latest')[0]} on {this_machine()['cpu']}, {cores()} cores")
    all_met = True
    for name in names or benchmarks:
        met, text = benchmarks[name]()
        print(f"{name:<10}{'met' if met else 'MISSED':<8}{text}", flush=True)
        all_met &= met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
