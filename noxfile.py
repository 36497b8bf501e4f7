"""The project's tasks. `nox -l` lists them, and arguments after `--` go to the tool inside."""

import json
import sys
from pathlib import Path

import nox

if sys.version_info < (3, 11):  # noqa: UP036 (nox itself runs on older ones)
    sys.exit(
        f"tfrepro needs Python 3.11 or later, and this is {sys.version.split()[0]}: delete .venv "
        "and make it with a newer one, as in `python3.11 -m venv .venv`."
    )

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT))  # these modules need nothing that nox does not bring along

from tfrepro.errors import TfreproError  # noqa: E402
from tfrepro.releases import catalogue, cuda, select  # noqa: E402
from tfrepro.releases.connection import Connection  # noqa: E402
from tfrepro.releases.pip_config import pip_settings  # noqa: E402
from tfrepro.releases.release import FULL_PLATFORM, this_platform  # noqa: E402
from tfrepro.releases.settings import Indexes  # noqa: E402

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
FIND_THE_REPORT = """
import sys
from tfrepro.cli.triage import triage
if triage.make_context("triage", sys.argv[1:], resilient_parsing=True).params.get("source"):
    print("report given")
"""
JUDGING = ["algorithms", "bugs", "experiments", "bisect", "upgrade", "triage"]
FOUNDING_CASES = ["tf7755", "tf8569", "sbnet7"]
RELEASES = [r for r in catalogue.shipped() if r.runs_here and not r.version.is_prerelease]
CUDA_GRID = [
    (str(release), toolkit)
    for release in select("baseline", offline=True)
    if this_platform() == FULL_PLATFORM
    for toolkit in cuda.build_of(release.version).toolkits
]


def install(session: nox.Session, *extras: str, options: tuple[str, ...] = ()) -> None:
    # uv installs no bytecode. If none may be written either, each command compiles pytest anew.
    session.env["PYTHONDONTWRITEBYTECODE"] = ""
    try:
        # A session cannot see the pip.conf of nox's own venv.
        if Path(sys.prefix, "pip.conf").exists():
            for name, value in pip_settings().items():
                session.env[f"PIP_{name.upper().replace('-', '_')}"] = value
        indexes, connection = Indexes.configured(), Connection()
        variables = settings_for_uv(indexes, connection)
    except TfreproError as error:
        session.error(str(error))
    project = f".[{','.join(extras)}]" if extras else "."
    if session.venv_backend != "uv":
        session.install("--editable", project)
        return
    arguments = [*options, "--no-require-hashes", "--editable", project]  # a checkout has no hash
    arguments += ["--no-index"] if indexes.no_index else []
    try:
        session.install(*arguments, env=variables)
    except nox.command.CommandFailed:
        # pip goes on without an extra index that is down, and uv does not.
        if indexes.without_remote_extras() == indexes:
            raise
        session.warn("Trying again without pip's extra indexes.")
        variables = settings_for_uv(indexes.without_remote_extras(), connection)
        session.install(*arguments, env=variables)


def settings_for_uv(indexes: Indexes, connection: Connection) -> dict[str, str]:
    """Put pip's indexes, certificates and proxy into variables: uv reads none of pip's settings."""
    variables = connection.variables()
    if indexes.default:
        variables["UV_DEFAULT_INDEX"] = connection.signed(indexes.default)
    if indexes.extra:
        variables["UV_EXTRA_INDEX_URL"] = " ".join(map(connection.signed, indexes.further))
        variables["UV_INDEX_STRATEGY"] = indexes.strategy
    if indexes.links:
        variables["UV_FIND_LINKS"] = ",".join(map(connection.signed, indexes.links))
    return variables


def tfrepro(session: nox.Session, *arguments: str) -> None:
    install(session)
    with session.chdir(session.invoked_from):
        session.run("tfrepro", *arguments, *session.posargs)


@nox.session
def triage(session: nox.Session) -> None:
    """The main job: is a report true? Unless one is named, the example's first verdict."""
    install(session)
    arguments = session.posargs
    if not names_a_report(session):
        arguments = [str(ROOT.resolve() / "docs/examples/report.md"), "--quick", *arguments]
        if "--trust" not in arguments and lacks_a_sandbox(session):
            session.warn("Nothing can contain a script here, so our own example runs on trust.")
            arguments.append("--trust")
    with session.chdir(session.invoked_from):
        session.run("tfrepro", "triage", *arguments, success_codes=[0, 1])  # both are answers


def names_a_report(session: nox.Session) -> bool:
    if not session.posargs:
        return False
    # Only the command's own parser can tell a report from an option's value.
    answer = session.run("python", "-c", FIND_THE_REPORT, *session.posargs, silent=True, log=False)
    return "report given" in (answer or "")


def lacks_a_sandbox(session: nox.Session) -> bool:
    facts = session.run("tfrepro", "doctor", "--json", silent=True, log=False, stderr=None)
    return bool(facts and json.loads(facts)["no_sandbox"])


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


def run_the_quick_tests(session: nox.Session, *options: str) -> None:
    install(session, "test")
    folders = [f"tests/{package}" for package in JUDGING if (ROOT / "tests" / package).exists()]
    chosen = ["-m", "not tensorflow", *folders, *session.posargs]
    session.run("pytest", *SIDE_BY_SIDE, *options, *chosen)


@nox.session
def quick(session: nox.Session) -> None:
    """The judging logic against a scripted lab, in seconds."""
    run_the_quick_tests(session)


@nox.session
def coverage(session: nox.Session) -> None:
    """The quick tests, traced. Fails if they reach less than 90% of the judging logic."""
    session.env["COVERAGE_FILE"] = str(Path(session.create_tmp(), "coverage"))
    sources = [f"--cov=tfrepro/{package}" for package in JUDGING]
    report = "--cov-report=term-missing:skip-covered"
    run_the_quick_tests(session, *sources, report, "--cov-fail-under=90")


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


@nox.session(venv_backend="uv", reuse_venv=False)
def floors(session: nox.Session) -> None:
    """The unit tests and real builds, with the oldest versions that pyproject.toml allows."""
    install(session, "test", options=("--resolution=lowest-direct", "--only-binary=:all:"))
    chosen = session.posargs or ["-m", "not tensorflow", *SIDE_BY_SIDE]
    session.run("pytest", *chosen)
    if not session.posargs:
        session.run("pytest", "-m", "tensorflow", "tests/envs")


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
    """Look for bugs on this machine's GPU. `-- --minutes 10` ends in that time."""
    tfrepro(session, "gpu")


@nox.session(name="cuda")
@nox.parametrize(("tf", "cuda"), CUDA_GRID)
def cuda_cell(session: nox.Session, tf: str, cuda: str) -> None:
    """The corpus and the grid of ops on the GPU, with one release and one toolkit."""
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
    """Time every command, and write docs/measurements.md."""
    install(session)
    session.run("python", "benchmarks/speed.py", *session.posargs)
