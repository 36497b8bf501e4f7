"""Reports whose code is behind a link."""

import base64
import json

import pytest
from github_server import serving

from tfrepro.errors import ToolError, UsageError
from tfrepro.intake.report import report_of
from tfrepro.intake.thread import Thread

CODE = "import tensorflow as tf\ntf.ones(1)\n"
GIST, GIST_PATH = "https://gist.github.com/u/abc123", "/gists/abc123"
FILE, FILE_PATH = "https://github.com/o/r/blob/main/a/b.py", "/repos/o/r/contents/a/b.py?ref=main"
FRAGMENT = "```python\nmodel.fit(tf.ones(2))\n```"


def gist(**files):
    named = {name.replace("_", "."): {"content": text} for name, text in files.items()}
    return 200, {}, {"files": named}


def file(text=CODE):
    return 200, {}, {"encoding": "base64", "content": base64.encodebytes(text.encode()).decode()}


def read(*posts):
    return report_of(Thread(list(posts)))


@pytest.mark.parametrize(
    "link",
    [
        f"{GIST}.",
        f"[gist]({GIST}#file-b-py-L2)",
        "gist.github.com/abc123",
        "https://colab.research.google.com/gist/u/abc123/b.py#scrollTo=x",
        f"https://gist.githubusercontent.com/u/abc123/raw/{'a' * 40}/b.py",
        f"<{FILE}#L3-L9>",
        "https://raw.githubusercontent.com/o/r/refs/heads/main/a/b.py",
        "https://colab.research.google.com/github/o/r/blob/main/a/b.py?authuser=1",
    ],
)
def test_a_link_stands_in_for_the_code(api, imported, monkeypatch, link):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    api.pages |= {GIST_PATH: gist(b_py=CODE, log_txt="tf.zeros(1)"), FILE_PATH: file()}
    result, code = imported(f"TensorFlow 2.4.1, see {link}\n```\nValueError: bad size\n```")
    assert (code, result.release, result.error) == (CODE, "2.4.1", "ValueError: bad size")
    assert result.changes[0].startswith("Fetched the code, `b.py`, from `https://")
    assert [token for _, token in api.seen] == ["Bearer secret"]


def test_a_notebook_s_outputs_are_the_log(api):
    error = {"output_type": "error", "ename": "ValueError", "evalue": "ignored"}
    error["traceback"] = ["\x1b[0;31mValueError\x1b[0m: bad size"]
    cell = {"cell_type": "code", "source": f"!pip install tensorflow==2.5.0\n{CODE}"}
    notebook = json.dumps({"cells": [cell | {"outputs": [error]}]})
    api.pages[GIST_PATH] = gist(a_py=CODE.replace("ones", "zeros"), b_ipynb=notebook)
    report = read("https://colab.research.google.com/gist/u/abc123/b.ipynb")
    assert (report.codes, report.releases.bad) == ([CODE], ["2.5.0"])
    assert str(report.failure) == "ValueError: bad size"


def test_only_a_fragment_gives_way(api):
    api.pages[GIST_PATH] = gist(a_py=CODE)
    whole = CODE.replace("ones", "zeros")
    assert (read(f"{GIST}\n```\n{whole}```").codes, api.seen) == ([whole], [])
    assert (read("Help.", f"```\n{whole}```", GIST).codes, api.seen) == ([whole], [])
    assert read(f"{GIST}\n{FRAGMENT}").codes == [CODE]
    assert read(FRAGMENT, f"I could repeat it: {GIST}").codes == [CODE]
    assert read(GIST, f"Try this:\n```\n{whole}```").codes == [CODE]


@pytest.mark.parametrize(
    "path",
    [
        "tensorflow/tensorflow/blob/master/tensorflow/python/ops/nn.py#L3",
        "keras-team/keras/blob/v3.0.0/keras/models/model.py",
        "fchollet/keras/blob/master/examples/mnist.py",
        "someone/keras/blob/fix/keras/losses.py",
        "someone/tf/blob/fix/tensorflow/python/ops/nn.py",
        "o/r/blob/main/%2e%2e/%2e%2e/b.py",
        "o/r/blob/main/README.md",
    ],
)
def test_what_is_no_script_is_not_fetched(api, path):
    with pytest.raises(UsageError, match="has no code in Python"):
        read(f"See https://github.com/{path}")
    assert api.seen == []


def test_a_module_that_only_defines_is_passed_over(api):
    module = "import tensorflow as tf\ndef f():\n    return tf.ones(2)\n"
    api.pages |= {FILE_PATH: file(module), GIST_PATH: gist(a_py=module, b_py=CODE)}
    report = read(f"{FILE} and {GIST}")
    assert report.codes == [CODE]
    assert "also has `a.py`" in next(iter(report.notes.todo))


def test_a_large_file_on_a_branch_with_a_slash(api):
    def large(request):
        is_raw = "raw" in request.headers["Accept"]
        return 200, {}, CODE.encode() if is_raw else {"encoding": "none", "content": ""}

    api.pages["/repos/o/r/contents/b.py?ref=main%2Fa"] = large
    assert read(FILE).codes == [CODE]


def test_a_truncated_gist_is_completed_only_at_the_api(api):
    cut = {"content": "import tensorflow", "truncated": True, "raw_url": f"{api.address}/raw"}
    api.pages |= {GIST_PATH: (200, {}, {"files": {"a.py": cut}}), "/raw": (200, {}, CODE.encode())}
    assert read(GIST).codes == [CODE]
    with serving() as other:
        cut["raw_url"] = f"{other.address}/raw"
        with pytest.raises(UsageError, match=r"download and import.*first megabyte of `a.py`"):
            read(GIST)
        assert other.seen == []


@pytest.mark.parametrize(
    ("page", "error", "cause"),
    [
        ((404, {}, {}), UsageError, "does not exist or is private"),
        ((429, {"Retry-After": 120}, {}), ToolError, "wait 2 min"),
        ((200, {}, {"files": []}), ToolError, "did not answer as GitHub's API"),
    ],
)
def test_a_failed_fetch_names_its_cause(api, page, error, cause):
    api.pages[GIST_PATH] = page
    with pytest.raises(error, match=f"only a link to it: download and import that file.*{cause}"):
        read(GIST)
    report = read(f"{GIST}\n{FRAGMENT}")
    assert "model.fit" in report.codes[0]
    assert cause in next(iter(report.notes.todo))
