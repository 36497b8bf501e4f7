"""A script that needs the C++ headers of a real release gets them."""

import shutil

import pytest
from support import AVAILABLE, NEWEST, OLD, need_a_sandbox, real, tfrepro, write

from tfrepro.envs import headers, open_environment
from tfrepro.model import Options
from tfrepro.source.script import Source
from tfrepro.trials.lab import Lab
from tfrepro.trials.scripts import run_script
from tfrepro.worker.headers import ARCHIVE

pytestmark = real

CUSTOM_OP = """
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
using namespace tensorflow;
REGISTER_OP("Answer").Output("answer: int32");
struct Answer : OpKernel {
  using OpKernel::OpKernel;
  void Compute(OpKernelContext* context) override {
    Tensor* output;
    OP_REQUIRES_OK(context, context->allocate_output(0, TensorShape(), &output));
    output->scalar<int>()() = 42;
  }
};
REGISTER_KERNEL_BUILDER(Name("Answer").Device(DEVICE_CPU), Answer);
"""
COMPILING = f"""
import subprocess
import tensorflow as tf
flags = tf.sysconfig.get_compile_flags() + tf.sysconfig.get_link_flags()
command = ["g++", "-w", "-DNDEBUG", "-shared", "-fPIC", "-o", "op.so", "-x", "c++", "-", *flags]
subprocess.run(command, input={CUSTOM_OP!r}.encode(), check=True)
assert tf.load_op_library("./op.so").answer().numpy() == 42
"""
OPENING = """
import os, subprocess
import tensorflow as tf
INSIDE = "/tensorflow/core/framework/op.h"
HEADER = os.path.dirname(tf.__file__) + "/include" + INSIDE
"""


def run_from_a_module(lab, folder, code):
    """Keep the code out of the script, so that only what it does can bring the headers."""
    write(folder / "helper.py", code)
    return run_script(lab, Source(write(folder / "main.py", "import tensorflow\nimport helper\n")))


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_custom_op_compiles_in_the_sandbox_of_a_new_environment(empty_cache, tmp_path):
    need_a_sandbox()
    with Lab(AVAILABLE[NEWEST], Options(sandbox=True, timeout=600)) as lab:
        (archive,) = lab.environment.sites[0].glob(f"*/include/{ARCHIVE}")
        plain = "import tensorflow as tf\ntf.ones(1)\n"
        assert run_from_a_module(lab, tmp_path / "plain", plain).verdict == "clean"
        assert archive.exists()
        outcome = run_from_a_module(lab, tmp_path / "op", COMPILING)
        assert outcome.verdict == "clean", outcome.stderr
        assert not archive.exists()
    shutil.rmtree(empty_cache)


def test_each_way_to_the_headers_brings_them(old_python, empty_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(old_python.parent), prepend=":")
    with open_environment(AVAILABLE[OLD]) as environment:
        archive = environment.sites[0] / "tensorflow/include" / ARCHIVE
    content = archive.read_bytes()

    def set_aside_again():
        assert not archive.exists()
        shutil.rmtree(archive.parent / "tensorflow")
        archive.write_bytes(content)

    ways = [
        "open(tf.sysconfig.get_include() + INSIDE)",
        "subprocess.check_call(['cat', HEADER])",
        "assert os.system('cat ' + repr(HEADER)) == 0",
        "os.fork() or os.execv('/bin/cat', ['cat', HEADER])\nassert os.wait()[1] == 0",
    ]
    for fresh in (False, True):
        with Lab(AVAILABLE[OLD], Options(fresh=fresh)) as lab:
            for way in ways:
                code = f"{OPENING}tf.constant(1)\n{way}\n"
                outcome = run_from_a_module(lab, tmp_path / "ways", code)
                assert outcome.verdict == "clean", (way, outcome.stderr)
                set_aside_again()

    with Lab(AVAILABLE[OLD]) as lab:  # a missing program is still seen
        code = f"{OPENING}tf.constant(1)\nsubprocess.call(['no-such-program'])\n"
        assert run_from_a_module(lab, tmp_path / "ways", code).missing == "program"
        set_aside_again()

    script = write(tmp_path / "by_hand.py", OPENING.replace(", subprocess", "") + "open(HEADER)\n")
    assert headers.seem_needed_by(script.read_text())
    assert tfrepro("run", script, "--tf", OLD).returncode == 0
    set_aside_again()
    assert tfrepro("env", "path", OLD).returncode == 0
    assert not archive.exists()
