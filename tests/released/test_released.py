"""What was released keeps working. surface.json and corpus/ come from past releases: add to
them, and never take from them."""

import dataclasses
import gzip
import importlib
import inspect
import json
import re
import shutil
from pathlib import Path

import click
import pytest
from support import in_process, needs, real, results_of, tfrepro, write

from tfrepro.cli import tfrepro as command_line
from tfrepro.results import read_results

HERE = Path(__file__).parent
SURFACE = json.loads((HERE / "surface.json").read_text())
SCRIPTS = {
    "a.py": "import tensorflow as tf\nassert tf.compat.as_str(tf.__version__) > '1.1'\n",
    "fine.py": "import tensorflow as tf\ntf.Session().run(tf.constant(1))\n",
    "grows.py": """\
        import tensorflow as tf
        session, x = tf.Session(), tf.constant(1.0)
        for _ in range(200):
            session.run(x + 1)
    """,
    "mean.py": """\
        import tensorflow as tf
        x = tf.placeholder(tf.float16, [None])
        print(tf.Session().run(tf.reduce_mean(x), {x: [0.01] * 70000}))
    """,
    "project/test_it.py": """\
        import tensorflow as tf
        def test_breaks(): assert tf.compat.as_str(tf.__version__) < "1.3"
        def test_never(): assert not tf.compat.as_str(tf.__version__)
    """,
}


def parameters_of(function):
    described = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        default = "required" if parameter.default is parameter.empty else "optional"
        if isinstance(parameter.default, bool | int | float | str):
            default = repr(parameter.default)
        place = "keyword" if parameter.kind == parameter.KEYWORD_ONLY else position
        described[parameter.name] = f"{place} {default}"
    return described


def find(name):
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def members_of(cls):
    fields = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    return {*fields, *dir(cls), *getattr(cls, "__members__", ())}


def flags_of(name):
    command = command_line
    for word in name.split():
        command = command.get_command(click.Context(command), word)
    return {
        flag
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
    }


def keys_of(document, prefix=""):
    """Such as results.setup.release. Maps whose keys are data count as values."""
    if isinstance(document, list):
        return {key for item in document for key in keys_of(item, prefix)}
    data = ("pins.", "variables.", "differences.", "ranges.")
    if not isinstance(document, dict) or prefix.endswith(data):
        return set()
    nested = (keys_of(value, f"{prefix}{key}.") for key, value in document.items())
    return {prefix + key for key in document}.union(*nested)


@pytest.mark.parametrize(("name", "released"), SURFACE["parameters"].items())
def test_a_call_takes_what_it_took(name, released):
    now = parameters_of(find(name))
    assert {key: now.get(key) for key in released} == released
    assert not [key for key in now.keys() - released.keys() if now[key].endswith("required")]


@pytest.mark.parametrize(("name", "released"), SURFACE["members"].items())
def test_a_class_has_what_it_had(name, released):
    assert set(released.split()) <= members_of(find(name))


@pytest.mark.parametrize(("name", "released"), SURFACE["flags"].items())
def test_a_command_has_its_flags(name, released):
    assert set(released.split()) <= flags_of(name)


def test_pytest_has_its_flags(pytestconfig):
    missing = object()
    flags = SURFACE["pytest"].split()
    assert [flag for flag in flags if pytestconfig.getoption(flag, missing) is missing] == []


@pytest.fixture
def folder(tmp_path):
    """A user's corpus with its results, as the first release laid it out."""
    corpus = shutil.copytree(HERE / "corpus", tmp_path / "corpus")
    (corpus / "results.jsonl.gz").write_bytes(gzip.compress((HERE / "results.jsonl").read_bytes()))
    for path in corpus.glob("*/*.py.txt"):  # so that pytest does not collect it here
        path.rename(path.with_suffix(""))
    for name, text in SCRIPTS.items():
        write(tmp_path / name, text)
    return tmp_path


def runs(line):
    is_real = line.split()[0] in ("run", "matrix", "bisect", "minimize", "report", "fuzz", "env")
    return pytest.param(line, marks=[needs("1.0.1"), real] if is_real else [])


@pytest.mark.parametrize("line", list(map(runs, SURFACE["json"])))
def test_json_has_its_keys(folder, monkeypatch, line):
    monkeypatch.chdir(folder)
    printed = in_process(*line.split(), "--json")
    assert set(SURFACE["json"][line].split()) <= keys_of(json.loads(printed))


def answers(line):
    releases = re.findall(r"\b1\.\d\.\d\b", line)
    return pytest.param(line, marks=[needs(*releases), real] if releases else [])


@pytest.mark.parametrize("line", list(map(answers, SURFACE["answers"])))
def test_a_command_exits_as_it_did_with_the_keys_that_it_had(folder, line):
    released = SURFACE["answers"][line]
    finished = tfrepro(*line.split(), cwd=folder / released.get("folder", ""))
    assert finished.returncode == released["exit"], finished.stderr
    printed = json.loads(finished.stdout or "{}")
    assert set(released["keys"].split()) <= keys_of(printed)


def test_a_result_file_opens_whole():
    lines = [json.loads(line) for line in (HERE / "results.jsonl").read_text().splitlines()]
    setups = {line["id"]: line for line in lines if line["kind"] == "setup"}
    stored = [line for line in lines if line["kind"] == "result"]
    for line, result in zip(stored, read_results(HERE / "results.jsonl"), strict=True):
        read = json.loads(json.dumps(result.to_json()))
        for was, now in ((line, read), (setups[line["setup"]], read["setup"])):
            kept = was.keys() - {"tfrepro", "kind", "id", "setup"}
            assert {key: now[key] for key in kept} == {key: was[key] for key in kept}


def test_a_corpus_s_result_file_still_answers(folder):
    listed = tfrepro("list", "--affects", "1.0.1", "--corpus", folder / "corpus", "--json")
    assert [(c["id"], c["measured"]) for c in json.loads(listed.stdout)["cases"]] == [
        ("ours1", True)
    ]


@needs("1.0.1")
@real
def test_a_user_s_case_gives_the_verdicts_that_it_gave(folder):
    finished = tfrepro("matrix", "corpus", "--tf", "1.0.1", "--json", cwd=folder)
    stored = [
        result for result in read_results(HERE / "results.jsonl") if result.release == "1.0.1"
    ]
    now = {
        result["test"]: (result["verdict"], result["control"]) for result in results_of(finished)
    }
    assert now == {result.test: (result.verdict, result.control) for result in stored}
    assert finished.returncode == 0
