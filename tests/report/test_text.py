"""What a report may and may not say. Nothing here runs TensorFlow."""

import getpass
import socket
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest
from markdown_it import MarkdownIt

from tfrepro.corpus import find_case
from tfrepro.corpus.lookup import entries_of
from tfrepro.corpus.matching import FailingScript, KnownBugs
from tfrepro.experiments import Boundary, Seen
from tfrepro.model.older_results import symptom_in
from tfrepro.report import history, issue
from tfrepro.results import Setup
from tfrepro.results.privacy import Scrubber
from tfrepro.trials.machine import this_machine

LABELS = [
    "Issue type",
    "Have you reproduced the bug with TensorFlow Nightly?",
    "Source",
    "TensorFlow version",
    "Custom code",
    "OS platform and distribution",
    "Mobile device",
    "Python version",
    "Bazel version",
    "GCC/compiler version",
    "CUDA/cuDNN version",
    "GPU model and memory",
    "Current behavior?",
    "Standalone code to reproduce the issue",
    "Relevant log output",
]
FACTS = issue.IssueFacts(
    setup=Setup(release="2.22.0", python="3.13.1", machine=this_machine()),
    is_performance=False,
    is_in_keras=False,
    title="tf.cond raises AssertionError",
    summary="It fails.",
    description=[],
    expected="it runs",
    actual="AssertionError",
    figures=[],
    notes=[],
    packages=[],
    nightly="Not tested.",
    card_memory=None,
    history="",
    similar=[],
    origin=None,
    script="assert False",
    log="",
)


def headings(text):
    tokens = MarkdownIt().parse(text)
    opening = (n for n, token in enumerate(tokens) if (token.tag, token.nesting) == ("h3", 1))
    return [tokens[n + 1].content for n in opening]


def test_what_a_script_printed_stays_text():
    hostile = "`a` ```\n### Heading\n@someone <img src=x> [x](y) #12\n````\n"
    text = issue.render(
        replace(FACTS, expected=hostile, actual=hostile, figures=[hostile], nightly=hostile)
    ) + issue.render(replace(FACTS, script=hostile, log=hostile, notes=[hostile]))
    text += issue.render(replace(FACTS, title=hostile, description=[hostile, "- @someone", "==="]))
    assert headings(text) == 3 * LABELS
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or []]
    assert not {each.type for each in inline} & {"html_inline", "link_open"}
    # GitHub finds mentions and references in the rendered text, so a backslash is not enough.
    prose = "".join(each.content for each in inline if each.type == "text")
    assert "@someone" not in prose
    assert "#12" not in prose


def test_a_bug_of_keras_gets_its_form_and_its_tracker():
    setup = replace(FACTS.setup, pins={"keras": "3.16.0"})
    text = issue.render(replace(FACTS, setup=setup, is_in_keras=True))
    assert headings(text) == [
        "System information",
        "Describe the problem",
        "Describe the current behavior",
        "Describe the expected behavior",
        "Standalone code to reproduce the issue",
        "Source code / logs",
    ]
    assert "**Keras version:** 3.16.0" in text
    assert "github.com/keras-team/keras/issues" in text
    assert "github.com/tensorflow/tensorflow/issues" in issue.render(FACTS)


def fields_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def test_an_address_fills_in_the_fields_of_tensorflow_s_form():
    facts = replace(FACTS, script="a = '&#+'\n", log="Error", shows_on_the_nightly=True)
    address, (menus,) = issue.prefilled(facts)
    fields = fields_of(address)
    assert address.startswith("https://github.com/tensorflow/tensorflow/issues/new?")
    assert (fields["template"], fields["title"]) == ("tensorflow_issue_template.yaml", facts.title)
    assert (fields["tfversion"], fields["Python"]) == ("2.22.0", "3.13.1")
    assert (fields["code-to-reproduce"], fields["logs"]) == (facts.script, "Error")  # no fences
    assert fields["what-happened"].startswith("It fails.")
    assert "Nightly: Yes" in menus


def test_an_address_opens_a_blank_issue_for_keras():
    address, left_to_do = issue.prefilled(replace(FACTS, is_in_keras=True))
    assert (set(fields_of(address)), left_to_do) == ({"title", "body"}, [])
    assert "```python\nassert False\n```" in fields_of(address)["body"]


def test_what_does_not_fit_in_an_address_is_left_to_paste():
    address, left_to_do = issue.prefilled(replace(FACTS, script="é" * 3000, log="Error"))
    assert len(address) <= 6000
    assert {"code-to-reproduce", "logs"} & set(fields_of(address)) == {"logs"}
    assert "Standalone code" in left_to_do[-1]


@pytest.mark.parametrize("is_in_keras", [False, True])
@pytest.mark.parametrize("filler", ["x", "é", "🐛"])
@pytest.mark.parametrize("script", ["assert False", "#" * 9000])
def test_a_long_log_is_shortened_to_fit_an_address(is_in_keras, filler, script):
    log = f"first line\n{filler * 100_000}\nlast line"
    facts = replace(FACTS, is_in_keras=is_in_keras, log=log, script=script)
    address, left_to_do = issue.prefilled(facts)
    text = "".join(fields_of(address).values())
    assert 5000 < len(address) <= 6000
    assert all(part in text for part in ("It fails.", "first line", "left out", "last line"))
    assert (script in text) == (len(script) < 100)
    assert "middle of the log" in left_to_do[-1]


def test_a_title_can_be_copied():
    title = "tf.raw_ops.Gather raises KeyError: indices[0]"
    assert issue.render(replace(FACTS, title=title)).startswith(f"# {title}\n")


def test_a_case_without_an_address_is_not_named():
    text = issue.render(replace(FACTS, similar=[find_case("fuzz7"), find_case("tf8391")]))
    assert "issues/8391" in text
    assert "fuzz7" not in text


def test_a_bisection_names_releases_and_the_packages_that_matter():
    sides = (
        Seen("2.21.0", None, "clean", "", "works"),
        Seen("2.22.0", None, "reproduced", "repro.py:32: ValueError: no", "fails with ValueError"),
    )
    differences = {"numpy": ("2.4.3", "2.4.6"), "keras": ("3.13.2", "3.16.0"), "idna": ("1", "2")}
    boundary = Boundary(
        before="2.21.0",
        after="2.22.0",
        change="introduced",
        untestable=[],
        sides=sides,
        compare="https://example.org/compare",
        differences=differences,
    )
    assert history.describe([boundary], sides, ["numpy"], is_in_keras=False) == (
        "- **Introduced in TensorFlow 2.22.0:** 2.21.0 works, and 2.22.0 fails with ValueError. "
        "Also different between the two: NumPy 2.4.3 to 2.4.6. "
        "Commits: https://example.org/compare\n"
        "- **Releases tried:** Works on TensorFlow 2.21.0. Fails on TensorFlow 2.22.0."
    )
    assert "keras/compare/v3.13.2...v3.16.0" in history.describe(
        [boundary], sides, [], is_in_keras=True
    )


@pytest.mark.parametrize("script", [100, 60_000, 200_000])
@pytest.mark.parametrize("filler", ["x", "`", "🐛"])
def test_it_fits_in_a_github_issue(script, filler):
    log = f"first line\n{filler * 100_000}\nlast line"
    text = issue.render(replace(FACTS, script="#" * script, log=log, actual=filler * 100_000))
    assert 40_000 < len(text.encode("utf-16-le")) // 2 <= issue.LIMIT
    assert headings(text) == LABELS
    assert all(part in text for part in ("first line", "characters left out", "last line"))
    assert ("is attached" in text) == ("#" * script not in text)
    assert "#" * 100 in text or script > 100


@pytest.fixture
def scrub(monkeypatch):
    monkeypatch.setenv("HOME", "/srv/people/zq9")
    monkeypatch.setenv("DEPLOY_TOKEN", "of-no-known-form")
    monkeypatch.setattr(getpass, "getuser", lambda: "zq9")
    monkeypatch.setattr(socket, "gethostname", lambda: "rack7.example.org")
    return Scrubber({"MY_PASSWORD": "given-by-a-flag"})


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("/srv/people/zq9/data.npy", "~/data.npy"),
        ("'/home/other/a' C:\\Users\\other\\b /Users/other", "'~/a' ~\\b ~"),
        (
            'File "/opt/x y/lib/python3.9/site-packages/keras/a.py"',
            'File ".../site-packages/keras/a.py"',
        ),
        ("zq9@rack7.example.org on rack7", "USER@HOST on HOST"),
        ("of-no-known-form, given-by-a-flag", "SECRET, SECRET"),
        ("ghp_" + "a1" * 18 + " hf_" + "b" * 30, "SECRET SECRET"),
        ("https://me:word@example.org/a", "https://SECRET@example.org/a"),
        ("api_key = 'abcdefgh' Bearer abcdefghijkl", "api_key = 'SECRET' Bearer SECRET"),
        ('os.environ["HF_TOKEN"] = "abcdefgh"', 'os.environ["HF_TOKEN"] = "SECRET"'),
    ],
)
def test_what_is_private_is_taken_out(scrub, text, left):
    assert scrub(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "token = tokens[index] if token == end_token else next_token(a1)",
        "tokenizer = 'whitespace'",
        "/job:localhost/replica:0/task:0/device:CPU:0",
        "https://example.org/home/page",
    ],
)
def test_the_rest_is_left(scrub, text):
    assert scrub(text) == text


def test_a_user_called_root_does_not_garble_the_text(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "root")
    assert Scrubber({})("root@box: 2 root errors") == "USER@box: 2 root errors"


def test_cases_with_a_like_symptom_are_found():
    def failing_alike(script, symptom):
        found = KnownBugs(entries_of()).matching(FailingScript(script, symptom_in(symptom)))
        return [entry.case for entry in found]

    script = "crop = tf.image.central_crop(tf.constant(pixels), 0.3)"
    assert failing_alike(script, "AssertionError: too large") == [find_case("tf10315")]
    assert failing_alike(script, "SIGSEGV: Segmentation fault") == []
    assert failing_alike("tf.constant(1)", "AssertionError") == []
