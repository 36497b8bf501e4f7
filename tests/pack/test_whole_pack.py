"""A real pack of the smallest release, in a home that has never seen tfrepro."""

import json
import os
import shutil
import subprocess
import sysconfig

from support import OLD, ROOT, linux_only, needs, real, results_of, tfrepro, write

from tfrepro import containment
from tfrepro.storage import cache_folder

pytestmark = [linux_only, needs("1.0.1"), real]

TEST = """
import tensorflow as tf

def test_sum():
    assert tf.Session().run(tf.constant(1) + 1) == 2
    with open(tf.sysconfig.get_include() + "/tensorflow/core/framework/op.h") as header:
        assert "REGISTER_OP" in header.read()
"""


def without_network():
    """Give the words that cut it off, where this system lets us."""
    words = ["unshare", "--map-current-user", "--net"]
    works = shutil.which("unshare") and not subprocess.run([*words, "true"]).returncode
    return words if works else []


def test_a_pack_runs_elsewhere(tmp_path):
    options = ["--device", "cpu", "--tf", OLD, "--fast", "--part-size", "10MiB", "--json"]
    made = tfrepro("env", "pack", "-o", tmp_path / "made", *options)
    assert made.returncode == 0, made.stderr
    pack = (tmp_path / "made").rename(tmp_path / "my pack")
    sizes = {file.name: file.stat().st_size for file in pack.iterdir()}
    assert json.loads(made.stdout)["files"] == sizes
    assert max(sizes.values()) == 10 * 2**20

    home = tmp_path / "new home"
    write(home / "test_sum.py", TEST)
    write(home / "modules/click.py", "raise ImportError('a module of the cluster')")
    variables = {"HOME": str(home), "PATH": os.defpath, "PYTHONHOME": "/nowhere"}
    variables["PYTHONPATH"] = str(home / "modules")
    launcher = [*without_network(), "sh", "../my pack/tfrepro"]

    def run(*arguments):
        command = [*launcher, *arguments]
        return subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)

    has_sandbox = containment.means_here(sealed=True) != containment.Means.NOTHING
    sandbox = ["--sandbox"] if has_sandbox else []
    (own,) = results_of(run("run", "test_sum.py", "--json", *sandbox))
    assert (own["release"], own["verdict"]) == (OLD, "clean")
    assert "reproduced" in [
        result["verdict"] for result in results_of(run("run", "tf13355", "--json"))
    ]
    other = run("run", "test_sum.py", "--tf", "2.15.1")
    assert (other.returncode, "2.15.1 is not in this pack" in other.stderr) == (2, True)

    (root,) = home.glob(".cache/tfrepro/packs/*")
    site = sysconfig.get_path("purelib")
    ours = [f"{path}/".encode() for path in (cache_folder("envs"), ROOT / "tfrepro", site)]
    contents = ((file, file.read_bytes()) for file in root.rglob("*") if file.is_file())
    assert [file for file, content in contents if any(path in content for path in ours)] == []

    for lost in ("tensorflow-*/**/ops/math_ops.py", "host/**/tfrepro/errors.py"):
        next(root.glob(f"envs/{lost}")).unlink()
        damaged = run("run", "test_sum.py")
        said = " ".join((damaged.stdout + damaged.stderr).split())
        assert (damaged.returncode, ".py is missing" in said) == (128, True), said
