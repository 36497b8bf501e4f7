"""Installing a release's wheel without its headers, from small wheels of our own."""

import contextlib
import importlib.metadata
import io
import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from indexes import serving
from packaging.version import Version
from support import linux_only, local_server, write

from tfrepro.envs import bytecode, cache, conda, headers
from tfrepro.envs.base_builder import install_release
from tfrepro.envs.environment import site_packages
from tfrepro.errors import ToolError
from tfrepro.releases.release import Wheel, this_platform
from tfrepro.worker.headers import ARCHIVE

pytestmark = linux_only

MAJOR, MINOR = sys.version_info[:2]
TAG = f"cp{MAJOR}{MINOR}-cp{MAJOR}{MINOR}-manylinux2014_{os.uname().machine}"
NAME = f"thing-1-{TAG}.whl"
WHEEL = Wheel(Version("1"), "thing", this_platform(), (f"{MAJOR}.{MINOR}",), None, None)
FILES = {
    "tensorflow/__init__.py": "from tensorflow import loaded\n",
    "tensorflow/loaded.py": "def main():\n    from tensorflow import seldom\n",
    "tensorflow/seldom.py": "",
    "tensorflow/library.so": "x" * 3 * 2**20,
    "tensorflow/include/core/op.h": "// op\n",
    "tensorflow/include/gpus/cuda_config.h": "// cuda\n",
}


def wheel_of(files, prefix=""):
    members = {prefix + name: text for name, text in files.items()}
    members["thing-1.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: thing\nVersion: 1\n"
    members["thing-1.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    members["thing-1.dist-info/entry_points.txt"] = "[console_scripts]\nit = tensorflow:main\n"
    names = [*members, "thing-1.dist-info/RECORD"]
    members[names[-1]] = "".join(f"{name},,\n" for name in names)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def build(config, empty_cache, monkeypatch):
    """Build from an index that answers so, and give the folder of packages."""
    monkeypatch.setattr(conda, "acquire_python", lambda *_: (Path(sys.executable).resolve(), []))

    def install(folder):
        with contextlib.ExitStack() as leases:
            install_release(folder, WHEEL, lambda _: {"thing": "1"}, goal="get it", leases=leases)
        return {}

    def build(respond, variable="PIP_INDEX_URL", login=None):
        with local_server(respond, login) as address, contextlib.ExitStack() as leases:
            monkeypatch.setenv(
                variable, address.replace("://", f"://{login}@") if login else address
            )
            entry = cache.acquire("thing", install, title="it", expected_size=0, leases=leases)
        return site_packages(entry.folder)

    return build


def files_in(site):
    found = (path for path in site.glob("tensorflow/**/*") if path.is_file())
    kept = (path for path in found if path.suffix != ".pyc")
    return {str(path.relative_to(site)): path.read_text("latin-1") for path in kept}


@pytest.mark.parametrize("prefix", ["", "thing-1.data/purelib/"])
def test_headers_wait_and_then_the_wheel_is_whole(build, prefix):
    site = build(serving((NAME, wheel_of(FILES, prefix))), login="me:secret")
    waiting = {f"tensorflow/include/{ARCHIVE}", "tensorflow/include/core/op.h"}
    assert files_in(site).keys() ^ FILES.keys() == waiting
    compiled = {path.name.split(".")[0] for path in site.glob("tensorflow/__pycache__/*")}
    assert compiled == {"__init__", "loaded"}
    assert (site.parents[2] / "bin/it").exists()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(headers.unpack, [[site]] * 4))
    assert files_in(site) == FILES
    (installed,) = importlib.metadata.distributions(path=[str(site)])
    assert FILES.keys() <= set(map(str, installed.files))
    assert installed.read_text("direct_url.json") is None
    assert build(lambda _: (503, "text/plain", b"")) == site  # it does not pass for damaged


def test_with_an_index_of_uv_s_own_uv_installs_all(build):
    site = build(serving((NAME, wheel_of(FILES))), "UV_INDEX")
    assert files_in(site) == FILES


def test_a_wheel_with_another_hash_is_refused(build):
    honest, other = serving((NAME, wheel_of(FILES))), serving((NAME, wheel_of({"a.py": ""})))
    with pytest.raises(ToolError, match="none of the hashes"):
        build(lambda path: other(path) if path.endswith(".whl") else honest(path))
    assert cache.find("thing") is None


@pytest.mark.parametrize(
    "content", [b"no archive", wheel_of({"../outside.py": ""})], ids=["a", "b"]
)
def test_a_damaged_wheel_leaves_nothing(build, empty_cache, content):
    with pytest.raises(ToolError, match="is damaged"):
        build(serving((NAME, content)))
    assert list((empty_cache / "envs").iterdir()) == []


def test_unpacked_headers_give_an_archive_again_and_a_damaged_one_is_named(empty_cache, tmp_path):
    include = write(tmp_path / "old/tensorflow/include/op.h", "// op\n").parent
    archive = write(tmp_path / "new/tensorflow/include" / ARCHIVE, "cut short")
    with pytest.raises(ToolError, match="env prune"):
        headers.unpack([tmp_path / "new"])
    archive.write_bytes(headers.archive_of(include))
    headers.unpack([tmp_path / "new"])
    assert files_in(tmp_path / "new") == files_in(tmp_path / "old")


def test_imports_are_followed_at_the_top_level_alone(tmp_path):
    files = {
        "tensorflow/__init__.py": "import a.b\ntry:\n  from c import (\n  d,\n  name as e)\n",
        "a/__init__.py": "",
        "a/b.py": "from . import near\ndef later():\n    import lazy\n",
        "a/near.py": "",
        "c/__init__.py": "",
        "c/d/__init__.py": "from ..above import name\n",
        "c/above.py": "",
    }
    for name, text in (files | {"lazy.py": "", "c/e.py": ""}).items():
        write(tmp_path / name, text)
    found = bytecode.modules_loaded_first(tmp_path)
    assert sorted(found) == sorted(str(tmp_path / name) for name in files)
