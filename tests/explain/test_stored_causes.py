import json

import pytest
from support import in_process, write, write_case

from tfrepro.corpus import find_case
from tfrepro.corpus.causes import CAUSES_FILE, Cause, causes_of, record_cause
from tfrepro.errors import UsageError
from tfrepro.explain.history import kernel_file
from tfrepro.render.markdown import list_of_cases

FUNCTION = Cause(kind="function", functions=["_Grad"], files=["tensorflow/grad.py"])
SWITCH = Cause(kind="switch", switch="XLA", workaround="pass jit_compile=False")


@pytest.fixture
def case(tmp_path):
    write_case(tmp_path / "tf1", "tf.abs(1)\n", "def test_it(repro):\n    repro.run()\n")
    return lambda: find_case("tf1", tmp_path)


def test_each_boundary_keeps_its_latest_cause(case, tmp_path):
    record_cause(case(), "2.10.0", "2.9.3", Cause(kind="native", ops=["Abs"], is_guess=True))
    assert str(*causes_of(case())).endswith("the native code of Abs (a guess).")
    record_cause(case(), "2.10.0", "2.9.3", FUNCTION)
    record_cause(case(), "2.3.4", "2.4.0", SWITCH)
    assert in_process("show", "tf1", "--corpus", tmp_path).splitlines()[-2:] == [
        "Introduced in 2.4.0. It depends on XLA. On 2.4.0, pass jit_compile=False.",
        "Fixed in 2.10.0 by a change of _Grad in tensorflow/grad.py.",
    ]
    (shown,) = json.loads(in_process("show", "tf1", "--corpus", tmp_path, "--json"))["cases"]
    assert [(each["change"], each["cause"]["kind"]) for each in shown["causes"]] == [
        ("introduced", "switch"),
        ("fixed", "function"),
    ]
    assert list_of_cases([case()])[-1].startswith(r"  - Fixed in 2.10.0 by a change of \_Grad")


def test_a_cause_lapses_when_the_script_changes(case):
    record_cause(case(), "2.10.0", "2.9.3", FUNCTION)
    write(case().repro, "import tensorflow as tf\ntf.abs(2)\n")
    assert causes_of(case()) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b'causes":1', b'causes":2', "newer tfrepro"), (b"2.9.3", b"nine", "Line 1 of")],
)
def test_a_file_that_cannot_be_read_is_named_and_kept(case, old, new, message):
    record_cause(case(), "2.10.0", "2.9.3", FUNCTION)
    path = case().folder / CAUSES_FILE
    path.write_bytes(content := path.read_bytes().replace(old, new))
    with pytest.raises(UsageError, match=message):
        record_cause(case(), "2.3.4", "2.4.0", SWITCH)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("op", "file"),
    [("Sigmoid", "k/cwise_op_sigmoid.cc"), ("GatherV2", "k/gather_op.cc"), ("Range", None)],
)
def test_a_kernel_is_linked_only_if_a_file_has_its_name(op, file):
    files = ["k/cwise_op_sigmoid.cc", "k/gather_op.cc", "k/gather_nd_op.cc", "k/sequence_ops.cc"]
    assert kernel_file(op, files) == file
