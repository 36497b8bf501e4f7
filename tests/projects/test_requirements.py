"""What -r reads, and the layer that it makes."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import AVAILABLE, in_process, local_server, needs, real, write

from tfrepro.envs import open_environment
from tfrepro.envs.layer import _most_that_fit
from tfrepro.envs.requirements import Requirements
from tfrepro.errors import UsageError

HASH = "--hash=sha256:" + "ab" * 32


def read(path, python="3.10.4"):
    pins = (pin for pin in Requirements.read([path]).pins if pin.applies_on(python))
    return sorted({"-c " * pin.is_constraint + str(pin) for pin in pins})


@pytest.mark.parametrize(
    ("text", "pins"),
    [
        ("# what we need\n\nPyYAML >= 6  # for the config\n", ["pyyaml>=6"]),
        (f"six==1.16.0 \\\n    {HASH} \\\n    {HASH}\n    # via x\n", ["six==1.16.0"]),
        ("a; python_version < '3.9'\nb ; python_version >= \"3.9\"", ["b"]),
        ("a; sys_platform == 'win32'", []),
        ("-r more/base.txt\n--constraint=more/limits.txt", ["-c scipy<2", "six", "tqdm"]),
        ("--require-hashes\n--prefer-binary\ntensorflow[and-cuda]", ["tensorflow[and-cuda]"]),
        ("six @ file:///gone/six_1644875935023/work", ["six"]),
        (
            "-e git+https://example.org/a.git@v1#egg=b",
            ["b @ git+https://example.org/a.git@v1#egg=b"],
        ),
        ("--all-releases :all: --only-final=:all:\n--no-require-hashes\nsix -C --a=b", ["six"]),
        ("https://example.org/a_b-1-py3-none-any.whl[c] ; os_name == 'x'", []),
        ("-rmore/limits.txt\n--requirem more/limits.txt", ["scipy<2"]),
        ("-e .", ["rich"]),
        (".[plots]", ["matplotlib", "rich"]),
        ("", []),
    ],
)
def test_a_file_is_read_as_people_write_it(project, text, pins):
    declared = """
        [project]
        name = "shop"
        dependencies = ["rich"]
        optional-dependencies = {plots = ["matplotlib"]}
    """
    more = {"more/base.txt": "six\n-r last.txt", "more/last.txt": "tqdm\n-r base.txt"}
    root = project({"pyproject.toml": declared, "more/limits.txt": "scipy<2", **more})
    assert read(write(root / "requirements.txt", text)) == pins


def test_files_are_included_by_address(tmp_path):
    pages = {"/a/first.txt": b"six\n-c second.txt", "/a/second.txt": b"scipy<2"}
    local = write(tmp_path / "my file.txt", "tqdm").as_uri()
    with local_server(lambda p: (200 if p in pages else 404, "", pages.get(p, b""))) as address:
        path = write(tmp_path / "requirements.txt", f"-r {address}/a/first.txt\n-r {local}")
        assert read(path) == ["-c scipy<2", "six", "tqdm"]
        with pytest.raises(UsageError, match="HTTP 404"):
            read(write(path, f"-r {address}/gone.txt"))


OPTIONS = ["-i http://a", "--extra-index-url=http://b", "-f 'http://c'", "--trusted-host h"]


@given(
    st.permutations([*OPTIONS, "--pre"]),
    st.lists(st.sampled_from([" ", "\t", " \\\n"]), min_size=5),
)
def test_no_option_of_a_line_is_lost(tmp_path_factory, options, gaps):
    line = "".join(option + gap for option, gap in zip(options, gaps, strict=False))
    found = Requirements.read([write(tmp_path_factory.getbasetemp() / "options.txt", line)])
    indexes = found.indexes
    assert (indexes.default, indexes.extra) == ("http://a", ("http://b",))
    assert (indexes.find_links[-1], indexes.trusted_hosts) == ("http://c", ("h",))
    assert found.installer_options == ["--prerelease=allow"]


@given(st.text("ab1-=<[];@#:/\\'\" \nrc", max_size=14))
def test_any_text_is_read_or_refused_in_a_sentence(tmp_path_factory, text):
    with contextlib.suppress(UsageError):
        Requirements.read([write(tmp_path_factory.getbasetemp() / "any.txt", text)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "requirements.txt"
    path.write_bytes("six==1.16.0\r\n# café\r\ntqdm\r\n".encode(encoding))
    assert read(path) == ["six==1.16.0", "tqdm"]


@pytest.mark.parametrize(
    "table",
    [
        '[project.optional-dependencies]\ntest = ["mock"]\ndev = ["ruff"]',
        '[project.optional-dependencies]\ndev = ["shop[x]"]\nx = ["mock"]\ndocs = ["sphinx"]',
        '[dependency-groups]\ndev = [{include-group = "x"}]\nx = ["mock"]',
    ],
)
def test_pyproject_gives_what_its_tests_need(tmp_path, table):
    text = f'[project]\nname = "shop"\ndependencies = ["six"]\n{table}'
    assert read(write(tmp_path / "pyproject.toml", text)) == ["mock", "six"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("requirements.txt", "six\nnumpy=1.26", "line 2"),
        ("requirements.txt", "-r gone.txt", "gone.txt"),
        ("requirements.txt", "--frobnicate", "--frobnicate"),
        ("pyproject.toml", "[project", "not TOML"),
        ("pyproject.toml", "[tool.ruff]", "declares no dependencies"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(write(tmp_path / name, text))


@given(st.lists(st.frozensets(st.integers(0, 11), min_size=1, max_size=3), max_size=6))
def test_a_pin_is_dropped_only_if_it_clashes_with_those_kept(clashes):
    def fits(pins):
        return not any(clash <= set(pins) for clash in clashes)

    kept = _most_that_fit([], list(range(12)), fits)
    assert fits(kept)
    assert not any(fits([*kept, pin]) for pin in range(12) if pin not in kept)


@real
@needs("2.22.0")
def test_pins_yield_or_are_kept_or_are_named(project):
    pins = """
        tensorflow==2.15.1
        keras==2.15.0
        tf-keras==2.15.1
        numpy==1.26.4
        protobuf==3.20.3
        six==1.16.0
        tabulate==0.8.10
    """
    code = "import numpy, six, tabulate, tensorflow as tf\ntf.constant(numpy.ones(3))"
    root = project({"requirements.txt": pins, "main.py": code})
    printed = in_process("run", "main.py", "--tf", "2.22.0", "-r", "requirements.txt", "--json")
    (result,) = json.loads(printed)["results"]
    installed = result["setup"]["pins"]

    assert result["verdict"] == "clean"
    assert (installed["six"], installed["tabulate"]) == ("1.16.0", "0.8.10")
    assert installed["tf-keras"].startswith("2.22.")
    assert result["setup"]["departures"] == [
        "tensorflow==2.15.1 yields to 2.22.0",
        f"keras==2.15.0 yields to {installed['keras']}",
        f"tf-keras==2.15.1 yields to {installed['tf-keras']}",
        f"numpy==1.26.4 cannot be kept: {installed['numpy']} is used",
        f"protobuf==3.20.3 cannot be kept: {installed['protobuf']} is used",
    ]
    with open_environment(AVAILABLE["2.22.0"], requirements=[root / "requirements.txt"]) as made:
        assert made.entries[-1].size < made.entries[0].size / 10
