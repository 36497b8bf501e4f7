"""The first command, up to where it installs."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
from indexes import forget_the_settings
from support import ROOT, write

from tfrepro.releases.connection import Connection
from tfrepro.releases.settings import Indexes


@pytest.fixture(scope="module")
def noxfile():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "noxfile.py")))


def test_an_old_python_gets_a_sentence():
    code = "import nox, runpy, sys; sys.version_info = (3, 10, 0); runpy.run_path('noxfile.py')"
    ran = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1)
    assert ran.stderr.startswith("tfrepro needs Python 3.11 or later")


@pytest.mark.parametrize(
    ("words", "is_named"),
    [("--trust", False), ("--tf 2.15 -o out", False), ("--tf 2.15 a.md", True), ("-", True)],
)
def test_options_alone_name_no_report(noxfile, words, is_named):
    def run(_python, *arguments, **_options):
        return subprocess.check_output([sys.executable, *arguments], text=True)

    assert noxfile.names_a_report(SimpleNamespace(posargs=words.split(), run=run)) is is_named


def test_uv_is_told_of_pip_s_settings(noxfile, tmp_path, monkeypatch):
    config = forget_the_settings(monkeypatch, tmp_path)
    settings = "index-url = http://a\nextra-index-url = http://b\nproxy = c:1\ntrusted-host = d"
    write(config / "pip/pip.conf", f"[global]\n{settings}\nfind-links = {tmp_path} /gone\n")
    variables = noxfile.settings_for_uv(Indexes.configured(), Connection())
    expected = {
        "UV_DEFAULT_INDEX": "http://a",
        "UV_EXTRA_INDEX_URL": "http://b",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_FIND_LINKS": tmp_path.as_uri(),
        "UV_INSECURE_HOST": "d",
        "HTTPS_PROXY": "http://c:1",
    }
    assert expected.items() <= variables.items()


def test_it_needs_no_package_that_nox_does_not_bring():
    code = (
        "import nox, runpy, sys; runpy.run_path('noxfile.py');"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"msgspec", "numpy", "psutil", "requests", "rich", "click", "pytest"} & set(imported)
