import pytest
from support import write

from tfrepro.errors import UsageError
from tfrepro.source.command import Command
from tfrepro.source.project import Tree


@pytest.fixture
def tree(tmp_path):
    write(tmp_path / "train.py", "")
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("line", "kind", "argv", "flags"),
    [
        ("python train.py -m 3", "script", "train.py -m 3", ""),
        ("python3.11 -u -X dev -Wignore train.py", "script", "train.py", "-Xdev -Wignore"),
        (".venv/bin/python -um a.b -c", "module", "a.b -c", ""),
        ("python -O -m pytest -k x", "pytest", "pytest -k x", "-O"),
        ("py.test tests", "pytest", "pytest tests", ""),
        ("python -c pass x", "code", "pass x", ""),
        ("make test", "program", "make test", ""),
    ],
)
def test_a_command_is_read_as_python_would(tree, line, kind, argv, flags):
    for words in (line.split(), [line]):
        found = Command(tree, words)
        assert (found.kind, found.argv, found.python_flags) == (kind, argv.split(), flags.split())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("python", "runs nothing"),
        ("python gone.py", "gone.py does not exist"),
        ("uv run pytest", "environment of its own"),
        ("python -m tox", "environment of its own"),
        ("--epochs 1", "no program"),
        ("SEED=1 pytest", "--env"),
        ("pytest 'a", "quotes"),
    ],
)
def test_what_would_not_test_the_release_is_refused(tree, line, cause):
    with pytest.raises(UsageError, match=cause):
        Command(tree, [line])


def test_tooling_is_no_part_of_a_project(tree):
    for name in (".git/HEAD", "env/pyvenv.cfg", "env/lib/a.py", ".config", "data/a.csv"):
        write(tree.root / name, "")
    names = {str(each.relative_to(tree.root)) for each in tree.entries}
    assert names == {"train.py", ".config", "data", "data/a.csv"}
