import pytest
from support import write


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into a project with a `src` layout, which is the current folder."""
    root = tmp_path / "my project é"
    write(root / "pyproject.toml", '[project]\nname = "shop"\nversion = "1.5"\n')
    write(root / "src/shop/__init__.py", "import tensorflow as tf\n")
    monkeypatch.chdir(root)

    def add(files):
        for name, text in files.items():
            write(root / name, text.lstrip("\n"))
        return root

    return add


@pytest.fixture(autouse=True)
def fewest_repeats(monkeypatch):
    monkeypatch.setattr("tfrepro.bugs.suite._REPEATING_SECONDS", 0)
