import ast

import pytest

from tfrepro.intake.report import read_report

IMPORT = "import tensorflow as tf\n"


@pytest.mark.parametrize(
    ("pasted", "mended"),
    [
        ('print "a; b", 1  # note', 'print("a; b", 1)  # note'),
        ('print "a",', 'print("a", end=" ")'),
        ('if tf: print "a"; print', 'if tf: print("a"); print()'),
        ('print "%d" % (\n    1)', 'print("%d" % (\n    1))'),
        ('import sys\nprint >>sys.stderr, "a"', 'import sys\nprint("a", file=sys.stderr)'),
        ('print """a\nprint b"""', 'print("""a\nprint b""")'),
        ("print {}.iteritems(), 10L <> 2", "print({}.items(), 10 != 2)"),
        (
            'try:\n  raise ValueError, "a"\nexcept ValueError, e:\n  pass',
            'try:\n  raise ValueError("a")\nexcept ValueError as e:\n  pass',
        ),
        ("[print(n) for n in xrange(2)]", "[print(n) for n in range(2)]"),
        ('x = xrange(len("xrange"))', 'x = range(len("xrange"))'),
        ("from six.moves import xrange\nxrange(2)", "from six.moves import xrange\nxrange(2)"),
        ("x = [\u2018a\u2019, \u201cit\u2019s\u201d]", "x = ['a', \"it\u2019s\"]"),
        ('x = "a\u201d\ny = "\u201cb\u201d"', 'x = "a"\ny = "\u201cb\u201d"'),
        ('if\u00a0tf:\n\u00a0\u00a0x = "\u00a0"\u200b', 'if tf:\n  x = "\u00a0"'),
        ("if tf:\n\tx = 1\n        y = 2", "if tf:\n        x = 1\n        y = 2"),
    ],
)
@pytest.mark.parametrize("form", ["{}", "Look:\n```\n{}```\n", "Look at this.\n{}Thank you all.\n"])
def test_pasted_code_is_mended(imported, form, pasted, mended):
    result, code = imported(form.format(f"{IMPORT}{pasted}\n"))
    assert code == f"{IMPORT}{mended}\n"
    assert bool(result.changes) == (pasted != mended)


def test_imports_go_after_the_variables_that_tensorflow_reads(imported):
    head = '"""Why."""\nfrom __future__ import division\n'
    result, code = imported(f'{head}os.environ["A"] = "1"\n\n# go\ntf.ones(np.int32(2))\n')
    assert code == (
        f'{head}import os\nimport numpy as np\nos.environ["A"] = "1"\n{IMPORT}'
        "\n# go\ntf.ones(np.int32(2))\n"
    )
    assert "Added `import numpy as np`." in result.changes


def test_a_changed_script_is_declared_as_what_it_is_saved_in(imported):
    result, _ = imported(
        '# coding: latin-1\nx = "\u00e9"\nprint len(x)\n'.encode("latin-1"), "a.py"
    )
    saved = (result.folder / "repro.py").read_bytes()
    assert "\u00e9" in compile(saved, "repro.py", "exec").co_consts


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("def f(a):\n    return [a + b for b in rows]", "Define `rows`:"),
        ('np.load("weights.npy")', "It reads `weights.npy`"),
        ('p = "/content/drive/a"\nopen(p)', "It reads `/content/drive/a`"),
        ("import pandas", None),
        ("import pandaz", "It imports `pandaz`"),
        ("from google.colab import drive", "only on Colab"),
        ("print 1 / 2", "Python 2 rounded down"),
        ("%env TF_ENABLE_ONEDNN_OPTS=0", "--env TF_ENABLE_ONEDNN_OPTS=0"),
        ("try:\n    tf.ones(1)\nexcept Exception:\n    raise\nKeyError: 1", None),
        ("!wget host/a", "pass them with --data"),
        ('p = "m.h5"\ntf.save(p)\ntf.load(p)', None),
        ('open("a.txt", "w")\nopen("a.txt")', None),
        (
            "def f():\n    global g\n    g = 1\nclass A:\n    b = g\n    c = b\nprint(__file__)",
            None,
        ),
    ],
)
def test_what_is_left_to_do(imported, body, left):
    result, _ = imported(f"```\n{IMPORT}{body}\nassert tf\n```\n")
    assert [left in sentence for sentence in result.todo] == ([True] if left else [])


def test_a_script_that_cannot_fail_is_pointed_out(imported):
    result, _ = imported(IMPORT + "print(tf.ones(1))\n")
    assert ["--claim" in sentence for sentence in result.todo] == [True]


@pytest.mark.parametrize(
    ("use", "added"),
    [
        ("timeit.timeit(tf.no_op)", "import timeit"),
        ("resource.getrusage(resource.RUSAGE_SELF)", "import resource"),
        ("random.seed(1)", "import random"),
        ("time.clock()", "import time"),
        ("os.path.exists('a')", "import os"),
        ("concurrent.futures.wait([])", "import concurrent.futures"),
        ("xml.etree.ElementTree.Element('a')", "import xml.etree.ElementTree"),
        ("unittest.main()", "import unittest"),
        ("datetime.now()", "from datetime import datetime"),
        ("datetime.datetime.now()", "import datetime"),
        ("psutil.Process()", "import psutil"),
        ("plt.plot([1])", "import matplotlib.pyplot as plt"),
        ("pd.Series([1])", "import pandas as pd"),
        ("print(array.shape)", None),
        ("signal.stft(1)", None),
        ("print(random, 'random.seed')", None),
        ("antigravity.fly()", None),
    ],
)
def test_a_forgotten_module_is_imported_and_a_lost_variable_is_not(imported, tmp_path, use, added):
    result, _ = imported(f"```\n{IMPORT}{use}\n```\n")
    (code,) = read_report(tmp_path / "report.md").codes
    assert set(code.splitlines()) - {IMPORT.strip(), use} == ({added} if added else set())
    assert any("never defined" in sentence for sentence in result.todo) == (added is None)


@pytest.mark.parametrize("prompt", [">> ", "> ", ">>>", ">>", ">>>> ", "In[1]:", "In [1] : "])
@pytest.mark.parametrize("dots", ["... ", "...", ".. ", "   ...: "])
def test_typed_prompts_are_a_session(tmp_path, prompt, dots):
    loop = f"{prompt}for n in (1,\n{dots}2):\n{dots}    x = tf.ones(n)\n"
    (tmp_path / "r.md").write_text(f"```\n{prompt}{IMPORT}{loop}{prompt}x\narray([1.])\n```\n")
    found = read_report(tmp_path / "r.md").found
    assert ast.unparse(ast.parse(found.code)) == f"{IMPORT}for n in (1, 2):\n    x = tf.ones(n)\nx"


@pytest.mark.parametrize("mark", [">", ">>"])
def test_typed_prompts_need_no_fence(tmp_path, mark):
    session = f"{mark} {IMPORT}{mark} x = tf.ones(1)\n{mark} x\n[1.]\n"
    (tmp_path / "r.md").write_text(f"{mark} It was said before.\n\n{session}\nThanks.\n")
    found = read_report(tmp_path / "r.md").found
    assert found.code == f"{IMPORT}x = tf.ones(1)\nx\n"


def test_commands_and_errors_behind_a_mark_are_no_code(imported):
    log = 'Traceback (most recent call last):\n  File "a.py", line 2, in f\n    g()\nKeyError: 1\n'
    pasted = f"pip install scipy\n{IMPORT}tf.ones(1)\n{log}".splitlines()
    result, code = imported("\n".join(["```", *(f"> {line}" for line in pasted), "```"]))
    assert code == f"{IMPORT}tf.ones(1)\n"
    assert (result.error, result.requirements) == ("KeyError: 1", ["scipy"])


@pytest.mark.parametrize("mark", [">", ">>"])
def test_a_mark_below_bare_code_points_at_its_output(tmp_path, mark):
    (tmp_path / "r.md").write_text(f"```\n{IMPORT}x = tf.ones(1)\n{mark} Dense(units=3)\n```\n")
    assert read_report(tmp_path / "r.md").codes == [f"{IMPORT}x = tf.ones(1)\n"]
