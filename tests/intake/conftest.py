import itertools

import pytest

from tfrepro.intake import import_report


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
