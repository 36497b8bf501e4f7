import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrepro.errors import UsageError
from tfrepro.intake.extraction import extract
from tfrepro.intake.report import read_report
from tfrepro.intake.thread import Notes, Thread

SAMPLES = Path(__file__).with_name("samples")
IMPORT = "import tensorflow as tf\n"
BODY = "for n in [1, 2]:\n    print(tf.ones(n))\n"
CODE = IMPORT + BODY
LOG = """Traceback (most recent call last):
  File "a.py", line 3, in <module>
    result = tf.zeros(n)
ValueError: bad size
"""


def fence(text, language=""):
    return f"```{language}\n{text}```\n"


def lines(code):
    return [line for line in code.split("\n") if line.strip()]


PASTES = {
    "fence": "Look:\n" + fence(CODE, "python"),
    "tildes": f"Look:\n~~~\n{CODE}~~~\n",
    "never closed": f"Look:\n```python\n{CODE}",
    "closed on the last line": f"Look:\n```\n{CODE.rstrip()}```\nThanks a lot\n" + fence(LOG),
    "opened after text": f"Look: ```python\n{CODE}```\n" + fence(LOG),
    "code on the fence's line": f"```{CODE}```\nThanks a lot\n",
    "single backticks": f"Look here.\n`{CODE.rstrip()}`\nThanks a lot\n",
    "a backtick that stays open": f"Look here.\n`{CODE}`[1.]\n[1. 1.]`\n",
    "prompts that mark output": fence(f"{CODE}>>> <tf.Tensor: shape=(), numpy=1>\n>>> [1, 2]\n"),
    "names listed first": "These:\n" + fence("tf.ones\ntf.zeros\n") + "Code:\n" + fence(CODE),
    "list": "1. Run this:\n" + textwrap.indent(fence(CODE), "   ") + "2. See it fail\n",
    "deep in a list": "- a\n    - b\n" + textwrap.indent(fence(CODE), " " * 12),
    "quote": "As said:\n" + textwrap.indent(fence(CODE), "> "),
    "details": f"<details><summary>Code</summary>\n{fence(CODE)}</details>\n",
    "pre": f"<p>Look</p><pre><code>{CODE.replace('[', '&#91;')}</code></pre>",
    "indented": "Run this:\n\n" + textwrap.indent(CODE, "    ") + "\nIt fails.\n",
    "partly indented": f"Run this:\n{IMPORT}\n" + textwrap.indent(BODY, "    "),
    "indented in a fence": fence(textwrap.indent(CODE, "  ")),
    "no fence": f"It's odd (really.\n{CODE}tf.ones(n) gives the wrong thing\nx = 5 fails too\n",
    "fence in the form's fence": "### Standalone code\n\n"
    + fence(fence(CODE, "python"), "shell")
    + "\n### Relevant log output\n\n"
    + fence(LOG, "shell"),
    "bare fence in the form's fence": "### Standalone code\n\n" + fence(fence(CODE), "shell"),
    "two blocks": fence(IMPORT) + "And then:\n" + fence(BODY),
    "log in the same fence": fence(CODE + "\n" + LOG),
    "log in its own fence": fence(LOG, "python") + fence(CODE),
    "output in the same fence": fence(CODE + "tf.Tensor([1.], shape=(1,), dtype=float32)\n"),
    "output that parses": fence(CODE) + "Output:\n" + fence("loss = 0.5\nmean(x)\n"),
    "warning": fence(CODE + "/a/b.py:12: UserWarning: old\n  warnings.warn(text)\n"),
    "shell around it": fence(f"$ cat a.py\n{CODE}$ python a.py\nKilled\n", "console"),
    "shell block": fence("cd work\nA=1 python a.py\nls -l\n", "bash") + fence(CODE),
    "here document": fence(f"python - <<EOF\n{CODE}EOF\n", "sh"),
    "other language": fence("Run(tf.x);\n", "cpp") + fence(CODE),
    "hidden comment": f"<!--\nimport tensorflow\ntensorflow.foo()\n-->\n{fence(CODE)}",
    "excerpt of the library": fence(CODE) + "The cause:\n" + fence("out = gen_ops.fill(dims)\n"),
    "workaround after": fence(CODE) + "Workaround:\n" + fence("print(tf.fill([2], 1))\n"),
    "working script before": "This works:\n"
    + fence(IMPORT + "tf.zeros(1)\n")
    + "This fails:\n"
    + fence(CODE),
    "snippet before the code section": "### Current behavior?\n"
    + fence("tf.ones(size)\n")
    + "### Standalone code to reproduce the issue\n"
    + fence(CODE, "shell"),
    "line quoted after the code section": "### Code to reproduce\n"
    + fence(CODE)
    + "### Other info\n"
    + fence("print(tf.ones(n))\n"),
    "prompts": fence(
        "Python 3.8.1 (default, Jan  1 2020)\n>>> import tensorflow as tf\nloading = slow()\n"
        ">>> for n in [1, 2]:\n...     print(tf.ones(n))\n...\n[1.]\n\narray([1.,\n ...])\n"
        ">>> exit()\n"
    ),
    "prompts without a fence": "See:\n>>> import tensorflow as tf\n>>> for n in [1, 2]:\n"
    "...     print(tf.ones(n))\n[1.]\n\nWhy is that?\n",
    "IPython": fence(
        "In [1]: import tensorflow as tf\n\nIn [2]: %load_ext autoreload\n\n"
        "In [3]: for n in [1, 2]:\n   ...:     print(tf.ones(n))\n   ...:\nOut[3]: f(1)\n"
    ),
    "cells": f"In [1]:\n{IMPORT}\nIn [2]:\n{BODY}Out[2]:\n[1.]\n",
    "magics": fence(f"%%time\n%matplotlib inline\n!nvidia-smi\n{CODE}"),
    "traceback cut short": f"{LOG.partition('Value')[0]}(and so on)\n\nfrom this\n\n{CODE}",
    "labelled output": fence(CODE + "Output:\nloss = nan\n"),
    "backticks on each line": "Run\n" + "".join(f"`{line}`\n" for line in CODE.splitlines()),
    "version check": fence(IMPORT + "print(tf.__version__)\n") + "Code:\n" + fence(CODE),
    "log of pytest": fence(CODE) + fence("    def test():\n>       f()\nE       KeyError: 1\n"),
    "no-break space in a heading": fence(CODE) + "###\u00a0Logs\n" + fence("f(1)\n"),
    "colours": fence(CODE + "\x1b[31mValueError\x1b[0m: bad\n"),
}


@pytest.mark.parametrize("paste", PASTES)
def test_the_code_is_found_and_nothing_else(tmp_path, paste):
    (tmp_path / "report.md").write_text(PASTES[paste])
    assert list(map(lines, read_report(tmp_path / "report.md").codes)) == [lines(CODE)]


def test_the_issue_form(imported):
    result, code = imported((SAMPLES / "form.md").read_bytes())
    assert code == (
        "import tensorflow as tf\nimport numpy as np\n\nvalues = tf.constant(np.arange(6))\n"
        'print(tf.reshape(values, [-1, 4], name="rows"))\n'
    )
    assert (result.release, result.requirements) == ("2.15.0", ["tqdm==4.66.1"])
    assert result.error.startswith("InvalidArgumentError: ")
    assert result.todo == []


def test_the_old_template(imported):
    result, code = imported((SAMPLES / "old_template.md").read_bytes())
    assert code.startswith("import tensorflow as tf\n\n# two rows\ndef rows(count):\n")
    assert code.endswith('range(2, 3):\n        print("rows:", session.run(rows(count)))\n')
    assert "    return tf.reshape(values,\n        [count, 4])\n" in code
    assert result.release == "1.0.1"
    assert result.error.startswith("ValueError: Cannot reshape")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_the_encoding_makes_no_difference(imported, encoding, line_end):
    text = (SAMPLES / "form.md").read_text(encoding="utf-8")
    (plain, plain_code) = imported(text)
    other, other_code = imported(text.replace("\n", line_end).encode(encoding))
    assert (other_code, other.release, other.symptom) == (plain_code, plain.release, plain.symptom)


def test_utf_16_without_its_mark_is_refused(imported):
    with pytest.raises(UsageError, match="in UTF-8"):
        imported(fence(IMPORT).encode("utf-16-le"))


def test_a_heading_declares_no_encoding(imported):
    script = IMPORT + 'tf.constant("\u00e9")\n'
    assert imported(f"# Bad encoding: latin-1\n{fence(script)}")[1] == script


TRICKY_SCRIPT = '''#!/usr/bin/env python
"""Prose with \u201cquotes\u201d.

>>> print "x"
```
!pip install nothing
```
### Relevant log output
ValueError: only words
"""
import tensorflow as tf

size = (7
% 4)
label = "no\u00a0break"
size
tf.ones(size)
'''


@pytest.mark.parametrize("name", ["finding.py", "pasted.txt"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_script_is_kept_byte_for_byte(imported, name, line_end):
    script = TRICKY_SCRIPT.replace("\n", line_end)
    result, code = imported(script, name)
    assert (code, result.changes, result.symptom, result.requirements) == (script, [], None, [])


def test_a_script_in_a_long_fence_is_kept(imported):
    report = (
        "# A title\n\n- **Actual:** ``` a `` b ```, and a stray ```\n\n"
        f"### Standalone code to reproduce the issue\n\n````python\n{TRICKY_SCRIPT}"
        "````\n\n### Relevant log output\n\n````shell\n```\nAssertionError: not equal\n````\n"
    )
    result, code = imported(report)
    assert (code, result.changes, result.error) == (TRICKY_SCRIPT, [], "AssertionError: not equal")


def test_modules_beside_a_script_come_along(imported, tmp_path):
    (tmp_path / "sizes.py").write_text("SIZE = 2\n")
    result, _ = imported(IMPORT + "import sizes\nassert tf.ones(sizes.SIZE)\n", "finding.py")
    assert (result.folder / "sizes.py").read_text() == "SIZE = 2\n"
    assert result.todo == []


def test_other_scripts_are_kept_beside_it(imported):
    result, _ = imported(PASTES["working script before"])
    assert (result.folder / "other_1.py").read_text() == IMPORT + "tf.zeros(1)\n"
    assert any("other_1.py" in sentence for sentence in result.todo)


def test_a_block_of_constants_is_kept_if_it_is_used(imported):
    _, code = imported(fence("SIZE = 3\n") + "and\n" + fence(IMPORT + "tf.ones(SIZE)\n"))
    assert lines(code) == ["SIZE = 3", IMPORT.strip(), "tf.ones(SIZE)"]


def test_two_files_become_one(imported):
    model, main = IMPORT + "def build():\n    tf.ones(1)\n", "from model import build\nbuild()\n"
    _, code = imported(f"model.py\n{fence(model)}main.py\n{fence(IMPORT + main)}")
    assert code == f"{model}\n{IMPORT}build()\n"


def test_future_imports_come_first(imported):
    future = "from __future__ import division\n"
    _, code = imported(fence(IMPORT) + fence(future + BODY))
    assert lines(code) == lines(future + CODE)


def test_a_script_on_the_command_line(imported):
    _, code = imported(fence('$ python3 -c "import tensorflow as tf; tf.ones(-1)"\n', "shell"))
    assert code == "import tensorflow as tf; tf.ones(-1)\n"


def test_broken_code_is_kept_and_named(imported):
    broken = IMPORT + "x = tf.ones([1, 2)\nprint(x)\n"
    result, code = imported(fence(broken))
    assert code == broken
    assert any("does not parse (line 2" in sentence for sentence in result.todo)


def test_a_notebook(imported):
    error = {"output_type": "error", "ename": "ValueError", "evalue": "bad size 3"}
    cells = [
        {"cell_type": "markdown", "source": ["On TF 2.4.1, `tf.ones(3)`\n", "f(x)"]},
        {"cell_type": "code", "source": ["!pip install scipy\n", IMPORT, "import scipy"]},
        {"cell_type": "code", "source": "%%bash\nx=$(date)\npip install tqdm"},
        {"cell_type": "code", "source": ""},
        {"cell_type": "code", "source": "if tf:\n  !ls\n%time y = tf.ones(3)", "outputs": [error]},
    ]
    result, code = imported(json.dumps({"cells": cells, "nbformat": 4}), "bug.ipynb")
    assert lines(code) == [IMPORT.strip(), "import scipy", "if tf:", "  pass", "y = tf.ones(3)"]
    assert (result.release, result.error) == ("2.4.1", "ValueError: bad size 3")
    assert (result.folder / "requirements.txt").read_text() == "scipy\ntqdm\n"
    assert 'needs(packages=["scipy"])' in (result.folder / result.files[1]).read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("It is slow (very).\nfoo(bar)\n", "no code"),
        (fence("A bug happened!\n", "shell") + fence(LOG), "no code"),
        (fence("https://colab.research.google.com/drive/abc\n", "shell"), "only a Colab link"),
        ("See https://gist.github.com/a/b", "only a link"),
        ('{"cells": [{"cell_type": "code",', "JSON breaks at line 1"),
        ('{"cells": [3]}', "format 4"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        pytest.param(b"#" * 10_000_001, "over 10 MB", id="large"),
    ],
)
def test_input_without_code_is_refused(imported, tmp_path, content, cause):
    with pytest.raises(UsageError, match=cause):
        imported(content)
    assert not (tmp_path / "case0").exists()


PIECES = sorted({line for paste in PASTES.values() for line in paste.split("\n")})


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*PIECES, '"""', "x = (", "\\", "\u201c", "\x0c"]), max_size=12))
def test_any_jumble_gives_code_or_a_refusal(pieces):
    try:
        outcome = extract(Thread(["\n".join(pieces)]), "it", Notes()).code
    except UsageError as refusal:
        outcome = str(refusal)
    assert outcome.strip()


def test_a_comment_may_share_the_line_of_the_fence(imported):
    _, script = imported(
        "See:\n```#!/usr/bin/env python3\nimport tensorflow as tf\ntf.ones(1)\n```"
    )
    assert script.endswith("import tensorflow as tf\ntf.ones(1)\n")
