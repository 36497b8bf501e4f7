"""The op grid's files, and what `diff` and `results` say of them."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version
from support import in_process

from tfrepro.corpus import list_cases
from tfrepro.errors import UsageError
from tfrepro.fuzz.ops import OPS
from tfrepro.model import Setup
from tfrepro.results import op_grid
from tfrepro.results.op_grid import GridCell, compare, read_grids, shipped_grids

VERSION_1 = """\
{"tfrepro_grid":1,"key":"k","setup":{"release":"2.22.0","device":"gpu","gpu":{"card":"H100"}}}
{"tfrepro_grid":1,"key":"k","cells":[{"op":"zeta","dtype":"float32","mode":"eager",\
"verdict":"wrong","inputs":["special"],"summary":"got nan for 0.0","script":"z.py","cpu":"right"}]}
"""


def lines_of(release, verdicts, **setup):
    records = [op_grid.setup_record(release, Setup(release=release, **setup))]
    for op, verdict in verdicts.items():
        cell = GridCell(op=op, dtype="int8", mode="xla", verdict=verdict, inputs=("odd",))
        records.append(op_grid.cells_record(release, [cell.changed(summary=f"was {verdict}")]))
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def stored(path, release, verdicts, **setup):
    path.write_text(lines_of(release, verdicts, **setup))
    return path


def test_a_file_of_version_1_opens(tmp_path):
    (path := tmp_path / "grid.jsonl").write_text(VERSION_1)
    (grid,) = read_grids(path)
    assert [(cell.op, cell.script) for cell in grid.differences] == [("zeta", "z.py")]
    assert "Wrong on the GPU only:\nzeta\n" in in_process("results", path)


def test_a_newer_or_a_foreign_file_is_refused(tmp_path):
    (path := tmp_path / "grid.jsonl").write_text('{"tfrepro_grid":2,"cells":7}\n')
    with pytest.raises(UsageError, match="newer tfrepro"):
        read_grids(path)
    path.write_text("a,b\n")
    with pytest.raises(UsageError, match="holds no grid"):
        read_grids(path)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(cut=st.integers(20, 700), packed=st.booleans())
def test_a_cut_loses_one_line_and_joined_shards_add_up(tmp_path_factory, cut, packed):
    first = lines_of("2.22.0", dict.fromkeys(["abs", "add", "cos"], "right"))[:cut]
    text = f"{first}\n{lines_of('2.22.0', {'sin': 'wrong'})}".encode()
    path = tmp_path_factory.mktemp("cut") / "grid.jsonl"
    path.write_bytes(gzip.compress(text) if packed else text)
    (grid,) = read_grids(path)
    assert len(grid.cells) == first.count("}]}") + 1


def test_diff_says_which_cells_change(tmp_path):
    before = {"abs": "right", "add": "wrong", "cos": "refused", "sin": "right", "tan": "right"}
    after = {"abs": "wrong", "add": "right", "cos": "right", "sin": "right"}
    files = [stored(tmp_path / "a", "2.21.0", before), stored(tmp_path / "b", "2.22.0", after)]
    arguments = ["diff", "2.21.0", "2.22.0", *(f"--results={path}" for path in files)]

    changes = json.loads(in_process(*arguments, "--json"))["grid"]["changes"]
    assert [(change["op"], change["before"], change["after"]) for change in changes] == [
        ("abs", "right", "wrong"),
        ("add", "wrong", "right"),
        ("cos", "refused", "right"),
    ]
    text = in_process(*arguments)
    assert "Cells that go wrong: 1\n  abs, xla in int8: right to wrong\n    was wrong\n" in text


def test_a_patch_release_takes_the_grid_of_its_line_and_says_so():
    found = compare(Version("2.15.0"), Version("2.22.0"))
    assert (found.to_json()["old"], found.to_json()["new"]) == ("2.15.1", "2.22.0")
    assert compare(Version("2.15.0"), Version("2.15.1")) is None
    assert compare(Version("2.4.0"), Version("2.22.0")) is None


def test_a_card_s_grid_is_not_compared_with_a_shipped_one(tmp_path):
    own = read_grids(stored(tmp_path / "a", "2.22.0", {"abs": "wrong"}, device="gpu"))
    assert compare(Version("2.21.0"), Version("2.22.0"), own) is None


def test_a_grid_is_not_lost_in_a_merge(tmp_path):
    path = stored(tmp_path / "grid.jsonl", "2.22.0", {"abs": "right"})
    with pytest.raises(UsageError, match="Only a page"):
        in_process("results", path, "-o", tmp_path / "merged.jsonl")


def test_the_shipped_grids_are_whole_and_claim_no_gpu():
    grids, cases = shipped_grids(), {case.id for case in list_cases()}
    places = {
        (op.name, t, mode) for op in OPS.values() for t in op.dtypes for mode in op_grid.MODES
    }
    assert {grid.setup.version.minor for grid in grids} == set(range(15, 23))
    for grid in grids:
        assert grid.setup.is_plain
        assert {cell.place for cell in grid.cells} == places, "run scripts/measure_grids.py"
        assert {cell.case for cell in grid.cells} <= {None, *cases}
        assert all(cell.summary for cell in grid.wrong)
