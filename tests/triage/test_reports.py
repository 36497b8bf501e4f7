"""Reports as people write them, on a release that has their bug and on one that has not.

Nothing runs here: see recorded.py. No verdict may be false, and few may be missing.
"""

import re
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from triage.recorded import FOLDER, OPTIONS, RIGHT, TRUTH, as_when_recorded, triaging, unpacked

from tfrepro.model import Outcome, Verdict
from tfrepro.triage.observing import Observer
from tfrepro.triage.session import finish
from tfrepro.trials.pool import Labs

# These get no verdict, on one side or on both. Take a name out once it does.
UNANSWERED = {
    "hard-compiled-deck.md",
    "hard-half-product.md",
    "keras-attention-init-spread.md",
    "keras-batch-loss-lags.md",
    "keras-resizing-training.md",
    "old-epochs-same-order.md",
    "tf2-random-normal-rss.md",
}

IDLE_SENTENCES = [
    "I am stuck, please help.",
    "It also happens when I freeze the base layers.",
    "I had to abort the training because of this.",
    "I first thought that the gradient leaks into the other branch.",
    "Sorry for the slow reply.",
    "My laptop crashed while I was writing this.",
    "I cannot share the real model.",
    "I would expect an error if I were doing something wrong.",
    "The real data set has 3 classes, and I get 12 batches.",
    "A colleague has a different setup, and sees the same.",
    "There is no warning in the log.",
    "The real job takes 40 seconds.",
    "The documentation says that NaN is never returned.",
    "Gracias de antemano.",
]
STALE_COMMENTS = [
    "TODO: remove",
    "3",
    "[1, 2, 3]",
    "prints 0.25",
    "should be 7",
    "used to crash here",
    "works",
    "raised a KeyError before I renamed it",
    "slow",
    "shape (4, 2)",
]
SPELLINGS = [
    (r"\n", "\r\n"),
    (r"(?m)(?<=\S)$", "  "),
    (r"```python", "```py"),
    (r"TensorFlow", "Tensorflow"),
    (r"\bshould\b", "ought to"),
    (r"\binstead of\b", "rather than"),
    (r"(?m)^# (?=[A-Z].*\n\n)", "## "),
    (r"(?<=\d)\. (?=[ \d-]*\.[ \]])", ".0 "),
]
MARK = "  # "


class Replay(Observer):
    """Gives the recorded runs, for a script with other comments or spacing too."""

    def __init__(self, pool, runs, scripts):
        super().__init__(pool, None, runs)
        self._scripts = scripts

    def observe(self, code, lab, recording, **how):
        code = self._scripts.setdefault(re.sub(r"(?m) *(?:#.*)?$", "", code), code)
        seen = super().observe(code, lab, recording, **how)
        if not seen.has_run and "patience" in recording.options:
            # The alarm changes nothing in a run that was over before it rang.
            options = {
                name: value for name, value in recording.options.items() if name != "patience"
            }
            plain = super().observe(code, lab, replace(recording, options=options), **how)
            return plain if plain.seconds < recording.options["patience"] else seen
        return seen


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("recorded"))


@pytest.fixture
def verdict(scripted, runs, tmp_path):
    scripted(lambda run: Outcome(Verdict.UNTESTABLE, reason="this run was not recorded"))
    scripts = {}

    def verdict(row, side, change=None):
        path = FOLDER / row["file"]
        if change:
            verdict(row, side)  # which notes the script as it was recorded
            (path := tmp_path / path.name).write_bytes(
                change((FOLDER / path.name).read_text()).encode()
            )
        observer = Replay(Labs(OPTIONS), runs, scripts)
        return finish(triaging(path, row[side], observer)).first.verdict

    with as_when_recorded():
        yield verdict


def test_the_set_is_large_and_complete():
    files = {path.name for path in FOLDER.iterdir() if path.suffix in (".md", ".ipynb")}
    assert files == {row["file"] for row in TRUTH}
    assert len(TRUTH) - len(UNANSWERED) >= 150


@pytest.mark.parametrize("row", TRUTH, ids=lambda row: row["file"])
def test_a_report_is_true_where_its_bug_is_and_not_where_it_is_not(verdict, row):
    found = {side: verdict(row, side) for side in RIGHT}
    assert found["bad"] != "clean"
    assert found["good"] != "reproduced"
    assert (found != RIGHT) == (row["file"] in UNANSWERED), found


def with_sentences(text, sentences):
    title, _, rest = text.partition("\n")
    first, *others = sentences
    if title.startswith("###"):  # a form, whose first field has its answer next
        return f"{text}\n\n{' '.join(sentences)}\n"
    return f"{title}\n\n{first}\n{rest}\n\n{' '.join(others)}\n"


def with_a_comment(text, comment, position):
    """Put a comment beside a statement that has a line of its own, and none yet."""
    lines = text.split("\n")
    simple = r" *(?:[\w.]+ = |print\()[^#\"']*\)$"
    numbers = [number for number, line in enumerate(lines) if re.match(simple, line)]
    if numbers and "```python" in text:
        lines[numbers[position % len(numbers)]] += MARK + comment
    return "\n".join(lines)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    row=st.sampled_from([row for row in TRUTH if row["file"].endswith(".md")]),
    side=st.sampled_from(list(RIGHT)),
    sentences=st.lists(st.sampled_from(IDLE_SENTENCES), max_size=3),
    comments=st.lists(st.tuples(st.sampled_from(STALE_COMMENTS), st.integers(0, 20)), max_size=2),
    spellings=st.lists(st.sampled_from(SPELLINGS), max_size=2),
)
def test_no_idle_word_makes_a_verdict_false(verdict, row, side, sentences, comments, spellings):
    def change(text):
        for comment in comments:
            text = with_a_comment(text, *comment)
        text = with_sentences(text, sentences) if sentences else text
        for pattern, spelling in spellings:
            text = re.sub(pattern, spelling, text)
        return text

    found = verdict(row, side, change)
    assert found == RIGHT[side] or not found.is_decided


@pytest.mark.parametrize("side", RIGHT)
def test_a_word_of_another_trouble_does_not_even_cost_the_answer(verdict, side):
    rows = [row for row in TRUTH if row["kind"] == "value" and row["file"] not in UNANSWERED]
    for row in rows[::4]:
        found = verdict(row, side, lambda text: with_sentences(text, IDLE_SENTENCES[:4]))
        assert found == RIGHT[side], row["file"]
