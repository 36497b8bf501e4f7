"""The project's tasks. `nox -l` lists them, and arguments after `--` go to the tool inside."""

import sys
from pathlib import Path

import nox

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT))  # the catalogue needs nothing that nox does not bring along

from tfrepro.releases import catalogue, cuda, select  # noqa: E402
from tfrepro.releases.release import FULL_PLATFORM, this_platform  # noqa: E402
from tfrepro.releases.settings import configured_index  # noqa: E402

nox.needs_version = ">=2025.2.9"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "types", "tests"]

SIDE_BY_SIDE = [
    "--numprocesses=logical",
    "--maxprocesses=4",
    "--dist=loadfile",
    "--no-loadscope-reorder",
]
FOUNDING_CASES = ["tf7755", "tf8569", "sbnet7"]
RELEASES = [r for r in catalogue.shipped() if r.runs_here and not r.version.is_prerelease]
CUDA_GRID = [
    (str(release), toolkit)
    for release in select("baseline", offline=True)
    if this_platform() == FULL_PLATFORM
    for toolkit in cuda.build_of(release.version).toolkits
]


def install(session: nox.Session, *extras: str) -> None:
    # uv installs no bytecode. If none may be written either, each command compiles pytest anew.
    session.env["PYTHONDONTWRITEBYTECODE"] = ""
    # uv does not read pip's settings, and a session cannot see the pip.conf of nox's own venv.
    if index := configured_index():
        session.env["UV_DEFAULT_INDEX"] = index
    unhashed = ["--no-require-hashes"] * (session.venv_backend == "uv")  # a checkout has no hash
    session.install(*unhashed, "--editable", f".[{','.join(extras)}]" if extras else ".")


def tfrepro(session: nox.Session, *arguments: str) -> None:
    install(session)
    with session.chdir(session.invoked_from):
        session.run("tfrepro", *arguments, *session.posargs)


@nox.session
def triage(session: nox.Session) -> None:
    """The main job: is a report true? With no arguments, the example's first verdict."""
    install(session)
    arguments = session.posargs or [str(Path("docs/examples/report.md").resolve()), "--quick"]
    with session.chdir(session.invoked_from):
        session.run("tfrepro", "triage", *arguments, success_codes=[0, 1])  # both are answers


@nox.session
def repro(session: nox.Session) -> None:
    """The founding reports on 1.0.1 and on the newest release. -v adds detail."""
    oldest = "1.0.1"
    if oldest not in map(str, RELEASES):
        oldest = str(RELEASES[0])
        session.warn(f"1.0.1 has no wheel for {this_platform()}, so {oldest} takes its place.")
    asked = {"-v", "--verbose"}
    brief = [] if asked & set(sys.argv) else ["--brief"]
    session.posargs[:] = [each for each in session.posargs if each not in asked]
    tfrepro(session, "matrix", *FOUNDING_CASES, "--tf", f"{oldest},latest", *brief)


@nox.session
def unit(session: nox.Session) -> None:
    """The tests that need no TensorFlow."""
    install(session, "test")
    session.run("pytest", "-m", "not tensorflow", *SIDE_BY_SIDE, *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests of tfrepro, on real TensorFlow releases."""
    install(session, "test")
    session.run("pytest", "-m", "not whole_corpus", *SIDE_BY_SIDE, *session.posargs)


@nox.session
def corpus(session: nox.Session) -> None:
    """Every case on 1.15.5 and on the newest release, against its marks."""
    install(session, "test")
    session.run("pytest", "-m", "whole_corpus", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, and the layers of the package."""
    install(session, "dev")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """mypy --strict, on the package."""
    install(session, "dev")
    session.run("mypy")


@nox.session
@nox.parametrize("tf", [*map(str, RELEASES), "nightly"])
def matrix(session: nox.Session, tf: str) -> None:
    """The corpus on one release."""
    tfrepro(session, "matrix", "--tf", tf)


@nox.session
def gpu(session: nox.Session) -> None:
    """The corpus on this machine's GPU. `-- --check` tests the CUDA stacks without one."""
    tfrepro(session, "gpu")


@nox.session(name="cuda")
@nox.parametrize(("tf", "cuda"), CUDA_GRID)
def cuda_cell(session: nox.Session, tf: str, cuda: str) -> None:
    """The corpus on the GPU, with one release and one toolkit."""
    tfrepro(session, "gpu", "--tf", tf, "--cuda", cuda)


@nox.session
def fuzz(session: nox.Session) -> None:
    """Look for new bugs in generated graphs."""
    tfrepro(session, "fuzz")


@nox.session
def calibrate(session: nox.Session) -> None:
    """The error rates of the statistics on real workloads, idle and under load."""
    install(session, "bench")
    session.run("python", "benchmarks/calibrate.py", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """The speeds of docs/speed.md, each beside its yardstick."""
    install(session, "bench")
    session.run("python", "benchmarks/speed.py", *session.posargs)
