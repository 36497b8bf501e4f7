"""What counts as the same bug, where its message is not the same in every run."""

import pytest
from support import counter, needs, write

from tfrepro.bugs import Failure
from tfrepro.experiments import confirm, confirmed, establish, holds, settle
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


def test_a_rare_wording_in_the_first_run_does_not_hide_the_usual_one(racing, old):
    script = racing("run == 1")
    bug = establish(Failure(), script, old)
    assert "is not between" in bug.shown.symptom.message
    assert holds(bug, script)
    assert confirm(bug, script, old).shows
    assert confirmed(bug, script)


def test_a_wording_that_first_shows_later_does_not_undo_a_confirmation(racing, old):
    script = racing(f"run > {RUNS_TO_ESTABLISH} and run % 2")
    bug = establish(Failure(), script, old)
    assert confirmed(bug, script)
    assert [settle(bug, script, old).shows for _ in range(2)] == [True, True]


def test_a_variant_that_only_ever_fails_in_other_words_has_another_bug(racing, old):
    bug = establish(Failure(), racing("False"), old)
    variant = racing("True")
    assert not holds(bug, variant)
    assert not confirmed(bug, variant)
    assert settle(bug, variant, old).shows is None


def test_the_stack_that_xla_quotes_is_no_part_of_the_bug(newest, tmp_path):
    """It has tfrepro's own frames, which differ between a fork and a new process."""
    text = "import tensorflow as tf\ntf.function(tf.as_string, jit_compile=True)(tf.ones(3))\n"
    script = Script(Source(write(tmp_path / "bug.py", text)))
    bug = establish(Failure(), script, newest)
    assert bug.shown.symptom.headline.endswith("{{node AsString}}")
    assert confirmed(bug, script)
