import itertools

import pytest
from github_server import in_place_of_github

from tfrepro.intake import import_report


@pytest.fixture(autouse=True)
def no_link_leads_to_github(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "none, unless the test uses `api`")


@pytest.fixture
def api(monkeypatch, no_link_leads_to_github):
    with in_place_of_github(monkeypatch) as site:
        yield site


@pytest.fixture
def imported(tmp_path):
    """Imports text or bytes, and gives the result and repro.py."""
    numbers = itertools.count()

    def imported(content, name="report.md"):
        source = tmp_path / name
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        result = import_report(source, tmp_path / f"case{next(numbers)}")
        return result, (result.folder / "repro.py").read_bytes().decode(errors="replace")

    return imported
