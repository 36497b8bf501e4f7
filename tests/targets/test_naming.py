"""What the user types, and the targets that it stands for."""

import pytest

from tfrepro.corpus import list_cases
from tfrepro.errors import UsageError
from tfrepro.targets import CaseTests, Project, Script, resolve, resolve_one


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["tf61885", "numpy25098", "gematria370"])
def test_after_two_dashes_any_shipped_id_is_a_case(name):
    target = resolve_one([name])
    assert isinstance(target, CaseTests)
    assert target.name == name


def test_after_two_dashes_a_word_that_only_looks_like_an_id_is_a_program():
    assert isinstance(resolve_one(["tf2onnx"]), Project)


def test_no_name_is_the_whole_corpus():
    assert [target.case for target in resolve([])] == list(list_cases())


def test_only_a_project_has_no_script(tmp_path):
    path = tmp_path / "bug.py"
    path.write_text("print(1)\n")
    script, case = resolve([path, "tf61885"])
    assert isinstance(script, Script)
    assert script.require_script() is script
    assert case.require_script().source.path.name == "repro.py"
    with pytest.raises(UsageError, match="runs a whole project"):
        resolve_one(["python", "bug.py"]).require_script()
