"""The release, the error and the packages that a report names."""

import pytest
from support import linux_only

from tfrepro.claims.claim import ReportLine
from tfrepro.claims.failures import reported_failure
from tfrepro.intake.gaps import note_commands
from tfrepro.intake.thread import Notes
from tfrepro.intake.versions import mentions_in, nearest_selector
from tfrepro.model import Symptom
from tfrepro.source.pip_lines import read_installs


def read_commands(commands, notes):
    note_commands(commands, installs := read_installs(commands), notes)
    return installs


def reported_release(text, installed):
    return next(
        iter(mentions_in(text, [ReportLine(text)] * ("\n" not in text), installed).bad), None
    )


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\n'


@pytest.mark.parametrize(
    ("answer", "release"),
    [
        ("2.15.1", "2.15.1"),
        ("tf 2.8", "2.8"),
        ("TF2.10", "2.10"),
        ("`r1.13`", "1.13"),
        ("tensorflow-gpu==1.14.0", "1.14.0"),
        ("v2.4.0-rc4-71-g582c8d236cb 2.4.0", "2.4.0"),
        ("v2.3.0-54-gfcc4b966f1 2.3.1", "2.3.1"),
        ("b'v1.8.0-0-g93bc2e2072'", "1.8.0"),
        ("v1.12.1-45000-gabcdef 2.5.0-dev20201111", "2.5.0.dev20201111"),
        ("v1.12.1-45000-gabcdef", "nightly"),
        ("2.0.0-beta1", "2.0.0b1"),
        ("2.0 alpha", "2.0.0a0"),
        ("1.15.0RC2", "1.15.0rc2"),
        ("2.15.0.post1", "2.15.0"),
        ("Keras 2.2.4, TF 1.13.1", "1.13.1"),
        ("tf-nightly", "nightly"),
        ("2.x", None),
        ("", None),
    ],
)
@pytest.mark.parametrize(
    "form",
    [
        "### Tensorflow Version\n\n{}\n\n### Python version\n\n2.7",
        "- **TensorFlow version (use command below)**: {}\n- **Bazel version**: 0.26.1",
        "TensorFlow version: {}\nBazel version: 0.26.1",
        "| TensorFlow | {} |\n| Python | 2.7 |",
    ],
)
def test_the_release_in_a_field(form, answer, release):
    assert reported_release(form.format(answer), []) == release


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("It works in TF 2.3, but fails with tensorflow 2.4.1.", "2.4.1"),
        (">>> tf.__version__\n'2.1.0'", "2.1.0"),
        ('Get the TensorFlow version with: 1. TF 1.0: `python -c "x"`', None),
        ("tensorflow-probability 0.11 and tf.ones(2) * 1.5", None),
    ],
)
def test_the_release_in_prose(text, release):
    assert reported_release(text, []) == release


def test_a_pip_line_names_the_release():
    installs = read_commands(["!pip install tensorflow_gpu==2.3.*"], Notes())
    assert (reported_release("", installs.tensorflows), installs.packages) == ("2.3", [])


@linux_only
@pytest.mark.parametrize(
    ("release", "selector"),
    [("2.8", "2.8"), ("2.5.0.dev20201111", "2.5.0"), ("2.4.9", "2.4"), ("2.99.0.dev1", "nightly")],
)
def test_the_nearest_release(release, selector):
    assert nearest_selector(release) == selector


@pytest.mark.parametrize(
    ("log", "error"),
    [
        (TRACEBACK + "a.b.InvalidArgumentError: no", "InvalidArgumentError: no"),
        (TRACEBACK + "a.Refusal: no", "Refusal: no"),
        (TRACEBACK + "Exception: no", "Exception: no"),
        (TRACEBACK + "AssertionError", "AssertionError"),
        (TRACEBACK + "AssertionError: \nNot equal", "AssertionError: Not equal"),
        ("KeyError   Traceback (most recent call last)\n--> 1 f()\n\nKeyError: 3", "KeyError: 3"),
        (
            f"{TRACEBACK}KeyError: a\n\nDuring handling of the above exception:\n\n"
            f"{TRACEBACK}ValueError: b",
            "ValueError: b",
        ),
        (f"{TRACEBACK}KeyError: caught\n{TRACEBACK}ValueError: b", "ValueError: b"),
        ("ValueError: caught\nFatal Python error: Segmentation fault", "SIGSEGV"),
        (f"{TRACEBACK}OSError: a child got SIGSEGV", "OSError: a child got SIGSEGV"),
        (
            f"{TRACEBACK}KeyError: a\nException ignored in: f\n{TRACEBACK}TypeError: b",
            "KeyError: a",
        ),
        (
            f"{TRACEBACK}UnknownError: KeyError: a\nTraceback (most recent call last):\n\n"
            "  File f\n\nKeyError: a",
            "UnknownError: KeyError: a",
        ),
        (
            f"Exception ignored in: <f>\n{TRACEBACK}KeyError: a\n{TRACEBACK}TypeError: b",
            "TypeError: b",
        ),
        ("TypeError: in user code:\n\n    a.py:3 f\n\n    TypeError: inner", "TypeError: inner"),
        (
            "UnknownError: 2 root error(s) found.\n  (0) Unknown: no kernel",
            "UnknownError: no kernel",
        ),
        ("F tensor.cc:1] Check failed: a == b\nAborted (core dumped)", "SIGABRT"),
        ("Segmentation fault (core dumped)", "SIGSEGV"),
        ("It gives `ValueError: bad size` each time", "ValueError: bad size"),
        ("It should raise ValueError: bad size", None),
        ("a.py:1: UserWarning: old\nNote: this is slow", None),
    ],
)
def test_the_reported_error(log, error):
    failure = reported_failure([log])
    assert (failure and str(failure)) == error


def test_in_a_session_the_first_error_counts(imported):
    session = f">>> tf.ones(-1)\n{TRACEBACK}KeyError: a\n>>> tf.ones(-2)\n{TRACEBACK}TypeError: b\n"
    assert imported(session)[0].error == "KeyError: a"


def test_the_symptom_outlasts_details_but_tells_errors_apart():
    log = "InvalidArgumentError: {{function_node f_1}} Incompatible shapes: [2] vs. [3] [Op:Add]"
    pattern = reported_failure([log]).pattern

    def matches(name, message):
        return Symptom("exception", name, message).matches(pattern)

    assert matches("InvalidArgumentError", "Graph execution error:\n\nIncompatible shapes: [4]")
    assert not matches("InvalidArgumentError", "Index out of range")
    assert not matches("ValueError", "Incompatible shapes: [2] vs. [3]")


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        (
            "!pip install -qU scipy 'numpy<2' a[b]==1.* > /dev/null",
            ["scipy", "numpy<2", "a[b]==1.*"],
        ),
        ("%pip -q install scipy>=1.4 # why", ["scipy>=1.4"]),
        ("$ python -m pip install a && rm b; pip3 install c | tail", ["a", "c"]),
        ("!pip uninstall -y a", []),
        ("!pip install tf-nightly-gpu tensorflow-addons", ["tensorflow-addons"]),
    ],
)
def test_pip_lines_become_requirements(command, packages):
    notes = Notes()
    assert list(map(str, read_commands([command], notes).packages)) == packages
    assert not notes.todo


@pytest.mark.parametrize(
    "smuggled",
    [
        "--index-url http://host.invalid",
        "--extra-index-url=http://host.invalid",
        "--trusted-host elsewhere",
        "-r more",
        "-e .",
        "git+https://host.invalid/a",
        "'a @ https://host.invalid/a.whl'",
        "a-1-py3-none-any.whl",
        "a.tar.gz",
        "./a",
        "'a --no-binary b'",
        "'a\n--pre'",
        "a===--pre",
        "$(id)",
    ],
)
def test_a_pip_line_gives_nothing_but_packages(smuggled):
    notes = Notes()
    installs = read_commands([f"!pip install {smuggled} scipy"], notes)
    assert list(map(str, installs.packages)) == ["scipy"]
    assert ["Only plain packages" in sentence for sentence in notes.todo] == [True]
