"""`tfrepro fuzz --grid` on a real release, whose XLA has bugs that reports give for a GPU."""

import json
import signal
import subprocess
from pathlib import Path

import described_cards
import pytest
from support import command, eventually, needs, real, tfrepro

from tfrepro.envs import open_environment
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz import grid
from tfrepro.releases import select
from tfrepro.results.op_grid import read_grids, shipped_grids

RELEASE = "2.22.0"
OPS = "zeta,unsorted_segment_max,integer_pow,logical_not,to_hash_bucket,xdivy"
pytestmark = [real, needs(RELEASE)]


def run_grid(folder, *arguments, **variables):
    finished = tfrepro(
        "fuzz", "--grid", "--tf", RELEASE, "-o", folder, "--json", *arguments, **variables
    )
    assert finished.stdout, finished.stderr
    found = json.loads(finished.stdout)
    cells = {(cell["op"], cell["dtype"], cell["mode"]): cell for cell in found["cells"]}
    return finished, found, cells


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("grid é")


@pytest.fixture(scope="module")
def cells(folder):
    finished, found, cells = run_grid(folder, "--ops", OPS)
    assert (finished.returncode, found["untried"]) == (1, 0)
    return cells


@pytest.mark.parametrize(
    ("place", "verdict", "case"),
    [
        (("zeta", "float32", "xla"), "wrong", None),
        (("unsorted_segment_max", "float32", "xla"), "wrong", None),
        (("integer_pow", "int64", "xla"), "wrong", None),
        (("integer_pow", "int64", "function"), "right", None),
        (("integer_pow", "int64", "gradient"), "undefined", None),
        (("xdivy", "float32", "gradient"), "wrong", "tf127238"),
        (("zeta", "float64", "gradient"), "right", None),
        (("to_hash_bucket", "string", "xla"), "refused", None),
        (("to_hash_bucket", "string", "eager"), "undefined", None),  # nothing can judge it
    ],
)
def test_each_cell_has_its_verdict(cells, place, verdict, case):
    cell = cells[place]
    assert (cell["verdict"], cell["case"]) == (verdict, case)
    assert bool(cell["script"]) == (verdict == "wrong")


def test_a_right_cell_has_met_every_kind_of_input(cells):
    kinds = {"ordinary", "special", "odd", "empty", "large"}
    assert set(cells["integer_pow", "int64", "eager"]["inputs"]) == kinds


def test_a_script_fails_under_plain_python(cells):
    with open_environment(select(RELEASE)[0]) as environment:
        script = cells["zeta", "float32", "xla"]["script"]
        finished = subprocess.run([environment.python, script], capture_output=True, text=True)
    assert "AssertionError: got nan for 0.0" in finished.stderr


def test_the_shipped_grid_is_what_a_run_gives(cells):
    (shipped,) = [found for found in shipped_grids() if found.setup.release == RELEASE]
    stored = {cell.place: cell.verdict for cell in shipped.cells if cell.place in cells}
    assert stored == {place: cell["verdict"] for place, cell in cells.items()}


def test_a_second_run_does_only_what_is_missing(folder, cells):
    table = folder / f"grid-{RELEASE}.jsonl"
    with table.open("a") as file:
        file.write('{"tfrepro_grid":1,"key":"cut sh')
    lost = Path(cells["zeta", "float32", "xla"]["script"])
    lost.unlink()

    finished, _, again = run_grid(folder, "--ops", OPS)

    assert "has 5 of these ops already" in finished.stderr
    assert again == cells
    assert lost.exists()


def test_ctrl_c_keeps_the_finished_ops(tmp_path):
    whole = command("fuzz", "--grid", "--tf", RELEASE, "--modes", "eager", "-o", tmp_path, "--json")
    table = tmp_path / f"grid-{RELEASE}.jsonl"
    with subprocess.Popen(whole, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            eventually(lambda: table.exists() and b'"cells"' in table.read_bytes())
        finally:
            run.send_signal(signal.SIGINT)
        output, log = run.communicate()
    found = json.loads(output)
    assert (run.returncode, found["interrupted"]) == (130, True)
    assert "Traceback" not in log
    assert found["untried"] > 0
    assert len(read_grids(table)[0].cells) >= len(found["cells"]) > 0


def test_a_run_that_is_out_of_time_claims_nothing(tmp_path):
    finished, found, _ = run_grid(tmp_path, "--ops", "abs", "--minutes", 0.001)
    assert (finished.returncode, found["cells"]) == (125, [])
    assert found["untried"] > 0


def test_a_card_is_held_against_the_reference_and_the_cpu(tmp_path):
    """XLA's CPU device stands in: it is a real second device, with kernels and bugs of its own."""
    machine = described_cards.variables(
        described_cards.H100, cpu_stands_in=True, device="/device:XLA_CPU:0"
    )
    finished, found, cells = run_grid(
        tmp_path,
        *("--device", "gpu", "--env", "TF_XLA_FLAGS=--tf_xla_enable_xla_devices"),
        *("--ops", "zeta,unsorted_segment_max,integer_pow,logical_not,to_hash_bucket"),
        *("--modes", "eager"),
        **machine,
    )

    assert finished.returncode == 1
    named = {(cell["op"], cell["dtype"]): cell["case"] for cell in found["differences"]}
    assert named["unsorted_segment_max", "float32"] == "tf118197"
    assert named["integer_pow", "int64"] == "tf118202"
    assert named["zeta", "float32"] == "tf121501"
    assert {cell["cpu"] for cell in found["differences"]} == {"right"}
    assert cells["logical_not", "bool", "eager"]["ran_on"] == "gpu"
    assert cells["to_hash_bucket", "string", "eager"]["verdict"] == "refused"  # no fall-back
    script = Path(cells["zeta", "float32", "eager"]["script"]).read_text()
    assert "enable_tensor_float_32_execution(False)" in script


def test_an_op_that_needs_a_failed_part_of_the_stack_gets_no_verdict(tmp_path):
    card = described_cards.H100 | {"uuid": "GPU-0000dead-0000-0000-0000-000000000000"}
    machine = described_cards.variables(card, cpu_stands_in=True, failing={"cudnn": "it is old"})
    arguments = ("--device", "gpu", "--ops", "conv2d,logical_not", "--modes", "eager", "-j", 1)
    finished, found, cells = run_grid(tmp_path, *arguments, **machine)

    assert finished.returncode == 125
    assert [cell["op"] for cell in cells.values()] == ["logical_not"]
    assert cells["logical_not", "bool", "eager"]["ran_on"] == "cpu"
    assert "it is old" in found["obstacles"][0]


def test_a_file_of_the_user_s_is_left_alone(tmp_path):
    table = tmp_path / f"grid-{RELEASE}.jsonl"
    table.write_text("mine")
    with pytest.raises(UsageError, match="tfrepro did not write it"):
        grid(RELEASE, output=tmp_path)
    assert table.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"modes": ["session"]}, UsageError, "no mode 'session'"),
        ({"ops": ["nonsense"]}, UsageError, "no op 'nonsense'"),
        ({"jobs": 0}, UsageError, "above 0"),
        ({"shard": "3/2"}, UsageError, "no shard"),
        ({"tf": "2.21.0,2.22.0"}, UsageError, "give one"),
        ({"tf": "1.15.5"}, Untestable, "eager mode"),
    ],
)
def test_a_bad_request_is_refused_at_once(tmp_path, arguments, error, message):
    with pytest.raises(error, match=message):
        grid(**{"tf": RELEASE, "output": tmp_path} | arguments)
    assert list(tmp_path.iterdir()) == []
