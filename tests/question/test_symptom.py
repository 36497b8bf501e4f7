"""What counts as the same bug, where its message is not the same in every run."""

import pytest
from support import counter, needs, write

from tfrepro.question import Settings, new_question
from tfrepro.source.script import Source
from tfrepro.targets import Script

pytestmark = needs("1.0.1")

RUNS_TO_ESTABLISH = 10  # at most


@pytest.fixture
def racing(tmp_path):
    """Of two failing ops, either may be first. Runs are counted, so the test has no race."""

    def script(other_op_wins):
        text = f"""
            import tensorflow as tf
            run, index = {count}, tf.placeholder(tf.int32)
            op = tf.invert_permutation(index) if {other_op_wins} else tf.gather([1], index)
            tf.Session().run(op, {{index: [-1]}})
        """
        return Script(Source(write(tmp_path / "bug.py", text)))

    with counter() as count:
        yield script


def established(script, lab):
    question = new_question(Settings())
    question.establish(script, lab, None)
    return question


def test_a_rare_wording_in_the_first_run_does_not_hide_the_usual_one(racing, old):
    script = racing("run == 1")
    question = established(script, old)
    assert "is not between" in question.shown.symptom.message
    assert question.holds(script, old, None)
    assert question.side_of(script, old, old, old, fresh=True).is_good is False
    assert question.confirm(script, old, None)


def test_a_wording_that_first_shows_later_does_not_undo_a_confirmation(racing, old):
    script = racing(f"run > {RUNS_TO_ESTABLISH} and run % 2")
    question = established(script, old)
    assert question.confirm(script, old, None)
    sides = [question.side_of(script, old, old, old, fresh=False) for _ in range(2)]
    assert [each.is_good for each in sides] == [False, False]


def test_a_variant_that_only_ever_fails_in_other_words_has_another_bug(racing, old):
    question = established(racing("False"), old)
    variant = racing("True")
    assert not question.holds(variant, old, None)
    assert not question.confirm(variant, old, None)
    assert question.side_of(variant, old, old, old, fresh=False).is_good is None


def test_the_stack_that_xla_quotes_is_no_part_of_the_bug(newest, tmp_path):
    """It has tfrepro's own frames, which differ between a fork and a new process."""
    text = "import tensorflow as tf\ntf.function(tf.as_string, jit_compile=True)(tf.ones(3))\n"
    script = Script(Source(write(tmp_path / "bug.py", text)))
    question = established(script, newest)
    assert question.shown.symptom.headline.endswith("{{node AsString}}")
    assert question.confirm(script, newest, None)
