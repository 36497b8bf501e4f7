"""The readers of tracebacks and logs, against what Python itself prints and against any text."""

import faulthandler
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfrepro.model import Symptom, logs, older_results, tracebacks
from tfrepro.model.escapes import printable

quick = settings(max_examples=50)

names = st.from_regex(r"[a-z_]{1,8}", fullmatch=True).map("f_{}".format)
files = st.text("abé/ .-_", min_size=1, max_size=12).map("/no/{}.py".format)
places = st.tuples(files, st.integers(2, 300), names)
stacks = st.lists(places, min_size=1, max_size=5, unique=True)
words = st.lists(st.sampled_from(["loss", "=", "0.5", "é", "[1, 2]", "a:b"]), min_size=1)
own_lines = words.map(" ".join)
PIECES = [
    *(tracebacks.HEADING, '  File "a.py", line 3, in f', 'File "', '", line ', "9" * 5000),
    *("KeyError: 1", "During handling of the above", "in user code:", "Detected at node"),
    *("a.py:3 f", "Current thread", r"\U000fffff", "\x1b[1m", "\x1b", "\r", "\n", "\n\n", " "),
    *("F0000 00:00:1.5 1 a.cc:1] ", "Fatal Python error"),
]
any_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=20).map("".join)
KINDS = [
    *(("exception", "KeyError"), ("signal", "SIGSEGV"), ("timeout", "Timeout")),
    *(("exit", "Exit"), ("memory", "OutOfMemory"), ("bound", "Growth")),
]
NOISE = "2024-01-02 03:04:05.678: I tensorflow/core/platform/cpu_feature_guard.cc:210] AVX2"
OF_AN_OP = "W0000 00:00:1700000000.1     12 op_kernel.cc:1841] OP_REQUIRES failed"


def through(stack, action):
    """Call `action` below frames with these files, lines and names."""
    for file, line, name in reversed(stack):
        scope = {"inner": action}
        exec(compile("\n" * (line - 2) + f"def {name}():\n inner()", file, "exec"), scope)
        action = scope[name]
    action()


def printed_by(stack, error):
    def fail():
        raise error

    with pytest.raises(type(error)) as caught:
        through(stack, fail)
    return "".join(traceback.format_exception(caught.value))


def generated(frames):
    return [place for place in frames if place[0].startswith("/no/")]


@quick
@given(st.lists(st.tuples(own_lines, stacks, own_lines), max_size=3))
def test_each_exception_in_a_log_is_read_as_python_raised_it(entries):
    log = "".join(f"{line}\n{printed_by(stack, OSError(said))}" for line, stack, said in entries)
    found = tracebacks.tracebacks_in(log)
    assert [(error.name, error.message, generated(error.frames)) for error in found] == [
        ("OSError", said, stack) for _, stack, said in entries
    ]


@quick
@given(stacks, stacks)
def test_of_a_chain_the_last_counts_under_the_owner_of_the_first(first, last):
    between = "\nDuring handling of the above exception, another exception occurred:\n\n"
    log = printed_by(first, KeyError()) + between + printed_by(last, OSError("no"))
    (error,) = tracebacks.tracebacks_in(f"Exception in thread Thread-1:\n{log}")
    assert (error.owner, error.name, generated(error.frames)) == ("thread", "OSError", last)


@quick
@given(stack=stacks)
def test_a_dump_is_read_from_the_outermost_frame_inwards(tmp_path_factory, stack):
    path = tmp_path_factory.getbasetemp() / "dump"
    with path.open("w") as file:
        through(stack, lambda: faulthandler.dump_traceback(file))
    threads = tracebacks.threads_in(tracebacks.unescaped(path.read_text()))
    (current,) = (thread for thread in threads if thread.is_current)
    assert generated(current.frames) == stack


@quick
@given(stacks, stacks)
def test_a_message_s_own_frames_are_told_from_those_that_made_its_op(passed_on, of_the_op):
    def spelled(stack):
        return "".join(f'    File "{f}", line {line}, in {name}  *\n' for f, line, name in stack)

    message = f"in user code:\n{spelled(passed_on)}Detected at node a:\n{spelled(of_the_op)}"
    assert tracebacks.frames_in_message(message) == (passed_on, of_the_op)


def test_the_frames_of_an_old_autograph_are_read():
    message = "in converted code:\n\n    a/b.py:3 step  *\n        y = f(x)\n    c.py:14 f\n"
    frames = [("a/b.py", 3, "step"), ("c.py", 14, "f")]
    assert tracebacks.frames_in_message(message) == (frames, [])


@quick
@given(any_text)
def test_of_any_text_only_what_it_holds_is_read(text):
    passed_on, of_the_op = tracebacks.frames_in_message(text)
    frames = [*passed_on, *of_the_op]
    for thread in tracebacks.threads_in(text):
        frames += thread.frames
    for error in tracebacks.tracebacks_in(text):
        assert error.text in text
        frames += error.frames
    assert all(file in text and function in text for file, _, function in frames)
    assert logs.last_fatal_line(text) in text
    assert text.endswith(tracebacks.dump_in(text))
    assert len(tracebacks.unescaped(text)) <= len(text)
    assert "\x1b" not in printable(text)


@quick
@given(st.lists(own_lines | st.sampled_from([NOISE, OF_AN_OP])))
def test_only_the_noise_goes_from_a_log(lines):
    kept = logs.without_noise("".join(f"{line}\n" for line in lines))
    assert kept.splitlines() == [line for line in lines if line != NOISE]
    assert all(logs.is_log_line(line) == (line in (NOISE, OF_AN_OP)) for line in lines)


@quick
@given(st.lists(st.tuples(st.sampled_from(["", "\x1b[0m", "\x1b[1;31m", "\x1b[2K"]), own_lines)))
def test_colours_and_what_was_drawn_over_go(parts):
    coloured = "".join(colour + text for colour, text in parts)
    assert logs.without_colours(f"1/9 [=>..]\r{coloured}") == "".join(text for _, text in parts)


@quick
@given(st.sampled_from(KINDS), own_lines | st.just(""))
def test_a_stored_line_gives_its_symptom_back(kind_and_name, message):
    symptom = Symptom(*kind_and_name, message)
    assert older_results.symptom_in(str(symptom)) == symptom
