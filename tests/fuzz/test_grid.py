"""`tfrepro fuzz --grid` on a real release, whose XLA has bugs that reports give for a GPU."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from support import GRID_RELEASE, command, eventually, needs, real, run_grid

from tfrepro.envs import open_environment
from tfrepro.errors import Untestable, UsageError
from tfrepro.fuzz import grid
from tfrepro.releases import select
from tfrepro.results.op_grid import read_grids, shipped_grids

OPS = "zeta,unsorted_segment_max,integer_pow,logical_not,to_hash_bucket,xdivy"
pytestmark = [real, needs(GRID_RELEASE)]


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
    with open_environment(select(GRID_RELEASE)[0]) as environment:
        script = cells["zeta", "float32", "xla"]["script"]
        finished = subprocess.run([environment.python, script], capture_output=True, text=True)
    assert "AssertionError: got nan for 0.0" in finished.stderr


def test_the_shipped_grid_is_what_a_run_gives(cells):
    (shipped,) = [found for found in shipped_grids() if found.setup.release == GRID_RELEASE]
    stored = {cell.place: cell.verdict for cell in shipped.cells if cell.place in cells}
    assert stored == {place: cell["verdict"] for place, cell in cells.items()}


def test_a_second_run_does_only_what_is_missing(folder, cells):
    table = folder / f"grid-{GRID_RELEASE}.jsonl"
    with table.open("a") as file:
        file.write('{"tfrepro_grid":1,"key":"cut sh')
    lost = Path(cells["zeta", "float32", "xla"]["script"])
    lost.unlink()

    finished, _, again = run_grid(folder, "--ops", OPS)

    assert "has 5 of these ops already" in finished.stderr
    assert again == cells
    assert lost.exists()


def test_ctrl_c_keeps_the_finished_ops(tmp_path):
    whole = command(
        "fuzz", "--grid", "--tf", GRID_RELEASE, "--modes", "eager", "-o", tmp_path, "--json"
    )
    table = tmp_path / f"grid-{GRID_RELEASE}.jsonl"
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
    assert (finished.returncode, found["cells"], found["file"]) == (125, [], None)
    assert found["untried"] > 0


def test_a_file_of_the_user_s_is_left_alone(tmp_path):
    table = tmp_path / f"grid-{GRID_RELEASE}.jsonl"
    table.write_text("mine")
    with pytest.raises(UsageError, match="tfrepro did not write it"):
        grid(GRID_RELEASE, output=tmp_path)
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
        grid(**{"tf": GRID_RELEASE, "output": tmp_path} | arguments)
    assert list(tmp_path.iterdir()) == []
